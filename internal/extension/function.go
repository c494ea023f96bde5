package extension

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/udf"
)

// WithFuncs returns a table of the built-in functions and those of the extensions,
// none of which may have the name of one that is built in or will be added later.
func (r *Registry) WithFuncs(builtIn *function.Table, later func() []*function.Func) (*function.Table, error) {
	if len(r.funcs) == 0 {
		return builtIn, nil
	}
	taken := builtIn.With(later())
	for _, f := range r.funcs {
		if what := claimOf("function", f.Name); len(taken.Named(f.Name)) > 0 {
			return nil, clash(what, engineItself, r.claims[what])
		}
	}
	return builtIn.With(r.funcs), nil
}

// signature is what the three kinds of function have in common.
type signature struct {
	name                   string
	args                   []arrow.DataType
	volatile, calledOnNull bool
	hasCode                bool
}

// declared is a function whose result and code are yet to be filled in.
type declared struct {
	*function.Func
	owner  owner
	schema *arrow.Schema // of the arguments
}

func (r *Registry) declare(extension string, s signature) (d declared, err error) {
	if what, who := claimOf("function", s.name), claimOf("extension", extension); r.claims[what] == who {
		delete(r.claims, what) // an extension may overload its own names
	}
	if d.owner, err = r.claim(extension, "function", s.name); err != nil {
		return d, err
	}
	if !s.hasCode {
		return d, fmt.Errorf("%s is incomplete", d.owner)
	}
	d.Func = &function.Func{Name: s.name, CalledOnNull: s.calledOnNull, Volatility: function.Stable}
	if s.volatile {
		d.Volatility = function.Volatile
	}
	fields := make([]arrow.Field, len(s.args))
	for i, dt := range s.args {
		t, err := d.sqlType("$"+strconv.Itoa(i+1), dt)
		if err != nil {
			return d, err
		}
		if fields[i] = sqlarrow.Field("$"+strconv.Itoa(i+1), t); !arrow.TypeEqual(fields[i].Type, dt) {
			return d, fmt.Errorf("%s takes %s, which would arrive as %s: declare that instead", d.owner, dt, fields[i].Type)
		}
		d.Args = append(d.Args, t)
	}
	if slices.ContainsFunc(r.funcs, func(f *function.Func) bool {
		return f.Name == s.name && slices.EqualFunc(f.Args, d.Args, types.Type.Interchangeable)
	}) {
		return d, fmt.Errorf("%s is there twice with the same arguments", d.owner)
	}
	d.schema, r.funcs = arrow.NewSchema(fields, nil), append(r.funcs, d.Func)
	return d, nil
}

func (d declared) sqlType(name string, dt arrow.DataType) (types.Type, error) {
	t, err := sqlarrow.TypeOf(arrow.Field{Name: name, Type: dt})
	return t.Dynamic(), d.owner.gave(err)
}

// compute makes out the n values that fill appends to a builder of the type dt.
func (d declared) compute(ctx context.Context, dt arrow.DataType, n int, out *vector.Vector, fill func(array.Builder) error) error {
	return d.owner.call(ctx, func() error {
		builder := array.NewBuilder(memory.DefaultAllocator, dt)
		defer builder.Release()
		if err := fill(builder); err != nil {
			return err
		}
		values := builder.NewArray()
		defer values.Release()
		if values.Len() != n {
			return d.owner.broke("returned %d values instead of %d", values.Len(), n)
		}
		return d.owner.gave(sqlarrow.ReadFlat(out, values, 0, n))
	})
}

// AddScalar registers a scalar function.
func (r *Registry) AddScalar(extension string, f udf.Scalar) error {
	d, err := r.declare(extension, signature{f.Name, f.Args, f.Volatile, f.CalledOnNull, f.Eval != nil})
	if err != nil {
		return err
	}
	d.Result, err = d.sqlType("result", f.Result)
	d.Compile = func(c *function.Call) (function.Kernel, error) { return d.scalarKernel(c, f), nil }
	return err
}

// scalarKernel shows f only the rows that are not already NULL in the output.
func (d declared) scalarKernel(c *function.Call, f udf.Scalar) function.Kernel {
	var rows []int32
	picked, values := vector.NewBatch(c.Args), vector.New(c.Result)
	return func(args []*vector.Vector, out *vector.Vector) error {
		b := &vector.Batch{Rows: out.Len(), Columns: args}
		wanted := vector.AllRows(b.Rows)
		if out.Nulls != nil {
			rows = vector.Select(rows, out.Nulls, false)
			picked.Gather(b, rows)
			b, wanted = picked, rows
		}
		if b.Rows == 0 {
			return nil
		}
		record, err := sqlarrow.Record(d.schema, b, &c.Env.Settings)
		if err != nil {
			return err
		}
		defer record.Release()
		err = d.compute(c.Context, f.Result, b.Rows, values, func(builder array.Builder) error { return f.Eval(c.Context, record, builder) })
		if err == nil {
			out.Scatter(values, wanted)
		}
		return err
	}
}

// AddTableFunc registers a set-returning function.
func (r *Registry) AddTableFunc(extension string, f udf.Table) error {
	d, err := r.declare(extension, signature{f.Name, f.Args, f.Volatile, f.CalledOnNull, f.Rows != nil && f.Columns != nil && f.Columns.NumFields() > 0})
	if err != nil {
		return err
	}
	columns, err := sqlarrow.Columns(f.Columns)
	if err != nil {
		return d.owner.gave(err)
	}
	for i := range columns {
		columns[i].Type = columns[i].Type.Dynamic()
	}
	if d.Result = types.RecordOf(columns...); len(columns) == 1 {
		d.Result, d.Column = columns[0].Type, columns[0].Name
	}
	d.Set = func(c *function.Call, args []types.Value, out function.SetWriter) error {
		one := &vector.Batch{Rows: 1}
		for i, arg := range args {
			one.Columns = append(one.Columns, vector.Of(c.Args[i], arg))
		}
		record, err := sqlarrow.Record(d.schema, one, &c.Env.Settings)
		if err != nil {
			return err
		}
		in := newInflow(d.owner, columns, false)
		if err := in.open(c.Context, func() (array.RecordReader, error) { return f.Rows(c.Context, record) }); err != nil {
			return err
		}
		return cmp.Or(writeSet(in, out), in.Close())
	}
	return nil
}

func writeSet(in *inflow, out function.SetWriter) error {
	row := make([]types.Value, len(in.fields))
	for {
		b, err := in.Next()
		if b == nil {
			return err
		}
		for i := range b.Rows {
			for j, v := range b.Columns {
				row[j] = v.Value(i)
			}
			if err := out.Write(row...); err != nil {
				return err
			}
		}
	}
}
