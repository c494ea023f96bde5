package join

import (
	"math"
	"math/bits"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// rankLookup indexes one integer key whose values lie close together. It has a
// bit for each possible key, and finds a key's chain by counting the bits before
// its own. That is a perfect hash which keeps the keys' order, and it takes two
// bits per possible key where an array of rows would take 32.
type rankLookup struct {
	key    int // position among the keys
	least  int64
	beyond uint64 // the first offset from least that is past every key
	words  []rankWord
	heads  []int32 // by rank
}

// rankWord covers 32 possible keys.
type rankWord struct {
	present uint32
	before  int32 // the keys in earlier words
}

func (w rankWord) rank(offset uint64) int32 {
	return w.before + int32(bits.OnesCount32(w.present&(1<<(offset%32)-1)))
}

const (
	// maxKeysPerRow is how sparse the keys may be.
	maxKeysPerRow = 512
	// maxChain is how long the average chain may be where other keys must still be compared.
	maxChain = 4
)

// newRankIndex indexes the key at position i, or returns nil if it does not suit.
func (k keySet) newRankIndex(i int) (*index, error) {
	values := k.Columns[i]
	if values.Type.Layout() == types.LayoutInt32 {
		return buildRankIndex(k, i, values.Int32s(), values.Nulls)
	}
	return buildRankIndex(k, i, values.Int64s(), values.Nulls)
}

func buildRankIndex[T int32 | int64](set keySet, key int, keys []T, nulls []bool) (_ *index, err error) {
	least, most, rows := int64(math.MaxInt64), int64(math.MinInt64), 0
	for i, k := range keys {
		if nulls == nil || !nulls[i] {
			least, most, rows = min(least, int64(k)), max(most, int64(k)), rows+1
		}
	}
	if rows == 0 || uint64(most-least) > uint64(rows+512)*maxKeysPerRow {
		return nil, nil
	}
	account := set.task.Memory
	l := &rankLookup{key: key, least: least, beyond: uint64(most-least) + 1}
	if l.words, err = memory.Zeroed[rankWord](account, int(l.beyond/32)+1); err != nil {
		return nil, err
	}
	if err := account.InSteps(len(keys), func(from, to int) { markPresent(l, keys, nulls, from, to) }); err != nil {
		return nil, err
	}
	distinct := 0
	for i := range l.words {
		l.words[i].before = int32(distinct)
		distinct += bits.OnesCount32(l.words[i].present)
	}
	if len(set.Columns) > 1 && rows > distinct*maxChain {
		l.free(account)
		return nil, nil
	}

	idx := &index{lookup: l, exactKey: key}
	if l.heads, err = memory.Alloc[int32](account, distinct); err != nil {
		return nil, err
	}
	if distinct < rows {
		if idx.next, err = memory.Alloc[int32](account, len(keys)); err != nil {
			return nil, err
		}
		for i := range l.heads {
			l.heads[i] = noRow
		}
	}
	// Going from the last row to the first leaves each chain in the rows' order.
	err = account.InSteps(len(keys), func(from, to int) { chain(l, idx.next, keys, nulls, len(keys)-to, len(keys)-from) })
	if err == nil && len(set.Columns) > 1 && idx.hasChainsAbove(2*maxChain) {
		idx.free(account)
		return nil, nil
	}
	return idx, err
}

func markPresent[T int32 | int64](l *rankLookup, keys []T, nulls []bool, from, to int) {
	for i := from; i < to; i++ {
		if nulls == nil || !nulls[i] {
			offset := uint64(int64(keys[i]) - l.least)
			l.words[offset/32].present |= 1 << (offset % 32)
		}
	}
}

func chain[T int32 | int64](l *rankLookup, next []int32, keys []T, nulls []bool, from, to int) {
	for i := to - 1; i >= from; i-- {
		if nulls == nil || !nulls[i] {
			offset := uint64(int64(keys[i]) - l.least)
			head := &l.heads[l.words[offset/32].rank(offset)]
			if next != nil {
				next[i] = *head
			}
			*head = int32(i)
		} else if next != nil {
			next[i] = noRow
		}
	}
}

func (l *rankLookup) find(b *vector.Batch, c *candidates) {
	keys := b.Columns[l.key]
	c.resize(b.Rows)
	if keys.Type.Layout() == types.LayoutInt32 {
		findRanks(l, keys.Int32s(), &c.pairs)
	} else {
		findRanks(l, keys.Int64s(), &c.pairs)
	}
	c.dropMarked(keys.Nulls)
	vector.Gather(c.build, l.heads, c.build)
}

func findRanks[T int32 | int64](l *rankLookup, keys []T, found *pairs) {
	words, least, beyond := l.words, l.least, l.beyond
	rows, ranks, n := found.probe, found.build[:len(found.probe)], 0
	for i, key := range keys {
		offset := min(uint64(int64(key)-least), beyond)
		word := words[offset/32]
		rows[n], ranks[n] = int32(i), word.rank(offset)
		n += int(word.present >> (offset % 32) & 1)
	}
	found.truncate(n)
}

func (l *rankLookup) free(account *memory.Account) {
	memory.Free(account, l.words)
	memory.Free(account, l.heads)
}
