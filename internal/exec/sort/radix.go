package sort

import (
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Order returns the numbers of the rows, which must be flat, in sorted order.
// The result comes from account, and may be freed there.
func Order(t *pipe.Thread, account *memory.Account, rows *vector.Batch, keys []Key) ([]int32, error) {
	s := sorter{account: account}
	defer s.free()
	if err := s.start(t, rows, keys); err != nil {
		return nil, err
	}
	return s.order(t)
}

// ParallelOrder is [Order] on all the threads of a task. The caller holds no slot.
func ParallelOrder(task *pipe.Task, rows *vector.Batch, keys []Key) (order []int32, err error) {
	s := sorter{account: task.Memory}
	defer s.free()
	if rows.Rows > stride && task.Threads() > 1 {
		const sharesPerThread = 4
		s.postponeBelow = rows.Rows / (sharesPerThread * task.Threads())
	}
	if err := task.Serial(func(t *pipe.Thread) error { return s.start(t, rows, keys) }); err != nil {
		return nil, err
	}
	if s.postponeBelow = 0; len(s.postponed) > 0 {
		if err := task.Each(len(s.postponed), func(t *pipe.Thread, i int) error { return s.sort(t, s.postponed[i]) }); err != nil {
			return nil, err
		}
	}
	err = task.Serial(func(t *pipe.Thread) (err error) {
		order, err = s.order(t)
		return err
	})
	return order, err
}

const (
	// stride is how many rows a loop handles between checks for cancellation.
	stride = 1 << 15
	// fewRows is the most that insertion sorts faster than a radix pass does.
	fewRows   = 32
	digitBits = 8
)

// entry is a row with the word of its key that is being looked at.
type entry struct {
	word uint64
	row  int32
}

type sorter struct {
	account          *memory.Account
	levels           *levels
	entries, scratch []entry
	// Spans below postponeBelow rows are left in postponed, for any thread to finish.
	postponeBelow int
	postponed     []span
}

// span is a run of entries that tie in everything before the words that they hold.
type span struct {
	from, to int
	// The words come from this level and, for strings, from this byte on.
	level, depth int
}

func (s *sorter) start(t *pipe.Thread, rows *vector.Batch, keys []Key) (err error) {
	if s.levels, err = newLevels(t, s.account, rows, keys); err != nil {
		return err
	}
	if s.entries, err = memory.Alloc[entry](s.account, rows.Rows); err != nil {
		return err
	}
	if s.scratch, err = memory.Alloc[entry](s.account, rows.Rows); err != nil {
		return err
	}
	for i := range s.entries {
		s.entries[i].row = int32(i)
	}
	if len(s.levels.list) == 0 {
		return nil
	}
	all := span{to: rows.Rows}
	if err := s.load(t, all); err != nil {
		return err
	}
	return s.sort(t, all)
}

func (s *sorter) order(t *pipe.Thread) ([]int32, error) {
	order, err := memory.Alloc[int32](s.account, len(s.entries))
	if err != nil {
		return nil, err
	}
	for i := range order {
		order[i] = s.entries[i].row
	}
	return order, t.Check()
}

func (s *sorter) free() {
	if s.levels != nil {
		s.levels.free()
	}
	memory.Free(s.account, s.entries)
	memory.Free(s.account, s.scratch)
}

func (s *sorter) load(t *pipe.Thread, p span) error {
	for entries := range slices.Chunk(s.entries[p.from:p.to], stride) {
		s.levels.list[p.level].load(entries, p.depth)
		if len(entries) > fewRows {
			if err := t.Check(); err != nil {
				return err
			}
		}
	}
	return nil
}

// sort finishes a span whose words are loaded.
func (s *sorter) sort(t *pipe.Thread, p span) error {
	entries := s.entries[p.from:p.to]
	if len(entries) < 2 {
		return nil
	}
	if len(entries) > fewRows && len(entries) < s.postponeBelow {
		s.postponed = append(s.postponed, p)
		return nil
	}
	// Looping over what all the rows share keeps long equal strings off the stack.
	varying := varyingBits(entries)
	for ; varying == 0; varying = varyingBits(entries) {
		if !s.advance(&p) {
			return nil
		}
		if err := s.load(t, p); err != nil {
			return err
		}
	}
	if len(entries) <= fewRows {
		return s.sortFew(t, p)
	}
	var ends [1 << digitBits]int32
	shift := max(bits.Len64(varying)-digitBits, 0)
	if err := distribute(t, entries, s.scratch[p.from:p.to], shift, &ends); err != nil {
		return err
	}
	bucket := p
	for _, end := range &ends {
		if bucket.to = p.from + int(end); bucket.to-bucket.from > 1 {
			if err := s.sort(t, bucket); err != nil {
				return err
			}
		}
		bucket.from = bucket.to
	}
	return nil
}

// advance moves a span of equal words on to the next, if there is one.
func (s *sorter) advance(p *span) bool {
	if s.levels.list[p.level].continues(s.entries[p.from].word) {
		p.depth += bytesPerWord
		return true
	}
	p.level, p.depth = p.level+1, 0
	return p.level < len(s.levels.list)
}

func varyingBits(entries []entry) (varying uint64) {
	first := entries[0].word
	for i := range entries {
		varying |= entries[i].word ^ first
	}
	return varying
}

// distribute orders entries by the digit at shift, and says where each digit's end.
func distribute(t *pipe.Thread, entries, scratch []entry, shift int, ends *[1 << digitBits]int32) error {
	shift &= 63
	for i := range entries {
		ends[byte(entries[i].word>>shift)]++
	}
	var total int32
	for digit, count := range ends {
		ends[digit], total = total, total+count
	}
	for from := 0; from < len(entries); from += stride {
		if err := t.Check(); err != nil {
			return err
		}
		for _, e := range entries[from:min(from+stride, len(entries))] {
			next := &ends[byte(e.word>>shift)]
			scratch[*next] = e
			*next++
		}
	}
	copy(entries, scratch)
	return nil
}

func (s *sorter) sortFew(t *pipe.Thread, p span) error {
	entries := s.entries[p.from:p.to]
	for i := 1; i < len(entries); i++ {
		e, j := entries[i], i
		for ; j > 0 && entries[j-1].word > e.word; j-- {
			entries[j] = entries[j-1]
		}
		entries[j] = e
	}
	if p.level == len(s.levels.list)-1 && s.levels.list[p.level].strings == nil {
		return nil
	}
	for from, to := 0, 1; from < len(entries); from, to = to, to+1 {
		for to < len(entries) && entries[to].word == entries[from].word {
			to++
		}
		if to-from > 1 {
			if err := s.sort(t, span{p.from + from, p.from + to, p.level, p.depth}); err != nil {
				return err
			}
		}
	}
	return nil
}
