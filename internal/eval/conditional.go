package eval

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

type caseNode struct {
	conds       []*guard
	results     []*branch // one more than conds: the last is ELSE
	open, taken []int32
	out         *vector.Vector
}

func (c *compiler) compileCase(e *plan.Case) (node, error) {
	n := &caseNode{out: vector.New(e.T)}
	var results []plan.Expr
	for _, when := range e.Whens {
		cond, err := c.compileGuard(when.Cond)
		if err != nil {
			return nil, err
		}
		n.conds, results = append(n.conds, cond), append(results, when.Result)
	}
	var err error
	n.results, err = c.compileBranches(append(results, e.Else))
	return n, err
}

func (n *caseNode) eval(b *vector.Batch) (*vector.Vector, error) {
	n.out.Reset(b.Rows)
	n.open = allRows(n.open, b.Rows)
	for i, result := range n.results {
		chosen := vector.AllRows(len(n.open))
		if i < len(n.conds) {
			var err error
			if chosen, err = n.conds[i].selectAmong(b, n.open); err != nil {
				return nil, err
			}
		}
		if len(chosen) == 0 {
			continue
		}
		n.take(chosen)
		v, err := result.evalOn(b, n.taken)
		if err != nil || len(n.taken) == b.Rows {
			return v, err
		}
		if n.out.Scatter(v, n.taken); len(n.open) == 0 {
			break
		}
	}
	return n.out, nil
}

// take moves the open rows at the chosen indexes to taken.
func (n *caseNode) take(chosen []int32) {
	n.taken = vector.Sized(n.taken, len(chosen))
	vector.Gather(n.taken, n.open, chosen)
	for _, i := range chosen {
		n.open[i] = -1
	}
	kept := 0
	for _, row := range n.open {
		n.open[kept] = row
		kept += vector.Bit(row >= 0)
	}
	n.open = n.open[:kept]
}

type coalesceNode struct {
	args        []*branch
	open, nulls []int32
	out         *vector.Vector
}

func (c *compiler) compileCoalesce(e *plan.Coalesce) (node, error) {
	args, err := c.compileBranches(e.Args)
	return &coalesceNode{args: args, out: vector.New(e.T)}, err
}

func (n *coalesceNode) eval(b *vector.Batch) (*vector.Vector, error) {
	n.out.Reset(b.Rows)
	n.open = allRows(n.open, b.Rows)
	for _, arg := range n.args {
		v, err := arg.evalOn(b, n.open)
		if err != nil || v.Nulls == nil && len(n.open) == b.Rows {
			return v, err
		}
		n.out.Scatter(v, n.open)
		if n.nulls = vector.Select(n.nulls, v.Nulls, true); len(n.nulls) == 0 {
			break
		}
		vector.Gather(n.open, n.open, n.nulls)
		n.open = n.open[:len(n.nulls)]
	}
	return n.out, nil
}
