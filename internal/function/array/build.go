package array

import (
	"math/rand/v2"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func buildFuncs() []*function.Func {
	array, element, ints := types.AnyCompatibleArray, types.AnyCompatible, types.ArrayOf(types.Int4)
	return []*function.Func{
		{Name: "array_append", Args: params(array, element), Result: array, Compile: building(appendElement),
			CalledOnNull: true,
			Doc:          "Adds an element to the end of an array."},
		{Name: "array_prepend", Args: params(element, array), Result: array, Compile: building(prependElement),
			CalledOnNull: true,
			Doc:          "Adds an element to the start of an array."},
		{Name: "array_cat", Args: params(array, array), Result: array, Compile: building(concatenate),
			CalledOnNull: true,
			Doc:          "Joins two arrays."},
		{Name: "||", Args: params(array, element), Result: array, Compile: building(appendElement), CalledOnNull: true},
		{Name: "||", Args: params(element, array), Result: array, Compile: building(prependElement),
			CalledOnNull: true},
		{Name: "||", Args: params(array, array), Result: array, Compile: building(concatenate), CalledOnNull: true},
		{Name: "array_fill", Args: params(types.AnyElement, ints), Result: types.AnyArray, Row: fill,
			CalledOnNull: true,
			Doc:          "Returns an array of copies of a value, with the given lengths and lower bounds."},
		{Name: "array_fill", Args: params(types.AnyElement, ints, ints), Result: types.AnyArray, Row: fill,
			CalledOnNull: true},
		{Name: "trim_array", Args: params(types.AnyArray, types.Int4), Result: types.AnyArray, Compile: building(trim),
			Doc: "Removes items from the end of an array."},
		{Name: "array_shuffle", Args: params(types.AnyArray), Result: types.AnyArray, Row: shuffle,
			Volatility: function.Volatile, Doc: "Puts the items of an array in random order."},
		{Name: "array_sample", Args: params(types.AnyArray, types.Int4), Result: types.AnyArray, Row: sample,
			Volatility: function.Volatile, Doc: "Picks items of an array at random."},
	}
}

func appendElement(w *types.ItemWriter, args []types.Value) (types.Value, error) {
	return insertElement(w, args[0], args[0].Elements().Len(), args[1])
}

func prependElement(w *types.ItemWriter, args []types.Value) (types.Value, error) {
	return insertElement(w, args[1], 0, args[0])
}

func insertElement(w *types.ItemWriter, array types.Value, at int, element types.Value) (types.Value, error) {
	if array.NumDims() > 1 {
		return types.Null, pgerror.New(pgerror.DataException, "argument must be empty or one-dimensional array")
	}
	elements := array.Elements()
	if err := startList(w, lowerBound(array), elements.Len()+1); err != nil {
		return types.Null, err
	}
	w.AddItems(elements, 0, at)
	w.Add(element)
	w.AddItems(elements, at, elements.Len())
	return w.Value()
}

func concatenate(w *types.ItemWriter, args []types.Value) (types.Value, error) {
	if args[0].NumDims() == 1 && args[1].NumDims() == 1 {
		first, second := args[0].Elements(), args[1].Elements()
		if err := startList(w, lowerBound(args[0]), first.Len()+second.Len()); err != nil {
			return types.Null, err
		}
		w.AddItems(first, 0, first.Len())
		w.AddItems(second, 0, second.Len())
		return w.Value()
	}
	a, b := args[0].Dims(), args[1].Dims()
	switch {
	case len(b) == 0 && !args[0].Null:
		return args[0], nil
	case len(a) == 0:
		return args[1], nil
	}
	// The shallower array, on either side, becomes one more item of the deeper.
	if len(a) < len(b) {
		a, b = b, a
	}
	switch {
	case slices.Equal(a[1:], b):
		a[0].Length++
	case slices.Equal(a[1:], b[1:]):
		a[0].Length += b[0].Length
	default:
		return types.Null, subscriptError("cannot concatenate incompatible arrays")
	}
	return types.ShapedArrayValue(a, append(args[0].Elements().Values(), args[1].Elements().Values()...))
}

func fill(_ *function.Call, args []types.Value) (types.Value, error) {
	lengths := args[1].Elements()
	for _, list := range args[1:] {
		switch {
		case list.Null:
			return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "dimension array or low bound array cannot be null")
		case list.NumDims() <= 1 && slices.Contains(list.Elements().Values(), types.Null):
			return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "dimension values cannot be null")
		case list.NumDims() > 1 || list.Elements().Len() != lengths.Len():
			return types.Null, subscriptError("wrong number of array subscripts")
		}
	}
	dims := make([]types.Dim, lengths.Len())
	for i, length := range lengths.All() {
		dims[i] = types.Dim{Lower: 1, Length: int(length.N)}
		if len(args) > 2 {
			dims[i].Lower = int(args[2].Elements().At(i).N)
		}
	}
	return types.GenerateArray(dims, func(int) types.Value { return args[0] })
}

// itemCount returns the length of the first dimension.
func itemCount(array types.Value) int {
	if array.NumDims() == 0 {
		return 0
	}
	return array.Dim(0).Length
}

func trim(w *types.ItemWriter, args []types.Value) (types.Value, error) {
	n, count := int(args[1].N), itemCount(args[0])
	if n < 0 || n > count {
		return types.Null, subscriptError("number of elements to trim must be between 0 and %d", count)
	}
	return slice(w, []types.Value{args[0], OpenBound, types.IntValue(lowerBound(args[0]) + count - n - 1)})
}

func shuffle(_ *function.Call, args []types.Value) (types.Value, error) {
	return randomItems(args[0], types.Dim{Lower: lowerBound(args[0]), Length: itemCount(args[0])})
}

func sample(_ *function.Call, args []types.Value) (types.Value, error) {
	n, count := int(args[1].N), itemCount(args[0])
	if n < 0 || n > count {
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "sample size must be between 0 and %d", count)
	}
	return randomItems(args[0], types.Dim{Lower: 1, Length: n})
}

// randomItems fills a first dimension with distinct items of array.
func randomItems(array types.Value, first types.Dim) (types.Value, error) {
	if first.Length == 0 {
		return emptyArray()
	}
	dims, elements, order := array.Dims(), array.Elements(), rand.Perm(itemCount(array))
	width := elements.Len() / len(order)
	dims[0] = first
	return types.GenerateArray(dims, func(i int) types.Value { return elements.At(order[i/width]*width + i%width) })
}
