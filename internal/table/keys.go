package table

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/pgerror"
)

// AppendKeys implements [plan.KeyedReader]. A row's key is its ID, if the table has such.
// Otherwise it comes from the path of the row's file and its position there.
func (r *reader) AppendKeys(keys []uint64) ([]uint64, error) {
	rows, file := r.inRun(nil), r.piece.File
	idField := slices.IndexFunc(r.source.Fields, func(f Field) bool { return f.Kind == RowID })
	if r.piece.Inline != nil {
		if idField < 0 {
			return nil, pgerror.Internal("a table has inline rows without IDs")
		}
		for _, row := range rows {
			keys = append(keys, uint64(r.piece.Inline[r.first+int64(row)][idField].N))
		}
		return keys, nil
	}

	if file.PositionID != 0 {
		for _, row := range rows {
			keys = append(keys, uint64(r.shuffledID(row)))
		}
		return keys, nil
	}
	base := uint64(file.FirstRowID)
	if idField < 0 {
		base = xxh3.HashString(file.Path)
	}
	if file.KeyOffsets != nil {
		return appendOffsetKeys(keys, base, file.KeyOffsets, uint32(r.first), rows)
	}
	for _, row := range rows {
		keys = append(keys, base+uint64(r.first)+uint64(row))
	}
	return keys, nil
}

// appendOffsetKeys appends base plus the offset of each of rows, which count from the position first.
func appendOffsetKeys(keys []uint64, base uint64, offsets *roaring.Bitmap, first uint32, rows []int32) ([]uint64, error) {
	start, err := offsets.Select(first)
	if err != nil {
		return nil, err
	}
	rest := offsets.Iterator()
	rest.AdvanceIfNeeded(start)
	for row := int32(0); len(rows) > 0 && rest.HasNext(); row++ {
		offset := rest.Next()
		if row == rows[0] {
			keys = append(keys, base+uint64(offset))
			rows = rows[1:]
		}
	}
	return keys, nil
}
