package join

import (
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/memory"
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
	// find sets c to the rows of b that have candidates, and the first of each.
	find(b *vector.Batch, c *candidates)
	free(account *memory.Account)
}

// candidates is one thread's position in the chains of a batch.
type candidates struct {
	pairs
	hashing hashScratch
	// words has the times that an as-of join searches for.
	words []int64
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

// newIndex picks the cheapest index that suits the keys.
func (j *Hash) newIndex() (*index, error) {
	if j.node.Kind.IsAsOf() && j.rows.Rows > 0 {
		return j.newAsOfIndex()
	}
	if len(j.node.Keys) == 0 || j.rows.Rows == 0 {
		return j.newLoopIndex()
	}
	for i, key := range j.node.Keys {
		values := j.rows.Columns[j.build.keys[i]]
		if !keyfilter.IsInteger(values.Type) || key.NullsEqual && values.Nulls != nil {
			continue
		}
		if idx, err := j.newRankIndex(i); idx != nil || err != nil {
			return idx, err
		}
	}
	return j.newHashIndex()
}

func (idx *index) free(account *memory.Account) {
	idx.lookup.free(account)
	memory.Free(account, idx.next)
}
