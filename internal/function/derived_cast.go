package function

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// derivedCast returns the casts that nobody registers: between arrays and
// between records, part by part, and between any type and a string, as text.
func (t *Table) derivedCast(from, to types.Type) (Cast, bool) {
	f := &Func{Name: CastName, Args: []types.Type{from}, Result: to, Volatility: Stable, Compile: CompileTextCast}
	switch {
	case from.IsArray() && to.IsArray():
		f.Compile = t.compileArrayCast
		context, ok := t.partContext(from.Element(), to.Element())
		return Cast{context, f}, ok
	case types.AreVersions(from, to):
		return versionCast(from, to), from.SameKind(to)
	case from.Is(types.KindRecord) && to.Is(types.KindRecord) && len(from.Fields()) == len(to.Fields()):
		f.Compile = t.compileRecordCast
		context := Implicit
		for i := range from.Fields() {
			field, ok := t.partContext(from.Fields()[i].Type, to.Fields()[i].Type)
			if !ok {
				return Cast{}, false
			}
			context = max(context, field)
		}
		return Cast{context, f}, true
	case to.Polymorphic():
		return Cast{}, false
	case from.Is(types.KindUnknown):
		return Cast{Implicit, f}, true
	case to.Category() == types.CategoryString:
		f.Infallible = to.Mod == 0
		return Cast{Assignment, f}, true
	case to.IsArray():
		f.Compile = t.compileTextToArray
	}
	return Cast{Explicit, f}, from.Category() == types.CategoryString
}

func needsNoCast(from, to types.Type) bool {
	return from.Interchangeable(to) && (to.Mod == 0 || to.Mod == from.Mod)
}

func (t *Table) partContext(from, to types.Type) (CastContext, bool) {
	if needsNoCast(from, to) {
		return Implicit, true
	}
	c, ok := t.Cast(from, to)
	return c.Context, ok
}

// valueCast converts one value. The result lasts until the next call.
type valueCast func(types.Value) (types.Value, error)

func (t *Table) compilePartCast(c *Call, from, to types.Type) (valueCast, error) {
	if needsNoCast(from, to) {
		return func(v types.Value) (types.Value, error) { return v, nil }, nil
	}
	cast, ok := t.Cast(from, to)
	if !ok {
		return nil, pgerror.New(pgerror.CannotCoerce, "cannot cast type %s to %s", from, to)
	}
	call := *c
	call.Args, call.Result = []types.Type{from}, to
	kernel, err := cast.Func.Kernel(&call)
	in, out := []*vector.Vector{vector.New(from)}, vector.New(to)
	return func(v types.Value) (types.Value, error) {
		if v.Null {
			return v, nil
		}
		in[0].Fill(v, 1)
		out.Reset(1)
		err := kernel(in, out)
		return out.Value(0), err
	}, err
}

func (t *Table) compileArrayCast(c *Call) (Kernel, error) {
	convert, err := t.compilePartCast(c, c.Args[0].Element(), c.Result.Element())
	return RowKernel(c, func(_ *Call, args []types.Value) (types.Value, error) {
		elements, size := args[0].Elements().Values(), 0
		for i, e := range elements {
			e, err := convert(e)
			if size += len(e.S); err == nil {
				err = types.CheckSize(size)
			}
			if err != nil {
				return types.Null, err
			}
			elements[i] = e.Clone()
		}
		return types.ShapedArrayValue(args[0].Dims(), elements)
	}), err
}

// compileTextToArray reads the elements first, and then casts them to their modifier, which may cut them.
// Those of a domain are read under its modifier, and so must fit.
func (t *Table) compileTextToArray(c *Call) (Kernel, error) {
	if c.Result.Mod == 0 || c.Result.Element().Domain() != nil {
		return CompileTextCast(c)
	}
	unlimited := c.Result.Base().WithTypmod(-1)
	fit, err := t.compilePartCast(c, unlimited, c.Result)
	return RowKernel(c, func(c *Call, args []types.Value) (types.Value, error) {
		v, err := types.Parse(unlimited, args[0].S, &c.Env.Settings)
		if err != nil {
			return types.Null, err
		}
		return fit(v)
	}), err
}

func (t *Table) compileRecordCast(c *Call) (Kernel, error) {
	converts := make([]valueCast, len(c.Result.Fields()))
	for i, f := range c.Result.Fields() {
		var err error
		if converts[i], err = t.compilePartCast(c, c.Args[0].Fields()[i].Type, f.Type); err != nil {
			return nil, err
		}
	}
	fields := make([]types.Value, len(converts))
	return RowKernel(c, func(_ *Call, args []types.Value) (_ types.Value, err error) {
		for i, field := range args[0].Fields().All() {
			if fields[i], err = converts[i](field); err != nil {
				return types.Null, err
			}
		}
		return types.RecordValue(fields)
	}), nil
}
