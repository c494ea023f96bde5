package text

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func substringFuncs() []*function.Func {
	text, integer := types.Text, types.Int4
	funcs := []*function.Func{
		{Name: "left", Args: params(text, integer), Result: text, Compile: stateless(left), Infallible: true,
			Doc: "Returns the first n characters, or all but the last -n."},
		{Name: "right", Args: params(text, integer), Result: text, Compile: stateless(right), Infallible: true,
			Doc: "Returns the last n characters, or all but the first -n."},
	}
	for _, t := range params(text, types.Bytea) {
		kernel := stateless(unitOf(t).substring)
		for _, name := range []string{"substring", "substr"} {
			funcs = append(funcs,
				&function.Func{Name: name, Args: params(t, integer), Result: t, Compile: kernel, Infallible: true,
					Doc: "Returns the part of a string that starts at a position and has the given length."},
				&function.Func{Name: name, Args: params(t, integer, integer), Result: t, Compile: kernel})
		}
	}
	return funcs
}

// subview returns the view of bytes from up to to of w, in the same buffers.
func subview(w *vector.View, buffers [][]byte, from, to int) vector.View {
	if w.Len() <= vector.MaxInline {
		return vector.MakeView(w.Bytes(nil)[:vector.MaxInline], 0, from, to-from)
	}
	index := int(uint32(w.Tail))
	return vector.MakeView(buffers[index], index, int(w.Tail>>32)+from, to-from)
}

// span returns the bytes of s from position start, counted from 1, up to
// position end. Either may lie outside s.
func (u unit) span(s []byte, start, end int) (from, to int) {
	start = max(start, 1)
	from = u.offset(s, start-1)
	return from, from + u.offset(s[from:], max(end-start, 0))
}

func negativeLength() error {
	return pgerror.New(pgerror.SubstringError, "negative substring length not allowed")
}

func (u unit) substring(args []*vector.Vector, out *vector.Vector) error {
	in, starts := args[0], args[1].Int32s()
	var lengths []int32
	if len(args) > 2 {
		lengths = args[2].Int32s()
	}
	out.ShareBuffers(in)
	views, results := in.Views(), out.Views()
	for i := range results {
		start, end := int(starts[i]), types.MaxValueSize+1
		if lengths != nil {
			if end = start + int(lengths[i]); end < start && !out.IsNull(i) {
				return negativeLength()
			}
		}
		from, to := u.span(views[i].Bytes(in.Buffers), start, end)
		results[i] = subview(&views[i], in.Buffers, from, to)
	}
	return nil
}

// splitPoint returns the offset after the first n characters of s or, if n is
// negative, before the last -n.
func splitPoint(s []byte, n int) int {
	if n >= 0 {
		return inCharacters.offset(s, n)
	}
	return max(inCharacters.offsetFromEnd(s, -n), 0)
}

func left(args []*vector.Vector, out *vector.Vector) error {
	in, counts := args[0], args[1].Int32s()
	out.ShareBuffers(in)
	views, results := in.Views(), out.Views()
	for i := range results {
		results[i] = subview(&views[i], in.Buffers, 0, splitPoint(views[i].Bytes(in.Buffers), int(counts[i])))
	}
	return nil
}

func right(args []*vector.Vector, out *vector.Vector) error {
	in, counts := args[0], args[1].Int32s()
	out.ShareBuffers(in)
	views, results := in.Views(), out.Views()
	for i := range results {
		if s := views[i].Bytes(in.Buffers); counts[i] != 0 {
			results[i] = subview(&views[i], in.Buffers, splitPoint(s, -int(counts[i])), len(s))
		}
	}
	return nil
}
