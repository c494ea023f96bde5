package number

import (
	cryptorand "crypto/rand"
	"math"
	"math/big"
	"math/rand/v2"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func randomFuncs() []*function.Func {
	between := func(t types.Type, row function.RowFunc) *function.Func {
		return &function.Func{
			Name: "random", Args: []types.Type{t, t}, ArgNames: []string{"min", "max"}, Result: t, Volatility: function.Volatile, Row: row,
		}
	}
	return []*function.Func{
		{
			Name: "random", Result: types.Float8, Volatility: function.Volatile, Infallible: true, Compile: always(randomFractions),
			Doc: "A random number from 0 up to but not including 1, or from min to max inclusive.",
		},
		between(types.Int4, randomInteger), between(types.Int8, randomInteger), between(types.Numeric, randomNumeric),
		{
			Name: "random_normal", Args: []types.Type{types.Float8, types.Float8}, ArgNames: []string{"mean", "stddev"}, Defaults: []string{"0", "1"},
			Result: types.Float8, Volatility: function.Volatile, Infallible: true, Doc: "A random number from a normal distribution.",
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
				return types.FloatValue(args[0].Float() + args[1].Float()*rand.NormFloat64()), nil
			},
		},
		{
			Name: "setseed", Args: []types.Type{types.Float8}, Result: types.Void, Volatility: function.Volatile,
			Doc: "Refused: rows are computed on many threads, so no seed could make random() repeat itself.",
			Row: func(*function.Call, []types.Value) (types.Value, error) {
				return types.Null, pgerror.Unsupported("setseed").WithHint("For repeatable values, hash a key of the row.")
			},
		},
	}
}

func randomFractions(_ []*vector.Vector, out *vector.Vector) error {
	result := out.Float64s()
	for i := range result {
		result[i] = rand.Float64()
	}
	return nil
}

func errBoundsReversed() error {
	return pgerror.New(pgerror.InvalidParameterValue, "lower bound must be less than or equal to upper bound")
}

func randomInteger(_ *function.Call, args []types.Value) (types.Value, error) {
	low, high := args[0].N, args[1].N
	switch span := uint64(high - low); {
	case low > high:
		return types.Null, errBoundsReversed()
	case span == math.MaxUint64:
		return types.IntValue(int64(rand.Uint64())), nil
	default:
		return types.IntValue(low + int64(rand.Uint64N(span+1))), nil
	}
}

func randomNumeric(_ *function.Call, args []types.Value) (types.Value, error) {
	low, high := decimal.Decode(args[0].S), decimal.Decode(args[1].S)
	if !low.IsFinite() || !high.IsFinite() {
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "the bounds of a random number cannot be NaN or infinity")
	}
	span := high.Sub(low)
	if span.Sign() < 0 {
		return types.Null, errBoundsReversed()
	}
	offset, err := cryptorand.Int(cryptorand.Reader, new(big.Int).Add(span.BigCoefficient(), big.NewInt(1)))
	if err != nil {
		return types.Null, err
	}
	return types.DecimalValue(low.Add(decimal.FromBig(offset, span.Scale()))), nil
}
