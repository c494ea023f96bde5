package aggregate

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// countDigits is the digits of the largest count of rows, and so the most that a sum can gain.
const countDigits = 19

func exactTypes() []types.Type {
	return []types.Type{types.Int2, types.Int4, types.Int8, types.Numeric}
}

func sumFuncs() []*function.Func {
	sum := &function.Aggregate{
		New:   func(c *function.Call) function.Accumulator { return newSum(c, c.Args[0]) },
		State: func(args []types.Type) []types.Type { return []types.Type{sumType(args[0])} },
	}
	var funcs []*function.Func
	for _, t := range exactTypes() {
		funcs = append(funcs, &function.Func{
			Name: "sum", Args: []types.Type{t}, Result: sumType(t).Dynamic(), Infallible: true, Aggregate: sum,
			Resolve: func(args []types.Type) ([]types.Type, types.Type, error) { return args, sumType(args[0]), nil },
			Doc:     "The sum of the values that are not NULL.",
		})
	}
	for _, t := range []types.Type{types.Float4, types.Float8} {
		funcs = append(funcs, &function.Func{Name: "sum", Args: []types.Type{t}, Result: t, Aggregate: sum})
	}
	return append(funcs, &function.Func{
		Name: "sum", Args: []types.Type{types.Interval}, Result: types.Interval,
		Aggregate: intervalFold(func(s *intervalSum) (datetime.Interval, error) { return s.total, nil }),
	})
}

// sumType returns the type of a sum of numbers, partial or final.
func sumType(t types.Type) types.Type {
	if t.Layout() == types.LayoutInt32 {
		return types.Int8
	}
	if fixed, ok := types.AsFixed(t); ok {
		return types.NumericOfDigits(int(fixed.Digits)+countDigits, int(fixed.Scale))
	}
	return t.WithTypmod(-1)
}

func newSum(c *function.Call, t types.Type) function.Merger {
	switch t.Layout() {
	case types.LayoutInt32, types.LayoutInt64:
		return &integerSum{perGroup: perGroup[wideTotal]{account: c.Memory}}
	case types.LayoutFloat64:
		if t.Kind == types.KindFloat4 {
			return &floatSum[float32]{perGroup: perGroup[floatTotal[float32]]{account: c.Memory}}
		}
		return &floatSum[float64]{perGroup: perGroup[floatTotal[float64]]{account: c.Memory}}
	}
	return &numericSum{perGroup: perGroup[numericTotal]{account: c.Memory}, large: newLists[byte](c.Memory)}
}

// wideTotal is a sum of 64-bit integers that seldom needs more than one addition.
type wideTotal struct {
	low int64
	// high is twice the multiple of 2^64 that low has lost by wrapping around,
	// plus one if the group has a value at all.
	high int64
}

func (t *wideTotal) add(n int64) {
	sum := t.low + n
	if (t.low^sum)&(n^sum) < 0 {
		t.high += n>>63<<2 + 2
	}
	t.low = sum
	t.high |= 1
}

func (t *wideTotal) addWide(n types.Int128) {
	t.add(int64(n.Lo))
	t.high += (n.Hi - int64(n.Lo)>>63) << 1
}

func (t *wideTotal) seen() bool { return t.high&1 != 0 }

func (t *wideTotal) value() types.Int128 {
	return types.Int128{Lo: uint64(t.low), Hi: t.high>>1 + t.low>>63}
}

// integerSum adds up integers and fixed numerics of up to 64 bits.
type integerSum struct {
	perGroup[wideTotal]
	narrow present[int32]
	wide   present[int64]
	widest present[types.Int128]
}

func (s *integerSum) Update(groups []int32, args []*vector.Vector) error {
	// A lane takes 512 rows of a batch, so 16 digits cannot overflow it.
	const laneDigits = 16
	switch t := args[0].Type; t.Layout() {
	case types.LayoutInt32:
		groups, values := s.narrow.rows(groups, args[0])
		addIntegers(s.states, groups, values, true)
	case types.LayoutInt64:
		groups, values := s.wide.rows(groups, args[0])
		addIntegers(s.states, groups, values, t.IsFixed() && t.Digits <= laneDigits)
	default: // partial sums
		groups, values := s.widest.rows(groups, args[0])
		for i, g := range groups {
			s.states[g].addWide(values[i])
		}
	}
	return nil
}

func addIntegers[T int32 | int64](totals []wideTotal, groups []int32, values []T, fitLanes bool) {
	values = values[:len(groups)]
	switch {
	case len(values) == 0:
	case len(totals) == 1:
		var low, high int64 // the halves are summed apart, so that neither overflows
		for _, n := range values {
			low += int64(uint32(n))
			high += int64(n) >> 32
		}
		totals[0].addWide(types.Int128{Lo: uint64(high) << 32, Hi: high >> 32}.Add(types.Int128Of(low)))
	case fitLanes && len(values) <= vector.BatchSize && worthLanes(len(totals), len(values)) && allSeen(totals):
		addInLanes(totals, groups, values)
	default:
		for i, g := range groups {
			totals[g].add(int64(values[i]))
		}
	}
}

