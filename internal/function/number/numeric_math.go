package number

import (
	"math/big"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func numericFuncs() []*function.Func {
	ceil := withAttempt(upward.attempt, toWhole("ceil", decimal.Decimal.Ceil))
	power := numericBinary("power", "", decimal.Decimal.Power)
	log10 := numericUnary("log10", func(d decimal.Decimal) (decimal.Decimal, error) { return d.Log(decimal.FromInt64(10)) })
	trim := numericUnary("trim_scale", infallibly(decimal.Decimal.Trim))
	trim.Doc, trim.Infallible = "The value without the zeros that end its fraction.", true
	return []*function.Func{
		ceil, alias("ceiling", ceil), power, alias("pow", power), alias("^", power), log10, alias("log", log10), trim,
		withAttempt(downward.attempt, toWhole("floor", decimal.Decimal.Floor)),
		withAttempt(halfAway.attempt, toWhole("round", func(d decimal.Decimal) decimal.Decimal { return d.Round(0) })),
		withAttempt(towardZero.attempt,
			toWhole("trunc", func(d decimal.Decimal) decimal.Decimal { return d.Trunc(0) })),
		toWhole("sign", numericSign),
		withAttempt(halfAway.attempt, toPlaces("round", decimal.Decimal.Round)),
		withAttempt(towardZero.attempt, toPlaces("trunc", decimal.Decimal.Trunc)),
		numericUnary("sqrt", decimal.Decimal.Sqrt),
		numericUnary("exp", decimal.Decimal.Exp),
		numericUnary("ln", decimal.Decimal.Ln),
		numericBinary("log", "The logarithm to base ten, or of the second argument to the base of the first.",
			func(base, d decimal.Decimal) (decimal.Decimal, error) { return d.Log(base) }),
		numericBinary("div", "The whole part of a quotient.", decimal.Decimal.DivTrunc),
		scaleFunc("scale", "The number of digits after the point.", decimal.Decimal.Scale),
		scaleFunc("min_scale", "The fewest digits after the point that show the value exactly.", func(d decimal.Decimal) int { return d.Trim().Scale() }),
		{Name: "factorial", Args: []types.Type{types.Int8}, Result: types.Numeric, Row: factorial, Doc: "The product of the integers from 1 to the argument."},
	}
}

// numericUnary returns a function of one numeric in any form, whose result is dynamic.
func numericUnary(name string, f func(decimal.Decimal) (decimal.Decimal, error)) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Numeric}, Result: types.Numeric, Resolve: resolveDynamic,
		Compile: func(c *function.Call) (function.Kernel, error) { return unaryKernel(c, f), nil },
	}
}

func infallibly(f func(decimal.Decimal) decimal.Decimal) func(decimal.Decimal) (decimal.Decimal, error) {
	return func(d decimal.Decimal) (decimal.Decimal, error) { return f(d), nil }
}

// toWhole returns a function that gives an integer of at most one more digit
// than its argument has before the point, and so keeps a fixed numeric fixed.
func toWhole(name string, f func(decimal.Decimal) decimal.Decimal) *function.Func {
	whole := numericUnary(name, infallibly(f))
	whole.Infallible = true
	whole.Resolve = func(args []types.Type) ([]types.Type, types.Type, error) {
		params, fixed := ownForms(args)
		if !fixed {
			return params, types.Numeric, nil
		}
		return params, types.NumericOfDigits(int(params[0].Digits-params[0].Scale)+1, 0), nil
	}
	return whole
}

// toPlaces returns a function whose second argument is the scale of its result.
func toPlaces(name string, f func(d decimal.Decimal, scale int) decimal.Decimal) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Numeric, types.Int4}, Result: types.Numeric, Infallible: true,
		Resolve: func(args []types.Type) ([]types.Type, types.Type, error) {
			params, _ := ownForms(args[:1])
			return append(params, types.Int4), types.Numeric, nil
		},
		Refine: func(args []types.Type, places types.Value) types.Type {
			if !args[0].IsFixed() || places.N < 0 {
				return types.Numeric
			}
			// Rounding can carry into one more digit.
			return types.NumericOfDigits(int(args[0].Digits-args[0].Scale)+1+int(places.N), int(places.N))
		},
		Compile: func(c *function.Call) (function.Kernel, error) {
			return func(args []*vector.Vector, out *vector.Vector) error {
				for i, scale := range args[1].Int32s() {
					if out.IsNull(i) {
						continue
					}
					d := f(args[0].Decimal(i), int(scale))
					if err := checkResult(c, i, d); err != nil {
						return err
					}
					out.SetDecimal(i, d)
				}
				return nil
			}, nil
		},
	}
}

func numericSign(d decimal.Decimal) decimal.Decimal {
	if d.IsNaN() {
		return d
	}
	return decimal.FromInt64(int64(d.Sign()))
}

func scaleFunc(name, doc string, f func(decimal.Decimal) int) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Numeric}, Result: types.Int4, Infallible: true, Doc: doc,
		Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
			if d := decimal.Decode(args[0].S); d.IsFinite() {
				return types.IntValue(f(d)), nil
			}
			return types.Null, nil
		},
	}
}

func factorial(_ *function.Call, args []types.Value) (types.Value, error) {
	const greatest = 32177 // the last whose factorial fits the type
	switch n := args[0].N; {
	case n < 0:
		return types.Null, pgerror.New(pgerror.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > greatest:
		return types.Null, pgerror.New(pgerror.NumericValueOutOfRange, "value overflows numeric format")
	default:
		return types.DecimalValue(decimal.FromBig(new(big.Int).MulRange(1, n), 0)), nil
	}
}
