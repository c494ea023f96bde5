package join

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// rangeIndex finds, within the chain of a probe row's keys, the rows that satisfy one or two
// inequalities. Only the build side is sorted, and the probe side streams.
//
// Each chain is sorted so that the rows which satisfy the first inequality are its tail, nearest
// first, and a binary search finds where that starts. Within the tail, links lead past the rows that
// fail the second. So a band, a period or an overlap costs a few steps for each match, and
// O(log n) at worst, however the ranges nest.
type rangeIndex struct {
	scales []*scale
	// order lists the chains, one after another. The one whose head is the row r lies
	// between starts[r] and starts[r+1]. The other slices run parallel to order.
	order, starts []int32
	// words has the values for the first inequality.
	words []int64
	// links is nil without a second inequality. It ends with an entry that satisfies any.
	links []link
}

// link is a row's value for the second inequality, with shortcuts to later rows.
type link struct {
	word int64
	// greater is the next position with a greater word. far lies further along that
	// path, at distances that make a skew-binary list of it.
	greater, far int32
}

// rangeCursor is what one thread knows of each row of its probe batch.
type rangeCursor struct {
	// ends has the end of the row's chain, and floors the least word of a link that matches.
	ends   [vector.BatchSize]int32
	floors [vector.BatchSize]int64

	sought []int64
	sizes  []int32
}

// newRangeIndex indexes the values that are to stand in relation ops[i] to those of a probe row.
// None is NULL. heads has the head of each row's chain.
func newRangeIndex(task *pipe.Task, heads []int32, values []*vector.Vector, ops []plan.CompareOp) (*rangeIndex, error) {
	r := &rangeIndex{}
	for i, v := range values {
		s, err := newScale(task, v, ops[i])
		if err != nil {
			return nil, err
		}
		r.scales = append(r.scales, s)
	}
	first := &vector.Batch{Rows: len(heads), Columns: values[:1]}
	sorted, err := sort.ParallelOrder(task, first, []sort.Key{{Descending: r.scales[0].descending}})
	if err != nil {
		return nil, err
	}
	defer memory.Free(task.Memory, sorted)
	if err := r.arrange(task.Memory, sorted, heads); err != nil {
		return nil, err
	}
	if r.words, err = r.scales[0].ownWords(task, r.order); err != nil || len(values) == 1 {
		return r, err
	}
	second, err := r.scales[1].ownWords(task, r.order)
	if err != nil {
		return nil, err
	}
	defer memory.Free(task.Memory, second)
	return r, r.link(task.Memory, second)
}

// arrange deals the rows out to their chains by a counting sort, which keeps them in order.
func (r *rangeIndex) arrange(account *memory.Account, sorted, heads []int32) (err error) {
	rows := len(heads)
	if r.starts, err = memory.Zeroed[int32](account, rows+1); err != nil {
		return err
	}
	err = account.InSteps(rows, func(from, to int) {
		for _, head := range heads[from:to] {
			r.starts[head]++
		}
	})
	if err != nil {
		return err
	}
	// Each chain is filled from its end, after which its entry is its start.
	for i := range rows {
		r.starts[i+1] += r.starts[i]
	}
	if r.order, err = memory.Alloc[int32](account, rows); err != nil {
		return err
	}
	return account.InSteps(rows, func(from, to int) {
		for _, row := range slices.Backward(sorted[rows-to : rows-from]) {
			r.starts[heads[row]]--
			r.order[r.starts[heads[row]]] = row
		}
	})
}

