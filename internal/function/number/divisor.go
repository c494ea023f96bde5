package number

import (
	"math/big"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
)

func divisorFuncs() []*function.Func {
	funcs := []*function.Func{
		numericBinary("gcd", "The greatest common divisor.", exactly(numericGCD)),
		numericBinary("lcm", "The least common multiple.", numericLCM),
	}
	for _, t := range []types.Type{types.Int4, types.Int8} {
		pair := []types.Type{t, t}
		funcs = append(funcs,
			&function.Func{Name: "gcd", Args: pair, Result: t, Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				return integerValue(t, types.Int128Of(signedGCD(args[0].N, args[1].N)).Abs())
			}},
			&function.Func{Name: "lcm", Args: pair, Result: t, Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				a, b := args[0].N, args[1].N
				if a != 0 {
					a /= signedGCD(a, b)
				}
				return integerValue(t, decimal.Product(a, b).Abs())
			}})
	}
	return funcs
}

// signedGCD returns the greatest common divisor, or its negation.
func signedGCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func numericGCD(a, b decimal.Decimal) decimal.Decimal {
	if !a.IsFinite() || !b.IsFinite() {
		return decimal.NaN()
	}
	scale := max(a.Scale(), b.Scale())
	return decimal.FromBig(new(big.Int).GCD(nil, nil, a.Round(scale).BigCoefficient(), b.Round(scale).BigCoefficient()), scale)
}

func numericLCM(a, b decimal.Decimal) (decimal.Decimal, error) {
	divisor := numericGCD(a, b)
	if divisor.IsZero() {
		return divisor, nil
	}
	quotient, err := a.DivTrunc(divisor)
	return quotient.Mul(b).Abs().Round(divisor.Scale()), err
}
