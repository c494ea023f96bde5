package aggregate

import (
	"bytes"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func percentileFuncs() []*function.Func {
	funcs := slices.Concat(
		percentile("percentile_disc", "The first value at or past a fraction of the way through the order.", types.AnyElement, discrete),
		percentile("percentile_cont", "The value at a fraction of the way through the order, interpolated between neighbours.", types.Float8, continuous),
		percentile("percentile_cont", "", types.Interval, continuous),
	)
	return append(funcs, &function.Func{
		Name: "mode", Args: []types.Type{types.AnyElement}, Result: types.AnyElement, Infallible: true, Aggregate: withinGroup(0, mode),
		Doc: "The most frequent value, or the first in the order among equally frequent ones.",
	})
}

func withinGroup(directArgs int, finish func(*function.Call, Rows) (types.Value, error)) *function.Aggregate {
	aggregate := Collect(finish)
	aggregate.WithinGroup, aggregate.DirectArgs = true, directArgs
	return aggregate
}

// quantile finds the value at a fraction of the way through rows, which are in
// the order of their second argument. There is at least one, and none is NULL.
type quantile func(rows Rows, fraction float64) (types.Value, error)

// percentile returns the overloads for one fraction and for an array of them.
func percentile(name, doc string, t types.Type, find quantile) []*function.Func {
	at := func(rows Rows, fraction types.Value) (types.Value, error) {
		if fraction.Null {
			return types.Null, nil
		}
		if err := checkFraction(fraction.Float()); err != nil || rows.Len() == 0 {
			return types.Null, err
		}
		return find(rows, fraction.Float())
	}
	one := func(_ *function.Call, rows Rows) (types.Value, error) {
		fraction := rows.Value(0, 0)
		return at(rows.withoutNulls(1), fraction)
	}
	several := func(_ *function.Call, rows Rows) (_ types.Value, err error) {
		fractions := rows.Value(0, 0)
		if rows = rows.withoutNulls(1); fractions.Null || rows.Len() == 0 {
			return types.Null, nil
		}
		values := fractions.Elements().Values()
		for i := range values {
			if values[i], err = at(rows, values[i]); err != nil {
				return types.Null, err
			}
		}
		return types.ShapedArrayValue(fractions.Dims(), values)
	}
	return []*function.Func{
		{Name: name, Args: []types.Type{types.Float8, t}, Result: t, Aggregate: withinGroup(1, one), Doc: doc},
		{Name: name, Args: []types.Type{types.ArrayOf(types.Float8), t}, Result: types.ArrayOf(t), Aggregate: withinGroup(1, several)},
	}
}

func checkFraction(fraction float64) error {
	if fraction >= 0 && fraction <= 1 {
		return nil
	}
	return pgerror.New(pgerror.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction)
}

// discreteRank returns the position, from zero, of a fraction among count values.
func discreteRank(fraction float64, count int) int {
	return max(int(math.Ceil(fraction*float64(count))), 1) - 1
}

func discrete(rows Rows, fraction float64) (types.Value, error) {
	return rows.Value(discreteRank(fraction, rows.Len()), 1), nil
}

func continuous(rows Rows, fraction float64) (types.Value, error) {
	whole, part := math.Modf(fraction * float64(rows.Len()-1))
	low := rows.Value(int(whole), 1)
	if part == 0 {
		return low, nil
	}
	high := rows.Value(int(whole)+1, 1)
	if rows.columns[1].Type.Kind == types.KindFloat8 {
		return types.FloatValue(low.Float() + float64(part*(high.Float()-low.Float()))), nil
	}
	iv, err := high.Interval().Sub(low.Interval())
	if err == nil {
		iv, err = iv.Mul(part)
	}
	if err == nil {
		iv, err = iv.Add(low.Interval())
	}
	return types.IntervalValue(iv), err
}

func mode(c *function.Call, rows Rows) (types.Value, error) {
	rows = rows.withoutNulls(0)
	best, bestLength, start := types.Null, 0, 0
	var key, previous []byte
	for i := range rows.Len() {
		key, previous = types.AppendKey(previous[:0], c.Args[0], rows.Value(i, 0)), key
		if !bytes.Equal(key, previous) {
			start = i
		}
		if length := i - start + 1; length > bestLength {
			best, bestLength = rows.Value(start, 0), length
		}
	}
	return best, nil
}
