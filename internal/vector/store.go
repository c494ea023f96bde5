package vector

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Store keeps copies of rows in accounted memory. It is a Batch of any length,
// whose columns are flat, so it is read with Gather and Slice. Changing a store
// invalidates what was borrowed from it. One goroutine writes at a time.
type Store struct {
	Batch
	account *memory.Account
	flat    Vector
}

// NewStore returns an empty store with columns of the given types.
func NewStore(account *memory.Account, columns []types.Type) *Store {
	return &Store{Batch: *NewBatch(columns), account: account}
}

// Sibling returns an empty store with the same columns, on the same account.
func (s *Store) Sibling() *Store { return &Store{Batch: *s.Like(), account: s.account} }

// Append copies every row of b to the end of the store.
func (s *Store) Append(b *Batch) error { return s.append(b, nil, b.Rows) }

// AppendRows copies the given rows of b to the end of the store.
func (s *Store) AppendRows(b *Batch, rows []int32) error {
	if len(rows) == 0 {
		return nil
	}
	return s.append(b, rows, len(rows))
}

func (s *Store) append(b *Batch, rows []int32, n int) error {
	first, err := s.addRows(n)
	if err != nil {
		return err
	}
	for i, c := range s.Columns {
		src := b.Columns[i]
		if err := s.copyValues(c, first, src, rows); err != nil {
			return err
		}
		if src.Dict != nil {
			src = src.Dict.Values
		}
		if len(src.Buffers) > 0 {
			if err := s.copyStrings(c, c.Views()[first:], src.Buffers); err != nil {
				return err
			}
		}
	}
	return nil
}

// Reserve makes room for n more rows, apart from their long strings.
func (s *Store) Reserve(n int) error {
	for _, c := range s.Columns {
		data, err := memory.Extend(s.account, c.data, len(c.data)+n*c.width())
		if err != nil {
			return err
		}
		c.data = data[:len(c.data)]
	}
	return nil
}

func (s *Store) addRows(n int) (first int, err error) {
	first = s.Rows
	if first+n > math.MaxInt32 {
		return 0, pgerror.New(pgerror.ProgramLimitExceeded, "one operator cannot hold more than %d rows", math.MaxInt32)
	}
	s.Rows += n
	for _, c := range s.Columns {
		c.n = s.Rows
		if c.data, err = memory.Extend(s.account, c.data, c.n*c.width()); err != nil {
			return 0, err
		}
	}
	return first, nil
}

// copyValues fills c from row first on. Long strings still point into src.
func (s *Store) copyValues(c *Vector, first int, src *Vector, rows []int32) (err error) {
	if src.Dict != nil && rows != nil {
		s.flat.Type = src.Type
		s.flat.Gather(src, rows)
		src, rows = &s.flat, nil
	}
	width := c.width()
	switch dst := c.data[first*width:]; {
	case src.Dict != nil:
		gatherRaw(dst, src.Dict.Values.data, width, src.Codes())
	case rows != nil:
		gatherRaw(dst, src.data, width, rows)
	default:
		err = memory.Copy(s.account, dst, src.data)
	}
	if err != nil || src.Nulls == nil && c.Nulls == nil {
		return err
	}
	if c.Nulls, err = memory.ExtendZeroed(s.account, c.Nulls, c.n); err != nil || src.Nulls == nil {
		return err
	}
	if rows != nil {
		Gather(c.Nulls[first:], src.Nulls, rows)
	} else {
		copy(c.Nulls[first:], src.Nulls)
	}
	return nil
}

// copyStrings moves the long strings among views from buffers into c's own.
func (s *Store) copyStrings(c *Vector, views []View, buffers [][]byte) error {
	const least, most = 1 << 10, 1 << 20
	for i := range views {
		w := &views[i]
		if w.Len() <= MaxInline {
			continue
		}
		if w.Len() > cap(c.heap)-len(c.heap) {
			block, err := memory.Alloc[byte](s.account, max(w.Len(), least, min(2*cap(c.heap), most)))
			if err != nil {
				return err
			}
			c.heap, c.Buffers = block[:0], append(c.Buffers, block[:cap(block)])
		}
		offset := len(c.heap)
		c.heap = append(c.heap, w.Bytes(buffers)...)
		w.Tail = uint64(len(c.Buffers)-1) | uint64(offset)<<32
	}
	return nil
}

// Absorb moves every row of other, which is on the same account, to the end of
// the store, without copying strings. It leaves other empty.
func (s *Store) Absorb(other *Store) error {
	if s.Rows < 1 && (len(s.Columns) == 0 || cap(s.Columns[0].data) < len(other.Columns[0].data)+1) {
		s.Free()
		s.Rows, other.Rows = other.Rows, 0
		for i, c := range s.Columns {
			*c, *other.Columns[i] = *other.Columns[i], *c
		}
		return nil
	}
	first, err := s.addRows(other.Rows)
	if err != nil {
		return err
	}
	for i, c := range s.Columns {
		src := other.Columns[i]
		if err := s.copyValues(c, first, src, nil); err != nil {
			return err
		}
		if len(src.Buffers) == 0 {
			continue
		}
		views := c.Views()[first:]
		for j := range views {
			views[j].Tail += uint64(len(c.Buffers) * Bit(views[j].Len() > MaxInline))
		}
		c.Buffers, c.heap = append(c.Buffers, src.Buffers...), src.heap
		src.Buffers = nil
	}
	other.Free()
	return nil
}

// Size returns about how many bytes the rows take.
func (s *Store) Size() int {
	size := 0
	for _, c := range s.Columns {
		size += len(c.data) + len(c.Nulls)
		for _, b := range c.Buffers {
			size += len(b)
		}
	}
	return size
}

// Clear drops the rows, and keeps the memory of their fixed-size part for reuse.
func (s *Store) Clear() {
	s.Rows = 0
	for _, c := range s.Columns {
		for _, b := range c.Buffers {
			memory.Free(s.account, b)
		}
		memory.Free(s.account, c.Nulls)
		memory.Poison(c.data)
		*c = Vector{Type: c.Type, data: c.data[:0]}
	}
}

// Free drops the rows and returns their memory. The store can be used again.
func (s *Store) Free() {
	s.Clear()
	for _, c := range s.Columns {
		memory.Free(s.account, c.data)
		c.data = nil
	}
}

// Compact frees the NULL marks of the columns that turned out to have no NULL.
func (s *Store) Compact() {
	for _, c := range s.Columns {
		if c.Nulls != nil && !slices.Contains(c.Nulls, true) {
			memory.Free(s.account, c.Nulls)
			c.Nulls = nil
		}
	}
}
