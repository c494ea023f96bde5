package array

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// subscript does not copy a long element, which many rows may take from one array.
func subscript(args []*vector.Vector, out *vector.Vector) error {
	arrays, isString := args[0], out.Type.Layout() == types.LayoutBytes
	if isString {
		out.ShareBuffers(arrays)
	}
	views, firsts, rest := arrays.Views(), args[1].Int32s(), args[2:]
	for row := range out.Len() {
		if out.IsNull(row) {
			continue
		}
		array := arrayIn(&views[row], arrays)
		if array.NumDims() != 1+len(rest) {
			out.MakeNulls()[row] = true
			continue
		}
		// The offset is in row-major order.
		offset, found := indexIn(array.Dim(0), firsts[row])
		for i, subscripts := range rest {
			d := array.Dim(i + 1)
			index, within := indexIn(d, subscripts.Int32s()[row])
			offset, found = offset*d.Length+index, found && within
		}
		if !found {
			out.MakeNulls()[row] = true
			continue
		}
		elements := array.Elements()
		if !isString {
			out.Set(row, elements.At(offset))
		} else if s, null := elements.String(offset); null {
			out.MakeNulls()[row] = true
		} else if len(s) <= vector.MaxInline || !out.SetPart(row, s, arrays) {
			out.SetString(row, s)
		}
	}
	return nil
}

// indexIn counts a subscript from zero, and reports whether it lies within the dimension.
func indexIn(d types.Dim, subscript int32) (index int, ok bool) {
	index = int(subscript) - d.Lower
	return index, uint(index) < uint(d.Length)
}

// region returns the part of dims that pairs of bounds name. An open bound, or
// a missing pair, reaches to the edge.
func region(dims []types.Dim, bounds []types.Value) []types.Dim {
	part := slices.Clone(dims)
	for i := range len(bounds) / 2 {
		lower, upper := dims[i].Lower, dims[i].Upper()
		if bounds[2*i] != OpenBound {
			lower = int(bounds[2*i].N)
		}
		if bounds[2*i+1] != OpenBound {
			upper = int(bounds[2*i+1].N)
		}
		part[i] = types.Dim{Lower: lower, Length: upper - lower + 1}
	}
	return part
}

// offsets returns where the elements of part, which lies within dims, are in
// row-major order.
func offsets(dims, part []types.Dim) []int {
	found := []int{0}
	for i, d := range dims {
		next := make([]int, 0, len(found)*part[i].Length)
		for _, offset := range found {
			for j := range part[i].Length {
				next = append(next, offset*d.Length+part[i].Lower-d.Lower+j)
			}
		}
		found = next
	}
	return found
}

func slice(w *types.ItemWriter, args []types.Value) (types.Value, error) {
	if args[0].NumDims() == 1 && len(args) == 3 {
		return sliceList(w, args[0], args[1], args[2])
	}
	dims, bounds := args[0].Dims(), args[1:]
	if len(bounds) > 2*len(dims) {
		return emptyArray()
	}
	part := region(dims, bounds)
	shape := make([]types.Dim, len(dims))
	for i, d := range dims {
		lower := max(part[i].Lower, d.Lower)
		length := min(part[i].Upper(), d.Upper()) - lower + 1
		if length <= 0 {
			return emptyArray()
		}
		part[i], shape[i] = types.Dim{Lower: lower, Length: length}, types.Dim{Lower: 1, Length: length}
	}
	var elements []types.Value
	for _, offset := range offsets(dims, part) {
		elements = append(elements, args[0].Elements().At(offset))
	}
	return types.ShapedArrayValue(shape, elements)
}

// sliceList is slice for one dimension.
func sliceList(w *types.ItemWriter, array, lower, upper types.Value) (types.Value, error) {
	d, elements := array.Dim(0), array.Elements()
	first, last := d.Lower, int(min(upper.N, int64(d.Upper())))
	if lower != OpenBound {
		first = max(first, int(lower.N))
	}
	w.StartArray(types.Dim{Lower: 1, Length: max(last-first+1, 0)})
	w.AddItems(elements, first-d.Lower, last-d.Lower+1)
	return w.Value()
}

func checkSubscripts(subscripts []types.Value) error {
	if slices.Contains(subscripts, types.Null) {
		return pgerror.New(pgerror.NullValueNotAllowed, "array subscript in assignment must not be null")
	}
	return nil
}

func assignElement(_ *function.Call, args []types.Value) (types.Value, error) {
	array, subscripts := args[0], args[2:]
	if err := checkSubscripts(subscripts); err != nil {
		return types.Null, err
	}
	if array.NumDims() != 0 && array.NumDims() != len(subscripts) {
		return types.Null, subscriptError("wrong number of array subscripts")
	}
	part := make([]types.Dim, len(subscripts))
	for i, s := range subscripts {
		part[i] = types.Dim{Lower: int(s.N), Length: 1}
	}
	return overwrite(array, part, args[1:2])
}

func assignSlice(_ *function.Call, args []types.Value) (types.Value, error) {
	array, source, bounds := args[0], args[1], args[2:]
	if err := checkSubscripts(bounds); err != nil || source.Null {
		return array, err
	}
	dims := array.Dims()
	switch {
	case len(dims) == 0 && slices.Contains(bounds, OpenBound):
		return types.Null, subscriptError("array slice subscript must provide both boundaries")
	case len(dims) == 0:
		dims = make([]types.Dim, len(bounds)/2)
	case len(bounds) > 2*len(dims):
		return types.Null, subscriptError("wrong number of array subscripts")
	}
	part := region(dims, bounds)
	if array.NumDims() > 0 && slices.ContainsFunc(part, func(d types.Dim) bool { return d.Length < 1 }) {
		return types.Null, subscriptError("upper bound cannot be less than lower bound")
	}
	return overwrite(array, part, source.Elements().Values())
}

// overwrite fills a part of array from source. An empty array becomes that
// part, and one of a single dimension grows to include it.
func overwrite(array types.Value, part []types.Dim, source []types.Value) (types.Value, error) {
	count, err := types.CountElements(part)
	if err != nil {
		return types.Null, err
	}
	if len(source) < count {
		return types.Null, subscriptError("source array too small")
	}
	if array.NumDims() == 0 {
		return types.ShapedArrayValue(part, source[:count])
	}
	old, dims := array.Dims(), array.Dims()
	for i, d := range old {
		lower := min(d.Lower, part[i].Lower)
		dims[i] = types.Dim{Lower: lower, Length: max(d.Upper(), part[i].Upper()) - lower + 1}
	}
	if len(dims) > 1 && !slices.Equal(dims, old) {
		return types.Null, subscriptError("array subscript out of range")
	}
	return types.GenerateArray(dims, newContents(array, old[0].Lower-dims[0].Lower, offsets(dims, part), source))
}

// newContents returns the element at each offset of an array that is the old
// one moved up by shift, with source stored at the ascending offsets targets.
func newContents(old types.Value, shift int, targets []int, source []types.Value) func(int) types.Value {
	elements := old.Elements()
	return func(offset int) types.Value {
		if i, found := slices.BinarySearch(targets, offset); found {
			return source[i]
		}
		if offset < shift || offset-shift >= elements.Len() {
			return types.Null
		}
		return elements.At(offset - shift)
	}
}
