// Package mysql holds the functions that the MySQL dialect's translation calls
// where no expression of PostgreSQL's would give MySQL's answer. Their names
// start with mysql_, so that they hide none of PostgreSQL's, and a view that was
// made in that dialect can spell them.
package mysql

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Funcs returns the family.
func Funcs() []*function.Func {
	return slices.Concat(stringFuncs(), dateFuncs(), []*function.Func{
		total("truth", "whether a value counts as true", types.Bool, params(types.Bool), func(args []types.Value) types.Value { return args[0] }),
		total("truth", "", types.Bool, params(types.Float8), func(args []types.Value) types.Value { return types.BoolValue(args[0].Float() != 0) }),
		total("truth", "", types.Bool, params(types.Text), func(args []types.Value) types.Value {
			n, _ := strconv.ParseFloat(leadingNumber.FindString(strings.TrimSpace(args[0].S)), 64)
			return types.BoolValue(n != 0)
		}),
	})
}

// leadingNumber matches the part of a string that MySQL reads as its number.
var leadingNumber = regexp.MustCompile(`^[+-]?[0-9]*\.?[0-9]*`)

func params(ts ...types.Type) []types.Type { return ts }

// define returns the function mysql_name. One overload of a name says what it gives.
func define(name, gives string, result types.Type, args []types.Type, row function.RowFunc) *function.Func {
	f := &function.Func{Name: "mysql_" + name, Args: args, Result: result, Row: row}
	if gives != "" {
		f.Doc = "For the MySQL dialect: " + gives + "."
	}
	return f
}

// total is like define, for a function that cannot fail.
func total(name, gives string, result types.Type, args []types.Type, compute func([]types.Value) types.Value) *function.Func {
	f := define(name, gives, result, args, func(_ *function.Call, args []types.Value) (types.Value, error) { return compute(args), nil })
	f.Infallible = true
	return f
}
