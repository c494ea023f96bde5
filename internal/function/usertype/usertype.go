// Package usertype holds the functions that serve the types that users make: those
// of enums, the test behind a domain's constraints, and the comparison of records by their images.
package usertype

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Require names the function that is true unless its first argument is false, and then fails. The
// others are the SQLSTATE, the message, and the names of the schema, the domain and the constraint.
const Require = "DOMAIN CHECK"

// Funcs returns the family's functions.
func Funcs() []*function.Func {
	require := &function.Func{
		Name: Require, Args: append([]types.Type{types.Bool}, slices.Repeat([]types.Type{types.Text}, 5)...),
		Result: types.Bool, CalledOnNull: true, Compile: compileRequire,
	}
	return slices.Concat(enumFuncs(), imageFuncs(), []*function.Func{require})
}

func compileRequire(*function.Call) (function.Kernel, error) {
	return func(args []*vector.Vector, out *vector.Vector) error {
		results := out.Bools()
		for i, holds := range args[0].Bools() {
			if !holds && !args[0].IsNull(i) {
				text := func(arg int) string { return string(args[arg].Bytes(i)) }
				err := pgerror.New(pgerror.Code(text(1)), "%s", text(2))
				err.Schema, err.DataType, err.Constraint = text(3), text(4), text(5)
				return err
			}
			results[i] = true
		}
		return nil
	}, nil
}
