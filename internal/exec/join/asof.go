package join

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// asOfBytesPerRow is about what an as-of index takes beyond an ordinary one.
const asOfBytesPerRow = sort.BytesPerRow + 12

// asOfLookup serves an as-of join. Its "times" are the values that the inequality
// compares, of whatever type. The keys lead to a chain, as in any join, but the
// chain is sorted by time so that the rows which satisfy the inequality are its
// tail, nearest first. A probe row starts there, after a binary search. So only
// the build side is sorted, and the probe side streams.
type asOfLookup struct {
	byKeys lookup
	// order lists the chains, one after another. The one for which byKeys
	// gives the row r lies between starts[r] and starts[r+1].
	order, starts []int32

	probeTime int // position in the probe batch
	times     *vector.Vector
	// words has the time of each row of order, if times fit in 64 bits.
	words []int64
	// descending says that matches are before the probe's time, and strict that none is at it.
	descending, strict bool
}

func (j *Hash) newAsOfIndex() (*index, error) {
	account, asOf := j.task.Memory, j.node.AsOf
	idx, err := j.newKeyIndex()
	if err != nil {
		return nil, err
	}
	buildTime := positionOf(asOf.Right, j.build.columns)
	l := &asOfLookup{
		byKeys: idx.lookup, probeTime: positionOf(asOf.Left, j.probe.columns), times: j.rows.Columns[buildTime],
		descending: asOf.Op == plan.Gt || asOf.Op == plan.Ge, strict: asOf.Op == plan.Gt || asOf.Op == plan.Lt,
	}
	idx.lookup = l
	byTime, err := sort.ParallelOrder(j.task, &j.rows.Batch, []sort.Key{{Position: buildTime, Descending: l.descending}})
	if err != nil {
		return nil, err
	}
	defer memory.Free(account, byTime)
	heads, err := j.findHeads(l.byKeys, buildTime)
	if err != nil {
		return nil, err
	}
	defer memory.Free(account, heads)
	if idx.next, err = memory.Extend(account, idx.next, j.rows.Rows); err != nil {
		return nil, err
	}
	if err := l.arrange(account, byTime, heads, idx.next); err != nil {
		return nil, err
	}
	return idx, l.loadWords(j.task)
}

// newKeyIndex returns an index in which rows with different keys all but never share a chain.
func (j *Hash) newKeyIndex() (*index, error) {
	keys := j.node.Keys
	if len(keys) == 0 {
		return &index{lookup: oneChain{}, exactKey: -1}, nil
	}
	if len(keys) == 1 && keyfilter.IsInteger(keys[0].Right.T) && !keys[0].NullsEqual {
		if idx, err := j.newRankIndex(0); idx != nil || err != nil {
			return idx, err
		}
	}
	return j.newHashIndex()
}

// oneChain is the lookup for no keys.
type oneChain struct{}

func (oneChain) find(b *vector.Batch, c *candidates) {
	c.resize(b.Rows)
	copy(c.probe, vector.AllRows(b.Rows))
	clear(c.build)
}

func (oneChain) free(*memory.Account) {}

// findHeads returns the head of each build row's chain, or noRow for a row that nothing can match.
func (j *Hash) findHeads(byKeys lookup, time int) ([]int32, error) {
	heads, err := memory.Alloc[int32](j.task.Memory, j.rows.Rows)
	if err != nil {
		return nil, err
	}
	type finder struct {
		asProbe vector.Batch
		found   candidates
	}
	finders := pipe.NewLocals(j.task, func() (*finder, error) {
		return &finder{asProbe: vector.Batch{Columns: make([]*vector.Vector, len(j.probe.columns))}}, nil
	})
	return heads, j.task.EachBatch(&j.rows.Batch, func(t *pipe.Thread, first int, b *vector.Batch) error {
		f, _ := finders.Get(t)
		f.asProbe.Rows = b.Rows
		for i, key := range j.build.keys {
			f.asProbe.Columns[j.probe.keys[i]] = b.Columns[key]
		}
		byKeys.find(&f.asProbe, &f.found)
		f.found.dropMarked(b.Columns[time].Nulls)
		own := heads[first:][:b.Rows]
		for i := range own {
			own[i] = noRow
		}
		for i, row := range f.found.probe {
			own[row] = f.found.build[i]
		}
		return nil
	})
}

