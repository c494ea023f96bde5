// Package window declares the functions that exist only over a window. They
// have no kernels: the window operator computes them, and knows them by name.
package window

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Funcs returns the window functions.
func Funcs() []*function.Func {
	return slices.Concat(
		[]*function.Func{
			declare("row_number", "Numbers the rows of a partition from 1.", types.Int8),
			declare("rank", "Returns the row number of the first of a row's peers.", types.Int8),
			declare("dense_rank", "Numbers the groups of peers in a partition from 1.", types.Int8),
			declare("percent_rank", "Returns the share of the partition's other rows that rank before a row.", types.Float8),
			declare("cume_dist", "Returns the share of the partition's rows that rank before a row, or with it.", types.Float8),
			declare("ntile", "Cuts a partition into a number of nearly equal parts, and returns a row's.", types.Int4, types.Int4),
			picker("first_value", "Returns a value from the first row of the frame."),
			picker("last_value", "Returns a value from the last row of the frame."),
			picker("nth_value", "Returns a value from a row of the frame, counted from 1.", types.Int4),
		},
		neighbour("lag", "Returns a value from an earlier row of the partition, or else a default."),
		neighbour("lead", "Returns a value from a later row of the partition, or else a default."),
	)
}

func declare(name, doc string, result types.Type, args ...types.Type) *function.Func {
	return &function.Func{Name: name, Doc: doc, Args: args, Result: result, Window: true, CalledOnNull: true}
}

// picker declares a function that returns its first argument as it is in
// another row, so that a fixed numeric can stay one.
func picker(name, doc string, more ...types.Type) *function.Func {
	f := declare(name, doc, types.AnyElement, append([]types.Type{types.AnyElement}, more...)...)
	f.Resolve = func(args []types.Type) ([]types.Type, types.Type, error) {
		return append([]types.Type{args[0]}, more...), args[0].WithTypmod(-1), nil
	}
	return f
}

func neighbour(name, doc string) []*function.Func {
	return []*function.Func{
		picker(name, doc), picker(name, doc, types.Int4),
		declare(name, doc, types.AnyCompatible, types.AnyCompatible, types.Int4, types.AnyCompatible),
	}
}
