package aggregate

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func approxPercentile() *function.Func {
	return &function.Func{
		Name: "approx_percentile", Args: []types.Type{types.Float8, types.Float8}, Result: types.Float8,
		Doc: "approx_percentile(value, fraction) is one of the values, and never differs from percentile_disc(fraction) by more than 0.1% of it.",
		Aggregate: &function.Aggregate{
			State: stateOf(types.Bytea, types.Float8),
			New: func(c *function.Call) function.Accumulator {
				return &quantileSketch{buckets: newLists[bucket](c.Memory), perGroup: perGroup[float64]{account: c.Memory}}
			},
		},
	}
}

// bucket counts the values that share their sign, their exponent and the first
// ten bits of their mantissa. Such counts do not depend on the order of the
// rows, so every split of the work gives the same answer.
type bucket struct {
	least float64
	count int64
}

func (b bucket) key() int64 { return types.FloatKey(b.least) }

func (b bucket) sameRange(other bucket) bool {
	const ignoredBits = 52 - 10
	return b.key()>>ignoredBits == other.key()>>ignoredBits
}

// quantileSketch appends a bucket for each value, and combines a group's
// buckets whenever its list is full.
type quantileSketch struct {
	perGroup[float64] // the fraction
	buckets           lists[bucket]
	partial           []bucket
}

func (s *quantileSketch) Grow(n int) error {
	if err := s.buckets.Grow(n); err != nil {
		return err
	}
	return s.perGroup.Grow(n)
}

func (s *quantileSketch) Update(groups []int32, args []*vector.Vector) error {
	values, fractions := args[0].Float64s(), args[1].Float64s()
	for i, g := range groups {
		if args[0].IsNull(i) || args[1].IsNull(i) {
			continue
		}
		if err := checkFraction(fractions[i]); err != nil {
			return err
		}
		s.states[g] = fractions[i]
		if err := s.add(int(g), bucket{values[i], 1}); err != nil {
			return err
		}
	}
	return nil
}

func (s *quantileSketch) add(group int, b bucket) error {
	list := s.buckets.get(group)
	if len(list) == cap(list) {
		// Leaving at least half free keeps the sorting to a logarithm per value.
		list = combineBuckets(list)
		if _, err := s.buckets.resize(group, 2*len(list)); err != nil {
			return err
		}
	}
	list, err := s.buckets.resize(group, len(list)+1)
	if err == nil {
		list[len(list)-1] = b
	}
	return err
}

// combineBuckets sorts list, and joins the buckets of one range, in place.
func combineBuckets(list []bucket) []bucket {
	slices.SortFunc(list, func(a, b bucket) int { return cmp.Compare(a.key(), b.key()) })
	combined := list[:0]
	for _, b := range list {
		if n := len(combined); n > 0 && combined[n-1].sameRange(b) {
			combined[n-1].count += b.count
		} else {
			combined = append(combined, b)
		}
	}
	return combined
}

func (s *quantileSketch) combined(group int) ([]bucket, error) {
	return s.buckets.resize(group, len(combineBuckets(s.buckets.get(group))))
}

func (s *quantileSketch) Result(first int, out *vector.Vector) error {
	for i, fraction := range s.wanted(first, out) {
		list, err := s.combined(first + i)
		if err != nil {
			return err
		}
		total := 0
		for _, b := range list {
			total += int(b.count)
		}
		result, rank := types.Null, discreteRank(fraction, total)
		for _, b := range list {
			if rank -= int(b.count); rank < 0 {
				result = types.FloatValue(b.least)
				break
			}
		}
		out.Set(i, result)
	}
	return nil
}

func (s *quantileSketch) State(first int, out []*vector.Vector) error {
	for i := range out[0].Len() {
		list, err := s.combined(first + i)
		if err != nil {
			return err
		}
		out[0].SetBytes(i, bytesOf(list))
	}
	copy(out[1].Float64s(), s.wanted(first, out[1]))
	return nil
}

func (s *quantileSketch) Merge(groups []int32, states []*vector.Vector) error {
	const bucketSize = 16
	for i, g := range groups {
		state := states[0].Bytes(i)
		s.partial = vector.Sized(s.partial, len(state)/bucketSize)
		copy(bytesOf(s.partial), state)
		for _, b := range s.partial {
			s.states[g] = states[1].Float64s()[i]
			if err := s.add(int(g), b); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *quantileSketch) Clear() {
	s.perGroup.Clear()
	s.buckets.Clear()
}
