package vector

import (
	"unsafe"

	"github.com/dfd-sql/dfd/internal/types"
)

// Slice makes v the rows of src from index from up to to. It copies nothing,
// and v is read-only until it is reset.
func (v *Vector) Slice(src *Vector, from, to int) {
	width := src.width()
	v.n, v.data = to-from, src.data[from*width:to*width]
	v.Const, v.Dict, v.Buffers, v.Nulls = src.Const, src.Dict, src.Buffers, nil
	if src.Nulls != nil {
		v.Nulls = src.Nulls[from:to]
	}
}

// Gather makes v the given rows of src, in that order. It borrows the strings
// and the dictionary of src, which must not be v.
func (v *Vector) Gather(src *Vector, rows []int32) {
	width := src.width()
	v.resize(len(rows), width)
	v.Const, v.Dict, v.Buffers = src.Const, src.Dict, src.Buffers
	gatherRaw(v.data, src.data, width, rows)
	if src.Nulls != nil {
		Gather(v.MakeNulls(), src.Nulls, rows)
	}
}

// Flat returns v if it has no dictionary, and otherwise scratch, made to hold
// the same rows without one.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	scratch.Type = v.Type
	scratch.Gather(v.Dict.Values, v.Codes())
	if v.Nulls != nil {
		copy(scratch.MakeNulls(), v.Nulls)
	}
	return scratch
}

// Scatter copies each row i of src, strings included, to row rows[i] of a
// flat, writable vector.
func (v *Vector) Scatter(src *Vector, rows []int32) {
	switch v.Type.Layout() {
	case types.LayoutBool:
		scatter(v.Bools(), src.Bools(), rows)
	case types.LayoutInt32:
		scatter(v.Int32s(), src.Int32s(), rows)
	case types.LayoutInt64, types.LayoutFloat64:
		scatter(v.Int64s(), src.Int64s(), rows)
	case types.LayoutInt128:
		scatter(v.Int128s(), src.Int128s(), rows)
	case types.LayoutBytes:
		v.scatterStrings(src, rows)
	}
	if src.Nulls != nil {
		scatter(v.MakeNulls(), src.Nulls, rows)
	} else if v.Nulls != nil {
		for _, row := range rows {
			v.Nulls[row] = false
		}
	}
}

func (v *Vector) scatterStrings(src *Vector, rows []int32) {
	values, out := src, v.Views()
	if src.Dict != nil {
		values = src.Dict.Values
	}
	views := values.Views()
	for i, row := range rows {
		if src.Dict != nil {
			i = int(src.Codes()[i])
		}
		if w := &views[i]; w.Len() <= MaxInline {
			out[row] = *w
		} else {
			v.SetBytes(int(row), w.Bytes(values.Buffers))
		}
	}
}

func scatter[T Element](dst, src []T, rows []int32) {
	src = src[:len(rows)]
	for i, row := range rows {
		dst[row] = src[i]
	}
}

// Gather sets each dst[i] to src[rows[i]].
func Gather[T any](dst, src []T, rows []int32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

func gatherRaw(dst, src []byte, width int, rows []int32) {
	switch width {
	case 1:
		Gather(dst, src, rows)
	case 4:
		Gather(cast[int32](dst), cast[int32](src), rows)
	case 8:
		Gather(cast[int64](dst), cast[int64](src), rows)
	default:
		Gather(cast[View](dst), cast[View](src), rows)
	}
}

// Bit returns 1 for true and 0 for false, without a branch.
func Bit(b bool) int { return int(*(*uint8)(unsafe.Pointer(&b))) }

// Select returns the indexes at which marks equals want, in the memory of dst.
func Select(dst []int32, marks []bool, want bool) []int32 {
	dst = Sized(dst, len(marks))
	n := 0
	for i, mark := range marks {
		dst[n] = int32(i)
		n += Bit(mark == want)
	}
	return dst[:n]
}

// Sized returns n arbitrary elements, in the memory of s if that is enough.
// The result is never nil.
func Sized[T any](s []T, n int) []T {
	if n > cap(s) || s == nil {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}

var identity = func() (rows [BatchSize]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// AllRows returns the read-only list 0, 1, ... n-1, for n up to BatchSize.
func AllRows(n int) []int32 { return identity[:n:n] }

// Or sets each dst[i] where src[i] is set, eight at a time.
func Or(dst, src []bool) {
	words := func(marks []bool) []uint64 {
		if len(marks) < 8 {
			return nil // a pointer to a word would reach past the marks
		}
		return unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(marks))), len(marks)/8)
	}
	to := words(dst[:len(src)])
	for i, word := range words(src) {
		to[i] |= word
	}
	for i := len(to) * 8; i < len(src); i++ {
		dst[i] = dst[i] || src[i]
	}
}
