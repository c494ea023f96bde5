package eval

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// widened is an expression that reads one more column than its batches have.
type widened struct {
	body  node
	batch vector.Batch
}

func (c *compiler) compileWidened(e plan.Expr, extra plan.Column) (widened, error) {
	body, err := c.over(append(slices.Clip(c.Input), extra)).compile(e)
	return widened{body: body}, err
}

func (w *widened) evalWith(b *vector.Batch, extra *vector.Vector) (*vector.Vector, error) {
	w.batch.Rows, w.batch.Columns = b.Rows, append(append(w.batch.Columns[:0], b.Columns...), extra)
	return w.body.eval(&w.batch)
}

type letNode struct {
	value node
	body  widened
}

func (c *compiler) compileLet(e *plan.Let) (node, error) {
	value, err := c.compile(e.Value)
	if err != nil {
		return nil, err
	}
	body, err := c.compileWidened(e.Body, e.Name)
	return &letNode{value, body}, err
}

func (n *letNode) eval(b *vector.Batch) (*vector.Vector, error) {
	v, err := n.value.eval(b)
	if err != nil {
		return nil, err
	}
	return n.body.evalWith(b, v)
}

// anyElementNode tests the elements of many arrays at once, each beside a copy
// of its row.
type anyElementNode struct {
	ctx      context.Context
	array    node
	rows     subset
	test     widened
	elements *vector.Vector
	owners   []int32 // the row of each element
	out      *vector.Vector
}

func (c *compiler) compileAnyElement(e *plan.AnyElement) (node, error) {
	array, err := c.compile(e.Array)
	if err != nil {
		return nil, err
	}
	rows, inner := c.newSubset(e.Test)
	test, err := inner.compileWidened(e.Test, e.Element)
	return &anyElementNode{
		ctx: c.Context, array: array, rows: rows, test: test,
		elements: vector.New(e.Element.T), out: vector.New(types.Bool),
	}, err
}

func (n *anyElementNode) eval(b *vector.Batch) (*vector.Vector, error) {
	arrays, err := n.array.eval(b)
	if err != nil {
		return nil, err
	}
	n.out.Reset(b.Rows)
	clear(n.out.Bools())
	addNulls(n.out, arrays.Nulls)
	n.owners = n.owners[:0]
	for row := range b.Rows {
		if arrays.IsNull(row) {
			continue
		}
		elements := arrays.Value(row).Elements()
		for i := range elements.Len() {
			if len(n.owners) == 0 {
				n.elements.Reset(vector.BatchSize)
			}
			n.elements.Set(len(n.owners), elements.At(i))
			if n.owners = append(n.owners, int32(row)); len(n.owners) == vector.BatchSize {
				if err := n.testElements(b); err != nil {
					return nil, err
				}
			}
		}
	}
	return n.out, n.testElements(b)
}

func (n *anyElementNode) testElements(b *vector.Batch) error {
	if len(n.owners) == 0 {
		return nil
	}
	n.elements.Truncate(len(n.owners))
	v, err := n.test.evalWith(n.rows.gather(b, n.owners), n.elements)
	if err != nil {
		return err
	}
	found := n.out.Bools()
	for i, row := range n.owners {
		if result := v.Value(i); !found[row] && (result.Null || result.Bool()) {
			n.out.Set(int(row), result)
		}
	}
	n.owners = n.owners[:0]
	return context.Cause(n.ctx)
}
