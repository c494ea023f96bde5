package extension

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/udf"
)

// AddAggregate registers an aggregate function.
func (r *Registry) AddAggregate(ctx context.Context, extension string, f udf.Aggregate) error {
	d, err := r.declare(extension, signature{name: f.Name, args: f.Args, calledOnNull: f.CalledOnNull, hasCode: f.New != nil})
	if err != nil {
		return err
	}
	if d.Result, err = d.sqlType("result", f.Result); err != nil {
		return err
	}
	d.Aggregate = &function.Aggregate{
		New:          func(c *function.Call) function.Accumulator { return &accumulator{declared: d, udf: f, call: c} },
		OrderMatters: true,
	}
	return d.owner.call(ctx, func() error {
		if _, merges := f.New().(udf.Merger); merges {
			d.Aggregate.State = func([]types.Type) []types.Type { return []types.Type{types.Bytea} }
		}
		return nil
	})
}

// accumulator implements [function.Merger]. A group that has had no row has no
// state, and its partial result is NULL.
type accumulator struct {
	declared
	udf    udf.Aggregate
	call   *function.Call
	groups []udf.Accumulator
}

func (a *accumulator) Grow(n int) error {
	a.groups = append(a.groups, make([]udf.Accumulator, max(n-len(a.groups), 0))...)
	return nil
}

func (a *accumulator) Clear() { a.groups = slices.Delete(a.groups, 0, len(a.groups)) }

func (a *accumulator) group(i int) udf.Accumulator {
	if a.groups[i] == nil {
		a.groups[i] = a.udf.New()
	}
	return a.groups[i]
}

// each calls step, which runs the extension's code, for each i below n.
func (a *accumulator) each(n int, step func(i int) error) error {
	return a.owner.call(a.call.Context, func() (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = step(i)
		}
		return err
	})
}

func (a *accumulator) Update(groups []int32, args []*vector.Vector) error {
	record, err := sqlarrow.Record(a.schema, &vector.Batch{Rows: len(groups), Columns: args}, &a.call.Env.Settings)
	if err != nil {
		return err
	}
	defer record.Release()
	return a.each(len(groups), func(i int) error {
		if !a.CalledOnNull && slices.ContainsFunc(args, func(v *vector.Vector) bool { return v.IsNull(i) }) {
			return nil
		}
		return a.group(int(groups[i])).Add(a.call.Context, record, i)
	})
}

func (a *accumulator) Result(first int, out *vector.Vector) error {
	return a.compute(a.call.Context, a.udf.Result, out.Len(), out, func(builder array.Builder) error {
		return a.each(out.Len(), func(i int) error { return a.group(first+i).Result(a.call.Context, builder) })
	})
}

func (a *accumulator) State(first int, out []*vector.Vector) error {
	var state []byte
	return a.each(out[0].Len(), func(i int) (err error) {
		if a.groups[first+i] == nil {
			out[0].Set(i, types.Null)
			return nil
		}
		state, err = a.groups[first+i].(udf.Merger).AppendState(state[:0])
		out[0].SetBytes(i, state)
		return err
	})
}

func (a *accumulator) Merge(groups []int32, states []*vector.Vector) error {
	return a.each(len(groups), func(i int) error {
		if states[0].IsNull(i) {
			return nil
		}
		return a.group(int(groups[i])).(udf.Merger).Merge(states[0].Bytes(i))
	})
}
