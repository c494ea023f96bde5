package array

import (
	"fmt"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func shapeFuncs() []*function.Func {
	array, arrayAndDim := params(types.AnyArray), params(types.AnyArray, types.Int4)
	return []*function.Func{
		{Name: "array_ndims", Args: array, Result: types.Int4, Row: numDims, Infallible: true,
			Doc: "Returns the number of dimensions of an array."},
		{Name: "array_dims", Args: array, Result: types.Text, Row: dimsText, Infallible: true,
			Doc: "Returns the bounds of each dimension of an array, as text."},
		{Name: "array_length", Args: arrayAndDim, Result: types.Int4, Infallible: true,
			Compile: measure(func(d types.Dim) int { return d.Length }),
			Doc:     "Returns the length of one dimension of an array."},
		{Name: "array_lower", Args: arrayAndDim, Result: types.Int4, Infallible: true,
			Compile: measure(func(d types.Dim) int { return d.Lower }),
			Doc:     "Returns the first subscript of one dimension of an array."},
		{Name: "array_upper", Args: arrayAndDim, Result: types.Int4, Infallible: true,
			Compile: measure(types.Dim.Upper), Doc: "Returns the last subscript of one dimension of an array."},
		{Name: "cardinality", Args: array, Result: types.Int4, Compile: stateless(cardinality), Infallible: true,
			Doc: "Returns the number of elements in an array."},
		{Name: "generate_subscripts", Args: params(types.AnyArray, types.Int4, types.Bool), Defaults: []string{"false"},
			Result: types.Int4, Set: generateSubscripts, Infallible: true,
			Doc: "Lists the subscripts of one dimension of an array, backwards if the last argument is true."},
	}
}

func numDims(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].NumDims() == 0 {
		return types.Null, nil
	}
	return types.IntValue(args[0].NumDims()), nil
}

func dimsText(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].NumDims() == 0 {
		return types.Null, nil
	}
	var text []byte
	for _, d := range args[0].Dims() {
		text = fmt.Appendf(text, "[%d:%d]", d.Lower, d.Upper())
	}
	return types.BytesValue(text), nil
}

// numberedDim returns the dimension that SQL counts from 1, if there is one.
func numberedDim(array types.Array, number int) (types.Dim, bool) {
	if number < 1 || number > array.NumDims() {
		return types.Dim{}, false
	}
	return array.Dim(number - 1), true
}

// arrayIn returns the array that one of a vector's views holds. It is borrowed.
func arrayIn(w *vector.View, v *vector.Vector) types.Array {
	return types.Array(types.BytesValue(w.Bytes(v.Buffers)).S)
}

func measure(of func(types.Dim) int) func(*function.Call) (function.Kernel, error) {
	return stateless(func(args []*vector.Vector, out *vector.Vector) error {
		results, views := out.Int32s(), args[0].Views()
		for i, number := range args[1].Int32s()[:len(results)] {
			if out.IsNull(i) {
				continue
			}
			if d, ok := numberedDim(arrayIn(&views[i], args[0]), int(number)); ok {
				results[i] = int32(of(d))
			} else {
				out.MakeNulls()[i] = true
			}
		}
		return nil
	})
}

func cardinality(args []*vector.Vector, out *vector.Vector) error {
	results := out.Int32s()
	for i := range results {
		if !out.IsNull(i) {
			results[i] = int32(types.Array(args[0].String(i)).Elements().Len())
		}
	}
	return nil
}

func generateSubscripts(_ *function.Call, args []types.Value, out function.SetWriter) error {
	d, ok := numberedDim(types.Array(args[0].S), int(args[1].N))
	switch {
	case !ok:
		return nil
	case args[2].Bool():
		return out.WriteSeries(int64(d.Upper()), -1, uint64(d.Length))
	}
	return out.WriteSeries(int64(d.Lower), 1, uint64(d.Length))
}
