package join

import (
	"math/bits"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
)

// tableLookup is an open-addressed hash table. A slot holds the top half of a
// hash, and below it one more than the first row of its chain; zero is empty.
// Rows whose keys differ can share a chain, so candidates are always compared.
type tableLookup struct {
	slots []uint64
}

const saltMask = 0xFFFFFFFF << 32

// hashScratch is one thread's memory for hashing batches.
type hashScratch struct {
	hasher hashing.Hasher
	slots  []uint64
}

// loadSlots returns each hash's first slot. No load waits for another, so their
// cache misses overlap.
func (s *hashScratch) loadSlots(slots, hashes []uint64) []uint64 {
	s.slots = vector.Sized(s.slots, len(hashes))
	for i, hash := range hashes {
		s.slots[i] = atomic.LoadUint64(&slots[hash&uint64(len(slots)-1)])
	}
	return s.slots
}

func (k keySet) newHashIndex() (_ *index, err error) {
	account, rows := k.task.Memory, k.Rows
	l := &tableLookup{}
	idx := &index{lookup: l, exactKey: -1}
	if l.slots, err = memory.Zeroed[uint64](account, 1<<bits.Len(uint(2*rows))); err != nil {
		return nil, err
	}
	if idx.next, err = memory.Alloc[int32](account, rows); err != nil {
		return nil, err
	}
	scratch := pipe.NewLocals(k.task, func() (*hashScratch, error) { return &hashScratch{}, nil })
	var chained atomic.Bool
	err = k.task.EachBatch(k.Batch, func(t *pipe.Thread, first int, b *vector.Batch) error {
		s, _ := scratch.Get(t)
		hashes := s.hasher.Hash(b.Columns, b.Rows)
		s.loadSlots(l.slots, hashes)
		for r := len(hashes) - 1; r >= 0; r-- {
			if !k.canMatch(b.Columns, r) {
				idx.next[first+r] = noRow
			} else if l.insert(hashes[r], int32(first+r), idx.next) && !chained.Load() {
				chained.Store(true)
			}
		}
		return nil
	})
	if !chained.Load() {
		memory.Free(account, idx.next)
		idx.next = nil
	}
	return idx, err
}

// canMatch reports whether no key of a row is a NULL that equals nothing.
func (k keySet) canMatch(keys []*vector.Vector, row int) bool {
	for i, key := range keys {
		if key.IsNull(row) && !k.nullsEqual[i] {
			return false
		}
	}
	return true
}

// insert puts row at the head of its chain, and reports whether that had others.
func (l *tableLookup) insert(hash uint64, row int32, next []int32) bool {
	mask := uint64(len(l.slots) - 1)
	for at := hash & mask; ; {
		slot := atomic.LoadUint64(&l.slots[at])
		if slot != 0 && (slot^hash)&saltMask != 0 {
			at = (at + 1) & mask
			continue
		}
		next[row] = int32(slot) - 1
		if atomic.CompareAndSwapUint64(&l.slots[at], slot, hash&saltMask|uint64(row+1)) {
			return slot != 0
		}
	}
}

func (l *tableLookup) find(b *vector.Batch, c *candidates) {
	hashes := c.hashing.hasher.Hash(b.Columns, b.Rows)
	mask, n := uint64(len(l.slots)-1), 0
	c.resize(b.Rows)
	for i, slot := range c.hashing.loadSlots(l.slots, hashes) {
		hash := hashes[i]
		for at := hash + 1; vector.Bit(slot != 0)&vector.Bit((slot^hash)&saltMask != 0) != 0; at++ {
			slot = l.slots[at&mask]
		}
		c.probe[n], c.build[n] = int32(i), int32(slot)-1
		n += vector.Bit(slot != 0)
	}
	c.truncate(n)
}

func (l *tableLookup) free(account *memory.Account) { memory.Free(account, l.slots) }
