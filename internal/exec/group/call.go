package group

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// call feeds one accumulator, applying FILTER, DISTINCT and ORDER BY on the way.
// Those work on rows made of the group, the arguments and the sort keys.
type call struct {
	accumulator function.Accumulator
	args        int
	// operands are the positions in the input of the arguments and the sort keys.
	operands []int
	filter   int // position in the input, or -1
	// stateFrom and stateTo locate the call's columns in a batch of states.
	stateFrom, stateTo int

	seen *Table
	// held keeps the rows until the end, to give them in the call's order.
	held *sort.Queue

	picked, rows, keys vector.Batch
	filtered, unseen   *vector.Batch
	ids                *vector.Vector
	selected           []int32
	flat               []*vector.Vector
	scratch            []vector.Vector
}

// newCall takes memory from task, but sorts with that of sorting, which is never paged.
func newCall(task, sorting *pipe.Task, spec plan.AggregateCall, input []plan.Column) *call {
	c := &call{
		accumulator: spec.Func.Aggregate.New(task.Call(plan.TypesOf(spec.Args), spec.T)),
		args:        len(spec.Args),
		filter:      plan.IndexOf(input, spec.Filter.ID),
		ids:         vector.New(types.Int4),
	}
	order, operands := orderOf(spec), slices.Clone(spec.Args)
	for _, key := range order {
		if plan.IndexOf(operands, key.ID) < 0 {
			operands = append(operands, key.Column)
		}
	}
	c.operands = plan.Positions(input, operands)
	columns := append([]plan.Column{{T: types.Int4}}, operands...)
	rowTypes := plan.TypesOf(columns)
	c.filtered, c.unseen = vector.NewBatch(rowTypes), vector.NewBatch(rowTypes)
	if spec.Distinct {
		c.seen = NewTable(task.Memory, rowTypes[:1+c.args])
	}
	if len(order) > 0 {
		c.held = sort.NewQueue(sorting, rowTypes, sort.KeysOf(columns, order))
	}
	return c
}

// orderOf returns the order in which a call takes its rows. PostgreSQL finds
// distinct values by sorting, and queries rely on seeing them sorted.
func orderOf(spec plan.AggregateCall) []plan.SortKey {
	order := slices.Clip(spec.OrderBy)
	if spec.Distinct && spec.Func.Aggregate.OrderMatters {
		for _, arg := range spec.Args {
			order = append(order, plan.SortKey{Column: arg})
		}
	}
	return order
}

func (c *call) merger() function.Merger { return c.accumulator.(function.Merger) }

func (c *call) add(t *pipe.Thread, ids []int32, b *vector.Batch) error {
	operands := c.picked.Pick(b, c.operands).Columns
	if c.filter < 0 && c.seen == nil && c.held == nil {
		return c.accumulator.Update(ids, c.flatten(operands))
	}
	c.ids.Reset(len(ids))
	copy(c.ids.Int32s(), ids)
	c.rows.Rows, c.rows.Columns = b.Rows, append(append(c.rows.Columns[:0], c.ids), operands...)
	rows := &c.rows
	if c.filter >= 0 {
		if c.selected = eval.SelectTrue(c.selected, b.Columns[c.filter]); len(c.selected) == 0 {
			return nil
		}
		c.filtered.Gather(rows, c.selected)
		rows = c.filtered
	}
	if c.seen != nil {
		c.keys.Rows, c.keys.Columns = rows.Rows, rows.Columns[:1+c.args]
		fresh, err := c.seen.Insert(&c.keys)
		if err != nil || len(fresh) == 0 {
			return err
		}
		c.unseen.Gather(rows, fresh)
		rows = c.unseen
	}
	if c.held != nil {
		return c.held.Add(t, rows)
	}
	return c.update(t, rows)
}

// statePerRow drops the call's groups, and writes a partial result for each row of b.
func (c *call) statePerRow(t *pipe.Thread, b *vector.Batch, states []*vector.Vector) error {
	c.clear()
	if err := c.accumulator.Grow(b.Rows); err != nil {
		return err
	}
	if err := c.add(t, vector.AllRows(b.Rows), b); err != nil {
		return err
	}
	for _, column := range states {
		column.Reset(b.Rows)
	}
	return c.merger().State(0, states)
}

func (c *call) update(_ *pipe.Thread, rows *vector.Batch) error {
	return c.accumulator.Update(rows.Columns[0].Int32s(), c.flatten(rows.Columns[1:1+c.args]))
}

func (c *call) flatten(columns []*vector.Vector) []*vector.Vector {
	c.flat, c.scratch = vector.Sized(c.flat, len(columns)), vector.Sized(c.scratch, len(columns))
	for i, column := range columns {
		c.flat[i] = column.Flat(&c.scratch[i])
	}
	return c.flat
}

// finish gives the accumulator the rows that were held back.
func (c *call) finish(t *pipe.Thread) error {
	if c.held == nil {
		return nil
	}
	return c.held.Emit(t, c.update)
}

func (c *call) clear() {
	c.accumulator.Clear()
	if c.seen != nil {
		c.seen.Clear()
	}
	if c.held != nil {
		c.held.Clear()
	}
}

func (c *call) free() {
	if c.seen != nil {
		c.seen.Free()
	}
	if c.held != nil {
		c.held.Clear()
	}
}
