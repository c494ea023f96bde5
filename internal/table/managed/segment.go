package managed

import (
	"encoding/base64"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/pgerror"
)

// Segment is rows that were written together. It never changes, and its JSON
// form is what the warehouse stores.
type Segment struct {
	// First is the least ID in the segment's range. Ranges never overlap.
	First uint64 `json:"first,omitempty"`
	// Count is the number of rows written, deleted ones included.
	Count int64 `json:"count"`
	// Offsets are what to add to First for the rows' IDs, in order. Nil means
	// that the IDs are consecutive.
	Offsets *Bitmap `json:"offsets,omitempty"`
	// Deleted holds positions among the rows written.
	Deleted *Bitmap `json:"deleted,omitempty"`
	// Shuffled says that the rows are not in the order of their IDs. The file then
	// stores each row's offset, which serves as its position too.
	Shuffled bool `json:"shuffled,omitempty"`
	// SortedBy has the IDs of the columns that the file is sorted by.
	SortedBy []int32 `json:"sortedBy,omitempty"`

	// The rows are either in a file of so many bytes, or inline.
	File   string  `json:"file,omitempty"`
	Size   int64   `json:"size,omitempty"`
	Inline *Inline `json:"inline,omitempty"`
	// Stats describe the file. One that was written in format version 1 has none.
	Stats Statistics `json:"stats,omitempty"`
}

// Check reports a segment that contradicts itself, as none that was written does.
func (s *Segment) Check() error {
	switch {
	case s == nil, s.Count <= 0 || s.Count > 1<<32, (s.File == "") == (s.Inline == nil),
		s.Inline != nil && int64(len(s.Inline.rows)) != s.Count,
		s.Offsets != nil && s.Offsets.size() != s.Count,
		s.Shuffled && s.File == "",
		s.Deleted.size() > 0 && s.Deleted.AndCardinality(s.positions()) != s.Deleted.GetCardinality():
		return pgerror.New(pgerror.DataCorrupted, "a segment of a table is inconsistent")
	}
	return nil
}

func (s *Segment) live() int64 { return s.Count - s.Deleted.size() }

// end returns the ID after the segment's range.
func (s *Segment) end() uint64 {
	if s.Offsets != nil {
		return s.First + uint64(s.Offsets.Maximum()) + 1
	}
	return s.First + uint64(s.Count)
}

// positions returns those of all the rows written.
func (s *Segment) positions() *roaring.Bitmap {
	if s.Shuffled && s.Offsets != nil {
		return s.Offsets.Clone()
	}
	positions := roaring.New()
	positions.AddRange(0, uint64(s.Count))
	return positions
}

// keeping returns a copy of s in which all the rows but those at some positions are deleted.
func (s *Segment) keeping(positions *roaring.Bitmap) *Segment {
	kept := *s
	kept.Deleted = newBitmap(roaring.AndNot(s.positions(), positions))
	return &kept
}

func (s *Segment) livePositions() *roaring.Bitmap {
	positions := s.positions()
	if s.Deleted != nil {
		positions.AndNot(s.Deleted.Bitmap)
	}
	return positions
}

func (s *Segment) offsetsOf(positions *roaring.Bitmap) *roaring.Bitmap {
	if s.Offsets == nil || s.Shuffled {
		return positions
	}
	offsets := roaring.New()
	s.pairs(positions, func(position, _ uint32) uint32 { return position }, func(_, offset uint32) { offsets.Add(offset) })
	return offsets
}

// positionsOf undoes offsetsOf. It reports false if the segment lacks one of the rows.
func (s *Segment) positionsOf(offsets *roaring.Bitmap) (*roaring.Bitmap, bool) {
	if s.Offsets == nil {
		return offsets, true
	}
	if s.Shuffled {
		return offsets, offsets.AndCardinality(s.Offsets.Bitmap) == offsets.GetCardinality()
	}
	positions := roaring.New()
	s.pairs(offsets, func(_, offset uint32) uint32 { return offset }, func(position, _ uint32) { positions.Add(position) })
	return positions, positions.GetCardinality() == offsets.GetCardinality()
}

// pairs visits the position and offset of each row whose key is among wanted.
func (s *Segment) pairs(wanted *roaring.Bitmap, key func(position, offset uint32) uint32, visit func(position, offset uint32)) {
	if wanted.IsEmpty() {
		return
	}
	// A row's offset is at least its position, so this skips no wanted row.
	it, least, greatest := s.Offsets.Iterator(), wanted.Minimum(), wanted.Maximum()
	it.AdvanceIfNeeded(least)
	if !it.HasNext() {
		return
	}
	for position := uint32(s.Offsets.Rank(it.PeekNext()) - 1); it.HasNext(); position++ {
		offset := it.Next()
		if k := key(position, offset); k > greatest {
			return
		} else if wanted.Contains(k) {
			visit(position, offset)
		}
	}
}

func (s *Segment) addIDs(ids *roaring64.Bitmap, positions *roaring.Bitmap) {
	if s.Offsets == nil && positions.GetCardinality() == uint64(s.Count) {
		ids.AddRange(s.First, s.end())
		return
	}
	for it := s.offsetsOf(positions).Iterator(); it.HasNext(); {
		ids.Add(s.First + uint64(it.Next()))
	}
}

// Bitmap is a set that is stored in the portable Roaring format. Nil is empty.
type Bitmap struct{ *roaring.Bitmap }

// newBitmap takes over b.
func newBitmap(b *roaring.Bitmap) *Bitmap {
	if b.IsEmpty() {
		return nil
	}
	b.RunOptimize()
	return &Bitmap{b}
}

func (b *Bitmap) size() int64 {
	if b == nil {
		return 0
	}
	return int64(b.GetCardinality())
}

// MarshalText implements [encoding.TextMarshaler].
func (b *Bitmap) MarshalText() ([]byte, error) {
	data, err := b.ToBytes()
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (b *Bitmap) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	b.Bitmap = roaring.New()
	return b.UnmarshalBinary(data)
}
