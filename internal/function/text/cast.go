package text

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Casts returns the casts among the string types and "char".
func Casts() []function.Cast {
	var casts []function.Cast
	add := func(from, to types.Type, context function.CastContext, f function.Func) {
		f.Name, f.Args, f.Result = function.CastName, params(from), to
		casts = append(casts, function.Cast{Context: context, Func: &f})
	}
	for _, to := range params(types.Text, types.Varchar, types.Bpchar, types.Name) {
		// Only a type with a declared length can refuse a string.
		fits := to.Is(types.KindText) || to.Is(types.KindName)
		for _, from := range params(types.Text, types.Varchar, types.Bpchar, types.Name) {
			context := function.Implicit
			if from.Is(types.KindName) && !fits {
				context = function.Assignment
			}
			add(from, to, context, function.Func{Compile: compileStringCast, Infallible: fits})
		}
		if !to.Is(types.KindName) {
			add(to, types.Char, function.Assignment, function.Func{Compile: function.CompileTextCast, Infallible: true})
		}
	}
	collated := types.Type{Kind: types.KindCollated}
	for _, t := range params(types.Text, types.Varchar, types.Bpchar, types.Name) {
		add(t, collated, function.Explicit, function.Func{Compile: compileStringCast, Infallible: true})
	}
	add(types.Char, types.Text, function.Implicit, function.Func{Compile: function.CompileTextCast, Infallible: true})
	add(types.Char, types.Int4, function.Explicit, function.Func{Row: charToInt, Infallible: true})
	add(types.Int4, types.Char, function.Explicit, function.Func{Row: intToChar})
	return casts
}

func compileStringCast(c *function.Call) (function.Kernel, error) {
	unpad := c.Args[0].Is(types.KindBpchar) && !c.Result.Is(types.KindBpchar)
	return func(args []*vector.Vector, out *vector.Vector) error {
		in := args[0]
		out.ShareBuffers(in)
		views, results := in.Views(), out.Views()
		for i := range results {
			if out.IsNull(i) {
				continue
			}
			s := views[i].Bytes(in.Buffers)
			if unpad {
				s = trimPadding(s)
			}
			fitted, err := types.FitString(c.Result, types.BytesValue(s).S, c.Explicit)
			switch {
			case err != nil:
				return err
			case len(fitted) > len(s):
				if err := c.Yields(len(fitted)); err != nil {
					return err
				}
				out.SetString(i, fitted)
			default:
				results[i] = subview(&views[i], in.Buffers, 0, len(fitted))
			}
		}
		return nil
	}, nil
}

// trimPadding drops the trailing spaces of a character(n).
func trimPadding(s []byte) []byte {
	for len(s) > 0 && s[len(s)-1] == ' ' {
		s = s[:len(s)-1]
	}
	return s
}

func charToInt(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].S == "" {
		return types.IntValue(0), nil
	}
	return types.IntValue(int(int8(args[0].S[0]))), nil
}

func intToChar(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[0].N < math.MinInt8 || args[0].N > math.MaxInt8 {
		return types.Null, pgerror.New(pgerror.NumericValueOutOfRange, `"char" out of range`)
	}
	return types.ParseBinary(types.Char, []byte{byte(args[0].N)})
}
