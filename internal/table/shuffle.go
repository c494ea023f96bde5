package table

// This file reads the files that have a [DataFile.PositionID].

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// shuffle is a reader's state for a file that stores its rows' positions.
type shuffle struct {
	// needed says that the positions are the last of the columns that the format reads.
	needed bool
	// positions has those of the current run.
	positions []int32
	flat      vector.Vector
	deleted   positionSet
}

// positionColumn returns the column that holds the positions, or -1, and whether a scan of some fields needs it.
func (b *binding) positionColumn(fields []int) (column int, needed bool) {
	isRowID := func(field int) bool { return b.fields[field].Kind == RowID }
	if b.file.PositionID == 0 || !b.file.NeedsPositions && !slices.ContainsFunc(fields, isRowID) {
		return -1, false
	}
	return slices.IndexFunc(b.file.Columns, func(c format.Column) bool {
		return c.ID == b.file.PositionID && c.Type.Equal(types.Int4)
	}), true
}

// wantPositions adds the positions to the columns to read from the open file, if they are needed.
func (r *reader) wantPositions() error {
	var column int
	column, r.shuffle.needed = r.binding.positionColumn(r.req.Fields)
	switch {
	case !r.shuffle.needed:
		return nil
	case column < 0:
		return pgerror.New(pgerror.DataCorrupted, "file \"%s\" lacks the positions of its rows", r.binding.file.Path)
	}
	r.open.Wanted, r.open.Types = append(r.open.Wanted, column), append(r.open.Types, types.Int4)
	return nil
}

func (r *reader) readPositions() error {
	if !r.shuffle.needed {
		return nil
	}
	v, err := r.parts.Column(len(r.open.Wanted)-1, vector.AllRows(r.n))
	if err == nil {
		r.shuffle.positions = v.Flat(&r.shuffle.flat).Int32s()
	}
	return err
}

// shuffledID returns the ID of a row of the current run.
func (r *reader) shuffledID(row int32) int64 {
	return r.binding.file.FirstRowID + int64(uint32(r.shuffle.positions[row]))
}

// dropShuffled is dropDeleted for stored positions.
func (r *reader) dropShuffled() int {
	for row, position := range r.shuffle.positions {
		if !r.shuffle.deleted.has(uint32(position)) {
			r.live = append(r.live, int32(row))
		}
	}
	return len(r.live)
}

// densePositions bounds the memory of a positionSet.
const densePositions = 1 << 25

// positionSet looks positions up in any order, which is slow in a compressed bitmap.
type positionSet struct {
	bitmap *roaring.Bitmap
	// words has a bit for each position up to the greatest, unless that is too great.
	words []uint64
}

// reset makes s stand for a bitmap, which may be nil.
func (s *positionSet) reset(account *memory.Account, bitmap *roaring.Bitmap) (err error) {
	if bitmap == s.bitmap {
		return nil
	}
	s.free(account)
	if bitmap != nil && !bitmap.IsEmpty() && bitmap.Maximum() < densePositions {
		if s.words, err = memory.Zeroed[uint64](account, int(bitmap.DenseSize())); err != nil {
			return err
		}
		bitmap.WriteDenseTo(s.words)
	}
	s.bitmap = bitmap
	return nil
}

func (s *positionSet) has(position uint32) bool {
	if word := int(position / 64); word < len(s.words) {
		return s.words[word]>>(position%64)&1 == 1
	}
	return s.words == nil && s.bitmap.Contains(position)
}

func (s *positionSet) free(account *memory.Account) {
	if s.words != nil {
		memory.Free(account, s.words)
	}
	*s = positionSet{}
}
