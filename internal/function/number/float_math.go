package number

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/elementary"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func floatFuncs() []*function.Func {
	ceil := totalFloat("ceil", "The least integer that is not below the argument.", math.Ceil)
	cbrt := totalFloat("cbrt", "The cube root.", math.Cbrt)
	sqrt := withLoop(squareRoots, floatUnary("sqrt", "The square root.", floatSqrt))
	log10 := floatUnary("log10", "The logarithm to base ten.", logarithm(elementary.Log10))
	power := withLoop(squares, floatBinary("power", "The first argument raised to the second.", floatPower))
	return []*function.Func{
		ceil, alias("ceiling", ceil), cbrt, alias("||/", cbrt), sqrt, alias("|/", sqrt),
		log10, alias("log", log10), power, alias("pow", power), alias("^", power),
		totalFloat("floor", "The greatest integer that is not above the argument.", math.Floor),
		totalFloat("round", "Rounds to an integer, or to a number of places. Halves of a numeric go away from zero, and those of a float to the even side.", math.RoundToEven),
		totalFloat("trunc", "Drops the fraction, or the digits after a number of places.", math.Trunc),
		totalFloat("sign", "-1, 0 or 1, as the argument is negative, zero or positive.", func(x float64) float64 {
			return float64(vector.Bit(x > 0) - vector.Bit(x < 0))
		}),
		totalFloat("erf", "The error function.", math.Erf),
		totalFloat("erfc", "One minus the error function, without the loss of precision.", math.Erfc),
		floatUnary("ln", "The natural logarithm.", logarithm(elementary.Log)),
		floatUnary("exp", "e raised to the argument.", func(x float64) (float64, error) {
			return checkFloat(elementary.Exp(x), !math.IsInf(x, 0), !math.IsInf(x, 0))
		}),
	}
}

// floatUnary returns a function of one double precision value.
func floatUnary(name, doc string, f func(float64) (float64, error)) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Float8}, Result: types.Float8, Doc: doc,
		Compile: always(func(args []*vector.Vector, out *vector.Vector) (err error) {
			a, result := operand[float64, float64](args, out)
			for i, x := range a {
				if out.IsNull(i) {
					continue
				}
				if result[i], err = f(x); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

// totalFloat is floatUnary for a function that cannot fail.
func totalFloat(name, doc string, f func(float64) float64) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Float8}, Result: types.Float8, Doc: doc, Infallible: true,
		Compile: always(func(args []*vector.Vector, out *vector.Vector) error {
			a, result := operand[float64, float64](args, out)
			for i, x := range a {
				result[i] = f(x)
			}
			return nil
		}),
	}
}

// floatBinary is floatUnary for two arguments.
func floatBinary(name, doc string, f func(a, b float64) (float64, error)) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Float8, types.Float8}, Result: types.Float8, Doc: doc,
		Compile: always(func(args []*vector.Vector, out *vector.Vector) (err error) {
			a, b, result := operands[float64, float64](args, out)
			for i := range result {
				if out.IsNull(i) {
					continue
				}
				if result[i], err = f(a[i], b[i]); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

func withLoop(fast attempt, f *function.Func) *function.Func {
	return withAttempt(func() attempt { return fast }, f)
}

func squareRoots(args []*vector.Vector, out *vector.Vector) bool {
	a, result := operand[float64, float64](args, out)
	negatives := 0
	for i, x := range a {
		negatives |= vector.Bit(x < 0)
		result[i] = math.Sqrt(x)
	}
	return negatives == 0
}

// squares serves the commonest power.
func squares(args []*vector.Vector, out *vector.Vector) bool {
	return args[1].Const && args[1].Float64s()[0] == 2 && mulFloat([]*vector.Vector{args[0], args[0]}, out)
}

func floatSqrt(x float64) (float64, error) {
	if x < 0 {
		return 0, pgerror.New(pgerror.InvalidArgumentForPower, "cannot take square root of a negative number")
	}
	return math.Sqrt(x), nil
}

func logarithm(f func(float64) float64) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, pgerror.New(pgerror.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
		case x < 0:
			return 0, pgerror.New(pgerror.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
		}
		return f(x), nil
	}
}

func floatPower(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, pgerror.New(pgerror.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	case x < 0 && y != math.Floor(y) && !math.IsNaN(y):
		return 0, pgerror.New(pgerror.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	}
	finite := !math.IsInf(x, 0) && !math.IsInf(y, 0)
	return checkFloat(elementary.Pow(x, y), finite, finite && x != 0)
}
