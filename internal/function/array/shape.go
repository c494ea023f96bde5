package array

import (
	"fmt"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func shapeFuncs() []*function.Func {
	array, arrayAndDim := params(types.AnyArray), params(types.AnyArray, types.Int4)
	return []*function.Func{
		{Name: "array_ndims", Args: array, Result: types.Int4, Row: numDims, Infallible: true,
			Doc: "Returns the number of dimensions of an array."},
		{Name: "array_dims", Args: array, Result: types.Text, Row: dimsText, Infallible: true,
			Doc: "Returns the bounds of each dimension of an array, as text."},
		{Name: "array_length", Args: arrayAndDim, Result: types.Int4, Infallible: true,
			Row: measure(func(d types.Dim) int { return d.Length }), Doc: "Returns the length of one dimension of an array."},
		{Name: "array_lower", Args: arrayAndDim, Result: types.Int4, Infallible: true,
			Row: measure(func(d types.Dim) int { return d.Lower }), Doc: "Returns the first subscript of one dimension of an array."},
		{Name: "array_upper", Args: arrayAndDim, Result: types.Int4, Infallible: true,
			Row: measure(types.Dim.Upper), Doc: "Returns the last subscript of one dimension of an array."},
		{Name: "cardinality", Args: array, Result: types.Int4, Row: cardinality, Infallible: true,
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
func numberedDim(array, number types.Value) (types.Dim, bool) {
	if number.N < 1 || int(number.N) > array.NumDims() {
		return types.Dim{}, false
	}
	return array.Dim(int(number.N) - 1), true
}

func measure(of func(types.Dim) int) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		if d, ok := numberedDim(args[0], args[1]); ok {
			return types.IntValue(of(d)), nil
		}
		return types.Null, nil
	}
}

func cardinality(_ *function.Call, args []types.Value) (types.Value, error) {
	return types.IntValue(args[0].Elements().Len()), nil
}

func generateSubscripts(_ *function.Call, args []types.Value, out function.SetWriter) error {
	d, ok := numberedDim(args[0], args[1])
	switch {
	case !ok:
		return nil
	case args[2].Bool():
		return out.WriteSeries(int64(d.Upper()), -1, uint64(d.Length))
	}
	return out.WriteSeries(int64(d.Lower), 1, uint64(d.Length))
}
