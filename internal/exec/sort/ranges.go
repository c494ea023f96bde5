package sort

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// A sample is halved whenever it passes either of these.
const (
	sampleRows  = vector.BatchSize
	sampleBytes = 1 << 20
)

// Sample returns the operator for node, whose input yields its keys.
func Sample(task *pipe.Task, node *plan.RangeSample, input pipe.Operator) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		s := &sampler{kept: vector.NewStore(task.Memory, plan.TypesOf(node.Keys)), weight: 1}
		defer func() { s.kept.Free() }()
		if err := input.Run(s.add); err != nil {
			return err
		}
		weights := vector.New(node.Weight.T)
		weights.Fill(types.IntValue(s.weight), s.kept.Rows)
		sample := &vector.Batch{Rows: s.kept.Rows, Columns: append(slices.Clip(s.kept.Columns), weights)}
		return task.Serial(func(t *pipe.Thread) error { return pipe.Emit(t, sample, out) })
	})
}

// sampler keeps one row in every weight, on average. The gaps are random, so no period in the rows can fool it.
type sampler struct {
	mu     sync.Mutex
	kept   *vector.Store
	weight int
	// gap is how many rows to pass over before the next.
	gap  int
	rows []int32
}

func (s *sampler) add(_ *pipe.Thread, b *vector.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rows = s.rows[:0]
	for ; s.gap < b.Rows; s.gap += 1 + rand.IntN(2*s.weight-1) {
		s.rows = append(s.rows, int32(s.gap))
	}
	s.gap -= b.Rows
	err := s.kept.AppendRows(b, s.rows)
	for err == nil && (s.kept.Rows > sampleRows || s.kept.Rows > 1 && s.kept.Size() > sampleBytes) {
		err = s.halve()
	}
	return err
}

func (s *sampler) halve() error {
	all := s.kept
	defer all.Free()
	s.rows = s.rows[:0]
	for row := 0; row+1 < all.Rows; row += 2 {
		s.rows = append(s.rows, int32(row+rand.IntN(2)))
	}
	s.kept, s.weight = all.Sibling(), 2*s.weight
	return s.kept.AppendRows(&all.Batch, s.rows)
}

// AssignRanges returns the operator for node, whose input yields the given columns. It yields those, and the range.
func AssignRanges(
	task *pipe.Task, node *plan.RangeAssign, columns []plan.Column, input, sample pipe.Operator,
) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		cuts, err := cutsOf(task, node, sample)
		if err != nil {
			return err
		}
		keys := KeysOf(columns, node.Keys)
		locals := pipe.NewLocals(task, func() (*ranger, error) {
			return &ranger{cuts: cuts, keys: keys, ranges: vector.New(node.Range.T)}, nil
		})
		return input.Run(locals.Sink(func(r *ranger, t *pipe.Thread, b *vector.Batch) error {
			return out(t, r.assign(b))
		}))
	})
}

// cuts are the keys at which ranges end, ascending. A frequent key is there many times.
type cuts struct {
	keys [][]byte
	// words has the leading word of each, which settles most comparisons.
	words []uint64
	// repeats says, at the first place of each key, how many more times it is there.
	repeats []int
}

// cutsOf gives the same cuts in whatever order the sample's rows come.
func cutsOf(task *pipe.Task, node *plan.RangeAssign, sample pipe.Operator) (found cuts, err error) {
	columns := node.Sample.Columns()
	rows := vector.NewStore(task.Memory, plan.TypesOf(columns))
	defer rows.Free()
	if err := pipe.Collect(sample, rows); err != nil {
		return found, err
	}
	weights, total := rows.Columns[len(columns)-1].Int64s(), int64(0)
	for _, weight := range weights {
		total += weight
	}
	keys := KeysOf(columns, node.Keys)
	err = task.Serial(func(t *pipe.Thread) error {
		order, err := Order(t, task.Memory, &rows.Batch, keys)
		defer memory.Free(task.Memory, order)
		one, passed := rows.Like(), int64(0)
		for _, row := range order {
			passed += weights[row]
			due := min(int(passed*int64(node.Count)/total), node.Count-1)
			if len(found.keys) == due {
				continue
			}
			one.Slice(&rows.Batch, int(row), int(row)+1)
			key, word := appendRowKey(nil, keys, one, 0), leadingWords(nil, keys, one)[0]
			for len(found.keys) < due {
				found.keys, found.words = append(found.keys, key), append(found.words, word)
			}
		}
		return err
	})
	found.repeats = make([]int, len(found.keys))
	for i := len(found.keys) - 2; i >= 0; i-- {
		if bytes.Equal(found.keys[i], found.keys[i+1]) {
			found.repeats[i] = found.repeats[i+1] + 1
		}
	}
	return found, err
}

// leadingWords returns a word for each row. Of two rows whose words differ, that with the lesser comes first.
func leadingWords(words []uint64, keys []Key, b *vector.Batch) []uint64 {
	words = vector.Sized(words, b.Rows)
	clear(words)
	if len(keys) == 0 {
		return words
	}
	key, v := keys[0], b.Columns[keys[0].Position]
	loadRoughWords(words, v, 0)
	for i := range words {
		words[i] ^= key.flip()
	}
	for i, null := range v.Nulls {
		if null {
			words[i] = math.MaxUint64 * uint64(vector.Bit(!key.NullsFirst))
		}
	}
	return words
}

// ranger is one thread's state.
type ranger struct {
	cuts  cuts
	keys  []Key
	words []uint64
	key   []byte
	// found is the place among the cuts of the last key that is one, which is likely to come again.
	found, turn int
	ranges      *vector.Vector
	output      vector.Batch
}

func (r *ranger) assign(b *vector.Batch) *vector.Batch {
	r.ranges.Reset(b.Rows)
	r.words = leadingWords(r.words, r.keys, b)
	ranges, words := r.ranges.Int32s(), r.cuts.words
	for row, word := range r.words {
		first := countBelow(words, word)
		if first < len(words) && words[first] == word {
			first = r.rangeByKey(b, row)
		}
		ranges[row] = int32(first)
	}
	r.output.Rows = b.Rows
	r.output.Columns = append(append(r.output.Columns[:0], b.Columns...), r.ranges)
	return &r.output
}

// countBelow is a binary search without a branch to mispredict.
func countBelow(sorted []uint64, word uint64) int {
	first := 0
	for n := len(sorted); n > 0; n /= 2 {
		first += (n - n/2) * vector.Bit(sorted[first+(n-1)/2] < word)
	}
	return first
}

// rangeByKey deals the rows of a key that ends several ranges out among all but the
// first of those, since that one has lesser keys too.
func (r *ranger) rangeByKey(b *vector.Batch, row int) int {
	r.key = appendRowKey(r.key[:0], r.keys, b, row)
	if !bytes.Equal(r.key, r.cuts.keys[r.found]) {
		place, isCut := slices.BinarySearchFunc(r.cuts.keys, r.key, bytes.Compare)
		if !isCut {
			return place
		}
		r.found = place
	}
	first, repeats := r.found, r.cuts.repeats[r.found]
	if repeats == 0 {
		return first
	}
	r.turn++
	return first + 1 + hashing.Route(uint64(r.turn), repeats)
}
