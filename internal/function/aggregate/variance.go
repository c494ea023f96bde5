package aggregate

import (
	"math"
	"math/bits"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
)

// spread is a variance or a standard deviation.
type spread struct {
	name, doc string
	// lost is the degrees of freedom that the mean takes: one for a sample.
	lost int64
	root bool
}

func varianceFuncs() []*function.Func {
	var funcs []*function.Func
	for _, s := range []spread{
		{"var_pop", "The variance of a population.", 0, false},
		{"var_samp", "The variance of a sample.", 1, false},
		{"variance", "The same as var_samp.", 1, false},
		{"stddev_pop", "The standard deviation of a population.", 0, true},
		{"stddev_samp", "The standard deviation of a sample.", 1, true},
		{"stddev", "The same as stddev_samp.", 1, true},
	} {
		for _, t := range exactTypes() {
			funcs = append(funcs, &function.Func{
				Name: s.name, Args: []types.Type{t}, Result: types.Numeric, Resolve: resolveTo(types.Numeric),
				Infallible: true, Aggregate: fromSums(true, s.exact), Doc: s.doc,
			})
		}
		for _, t := range []types.Type{types.Float4, types.Float8} {
			funcs = append(funcs, &function.Func{
				Name: s.name, Args: []types.Type{t}, Result: types.Float8,
				Aggregate: Fold[moments]{AddAll: addMoments, Merge: (*moments).merge, Result: s.approximate}.Aggregate(),
			})
		}
	}
	return funcs
}

func squareType(t types.Type) types.Type {
	if t.Layout() == types.LayoutInt32 {
		return types.Int8
	}
	if fixed, ok := types.AsFixed(t); ok {
		return types.NumericOfDigits(2*int(fixed.Digits), 2*int(fixed.Scale))
	}
	return types.Numeric
}

// square makes out, which has the squareType, the squares of v.
func square(v, out *vector.Vector) {
	out.Reset(v.Len())
	out.Nulls = v.Nulls
	switch from, to := v.Type.Layout(), out.Type.Layout(); {
	case from == types.LayoutInt32:
		squareNarrow(out.Int64s(), v.Int32s())
		return
	case from == types.LayoutInt64 && to == types.LayoutInt64:
		squareNarrow(out.Int64s(), v.Int64s())
		return
	case from == types.LayoutInt64 && to == types.LayoutInt128:
		squares := out.Int128s()
		for i, n := range v.Int64s() {
			size := uint64(max(n, -n))
			high, low := bits.Mul64(size, size)
			squares[i] = types.Int128{Lo: low, Hi: int64(high)}
		}
		return
	}
	for i := range v.Len() {
		if !v.IsNull(i) {
			d := exactAt(v, i)
			out.SetDecimal(i, d.Mul(d))
		}
	}
}

func squareNarrow[T int32 | int64](squares []int64, values []T) {
	for i, n := range values {
		squares[i] = int64(n) * int64(n)
	}
}

func (s spread) exact(count int64, sums []*vector.Vector, i int, out *vector.Vector) (err error) {
	if count == s.lost {
		out.MakeNulls()[i] = true
		return nil
	}
	n, sum := decimal.FromInt64(count), exactAt(sums[0], i)
	var result decimal.Decimal
	if deviations := n.Mul(exactAt(sums[1], i)).Sub(sum.Mul(sum)); !sum.IsFinite() {
		result = decimal.NaN()
	} else if deviations.Sign() > 0 {
		result, err = deviations.Div(n.Mul(decimal.FromInt64(count - s.lost)))
		if s.root {
			result = result.SqrtAt(result.Scale())
		}
	}
	out.SetDecimal(i, result)
	return err
}

// moments keeps the squared deviations from the running mean, by the method of
// Youngs and Cramer, which unlike a plain sum of squares does not cancel.
type moments struct{ count, sum, deviations float64 }

// addMoments leaves to [moments.add] each group's first value, and whatever is not finite.
func addMoments(states []moments, groups []int32, args [][]float64) error {
	for i, x := range args[0][:len(groups)] {
		m := &states[groups[i]]
		count, sum := m.count+1, m.sum+x
		offset := float64(x*count) - sum
		if deviations := m.deviations + offset*offset/(count*m.count); deviations <= math.MaxFloat64 {
			*m = moments{count, sum, deviations}
		} else if err := m.add(x); err != nil {
			return err
		}
	}
	return nil
}

func (m *moments) add(x float64) error {
	before := *m
	if offset := m.advance(x); before.count > 0 {
		m.deviations += offset * offset / (m.count * before.count)
	}
	return m.settle(isFinite(before.sum) && isFinite(x))
}

// advance counts x, and returns the count times its distance from the new mean.
func (m *moments) advance(x float64) float64 {
	m.count++
	m.sum += x
	return float64(x*m.count) - m.sum // the conversion forbids a fused operation
}

// settle makes the deviations NaN if an input was not finite, and otherwise checks for overflow.
func (m *moments) settle(finiteInputs bool) error {
	if !finiteInputs {
		m.deviations = math.NaN()
	} else if !isFinite(m.sum) || !isFinite(m.deviations) {
		return errFloatOverflow()
	}
	return nil
}

func (m *moments) mean() float64 { return m.sum / m.count }

func (m *moments) merge(other *moments) error {
	finite := isFinite(m.sum) && isFinite(other.sum)
	m.deviations += other.deviations
	if m.count > 0 && other.count > 0 {
		gap := m.mean() - other.mean()
		m.deviations += m.count * other.count * gap * gap / (m.count + other.count)
	}
	m.count += other.count
	m.sum += other.sum
	return m.settle(finite)
}

func (s spread) approximate(m *moments) (types.Value, error) {
	if m.count <= float64(s.lost) {
		return types.Null, nil
	}
	variance := m.deviations / (m.count - float64(s.lost))
	if s.root {
		return types.FloatValue(math.Sqrt(variance)), nil
	}
	return types.FloatValue(variance), nil
}
