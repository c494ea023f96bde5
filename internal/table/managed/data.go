// Package managed holds the rows of the tables that dfd writes itself.
//
// A table's [Data] is a list of [Segment]s, each of which is a Parquet file or
// a few rows held inline, with a bitmap of the rows deleted since. Like the
// catalog, it is immutable and shares structure between versions.
//
// Every row gets an ID when it is added, and keeps it until it is deleted, even
// when compaction moves it. An update is a delete and an insert. So two
// transactions conflict exactly if they delete the same ID, and neither
// conflicts with a compaction. That holds for a sorted table too, whose
// compaction reorders rows: it stores each row's ID in the file beside it.
//
// [Open] presents a version as a table to scan, and a [Target] writes segments.
package managed

import (
	"iter"
	"math"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/immutable"
	"github.com/dfd-sql/dfd/pgerror"
)

// Data is one version of a table's rows. The zero value has none.
type Data struct {
	segments immutable.Map[uint64, *Segment] // by First
	next     uint64
	rows     int64
	files    int
}

// StartingAt returns data with no rows, whose IDs will start at next.
func StartingAt(next uint64) Data { return Data{next: next} }

// Next returns the ID that the next row will get.
func (d Data) Next() uint64 { return d.next }

// Rows returns the number of rows.
func (d Data) Rows() int64 { return d.rows }

// Size returns about how many bytes the rows take in the warehouse.
func (d Data) Size() (bytes int64) {
	for s := range d.Segments() {
		bytes += s.Bytes()
	}
	return bytes
}

// Segments yields the segments in the order of their IDs. None is empty.
func (d Data) Segments() iter.Seq[*Segment] { return d.segments.Values() }

// Append returns d with the rows of s, which it gives new IDs.
func (d Data) Append(s *Segment) Data {
	placed := *s
	placed.First = d.next
	d.next = placed.end()
	return d.With(&placed)
}

// With returns d with a segment that has its IDs already, in place of any
// that starts at the same one.
func (d Data) With(s *Segment) Data {
	d = d.without(s.First)
	if s.live() > 0 {
		d.segments, d.rows = d.segments.With(s.First, s), d.rows+s.live()
		if s.File != "" {
			d.files++
		}
	}
	return d
}

func (d Data) without(first uint64) Data {
	if s := d.segments.Get(first); s != nil {
		d.segments, d.rows = d.segments.Without(first), d.rows-s.live()
		if s.File != "" {
			d.files--
		}
	}
	return d
}

// IDs returns the IDs of all the rows.
func (d Data) IDs() *roaring64.Bitmap {
	ids := roaring64.New()
	for s := range d.Segments() {
		s.addIDs(ids, s.livePositions())
	}
	return ids
}

// Identify returns the IDs of the rows that a scan of d gave these locators.
// A locator is the segment's first ID plus the row's position, which differs
// from the ID only where compaction has closed gaps.
func (d Data) Identify(locators *roaring64.Bitmap) *roaring64.Bitmap {
	ids := roaring64.New()
	for s, positions := range d.divide(locators) {
		if s != nil {
			s.addIDs(ids, positions)
		}
	}
	return ids
}

// ErrRowGone is the failure to delete a row that is deleted already.
var ErrRowGone = pgerror.New(pgerror.SerializationFailure, "could not serialize access due to concurrent update")

// Delete returns d without the rows that have the given IDs, or [ErrRowGone].
func (d Data) Delete(ids *roaring64.Bitmap) (Data, error) {
	for s, offsets := range d.divide(ids) {
		if s == nil {
			return d, ErrRowGone
		}
		positions, ok := s.positionsOf(offsets)
		if !ok || s.Deleted != nil && s.Deleted.Intersects(positions) {
			return d, ErrRowGone
		}
		if s.Deleted != nil {
			positions.Or(s.Deleted.Bitmap)
		}
		changed := *s
		changed.Deleted = newBitmap(positions)
		d = d.With(&changed)
	}
	return d, nil
}

// divide yields each segment whose range has some of ids, with their offsets
// from its first. It yields nil and stops at an ID that is in no range.
func (d Data) divide(ids *roaring64.Bitmap) iter.Seq2[*Segment, *roaring.Bitmap] {
	return func(yield func(*Segment, *roaring.Bitmap) bool) {
		for it := ids.Iterator(); it.HasNext(); {
			s := d.segments.Floor(it.PeekNext())
			if s == nil || it.PeekNext() >= s.end() {
				yield(nil, nil)
				return
			}
			offsets, end := roaring.New(), s.end()
			if all := end - s.First; s.Offsets == nil && ids.Rank(end-1)-ids.Rank(it.PeekNext())+1 == all {
				offsets.AddRange(0, all)
				it.AdvanceIfNeeded(end)
			}
			for it.HasNext() && it.PeekNext() < end {
				offsets.Add(uint32(it.Next() - s.First))
			}
			if !yield(s, offsets) {
				return
			}
		}
	}
}

// Replace returns d with a compacted segment in place of those whose rows it
// holds. Rows deleted since it was written stay deleted. It reports false if
// another compaction has put some of them in a segment that reaches outside.
func (d Data) Replace(s *Segment) (Data, bool) {
	if before := d.segments.Floor(s.First); before != nil && before.First < s.First && before.end() > s.First {
		return d, false
	}
	live := roaring.New()
	for _, old := range d.segments.From(s.First) {
		if old.First >= s.end() {
			break
		}
		offsets := old.offsetsOf(old.livePositions())
		if old.First+uint64(offsets.Maximum()) >= s.end() || old.First-s.First > math.MaxUint32 {
			return d, false
		}
		live.Or(roaring.AddOffset(offsets, uint32(old.First-s.First)))
		d = d.without(old.First)
	}
	positions, ok := s.positionsOf(live)
	if !ok {
		return d, false
	}
	return d.With(s.keeping(positions)), true
}
