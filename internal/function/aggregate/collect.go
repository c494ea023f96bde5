package aggregate

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Rows are the arguments that one group received, in order, NULLs included.
type Rows struct {
	columns []*vector.Vector
	rows    []int32
}

// Len returns the number of rows.
func (r Rows) Len() int { return len(r.rows) }

// Value returns an argument of row i. Its bytes are borrowed.
func (r Rows) Value(i, arg int) types.Value { return r.columns[arg].Value(int(r.rows[i])) }

// Values returns an argument of every row, in a new slice.
func (r Rows) Values(arg int) []types.Value {
	values := make([]types.Value, r.Len())
	for i := range values {
		values[i] = r.Value(i, arg)
	}
	return values
}

// withoutNulls drops the rows where an argument is NULL. It spoils r.
func (r Rows) withoutNulls(arg int) Rows {
	r.rows = slices.DeleteFunc(r.rows, func(row int32) bool { return r.columns[arg].IsNull(int(row)) })
	return r
}

// Collect returns an aggregate that keeps every row, and computes the result of
// a group from all of its rows at once. A group without rows gives NULL.
func Collect(finish func(c *function.Call, rows Rows) (types.Value, error)) *function.Aggregate {
	return &function.Aggregate{OrderMatters: true, New: func(c *function.Call) function.Accumulator {
		return &collector{perGroup: perGroup[chain]{account: c.Memory}, call: c, finish: finish, store: vector.NewStore(c.Memory, c.Args)}
	}}
}

// chain is a group's rows, linked from the last back to the first.
type chain struct{ last, length int32 }

type collector struct {
	perGroup[chain]
	call     *function.Call
	finish   func(*function.Call, Rows) (types.Value, error)
	store    *vector.Store
	previous []int32 // by row of the store
	rows     []int32 // of the group being finished
}

func (c *collector) Update(groups []int32, args []*vector.Vector) (err error) {
	first := c.store.Rows
	if err = c.store.Append(&vector.Batch{Rows: len(groups), Columns: args}); err != nil {
		return err
	}
	if c.previous, err = memory.Extend(c.account, c.previous, c.store.Rows); err != nil {
		return err
	}
	for i, g := range groups {
		group := &c.states[g]
		c.previous[first+i] = group.last
		*group = chain{last: int32(first + i), length: group.length + 1}
	}
	return nil
}

func (c *collector) Result(first int, out *vector.Vector) (err error) {
	for i, group := range c.wanted(first, out) {
		if group.length == 0 {
			out.Set(i, types.Null)
			continue
		}
		if group.length > vector.BatchSize && c.call.Context.Err() != nil {
			return context.Cause(c.call.Context)
		}
		if c.rows, err = memory.Extend(c.account, c.rows, int(group.length)); err != nil {
			return err
		}
		for j, row := group.length-1, group.last; j >= 0; j, row = j-1, c.previous[row] {
			c.rows[j] = row
		}
		value, err := c.finish(c.call, Rows{c.store.Columns, c.rows})
		if err != nil {
			return err
		}
		out.Set(i, value)
	}
	return nil
}

func (c *collector) Clear() {
	c.perGroup.Clear()
	c.store.Clear()
}
