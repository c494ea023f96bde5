package managed

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// OriginColumn follows a table's own columns, and lets a row be recognised after
// an update has given it a new ID.
//
// A row's origin is the value of this column, or its locator where that value
// is NULL or at least [plan.FirstDraftID]. An update stores the old row's origin in
// the new row, and compaction stores it wherever the locator may change. So a committed
// row keeps its origin for life, and a lock on that number follows the row by itself.
var OriginColumn = Column{ID: 1 << 20, Name: "$origin", Type: types.Int8, Missing: types.Null, Unique: true}

// fillOrigins sets the origin of each row.
func fillOrigins(origins, stored, locators *vector.Vector) {
	origins.Reset(locators.Len())
	numbers := origins.Int64s()
	copy(numbers, locators.Int64s())
	for i, origin := range stored.Int64s() {
		if !stored.IsNull(i) && origin < plan.FirstDraftID {
			numbers[i] = origin
		}
	}
}

// Since returns the rows of the segments that start at an ID or after it.
func (d Data) Since(first uint64) (part Data) {
	for _, s := range d.segments.From(first) {
		part = part.With(s)
	}
	return part
}

// Before returns the rows that [Data.Since] leaves out.
func (d Data) Before(first uint64) Data {
	for start := range d.segments.From(first) {
		d = d.without(start)
	}
	return d
}

// Only returns the rows that have the given IDs, all of which d must have.
func (d Data) Only(ids *roaring64.Bitmap) (part Data) {
	for s, offsets := range d.divide(ids) {
		if s == nil {
			break
		}
		positions, _ := s.positionsOf(offsets)
		part = part.With(s.keeping(positions))
	}
	return part
}

// Has reports whether d has every row with the given IDs.
func (d Data) Has(ids *roaring64.Bitmap) bool {
	_, err := d.Delete(ids)
	return err == nil
}

// Committed returns those of some IDs, locators or origins that are not a draft's.
func Committed(numbers *roaring64.Bitmap) *roaring64.Bitmap {
	if numbers.IsEmpty() || numbers.Maximum() < plan.FirstDraftID {
		return numbers
	}
	committed := numbers.Clone()
	committed.RemoveRange(plan.FirstDraftID, numbers.Maximum()+1)
	return committed
}
