package aggregate

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
)

func avgFuncs() []*function.Func {
	var funcs []*function.Func
	for _, t := range exactTypes() {
		funcs = append(funcs, &function.Func{
			Name: "avg", Args: []types.Type{t}, Result: types.Numeric, Resolve: resolveTo(types.Numeric), Infallible: true,
			Aggregate: fromSums(false, exactAverage),
			Doc:       "The arithmetic mean of the values that are not NULL.",
		})
	}
	for _, t := range []types.Type{types.Float4, types.Float8} {
		funcs = append(funcs, &function.Func{
			Name: "avg", Args: []types.Type{t}, Result: types.Float8, Aggregate: fromSums(false, floatAverage),
		})
	}
	return append(funcs, &function.Func{
		Name: "avg", Args: []types.Type{types.Interval}, Result: types.Interval,
		Aggregate: intervalFold(func(s *intervalSum) (datetime.Interval, error) { return s.total.Div(float64(s.count)) }),
	})
}

func exactAverage(count int64, sums []*vector.Vector, i int, out *vector.Vector) error {
	mean, err := exactAt(sums[0], i).Div(decimal.FromInt64(count))
	out.SetDecimal(i, mean)
	return err
}

func floatAverage(count int64, sums []*vector.Vector, i int, out *vector.Vector) error {
	out.Float64s()[i] = floatMean(sums[0].Float64s()[i], count)
	return nil
}

// floatMean adds zero to turn a negative zero into the zero that PostgreSQL starts from.
func floatMean(sum float64, count int64) float64 { return (sum + 0) / float64(count) }

// exactAt returns a row of a vector of bigints or numerics.
func exactAt(v *vector.Vector, i int) decimal.Decimal {
	if v.Type.Kind == types.KindInt8 {
		return decimal.FromInt64(v.Int64s()[i])
	}
	return v.Decimal(i)
}

// sumsFinisher writes row i of out, for a group that has at least one value.
type sumsFinisher func(count int64, sums []*vector.Vector, i int, out *vector.Vector) error

// fromSums returns an aggregate that is a function of the count of its values,
// their sum and, if asked, the sum of their squares. Those are its State.
func fromSums(squares bool, finish sumsFinisher) *function.Aggregate {
	summed := func(t types.Type) []types.Type {
		switch {
		case t.Kind == types.KindFloat4:
			return []types.Type{types.Float8}
		case squares:
			return []types.Type{t, squareType(t)}
		}
		return []types.Type{t}
	}
	state := func(args []types.Type) []types.Type {
		columns := []types.Type{types.Int8}
		for _, t := range summed(args[0]) {
			columns = append(columns, sumType(t))
		}
		return columns
	}
	return &function.Aggregate{State: state, New: func(c *function.Call) function.Accumulator {
		s := &powerSums{finish: finish, parts: []function.Merger{newCounter(c)}, totals: vector.NewBatch(state(c.Args))}
		for _, t := range summed(c.Args[0]) {
			s.parts = append(s.parts, newSum(c, t))
		}
		if squares {
			s.squares = []*vector.Vector{vector.New(squareType(c.Args[0]))}
		}
		return s
	}}
}

// powerSums runs a counter and one or two sums side by side.
type powerSums struct {
	parts   []function.Merger
	finish  sumsFinisher
	squares []*vector.Vector // the argument of the third part, if there is one
	totals  *vector.Batch
}

func (s *powerSums) Grow(n int) error {
	for _, part := range s.parts {
		if err := part.Grow(n); err != nil {
			return err
		}
	}
	return nil
}

func (s *powerSums) Update(groups []int32, args []*vector.Vector) error {
	for _, part := range s.parts[:2] {
		if err := part.Update(groups, args); err != nil {
			return err
		}
	}
	if s.squares == nil {
		return nil
	}
	square(args[0], s.squares[0])
	return s.parts[2].Update(groups, s.squares)
}

func (s *powerSums) Result(first int, out *vector.Vector) error {
	s.totals.Reset(out.Len())
	if err := s.State(first, s.totals.Columns); err != nil {
		return err
	}
	for i, count := range s.totals.Columns[0].Int64s() {
		if count == 0 {
			out.MakeNulls()[i] = true
		} else if err := s.finish(count, s.totals.Columns[1:], i, out); err != nil {
			return err
		}
	}
	return nil
}

func (s *powerSums) State(first int, out []*vector.Vector) error {
	for i, part := range s.parts {
		if err := part.State(first, out[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (s *powerSums) Merge(groups []int32, states []*vector.Vector) error {
	for i, part := range s.parts {
		if err := part.Merge(groups, states[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (s *powerSums) Clear() {
	for _, part := range s.parts {
		part.Clear()
	}
}
