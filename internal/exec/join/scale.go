package join

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// scale turns both sides of an inequality, of any type, into 64-bit words. A build row
// satisfies the inequality just if its word is at least the probe row's floor.
type scale struct {
	// values are those of the build rows.
	values *vector.Vector
	// descending says that matches lie below the probe row's value, and strict that none is at it.
	descending, strict bool
	// ranked, for values that do not fit in a word, lists a build row for each different one, in
	// ascending order. A word then says where among them a value falls. ranks has each row's place there.
	ranked, ranks []int32
}

func newScale(task *pipe.Task, values *vector.Vector, op plan.CompareOp) (_ *scale, err error) {
	s := &scale{values: values, descending: op == plan.Lt || op == plan.Le, strict: op == plan.Lt || op == plan.Gt}
	if fitWords(values) {
		return s, nil
	}
	rows := &vector.Batch{Rows: values.Len(), Columns: []*vector.Vector{values}}
	sorted, err := sort.ParallelOrder(task, rows, []sort.Key{{}})
	if err != nil {
		return nil, err
	}
	if s.ranks, err = memory.Alloc[int32](task.Memory, len(sorted)); err != nil {
		return nil, err
	}
	s.ranked = sorted[:0]
	return s, task.Memory.InSteps(len(sorted), func(from, to int) {
		for _, row := range sorted[from:to] {
			if len(s.ranked) == 0 || s.compare(s.ranked[len(s.ranked)-1], values.Value(int(row))) != 0 {
				s.ranked = append(s.ranked, row)
			}
			s.ranks[row] = int32(len(s.ranked) - 1)
		}
	})
}

func fitWords(values *vector.Vector) bool {
	switch values.Type.Layout() {
	case types.LayoutInt32, types.LayoutInt64, types.LayoutFloat64:
		return true
	case types.LayoutInt128:
		return !slices.ContainsFunc(values.Int128s(), func(n types.Int128) bool {
			return clamp(n) == math.MinInt64 || clamp(n) == math.MaxInt64
		})
	}
	return false
}

// clamp returns the nearest 64-bit integer.
func clamp(n types.Int128) int64 {
	if n.IsInt64() {
		return int64(n.Lo)
	}
	return math.MaxInt64 ^ n.Hi>>63
}

// ownWords returns the words of some build rows, in memory from the task's account.
func (s *scale) ownWords(task *pipe.Task, rows []int32) ([]int64, error) {
	words, err := memory.Alloc[int64](task.Memory, len(rows))
	if err != nil {
		return nil, err
	}
	return words, task.Memory.InSteps(len(rows), func(from, to int) { s.load(words[from:to], s.values, rows[from:to]) })
}

// floors gives the floor of each of some probe rows. It empties the chain of one that no word could satisfy.
func (s *scale) floors(words []int64, values *vector.Vector, rows []int32, ends *[vector.BatchSize]int32) {
	s.load(words, values, rows)
	if !s.strict {
		return
	}
	for i, row := range rows {
		if words[i] == math.MaxInt64 {
			ends[row] = 0
		}
		words[i]++
	}
}

func (s *scale) load(words []int64, values *vector.Vector, rows []int32) {
	flip := -int64(vector.Bit(s.descending))
	switch layout := values.Type.Layout(); {
	case s.ranked != nil && values == s.values:
		for i, row := range rows {
			words[i] = (2*int64(s.ranks[row]) + 1) ^ flip
		}
	case s.ranked != nil:
		for i, row := range rows {
			words[i] = s.rank(values.Value(int(row))) ^ flip
		}
	case layout == types.LayoutInt32:
		loadInts(words, values.Int32s(), rows, flip)
	case layout == types.LayoutInt64:
		loadInts(words, values.Int64s(), rows, flip)
	case layout == types.LayoutInt128:
		wide := values.Int128s()
		for i, row := range rows {
			words[i] = clamp(wide[row]) ^ flip
		}
	default:
		floats := values.Float64s()
		for i, row := range rows {
			words[i] = types.FloatKey(floats[row]) ^ flip
		}
	}
}

func loadInts[T int32 | int64](words []int64, values []T, rows []int32, flip int64) {
	for i, row := range rows {
		words[i] = int64(values[row]) ^ flip
	}
}

// rank is odd for a value of the build side, and even for one that lies between two.
func (s *scale) rank(value types.Value) int64 {
	below, found := slices.BinarySearchFunc(s.ranked, value, s.compare)
	return int64(2*below + vector.Bit(found))
}

func (s *scale) compare(row int32, value types.Value) int {
	return types.Compare(s.values.Type, s.values.Value(int(row)), value)
}