// arrange deals the rows out to their chains by a counting sort, which keeps them in the order of time.
func (l *asOfLookup) arrange(account *memory.Account, byTime, heads, next []int32) (err error) {
	rows := len(heads)
	if l.starts, err = memory.Zeroed[int32](account, rows+1); err != nil {
		return err
	}
	err = account.InSteps(rows, func(from, to int) {
		for _, head := range heads[from:to] {
			if head != noRow {
				l.starts[head]++
			}
		}
	})
	if err != nil {
		return err
	}
	// Each chain is filled from its end, after which its entry is its start.
	for i := range rows {
		l.starts[i+1] += l.starts[i]
	}
	if l.order, err = memory.Alloc[int32](account, int(l.starts[rows])); err != nil {
		return err
	}
	err = account.InSteps(rows, func(from, to int) {
		for _, row := range slices.Backward(byTime[rows-to : rows-from]) {
			if head := heads[row]; head != noRow {
				l.starts[head]--
				l.order[l.starts[head]] = row
			}
		}
	})
	if err != nil {
		return err
	}
	return account.InSteps(len(l.order), func(from, to int) {
		for i := from; i < to; i++ {
			row := l.order[i]
			next[row] = noRow
			if int32(i+1) < l.starts[heads[row]+1] {
				next[row] = l.order[i+1]
			}
		}
	})
}

func (l *asOfLookup) loadWords(task *pipe.Task) (err error) {
	switch l.times.Type.Layout() {
	case types.LayoutInt32, types.LayoutInt64, types.LayoutFloat64:
	default:
		return nil
	}
	if l.words, err = memory.Alloc[int64](task.Memory, len(l.order)); err != nil {
		return err
	}
	return task.Memory.InSteps(len(l.order), func(from, to int) {
		l.gatherWords(l.words[from:to], l.times, l.order[from:to])
	})
}

// gatherWords turns the times of some rows into integers that ascend along a chain.
func (l *asOfLookup) gatherWords(words []int64, times *vector.Vector, rows []int32) {
	flip := -int64(vector.Bit(l.descending))
	switch times.Type.Layout() {
	case types.LayoutInt32:
		gatherInts(words, times.Int32s(), rows, flip)
	case types.LayoutInt64:
		gatherInts(words, times.Int64s(), rows, flip)
	default:
		floats := times.Float64s()
		for i, row := range rows {
			words[i] = types.FloatKey(floats[row]) ^ flip
		}
	}
}

func gatherInts[T int32 | int64](words []int64, values []T, rows []int32, flip int64) {
	for i, row := range rows {
		words[i] = int64(values[row]) ^ flip
	}
}

func (l *asOfLookup) find(b *vector.Batch, c *candidates) {
	times := b.Columns[l.probeTime]
	l.byKeys.find(b, c)
	c.dropMarked(times.Nulls)
	if l.words != nil {
		c.words = vector.Sized(c.words, len(c.probe))
		l.gatherWords(c.words, times, c.probe)
	}
	n := 0
	for i, row := range c.probe {
		from, to := int(l.starts[c.build[i]]), int(l.starts[c.build[i]+1])
		if l.words != nil {
			from += l.searchWords(l.words[from:to], c.words[i])
		} else {
			from += l.searchValues(l.order[from:to], times.Value(int(row)))
		}
		if from < to {
			c.probe[n], c.build[n] = row, l.order[from]
			n++
		}
	}
	c.truncate(n)
}

// searchWords returns how many rows of a chain fail the inequality. It halves the chain without branches.
func (l *asOfLookup) searchWords(words []int64, sought int64) int {
	if len(words) == 0 || l.strict && sought == math.MaxInt64 {
		return len(words)
	}
	sought += int64(vector.Bit(l.strict))
	base := 0
	for size := len(words); size > 1; size -= size / 2 {
		base += size / 2 & -vector.Bit(words[base+size/2-1] < sought)
	}
	return base + vector.Bit(words[base] < sought)
}

// searchValues is searchWords for times of any type.
func (l *asOfLookup) searchValues(chain []int32, sought types.Value) int {
	direction := 1 - 2*vector.Bit(l.descending)
	low, high := 0, len(chain)
	for low < high {
		middle := (low + high) / 2
		order := direction * types.Compare(l.times.Type, l.times.Value(int(chain[middle])), sought)
		if order < 0 || order == 0 && l.strict {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (l *asOfLookup) free(account *memory.Account) {
	l.byKeys.free(account)
	memory.Free(account, l.order)
	memory.Free(account, l.starts)
	memory.Free(account, l.words)
}

// noteNearest gives each probe row the first of its matches, which come in the order of their chain.
func (p *prober) noteNearest(found *pairs) {
	for i, row := range found.probe {
		if !p.done[row] {
			p.partners[row], p.probeOutcomes[row], p.done[row] = found.build[i], matched, true
		}
	}
}

// yieldMatched yields the probe rows that have a partner, each beside it.
func (p *prober) yieldMatched(t *pipe.Thread, b *vector.Batch) error {
	p.selected = selectOutcome(p.selected, p.probeOutcomes, matched)
	if len(p.selected) == 0 {
		return nil
	}
	vector.Gather(p.partners, p.partners, p.selected)
	return p.out(t, p.result.pairs(b, &pairs{probe: p.selected, build: p.partners[:len(p.selected)], once: true}))
}