func allSeen(totals []wideTotal) bool {
	for i := range totals {
		if !totals[i].seen() {
			return false
		}
	}
	return true
}

func addInLanes[T int32 | int64](totals []wideTotal, groups []int32, values []T) {
	var l lanes
	whole := len(groups) &^ (laneCount - 1)
	for i := 0; i < whole; i += laneCount {
		g, n := (*[laneCount]int32)(groups[i:i+laneCount]), (*[laneCount]T)(values[i:i+laneCount])
		l[0][g[0]&(fewGroups-1)] += int64(n[0])
		l[1][g[1]&(fewGroups-1)] += int64(n[1])
		l[2][g[2]&(fewGroups-1)] += int64(n[2])
		l[3][g[3]&(fewGroups-1)] += int64(n[3])
	}
	for i, g := range groups[whole:] {
		totals[g].add(int64(values[whole+i]))
	}
	for g := range totals {
		for lane := range l {
			totals[g].add(l[lane][g])
		}
	}
}

func (s *integerSum) Result(first int, out *vector.Vector) error {
	totals := s.wanted(first, out)
	if out.Type.Layout() == types.LayoutInt128 {
		result := out.Int128s()[:len(totals)]
		for i := range totals {
			result[i] = totals[i].value()
		}
	} else {
		result := out.Int64s()[:len(totals)]
		for i, t := range totals {
			if t.high>>1 != 0 {
				return pgerror.New(pgerror.NumericValueOutOfRange, "bigint out of range")
			}
			result[i] = t.low
		}
	}
	for i := range totals {
		if !totals[i].seen() {
			out.MakeNulls()[i] = true
		}
	}
	return nil
}

func (s *integerSum) State(first int, out []*vector.Vector) error { return s.Result(first, out[0]) }

func (s *integerSum) Merge(groups []int32, states []*vector.Vector) error {
	return s.Update(groups, states)
}

type floatTotal[F float32 | float64] struct {
	sum  F
	seen bool
}

// floatSum adds in the order of the rows and in the precision of their type,
// so that one thread gets the very bits that PostgreSQL does.
type floatSum[F float32 | float64] struct {
	perGroup[floatTotal[F]]
	present present[float64]
}

func (s *floatSum[F]) Update(groups []int32, args []*vector.Vector) error {
	groups, values := s.present.rows(groups, args[0])
	totals := s.states
	if len(totals) == 1 && totals[0].seen {
		sum := totals[0].sum
		for _, f := range values {
			sum += F(f)
		}
		if isFinite(float64(sum)) {
			totals[0].sum = sum
			return nil
		}
	}
	for i, g := range groups {
		t, sum := &totals[g], F(values[i])
		if added := t.sum + sum; added*0 == 0 && t.seen { // the product is NaN unless it is finite
			t.sum = added
			continue
		}
		if t.seen { // otherwise a lone negative zero would lose its sign
			sum += t.sum
		}
		if !isFinite(float64(sum)) && isFinite(float64(t.sum)) && isFinite(values[i]) {
			return errFloatOverflow()
		}
		t.sum, t.seen = sum, true
	}
	return nil
}

func (s *floatSum[F]) Result(first int, out *vector.Vector) error {
	result := out.Float64s()
	for i, t := range s.wanted(first, out) {
		if result[i] = float64(t.sum); !t.seen {
			out.MakeNulls()[i] = true
		}
	}
	return nil
}

func (s *floatSum[F]) State(first int, out []*vector.Vector) error { return s.Result(first, out[0]) }

func (s *floatSum[F]) Merge(groups []int32, states []*vector.Vector) error {
	return s.Update(groups, states)
}

func isFinite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

func errFloatOverflow() error {
	return pgerror.New(pgerror.NumericValueOutOfRange, "value out of range: overflow")
}

type intervalSum struct {
	total datetime.Interval
	count int64
}

func (s *intervalSum) merge(other *intervalSum) (err error) {
	s.count += other.count
	s.total, err = s.total.Add(other.total)
	return err
}

// intervalFold returns an aggregate that finishes a sum of at least one interval.
func intervalFold(finish func(*intervalSum) (datetime.Interval, error)) *function.Aggregate {
	return Fold[intervalSum]{
		Add:   func(s *intervalSum, args []types.Value) error { return s.merge(&intervalSum{args[0].Interval(), 1}) },
		Merge: (*intervalSum).merge,
		Result: func(s *intervalSum) (types.Value, error) {
			if s.count == 0 {
				return types.Null, nil
			}
			iv, err := finish(s)
			return types.IntervalValue(iv), err
		},
	}.Aggregate()
}
