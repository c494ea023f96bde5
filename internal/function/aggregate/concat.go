package aggregate

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func concatFuncs() []*function.Func {
	return []*function.Func{
		{
			Name: "string_agg", Args: []types.Type{types.Text, types.Text}, Result: types.Text, Infallible: true, Aggregate: Collect(joinStrings),
			Doc: "The values that are not NULL, joined, with its row's delimiter before each but the first.",
		},
		{Name: "string_agg", Args: []types.Type{types.Bytea, types.Bytea}, Result: types.Bytea, Infallible: true, Aggregate: Collect(joinStrings)},
		{
			Name: "array_agg", Args: []types.Type{types.AnyNonArray}, Result: types.AnyArray, Infallible: true,
			Aggregate: Collect(func(_ *function.Call, rows Rows) (types.Value, error) { return types.ArrayValue(rows.Values(0)) }),
			Doc:       "The values, NULLs included, as an array. Arrays become one of a further dimension.",
		},
		{Name: "array_agg", Args: []types.Type{types.AnyArray}, Result: types.AnyArray, Aggregate: Collect(stackArrays)},
	}
}

func joinStrings(_ *function.Call, rows Rows) (types.Value, error) {
	if rows = rows.withoutNulls(0); rows.Len() == 0 {
		return types.Null, nil
	}
	var joined []byte
	for i := range rows.Len() {
		if i > 0 {
			joined = append(joined, rows.Value(i, 1).S...)
		}
		joined = append(joined, rows.Value(i, 0).S...)
		if err := types.CheckSize(len(joined)); err != nil {
			return types.Null, err
		}
	}
	return types.BytesValue(joined), nil
}

func stackArrays(_ *function.Call, rows Rows) (types.Value, error) {
	dims := rows.Value(0, 0).Dims()
	var elements []types.Value
	for i := range rows.Len() {
		array := rows.Value(i, 0)
		switch {
		case array.Null:
			return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "cannot accumulate null arrays")
		case len(dims) == 0:
			return types.Null, pgerror.New(pgerror.ArraySubscriptError, "cannot accumulate empty arrays")
		case !slices.Equal(array.Dims(), dims):
			return types.Null, pgerror.New(pgerror.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
		}
		for _, element := range array.Elements().All() {
			elements = append(elements, element)
		}
	}
	return types.ShapedArrayValue(slices.Insert(dims, 0, types.Dim{Lower: 1, Length: rows.Len()}), elements)
}