// link makes the links from last to first. They may lead out of a chain, which ends a search.
func (r *rangeIndex) link(account *memory.Account, words []int64) (err error) {
	end := int32(len(words))
	if r.links, err = memory.Alloc[link](account, len(words)+1); err != nil {
		return err
	}
	depths, err := memory.Zeroed[int32](account, len(words)+1)
	if err != nil {
		return err
	}
	defer memory.Free(account, depths)
	links := r.links
	links[end] = link{word: math.MaxInt64, greater: end, far: end}
	return account.InSteps(len(words), func(from, to int) {
		for at := end - 1 - int32(from); at >= end-int32(to); at-- {
			greater := at + 1
			for greater < end && links[greater].word <= words[at] {
				greater = links[greater].greater
			}
			far := greater
			if once := links[greater].far; depths[greater]-depths[once] == depths[once]-depths[links[once].far] {
				far = links[once].far
			}
			links[at], depths[at] = link{words[at], greater, far}, depths[greater]+1
		}
	})
}

// enter moves each of the chains from its head to the position of its first match, and drops
// those that have none. values has the probe rows' side of each inequality.
func (r *rangeIndex) enter(chains *pairs, c *rangeCursor, values []*vector.Vector) {
	for _, v := range values {
		chains.dropMarked(v.Nulls)
	}
	n := len(chains.probe)
	c.sought, c.sizes = vector.Sized(c.sought, n), vector.Sized(c.sizes, n)
	for i, head := range chains.build {
		start, end := r.starts[head], r.starts[head+1]
		chains.build[i], c.sizes[i], c.ends[chains.probe[i]] = start, end-start, end
	}
	r.scales[0].floors(c.sought, values[0], chains.probe, &c.ends)
	searchAll(r.words, chains.build, c.sizes, c.sought)
	if r.links != nil {
		r.scales[1].floors(c.sought, values[1], chains.probe, &c.ends)
		for i, row := range chains.probe {
			c.floors[row] = c.sought[i]
			chains.build[i] = r.seek(chains.build[i], c.ends[row], c.sought[i])
		}
	}
	open := 0
	for i, row := range chains.probe {
		at := chains.build[i]
		chains.probe[open], chains.build[open] = row, at
		open += vector.Bit(at < c.ends[row])
	}
	chains.truncate(open)
}

// searchAll moves each base past those of its size's words that are below the one sought. The
// searches take turns, and have no branches, so that their cache misses overlap.
func searchAll(words []int64, bases, sizes []int32, sought []int64) {
	if len(bases) == 0 {
		return
	}
	sizes, sought = sizes[:len(bases)], sought[:len(bases)]
	for longest := slices.Max(sizes); longest > 1; longest -= longest / 2 {
		for i, base := range bases {
			half := sizes[i] >> 1
			bases[i] = base + half&-int32(vector.Bit(words[base+half] < sought[i]))
			sizes[i] -= half
		}
	}
	for i, base := range bases {
		bases[i] = base + int32(vector.Bit(words[base] < sought[i]))
	}
}

// seek returns the first position from at on whose link reaches floor, or else one that is not before end.
func (r *rangeIndex) seek(at, end int32, floor int64) int32 {
	for links := r.links; at < end && links[at].word < floor; {
		if l := &links[at]; l.greater < end && links[l.far].word < floor {
			at = l.far
		} else {
			at = l.greater
		}
	}
	return at
}

// unroll is [index.unroll] for chains that have been entered.
func (r *rangeIndex) unroll(chains, found *pairs, c *rangeCursor, share int) {
	n, open := 0, 0
	for i, row := range chains.probe {
		at, end := chains.build[i], c.ends[row]
		for full := n + share; n < full && at < end; n++ {
			found.probe[n], found.build[n] = row, r.order[at]
			at++
			if r.links != nil && r.links[at].word < c.floors[row] {
				at = r.seek(at, end, c.floors[row])
			}
		}
		chains.probe[open], chains.build[open] = row, at
		open += vector.Bit(at < end)
	}
	chains.truncate(open)
	found.truncate(n)
}

func (r *rangeIndex) free(account *memory.Account) {
	for _, s := range r.scales {
		memory.Free(account, s.ranked)
		memory.Free(account, s.ranks)
	}
	memory.Free(account, r.order)
	memory.Free(account, r.starts)
	memory.Free(account, r.words)
	memory.Free(account, r.links)
}
