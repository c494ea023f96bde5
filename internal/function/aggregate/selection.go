package aggregate

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// selecting returns an aggregate that needs only a few ranks among the values of
// its last argument, which must fit in 64 bits. It takes the rows in any order,
// and finds those ranks in linear time. finish also gets the first argument of
// the group's first row, and is not called for a group without rows.
func selecting(finish func(first types.Value, values ordered) (types.Value, error)) *function.Aggregate {
	return &function.Aggregate{New: func(c *function.Call) function.Accumulator {
		return &selector{
			ctx: c.Context, finish: finish, keys: newLists[int64](c.Memory), firstRow: perGroup[int32]{account: c.Memory},
			firsts: vector.NewStore(c.Memory, c.Args[:1]), t: c.Args[len(c.Args)-1],
		}
	}}
}

type selector struct {
	ctx    context.Context
	finish func(types.Value, ordered) (types.Value, error)
	t      types.Type
	keys   lists[int64]
	// firstRow is one more than each group's row in firsts, or zero.
	firstRow perGroup[int32]
	firsts   *vector.Store

	fresh   []int32
	widened []int64
}

func (s *selector) Grow(n int) error {
	if err := s.keys.Grow(n); err != nil {
		return err
	}
	return s.firstRow.Grow(n)
}

func (s *selector) Update(groups []int32, args []*vector.Vector) error {
	values := args[len(args)-1]
	s.fresh = s.fresh[:0]
	for i, key := range s.keysOf(values) {
		g := int(groups[i])
		if s.firstRow.states[g] == 0 {
			s.fresh = append(s.fresh, int32(i))
			s.firstRow.states[g] = int32(s.firsts.Rows + len(s.fresh))
		}
		if values.IsNull(i) {
			continue
		}
		if err := s.keys.add(g, key); err != nil {
			return err
		}
	}
	return s.firsts.AppendRows(&vector.Batch{Columns: args[:1]}, s.fresh)
}

// keysOf returns integers that order as the values do.
func (s *selector) keysOf(v *vector.Vector) []int64 {
	s.widened = vector.Sized(s.widened, v.Len())
	switch v.Type.Layout() {
	case types.LayoutInt32:
		for i, n := range v.Int32s() {
			s.widened[i] = int64(n)
		}
	case types.LayoutFloat64:
		for i, f := range v.Float64s() {
			if s.widened[i] = flipNegative(int64(math.Float64bits(f))); f != f {
				s.widened[i] = int64(math.Float64bits(math.NaN()))
			}
		}
	default:
		return v.Int64s()
	}
	return s.widened
}

// flipNegative makes the bits of a float order as the float does, and is its own inverse.
func flipNegative(bits int64) int64 { return bits ^ bits>>63&math.MaxInt64 }

func (s *selector) Result(first int, out *vector.Vector) error {
	ranks := selection{t: s.t}
	for i, row := range s.firstRow.wanted(first, out) {
		ranks.keys, ranks.placed = s.keys.get(first+i), ranks.placed[:0]
		if len(ranks.keys) > vector.BatchSize && s.ctx.Err() != nil {
			return context.Cause(s.ctx)
		}
		value := types.Null
		if row > 0 {
			var err error
			if value, err = s.finish(s.firsts.Columns[0].Value(int(row-1)), &ranks); err != nil {
				return err
			}
		}
		out.Set(i, value)
	}
	return nil
}

func (s *selector) Clear() {
	s.keys.Clear()
	s.firstRow.Clear()
	s.firsts.Clear()
}

// selection orders keys only as far as the ranks that are asked for need.
type selection struct {
	t    types.Type
	keys []int64
	// placed lists, ascending, the ranks whose keys are where a sort would put them.
	placed []int
}

func (s *selection) Len() int         { return len(s.keys) }
func (s *selection) Type() types.Type { return s.t }

func (s *selection) At(rank int) types.Value {
	if i, found := slices.BinarySearch(s.placed, rank); !found {
		from, to := 0, len(s.keys)
		if i > 0 {
			from = s.placed[i-1] + 1
		}
		if i < len(s.placed) {
			to = s.placed[i]
		}
		selectRank(s.keys[from:to], rank-from)
		s.placed = slices.Insert(s.placed, i, rank)
	}
	if s.t.Layout() == types.LayoutFloat64 {
		return types.IntValue(flipNegative(s.keys[rank]))
	}
	return types.IntValue(s.keys[rank])
}

// selectRank puts at rank the key that belongs there, with no greater one
// before it and no lesser one after.
func selectRank(keys []int64, rank int) {
	for len(keys) > 1 {
		var pivot int64
		if rank > 0 {
			pivot = keys[rand.IntN(len(keys))]
		} else {
			pivot = slices.Min(keys)
		}
		less := moveToFront(keys, pivot, false)
		if rank < less {
			keys = keys[:less]
			continue
		}
		upTo := less + moveToFront(keys[less:], pivot, true)
		if rank < upTo {
			return
		}
		keys, rank = keys[upTo:], rank-upTo
	}
}

// moveToFront moves the keys below pivot, or those equal to it, to the front
// without a branch, and returns how many they are.
func moveToFront(keys []int64, pivot int64, equal bool) (n int) {
	for i, key := range keys {
		keys[i], keys[n] = keys[n], key
		n += vector.Bit(key < pivot) | vector.Bit(key == pivot)&vector.Bit(equal)
	}
	return n
}
