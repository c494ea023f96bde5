// Package array holds the functions and operators of arrays and records, and
// the functions that their syntax stands for, such as ARRAY[...] and a[i].
//
// An array's elements are one flat list in row-major order, with the dimensions
// beside it. Most functions here compute new dimensions, rearrange that list,
// and hand both to [types.ShapedArrayValue], which enforces the limits.
package array

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Funcs returns the functions of arrays and records.
func Funcs() []*function.Func {
	return slices.Concat(syntaxFuncs(), shapeFuncs(), buildFuncs(), searchFuncs(), convertFuncs())
}

func params(args ...types.Type) []types.Type { return args }

// emptyArray returns the array with no elements, which is of every type.
func emptyArray() (types.Value, error) { return types.ArrayValue(nil) }

func subscriptError(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.ArraySubscriptError, format, args...)
}

// lowerBound returns the first subscript of an array, or 1 if it is empty.
func lowerBound(array types.Value) int {
	if array.NumDims() == 0 {
		return 1
	}
	return array.Dim(0).Lower
}

// building makes a function that writes its arrays in memory that it keeps between rows.
func building(
	f func(w *types.ItemWriter, args []types.Value) (types.Value, error),
) func(*function.Call) (function.Kernel, error) {
	return func(c *function.Call) (function.Kernel, error) {
		var w types.ItemWriter
		return function.RowKernel(c, func(_ *function.Call, args []types.Value) (types.Value, error) {
			return f(&w, args)
		}), nil
	}
}

// stateless adapts a kernel that needs nothing from its call.
func stateless(k function.Kernel) func(*function.Call) (function.Kernel, error) {
	return func(*function.Call) (function.Kernel, error) { return k, nil }
}

// startList begins an array of one dimension, if there can be one of that size.
func startList(w *types.ItemWriter, lower, length int) error {
	d := types.Dim{Lower: lower, Length: length}
	_, err := types.CountElements([]types.Dim{d})
	if err == nil {
		w.StartArray(d)
	}
	return err
}
