// Package aggregate holds the aggregate functions.
//
// The common ones (count, sum, min and max) are loops over a batch and a slice
// of states, one per group. Others are put together from those, as avg is from
// sum and count. The rest take a row at a time through one of two adapters:
// [Fold], where the state has a fixed size, and [Collect], where the result
// needs every row.
//
// All state lives in accounted memory, and holds no pointers.
package aggregate

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Funcs returns the aggregate functions.
func Funcs() []*function.Func {
	return slices.Concat(
		countFuncs(), sumFuncs(), avgFuncs(), extremeFuncs(), pickFuncs(), logicFuncs(),
		varianceFuncs(), regressionFuncs(), concatFuncs(), percentileFuncs(), medianFuncs(), totalFuncs(),
		[]*function.Func{approxCountDistinct(), approxPercentile()},
	)
}

// ownForms lets an aggregate take fixed numerics as they are. It gives an
// untyped literal, which arrives with its parameter's type, the type text.
func ownForms(args []types.Type) []types.Type {
	params := slices.Clone(args)
	for i, t := range params {
		if t.Polymorphic() || t.Is(types.KindUnknown) {
			params[i] = types.Text
		}
	}
	return params
}

// resolveTo is the Resolve hook of an aggregate that takes any form.
func resolveTo(result types.Type) func([]types.Type) ([]types.Type, types.Type, error) {
	return func(args []types.Type) ([]types.Type, types.Type, error) { return ownForms(args), result, nil }
}

// resolveToFirst is the Resolve hook of an aggregate that returns one of its first arguments.
func resolveToFirst(args []types.Type) ([]types.Type, types.Type, error) {
	params := ownForms(args)
	return params, params[0].WithTypmod(-1), nil
}

// stateOf is the State hook of an aggregate whose partial results have fixed types.
func stateOf(columns ...types.Type) func([]types.Type) []types.Type {
	return func([]types.Type) []types.Type { return columns }
}
