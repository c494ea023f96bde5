package aggregate

import (
	"math/rand/v2"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
)

func medianFuncs() []*function.Func {
	median := func(t types.Type, aggregate *function.Aggregate) *function.Func {
		return &function.Func{
			Name: "median", Args: []types.Type{t}, Result: t, Infallible: true, Aggregate: aggregate,
			Doc: "The middle value, or the mean of the two middle ones.",
		}
	}
	wide := Collect(func(_ *function.Call, rows Rows) (types.Value, error) {
		if rows = rows.withoutNulls(0); rows.Len() == 0 {
			return types.Null, nil
		}
		column := rows.columns[0]
		low, high := middle(rows.rows, func(a, b int32) int {
			return column.Decimal(int(a)).Compare(column.Decimal(int(b)))
		})
		return exactMean(column.Decimal(int(low)), column.Decimal(int(high))), nil
	})
	exact := median(types.Numeric, &function.Aggregate{New: func(c *function.Call) function.Accumulator {
		if c.Args[0].Layout() == types.LayoutInt64 {
			return selecting(fixedMedian).New(c)
		}
		return wide.New(c)
	}})
	exact.Resolve = resolveTo(types.Numeric)
	ofFloats := median(types.Float8, selecting(floatMedian))
	return []*function.Func{ofFloats, ofCounts(*ofFloats, floatMedian), exact, ofCounts(*exact, fixedMedian)}
}

func fixedMedian(_ types.Value, values ordered) (types.Value, error) {
	if values.Len() == 0 {
		return types.Null, nil
	}
	low, high := values.At((values.Len()-1)/2), values.At(values.Len()/2)
	return exactMean(types.DecimalOf(values.Type(), low), types.DecimalOf(values.Type(), high)), nil
}

func floatMedian(_ types.Value, values ordered) (types.Value, error) {
	if values.Len() == 0 {
		return types.Null, nil
	}
	low, high := values.At((values.Len()-1)/2).Float(), values.At(values.Len()/2).Float()
	if low == high {
		return types.FloatValue(low), nil
	}
	return types.FloatValue(low/2 + high/2), nil
}

// exactMean keeps the scale of two values, unless their mean needs one more digit.
func exactMean(a, b decimal.Decimal) types.Value {
	sum := a.Add(b)
	mean := sum.Mul(decimal.New(types.Int128Of(5), 1)).Trim()
	return types.DecimalValue(mean.Round(max(mean.Scale(), sum.Scale())))
}

// middle returns the two middle rows, or the one twice, by Hoare's selection in linear time.
func middle(rows []int32, compare func(a, b int32) int) (low, high int32) {
	k := len(rows) / 2
	for left, right := 0, len(rows)-1; left < right; {
		pivot, i, j := rows[left+rand.IntN(right-left+1)], left, right
		for i <= j {
			for compare(rows[i], pivot) < 0 {
				i++
			}
			for compare(rows[j], pivot) > 0 {
				j--
			}
			if i <= j {
				rows[i], rows[j] = rows[j], rows[i]
				i, j = i+1, j-1
			}
		}
		if j < k {
			left = i
		}
		if k < i {
			right = j
		}
	}
	if len(rows)%2 == 1 {
		return rows[k], rows[k]
	}
	return slices.MaxFunc(rows[:k], compare), rows[k]
}
