// Package conditional holds the functions behind syntax that chooses among
// values or rows: GREATEST and LEAST, TABLESAMPLE, and constraints. The binder
// calls them by the names here, with arguments that it has already converted.
package conditional

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// The names of the functions.
const (
	// Greatest and Least take values of the result's type.
	Greatest = "greatest"
	Least    = "least"
	// Sample takes a percentage, and is true with that chance.
	Sample = "TABLESAMPLE"
	// Reject fails with a SQLSTATE, a message, and the text of the row at fault or NULL.
	// The names of its schema, table, column and constraint follow.
	Reject = "REJECT ROW"
)

// Funcs returns the family's functions.
func Funcs() []*function.Func {
	return append(keyFuncs(), []*function.Func{
		extreme(Greatest, 1, "The greatest of the arguments that are not NULL."),
		extreme(Least, -1, "The least of the arguments that are not NULL."),
		{
			Name: Sample, Args: []types.Type{types.Float4}, Result: types.Bool, Volatility: function.Volatile, CalledOnNull: true,
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				share, err := SampledShare(args[0])
				return types.BoolValue(rand.Float64() < share), err
			},
		},
		{
			// It is volatile so that the planner neither runs it early nor moves it.
			Name: Reject, Args: slices.Repeat([]types.Type{types.Text}, 7), Result: types.Bool,
			Volatility: function.Volatile, CalledOnNull: true,
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				err := pgerror.New(pgerror.Code(args[0].Clone().S), "%s", args[1].S)
				err.Schema, err.Table = args[3].Clone().S, args[4].Clone().S
				err.Column, err.Constraint = args[5].Clone().S, args[6].Clone().S
				if !args[2].Null {
					err = err.WithDetail("Failing row contains %s.", args[2].S)
				}
				return types.Null, err
			},
		},
	}...)
}

// SampledShare checks the percentage of a TABLESAMPLE, and returns it as a fraction of 1.
func SampledShare(percentage types.Value) (float64, error) {
	p := percentage.Float()
	if percentage.Null || math.IsNaN(p) || p < 0 || p > 100 {
		return 0, pgerror.New(pgerror.InvalidTablesampleArgument, "sample percentage must be between 0 and 100")
	}
	return p / 100, nil
}
