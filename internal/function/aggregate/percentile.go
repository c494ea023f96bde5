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
		Name: "mode", Args: []types.Type{types.AnyElement}, Result: types.AnyElement, Infallible: true,
		Resolve: resolveToFirst, Aggregate: withinGroup(0, mode),
		Doc: "The most frequent value, or the first in the order among equally frequent ones.",
	}, &function.Func{
		Name: "mode of counts", Args: []types.Type{types.AnyElement, types.Int8}, Result: types.AnyElement,
		Infallible: true, Resolve: plannerOnly, Aggregate: Collect(modeOfCounts),
	})
}

func withinGroup(directArgs int, finish func(*function.Call, Rows) (types.Value, error)) *function.Aggregate {
	aggregate := Collect(finish)
	aggregate.WithinGroup, aggregate.DirectArgs = true, directArgs
	return aggregate
}

// ordered is the values of a group that are not NULL, by their rank from zero.
type ordered interface {
	Len() int
	Type() types.Type
	At(rank int) types.Value
}

// sortedRows are rows that came in the order of their second argument.
type sortedRows struct{ Rows }

func (r sortedRows) Type() types.Type        { return r.columns[1].Type }
func (r sortedRows) At(rank int) types.Value { return r.Value(rank, 1) }

// reversed is some values in the opposite order.
type reversed struct{ ordered }

func (r reversed) At(rank int) types.Value { return r.ordered.At(r.Len() - 1 - rank) }

// quantile finds the value at a fraction of the way through at least one value.
type quantile func(values ordered, fraction float64) (types.Value, error)

// percentile returns the overloads for one fraction and for an array of them.
// Each has twins that the planner puts in its place, to spare a sort.
func percentile(name, doc string, t types.Type, find quantile) []*function.Func {
	one := func(fraction types.Value, values ordered) (types.Value, error) {
		if fraction.Null {
			return types.Null, nil
		}
		if err := checkFraction(fraction.Float()); err != nil || values.Len() == 0 {
			return types.Null, err
		}
		return find(values, fraction.Float())
	}
	several := func(fractions types.Value, values ordered) (_ types.Value, err error) {
		if fractions.Null || values.Len() == 0 {
			return types.Null, nil
		}
		results := fractions.Elements().Values()
		for i := range results {
			if results[i], err = one(results[i], values); err != nil {
				return types.Null, err
			}
		}
		return types.ShapedArrayValue(fractions.Dims(), results)
	}
	overloads := func(doc string, fraction, result types.Type, finish func(types.Value, ordered) (types.Value, error)) []*function.Func {
		args := []types.Type{fraction, t}
		sorted := withinGroup(1, func(_ *function.Call, rows Rows) (types.Value, error) {
			first := rows.Value(0, 0)
			return finish(first, sortedRows{rows.withoutNulls(1)})
		})
		funcs := []*function.Func{{Name: name, Args: args, Result: result, Aggregate: sorted, Doc: doc}}
		funcs = append(funcs, ofCounts(*funcs[0], finish))
		if result.Equal(types.AnyElement) {
			funcs[0].Resolve = resolveToValue
		}
		if t.Kind != types.KindInterval {
			twin := func(name string, finish func(types.Value, ordered) (types.Value, error)) *function.Func {
				return &function.Func{
					Name: name, Args: args, Result: result, Resolve: plannerOnly, Aggregate: selecting(finish),
				}
			}
			descending := func(first types.Value, values ordered) (types.Value, error) {
				return finish(first, reversed{values})
			}
			funcs = append(funcs, twin(name+" by selection", finish), twin(name+" by selection, descending", descending))
		}
		return funcs
	}
	return append(overloads(doc, types.Float8, t, one), overloads("", types.ArrayOf(types.Float8), types.ArrayOf(t), several)...)
}

// resolveToValue keeps a fixed numeric in that form, in which it can be selected without a sort.
func resolveToValue(args []types.Type) ([]types.Type, types.Type, error) {
	params, result, err := resolveToFirst(args[1:])
	return []types.Type{types.Float8, params[0]}, result, err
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

func discrete(values ordered, fraction float64) (types.Value, error) {
	return values.At(discreteRank(fraction, values.Len())), nil
}

func continuous(values ordered, fraction float64) (types.Value, error) {
	whole, part := math.Modf(fraction * float64(values.Len()-1))
	low := values.At(int(whole))
	if part == 0 {
		return low, nil
	}
	high := values.At(int(whole) + 1)
	if values.Type().Kind == types.KindFloat8 {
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
	return commonest(c.Args[0], rows.withoutNulls(0), func(int) int64 { return 1 }), nil
}

// modeOfCounts is mode over values that each stand beside a count. A value comes once from each task that had it.
func modeOfCounts(c *function.Call, rows Rows) (types.Value, error) {
	rows = rows.withoutNulls(0)
	return commonest(c.Args[0], rows, func(row int) int64 { return rows.Value(row, 1).N }), nil
}

// commonest returns the first of some sorted values whose rows have the greatest count in all.
func commonest(t types.Type, rows Rows, countOf func(row int) int64) types.Value {
	best, start := types.Null, 0
	var most, count int64
	var key, previous []byte
	for i := range rows.Len() {
		key, previous = types.AppendKey(previous[:0], t, rows.Value(i, 0)), key
		if !bytes.Equal(key, previous) {
			start, count = i, 0
		}
		if count += countOf(i); count > most {
			best, most = rows.Value(start, 0), count
		}
	}
	return best
}
