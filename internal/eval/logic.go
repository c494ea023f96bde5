package eval

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// logicNode is AND or OR. Each term runs on the rows that no earlier one decided.
type logicNode struct {
	terms []*branch
	// decisive is the value of a term that settles the result: true for OR.
	decisive bool
	open     []int32
	out      *vector.Vector
}

func (c *compiler) compileLogic(args []plan.Expr, decisive bool) (node, error) {
	terms, err := c.compileBranches(args)
	return &logicNode{terms: terms, decisive: decisive, out: vector.New(types.Bool)}, err
}

func (n *logicNode) eval(b *vector.Batch) (*vector.Vector, error) {
	n.out.Fill(types.BoolValue(!n.decisive), b.Rows)
	n.out.Const = false
	n.open = allRows(n.open, b.Rows)
	for _, term := range n.terms {
		v, err := term.evalOn(b, n.open)
		if err != nil {
			return nil, err
		}
		if n.settle(v); len(n.open) == 0 {
			break
		}
	}
	return n.out, nil
}

// settle takes a term's values for the open rows, and closes those it decides.
func (n *logicNode) settle(v *vector.Vector) {
	open, out, values, kept := n.open, n.out.Bools(), v.Bools()[:len(n.open)], 0
	if v.Nulls == nil && n.out.Nulls == nil {
		for i, row := range open {
			out[row] = values[i]
			open[kept] = row
			kept += vector.Bit(values[i] != n.decisive)
		}
		n.open = open[:kept]
		return
	}
	nulls := n.out.MakeNulls()
	for i, row := range open {
		null := vector.Bit(v.IsNull(i))
		undecided := null | vector.Bit(values[i] != n.decisive)
		out[row] = (undecided == 0) == n.decisive
		nulls[row] = (vector.Bit(nulls[row])|null)&undecided != 0
		open[kept] = row
		kept += undecided
	}
	n.open = open[:kept]
}

type notNode struct {
	arg node
	out *vector.Vector
}

func (n *notNode) eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := n.arg.eval(b)
	if err != nil {
		return nil, err
	}
	n.out.Reset(b.Rows)
	addNulls(n.out, v.Nulls)
	out := n.out.Bools()
	for i, value := range v.Bools()[:len(out)] {
		out[i] = !value
	}
	return n.out, nil
}

type isNullNode struct {
	arg node
	out *vector.Vector
}

func (n *isNullNode) eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := n.arg.eval(b)
	if err != nil {
		return nil, err
	}
	n.out.Reset(b.Rows)
	if copy(n.out.Bools(), v.Nulls) == 0 {
		clear(n.out.Bools())
	}
	return n.out, nil
}
