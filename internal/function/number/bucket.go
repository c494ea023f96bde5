package number

import (
	"math"
	"sort"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

func bucketFuncs() []*function.Func {
	equalWidths := func(t types.Type, row function.RowFunc) *function.Func {
		return &function.Func{Name: "width_bucket", Args: []types.Type{t, t, t, types.Int4}, Result: types.Int4, Row: row}
	}
	return []*function.Func{
		equalWidths(types.Float8, floatBucket),
		equalWidths(types.Numeric, numericBucket),
		{
			Name: "width_bucket", Args: []types.Type{types.AnyCompatible, types.AnyCompatibleArray}, Result: types.Int4, Row: thresholdBucket,
			Doc: "The number of the bucket that a value falls in, among equal buckets between two bounds or among sorted lower bounds.",
		},
	}
}

func checkBuckets(count int64, anyNaN, infiniteBound, equalBounds bool) error {
	var message string
	switch {
	case count <= 0:
		message = "count must be greater than zero"
	case anyNaN:
		message = "operand, lower bound, and upper bound cannot be NaN"
	case infiniteBound:
		message = "lower and upper bounds must be finite"
	case equalBounds:
		message = "lower bound cannot equal upper bound"
	default:
		return nil
	}
	return pgerror.New(pgerror.InvalidArgumentForWidthBucket, "%s", message)
}

func floatBucket(_ *function.Call, args []types.Value) (types.Value, error) {
	x, low, high, count := args[0].Float(), args[1].Float(), args[2].Float(), args[3].N
	anyNaN := math.IsNaN(x) || math.IsNaN(low) || math.IsNaN(high)
	if err := checkBuckets(count, anyNaN, math.IsInf(low, 0) || math.IsInf(high, 0), low == high); err != nil {
		return types.Null, err
	}
	if low > high {
		x, low, high = -x, -low, -high
	}
	switch {
	case x < low:
		return types.IntValue(0), nil
	case x >= high:
		return integerValue(types.Int4, types.Int128Of(count+1))
	case math.IsInf(high-low, 0):
		x, low, high = x/2, low/2, high/2
	}
	return types.IntValue(min(int64(float64(count)*((x-low)/(high-low)))+1, count)), nil
}

func numericBucket(_ *function.Call, args []types.Value) (types.Value, error) {
	x, low, high, count := decimal.Decode(args[0].S), decimal.Decode(args[1].S), decimal.Decode(args[2].S), args[3].N
	order := low.Compare(high)
	if err := checkBuckets(count, x.IsNaN() || low.IsNaN() || high.IsNaN(), low.IsInf() || high.IsInf(), order == 0); err != nil {
		return types.Null, err
	}
	switch {
	case x.Compare(low) == order:
		return types.IntValue(0), nil
	case x.Compare(high) != order:
		return integerValue(types.Int4, types.Int128Of(count+1))
	}
	before, err := x.Sub(low).Mul(decimal.FromInt64(count)).DivTrunc(high.Sub(low))
	n, _ := before.Int64()
	return types.IntValue(n + 1), err
}

func thresholdBucket(c *function.Call, args []types.Value) (types.Value, error) {
	switch {
	case args[1].NumDims() > 1:
		return types.Null, pgerror.New(pgerror.ArraySubscriptError, "thresholds must be one-dimensional array")
	case !c.Args[0].Comparable():
		return types.Null, pgerror.New(pgerror.UndefinedFunction, "could not identify a comparison function for type %s", c.Args[0])
	}
	thresholds := args[1].Elements()
	for _, threshold := range thresholds.All() {
		if threshold.Null {
			return types.Null, pgerror.New(pgerror.NullValueNotAllowed, "thresholds array must not contain NULLs")
		}
	}
	return types.IntValue(sort.Search(thresholds.Len(), func(i int) bool {
		return types.Compare(c.Args[0], args[0], thresholds.At(i)) < 0
	})), nil
}
