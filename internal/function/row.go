package function

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// RowKernel runs f on each row that is not already NULL in the output. A
// Compile hook can pass it a closure, to keep state such as a parsed pattern.
// A result that is a part of the first argument is not copied.
func RowKernel(c *Call, f RowFunc) Kernel {
	return (&rowAdapter{call: c, f: f}).run
}

// rowAdapter turns columns into rows a few at a time, so that it asks for
// their layouts outside its loops and yet stays within the cache.
type rowAdapter struct {
	call *Call
	f    RowFunc
	// values holds the arguments of some rows, row after row.
	values []types.Value
}

func (a *rowAdapter) run(args []*vector.Vector, out *vector.Vector) error {
	const valuesPerStep = 256
	var whole *vector.Vector
	if len(args) > 0 && args[0].Type.Layout() == types.LayoutBytes && out.Type.Layout() == types.LayoutBytes {
		whole = args[0]
		out.ShareBuffers(whole)
	}
	step := max(valuesPerStep/max(len(args), 1), 1)
	for from := 0; from < out.Len(); from += step {
		to := min(from+step, out.Len())
		a.values = vector.Sized(a.values, (to-from)*len(args))
		for j, arg := range args {
			load(a.values[j:], len(args), arg, from, to)
		}
		if err := a.compute(out, from, to, len(args), whole); err != nil {
			return err
		}
	}
	return nil
}

// load puts some rows of v in dst, so far apart.
func load(dst []types.Value, stride int, v *vector.Vector, from, to int) {
	switch v.Type.Layout() {
	case types.LayoutInt32:
		for i, n := range v.Int32s()[from:to] {
			dst[i*stride] = types.IntValue(n)
		}
	case types.LayoutInt64, types.LayoutFloat64:
		for i, n := range v.Int64s()[from:to] {
			dst[i*stride] = types.IntValue(n)
		}
	case types.LayoutBytes:
		views := v.Views()[from:to]
		for i := range views {
			slot := &dst[i*stride]
			slot.N, slot.S, slot.Null = 0, types.BytesValue(views[i].Bytes(v.Buffers)).S, false
		}
	default:
		for i := range to - from {
			dst[i*stride] = v.Value(from + i)
		}
	}
	if v.Nulls == nil {
		return
	}
	for i, null := range v.Nulls[from:to] {
		if null {
			dst[i*stride] = types.Null
		}
	}
}

// compute runs the function on the rows that are loaded. Results may be parts of whole, unless that is nil.
func (a *rowAdapter) compute(out *vector.Vector, from, to, width int, whole *vector.Vector) error {
	layout, rest := out.Type.Layout(), a.values
	for i := from; i < to; i, rest = i+1, rest[width:] {
		if out.IsNull(i) {
			continue
		}
		value, err := a.f(a.call, rest[:width:width])
		switch {
		case err != nil:
			return err
		case value.Null:
			out.MakeNulls()[i] = true
		case layout == types.LayoutInt32:
			out.Int32s()[i] = int32(value.N)
		case layout == types.LayoutInt64 || layout == types.LayoutFloat64:
			out.Int64s()[i] = value.N
		case layout != types.LayoutBytes:
			out.Set(i, value)
		case len(value.S) <= vector.MaxInline || whole == nil || !out.SetPart(i, value.S, whole):
			if err := a.call.Yields(len(value.S)); err != nil {
				return err
			}
			out.SetString(i, value.S)
		}
	}
	return nil
}

// Buffer returns empty memory in which a [RowFunc] can build its result, which it then passes to [Call.Built].
func (c *Call) Buffer() []byte { return c.buffer[:0] }

// Built returns a result that lasts until the next row, and keeps its memory for that one.
func (c *Call) Built(result []byte) (types.Value, error) {
	const mostKept = 1 << 20
	if cap(result) <= mostKept {
		c.buffer = result
	}
	return types.BytesValue(result), types.CheckSize(len(result))
}
