package join

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// noRow ends a chain.
const noRow = -1

// index finds the build rows that might match a probe row, as a chain.
type index struct {
	lookup lookup
	// next is the row after each one in its chain. It is nil if every chain has one row.
	next []int32
	// exactKey is the key on which every candidate is known to match, or -1.
	exactKey int
}

// lookup finds the start of chains. Threads share it.
type lookup interface {
	// find sets c to the probe rows that have candidates, and the first of each.
	find(keys *vector.Batch, c *candidates)
	free(account *memory.Account)
}

// candidates is one thread's position in the chains of a batch.
type candidates struct {
	pairs
	hashing hashScratch
}

// pairs lists rows of the probe batch, each beside a build row.
type pairs struct {
	probe, build []int32
	// once says that no probe row is listed twice.
	once bool
}

func (p *pairs) resize(n int) { p.probe, p.build = vector.Sized(p.probe, n), vector.Sized(p.build, n) }

func (p *pairs) truncate(n int) { p.probe, p.build = p.probe[:n], p.build[:n] }

// keep drops all but the pairs at the given ascending indexes.
func (p *pairs) keep(indexes []int32) {
	if len(indexes) < len(p.probe) {
		vector.Gather(p.probe, p.probe, indexes)
		vector.Gather(p.build, p.build, indexes)
		p.truncate(len(indexes))
	}
}

// dropMarked drops the pairs whose probe row is marked.
func (p *pairs) dropMarked(marks []bool) {
	if marks == nil {
		return
	}
	n := 0
	for i, row := range p.probe {
		p.probe[n], p.build[n] = row, p.build[i]
		n += vector.Bit(!marks[row])
	}
	p.truncate(n)
}

// keySet is the keys of some build rows, to be indexed.
type keySet struct {
	task *pipe.Task
	*vector.Batch
	// nullsEqual says of each key whether NULL matches NULL.
	nullsEqual []bool
}

// newIndex picks the cheapest index that suits the keys.
func (k keySet) newIndex() (*index, error) {
	if len(k.Columns) == 0 || k.Rows == 0 {
		return k.newChain()
	}
	for i, values := range k.Columns {
		if !keyfilter.IsInteger(values.Type) || k.nullsEqual[i] && values.Nulls != nil {
			continue
		}
		if idx, err := k.newRankIndex(i); idx != nil || err != nil {
			return idx, err
		}
	}
	return k.newHashIndex()
}

// oneChain is the lookup for no keys.
type oneChain struct{ empty bool }

func (k keySet) newChain() (_ *index, err error) {
	idx := &index{lookup: oneChain{empty: k.Rows == 0}, exactKey: -1}
	if k.Rows <= 1 {
		return idx, nil
	}
	if idx.next, err = memory.Alloc[int32](k.task.Memory, k.Rows); err != nil {
		return nil, err
	}
	for row := range idx.next {
		idx.next[row] = int32(row + 1)
	}
	idx.next[k.Rows-1] = noRow
	return idx, nil
}

func (l oneChain) find(keys *vector.Batch, c *candidates) {
	c.resize(keys.Rows * vector.Bit(!l.empty))
	copy(c.probe, vector.AllRows(keys.Rows))
	clear(c.build)
}

func (oneChain) free(*memory.Account) {}

// findHeads returns the head of each row's chain, in the index of keys that can all match.
func (k keySet) findHeads(idx *index) ([]int32, error) {
	heads, err := memory.Alloc[int32](k.task.Memory, k.Rows)
	if err != nil {
		return nil, err
	}
	found := pipe.NewLocals(k.task, func() (*candidates, error) { return &candidates{}, nil })
	return heads, k.task.EachBatch(k.Batch, func(t *pipe.Thread, first int, b *vector.Batch) error {
		c, _ := found.Get(t)
		idx.lookup.find(b, c)
		copy(heads[first:], c.build)
		return nil
	})
}

// hasChainsAbove reports whether the typical row is in a chain of more than about so many. A few
// common keys can make it so, however short the average chain is.
func (idx *index) hasChainsAbove(length int) bool {
	const stride = 61
	budget := (len(idx.next) + stride - 1) / stride * length / 2
	for sampled := 0; sampled < len(idx.next); sampled += stride {
		for row := idx.next[sampled]; row != noRow; row = idx.next[row] {
			if budget--; budget < 0 {
				return true
			}
		}
	}
	return false
}

// unroll fills found, which has room, with up to share candidates from each of the chains. It
// drops the chains that end.
func (idx *index) unroll(chains, found *pairs, share int) {
	next := idx.next
	if next == nil {
		*chains, *found = *found, *chains
		chains.truncate(0)
		found.once = true
		return
	}
	n, open := 0, 0
	for i, probeRow := range chains.probe {
		buildRow := chains.build[i]
		for end := n + share; n < end && buildRow != noRow; n++ {
			found.probe[n], found.build[n] = probeRow, buildRow
			buildRow = next[buildRow]
		}
		chains.probe[open], chains.build[open] = probeRow, buildRow
		open += vector.Bit(buildRow != noRow)
	}
	chains.truncate(open)
	found.truncate(n)
}

// unproven returns those of the keys' equalities that a candidate may still fail.
func (idx *index) unproven(equalities []plan.Expr) []plan.Expr {
	if idx.exactKey < 0 {
		return equalities
	}
	return slices.Concat(equalities[:idx.exactKey], equalities[idx.exactKey+1:])
}

func (idx *index) free(account *memory.Account) {
	idx.lookup.free(account)
	memory.Free(account, idx.next)
}
