package keyfilter

import (
	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Selector applies a filter on one thread.
type Selector struct {
	filter *Filter
	hasher hashing.Hasher
	passed []bool
	rows   []int32
}

// NewSelector returns a selector for f.
func NewSelector(f *Filter) *Selector { return &Selector{filter: f} }

// Select returns the rows of b's one column that may be among the filter's
// keys. The result is valid until the next call.
func (s *Selector) Select(b *vector.Batch) ([]int32, error) {
	keys, parts := b.Columns[0], s.filter.Parts
	s.rows = vector.Sized(s.rows, b.Rows)
	if len(parts) == 1 && parts[0].Bitmap != nil && keys.Nulls == nil {
		if keys.Type.Layout() == types.LayoutInt32 {
			return selectInBitmap(s.rows, keys.Int32s(), &parts[0]), nil
		}
		return selectInBitmap(s.rows, keys.Int64s(), &parts[0]), nil
	}
	s.passed = vector.Sized(s.passed, b.Rows)
	clear(s.passed)
	var hashes []uint64
	for i := range parts {
		switch part := &parts[i]; {
		case part.Bloom != nil:
			if hashes == nil {
				hashes = s.hasher.Hash(b.Columns, b.Rows)
			}
			markInBloom(s.passed, hashes, part.Bloom)
		case keys.Type.Layout() == types.LayoutInt32:
			markIntegers(s.passed, keys.Int32s(), part)
		case keys.Type.Layout() == types.LayoutInt64:
			markIntegers(s.passed, keys.Int64s(), part)
		default:
			return vector.AllRows(b.Rows), nil
		}
	}
	for i, null := range keys.Nulls {
		s.passed[i] = vector.Bit(s.passed[i])&^vector.Bit(null) != 0
	}
	return vector.Select(s.rows, s.passed, true), nil
}

func selectInBitmap[T int32 | int64](rows []int32, keys []T, part *Part) []int32 {
	bitmap, least, beyond := part.Bitmap, part.Min, uint64(part.Max-part.Min)+1
	n := 0
	for i, key := range keys {
		bit := min(uint64(int64(key)-least), beyond)
		rows[n] = int32(i)
		n += int(bitmap[bit/64] >> (bit % 64) & 1)
	}
	return rows[:n]
}

func markIntegers[T int32 | int64](passed []bool, keys []T, part *Part) {
	bitmap, least, span := part.Bitmap, part.Min, uint64(part.Max-part.Min)
	passed = passed[:len(keys)]
	if bitmap == nil {
		for i, key := range keys {
			passed[i] = passed[i] || uint64(int64(key)-least) <= span
		}
		return
	}
	for i, key := range keys {
		bit := min(uint64(int64(key)-least), span+1)
		passed[i] = uint64(vector.Bit(passed[i]))|bitmap[bit/64]>>(bit%64)&1 != 0
	}
}

func markInBloom(passed []bool, hashes, words []uint64) {
	passed = passed[:len(hashes)]
	for i, hash := range hashes {
		want := bloomBits(hash)
		passed[i] = vector.Bit(passed[i])|vector.Bit(words[hash>>18&uint64(len(words)-1)]&want == want) != 0
	}
}
