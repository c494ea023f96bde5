package exec

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func (b builder) unnest(n *plan.Unnest, want []plan.Column) (pipe.Operator, []plan.Column, error) {
	columns := inputColumns(n, n.Input, want)
	input, err := b.build(n.Input, columns)
	passed, made := plan.SetOf(want...).Pick(columns), n.Columns()[len(n.Input.Columns()):]
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		unnesters := pipe.NewLocals(b.task, func() (*unnester, error) {
			u := &unnester{
				out: out, numbered: n.Ordinality.ID != 0, passed: plan.Positions(columns, passed),
				repeated: vector.NewBatch(plan.TypesOf(passed)), made: vector.NewBatch(plan.TypesOf(made)),
			}
			for _, call := range n.Calls {
				u.calls = append(u.calls, &setCall{
					SetCall: call, call: b.task.Call(plan.TypesOf(call.Args), call.Result), args: plan.Positions(columns, call.Args),
				})
			}
			return u, nil
		})
		return input.Run(unnesters.Sink((*unnester).expand))
	}), slices.Concat(passed, made), err
}

// unnester is one thread's part of an Unnest. It is the function.SetWriter of a
// lone call, whose rows stream however many they are.
type unnester struct {
	out      pipe.Sink
	calls    []*setCall
	numbered bool
	passed   []int

	thread  *pipe.Thread
	input   vector.Batch
	row     int32
	ordinal int64

	// parents has the input row of each row in made.
	parents        []int32
	made, repeated *vector.Batch
	result         vector.Batch
	zipped         []types.Value
	flat           vector.Vector
}

// setCall is one function. Where there are several, it collects its own rows.
type setCall struct {
	plan.SetCall
	call      *function.Call
	args      []int
	values    []types.Value
	collected [][]types.Value
	reserved  int64
}

func (u *unnester) expand(t *pipe.Thread, b *vector.Batch) error {
	u.thread = t
	u.input.Pick(b, u.passed)
	if call := u.calls[0]; len(u.calls) == 1 && call.Func.ListsElements && len(call.Cols) == 1 {
		return u.expandArrays(b.Columns[call.args[0]].Flat(&u.flat))
	}
	for row := range b.Rows {
		u.row, u.ordinal = int32(row), 0
		var err error
		if len(u.calls) == 1 {
			err = u.calls[0].run(b, row, u)
		} else {
			err = u.zip(b, row)
		}
		if err != nil {
			return err
		}
	}
	return u.flush()
}

// expandArrays lists elements without a call for each row.
func (u *unnester) expandArrays(arrays *vector.Vector) error {
	for row := range arrays.Len() {
		if arrays.IsNull(row) {
			continue
		}
		u.row, u.ordinal = int32(row), 0
		elements := types.Array(arrays.String(row)).Elements()
		for next := 0; next < elements.Len(); {
			n := min(elements.Len()-next, vector.BatchSize-len(u.parents))
			at := u.addRows(n)
			for i := range n {
				u.made.Columns[0].SetItem(at+i, elements, next+i)
			}
			next += n
			if err := u.flushIfFull(); err != nil {
				return err
			}
		}
	}
	return u.flush()
}

func (c *setCall) run(b *vector.Batch, row int, out function.SetWriter) error {
	c.values = c.values[:0]
	for _, position := range c.args {
		value := b.Columns[position].Value(row)
		if value.Null && !c.Func.CalledOnNull {
			return nil
		}
		c.values = append(c.values, value)
	}
	return c.Func.Set(c.call, c.values, out)
}

func (u *unnester) zip(b *vector.Batch, row int) error {
	longest := 0
	for _, c := range u.calls {
		c.call.Memory.Release(c.reserved)
		c.collected, c.reserved = c.collected[:0], 0
		if err := c.run(b, row, c); err != nil {
			return err
		}
		longest = max(longest, len(c.collected))
	}
	for i := range longest {
		u.zipped = u.zipped[:0]
		for _, c := range u.calls {
			if i < len(c.collected) {
				u.zipped = append(u.zipped, c.collected[i]...)
				continue
			}
			for range c.Cols {
				u.zipped = append(u.zipped, types.Null)
			}
		}
		if err := u.Write(u.zipped...); err != nil {
			return err
		}
	}
	return nil
}

func (c *setCall) Write(row ...types.Value) error {
	const valueSize = 64
	kept, size := make([]types.Value, len(row)), int64(valueSize)
	for i, value := range row {
		kept[i], size = value.Clone(), size+valueSize+int64(len(value.S))
	}
	if err := c.call.Memory.Reserve(size); err != nil {
		return err
	}
	c.collected, c.reserved = append(c.collected, kept), c.reserved+size
	return context.Cause(c.call.Context)
}

func (c *setCall) WriteSeries(first, step int64, count uint64) error {
	for ; count > 0; first, count = first+step, count-1 {
		if err := c.Write(types.IntValue(first)); err != nil {
			return err
		}
	}
	return nil
}

func (u *unnester) Write(row ...types.Value) error {
	at := u.addRows(1)
	for i, value := range row {
		u.made.Columns[i].Set(at, value)
	}
	return u.flushIfFull()
}

func (u *unnester) WriteSeries(first, step int64, count uint64) error {
	for count > 0 {
		n := int(min(count, uint64(vector.BatchSize-len(u.parents))))
		at := u.addRows(n)
		if column := u.made.Columns[0]; column.Type.Layout() == types.LayoutInt32 {
			fillSeries(column.Int32s()[at:at+n], first, step)
		} else {
			fillSeries(column.Int64s()[at:at+n], first, step)
		}
		first, count = first+int64(n)*step, count-uint64(n)
		if err := u.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func fillSeries[T int32 | int64](dst []T, first, step int64) {
	for i := range dst {
		dst[i] = T(first + int64(i)*step)
	}
}

// addRows adds n rows for the current input row, and returns the index of the first.
func (u *unnester) addRows(n int) int {
	at := len(u.parents)
	if at == 0 {
		u.made.Reset(vector.BatchSize)
	}
	for range n {
		u.parents = append(u.parents, u.row)
	}
	if u.numbered {
		fillSeries(u.made.Columns[len(u.made.Columns)-1].Int64s()[at:at+n], u.ordinal+1, 1)
		u.ordinal += int64(n)
	}
	return at
}

func (u *unnester) flushIfFull() error {
	if len(u.parents) < vector.BatchSize {
		return nil
	}
	return u.flush()
}

func (u *unnester) flush() error {
	if len(u.parents) == 0 {
		return nil
	}
	u.repeated.Gather(&u.input, u.parents)
	if u.parents[0] == u.parents[len(u.parents)-1] {
		for _, column := range u.repeated.Columns {
			column.Const = column.Dict == nil
		}
	}
	for _, column := range u.made.Columns {
		column.Truncate(len(u.parents))
	}
	u.result.Rows, u.parents = len(u.parents), u.parents[:0]
	u.result.Columns = append(append(u.result.Columns[:0], u.repeated.Columns...), u.made.Columns...)
	if err := u.out(u.thread, &u.result); err != nil {
		return err
	}
	return u.thread.Check()
}
