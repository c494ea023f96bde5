package managed

// This file decides what to compact.

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
)

const (
	// Adjacent segments are worth merging once they have so much inline, or so many files.
	dueSegments = 256
	dueRows     = 4 * inlineRows
	dueBytes    = 4 * inlineBytes
	dueFiles    = 8
	// In a sorted table they are also worth it once so many files overlap.
	dueOverlap = 4
	// Merging stops short of so many rows or bytes, or for a sorted table at the size of a written file.
	mergedRows  = 4 << 20
	mergedBytes = 64 << 20
)

// run is adjacent segments, from the newest back, that could become one file.
type run struct {
	sortedBy                []int32
	segments                []*Segment
	rows, deleted, bytes    int64
	inlineRows, inlineBytes int64
	files                   int
}

// takes reports whether s is small enough to join. Since a file is merged only
// with about as many newer rows, a row is rewritten a logarithmic number of times.
func (r *run) takes(s *Segment) bool {
	mostRows, mostBytes := int64(mergedRows), int64(mergedBytes)
	if len(r.sortedBy) > 0 {
		mostRows, mostBytes = fileRows, fileBytes
	}
	return len(r.segments) == 0 || r.segments[0].end()-s.First <= math.MaxUint32 &&
		r.rows+s.live() <= mostRows && r.bytes+s.Size <= mostBytes && s.live() <= max(2*r.rows, dueRows)
}

func (r *run) add(s *Segment) {
	r.segments = append(r.segments, s)
	r.rows, r.deleted, r.bytes = r.rows+s.live(), r.deleted+s.Deleted.size(), r.bytes+s.Size
	if s.Inline == nil {
		r.files++
		return
	}
	r.inlineRows, r.inlineBytes = r.inlineRows+s.Count, r.inlineBytes+int64(s.Inline.size)
	r.bytes += int64(s.Inline.size)
}

func (r *run) due() bool {
	return len(r.segments)-r.files >= dueSegments || r.inlineRows >= dueRows || r.inlineBytes >= dueBytes ||
		r.files >= dueFiles || r.deleted >= max(inlineRows, r.rows/3) || len(r.sortedBy) > 0 && r.scattered()
}

// scattered reports whether a file is not sorted, or several overlap in the first column of the order.
func (r *run) scattered() bool {
	var ranges []keyRange
	for _, s := range r.segments {
		if s.Inline != nil {
			continue
		}
		if !s.isSortedBy(r.sortedBy) {
			return true
		}
		ranges = append(ranges, s.rangeOf(r.sortedBy[0]))
	}
	// Wherever the most ranges overlap, one of them starts.
	for _, start := range ranges {
		depth := 0
		for _, other := range ranges {
			if other.coversStartOf(start) {
				depth++
			}
		}
		if depth >= dueOverlap {
			return true
		}
	}
	return false
}

func (s *Segment) isSortedBy(columns []int32) bool {
	return len(s.SortedBy) >= len(columns) && slices.Equal(s.SortedBy[:len(columns)], columns)
}

// keyRange is the values of one column in a file. One that is unknown covers everything.
type keyRange table.ColumnStats

func (s *Segment) rangeOf(column int32) keyRange {
	for _, stats := range s.Stats {
		if stats.ID == column {
			return keyRange(stats)
		}
	}
	return keyRange{}
}

func (k keyRange) coversStartOf(other keyRange) bool {
	if !k.HasRange || !other.HasRange || !k.Type.Interchangeable(other.Type) {
		return true
	}
	return types.Compare(k.Type, k.Min, other.Min) <= 0 && types.Compare(k.Type, other.Min, k.Max) <= 0
}

// Untidy returns adjacent segments of d that are worth rewriting as one file, in
// a table that is sorted by the given columns. It has no rows if there are none.
func (d Data) Untidy(sortedBy []int32) (part Data) {
	r := run{sortedBy: sortedBy}
	for _, s := range slices.Backward(slices.Collect(d.Segments())) {
		if !r.takes(s) {
			if r.due() {
				break
			}
			r = run{sortedBy: sortedBy}
		}
		r.add(s)
	}
	if r.due() {
		for _, s := range r.segments {
			part = part.With(s)
		}
	}
	return part
}
