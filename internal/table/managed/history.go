package managed

import (
	"iter"
	"math"
)

// Bytes returns about how much room the segment takes in the warehouse.
func (s *Segment) Bytes() int64 {
	if s.Inline != nil {
		return int64(s.Inline.size)
	}
	return s.Size
}

// Files returns how many of the segments are files.
func (d Data) Files() int { return d.files }

// MissingFrom yields the segments of d that a later version has let go.
func (d Data) MissingFrom(later Data) iter.Seq[*Segment] {
	return func(yield func(*Segment) bool) {
		for first, s := range d.segments.All() {
			kept := later.segments.Get(first)
			if (kept == nil || kept.File != s.File) && !yield(s) {
				return
			}
		}
	}
}

// SkipTo returns d, with no ID before next left to give out.
func (d Data) SkipTo(next uint64) Data {
	d.next = max(d.next, next)
	return d
}

// PartsWithDeletedRows returns what a [Compaction] must rewrite for no deleted row to be stored any more.
// Each part is one file, or adjacent inline segments.
func (d Data) PartsWithDeletedRows() (parts []Data) {
	var part Data
	var first uint64
	dirty := false
	finish := func() {
		if dirty {
			parts = append(parts, part)
		}
		part, dirty = Data{}, false
	}
	for s := range d.Segments() {
		if s.File != "" || part.files > 0 || s.end()-first > math.MaxUint32 {
			finish()
		}
		if part.rows == 0 {
			first = s.First
		}
		part, dirty = part.With(s), dirty || s.Deleted != nil
	}
	finish()
	return parts
}
