package parquet

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/readahead"
)

const (
	// Chunks of less than this in all are fetched without asking their indexes first.
	smallGroup = 1 << 20
	// So much of a Bloom filter is fetched ahead: at most, and if its length is not given.
	mostBloom, guessedBloom = 4 << 20, 64 << 10
)

func (e extent) asRange() readahead.Range { return readahead.Range{Offset: e.offset, Length: e.length} }

// Ranges implements [format.Locator]. For a lookup it gives only the indexes,
// and the reader asks for the pages that those leave. It passes over damage,
// which the reader reports.
func (Format) Ranges(req format.OpenRequest) (ranges []readahead.Range) {
	var c column
	indexed, lookup := false, false
	for i := range req.Bounds {
		b := &req.Bounds[i]
		chunk := &req.Part.Chunks[b.Field]
		if c.describe(&req.Columns[b.Field], chunk) != nil || !c.isFlat() {
			continue
		}
		l, m := c.firstLeaf(), &c.metas[0]
		bloom, index := usesBloom(l, m, b), usesPageIndex(l, m, &chunk.Stats, b)
		if bloom {
			ranges = append(ranges, readahead.Range{Offset: m.bloom.offset, Length: min(cmp.Or(m.bloom.length, guessedBloom), mostBloom)})
		}
		if index {
			ranges, indexed = append(ranges, m.columnIndex.asRange(), m.offsetIndex.asRange()), true
		}
		lookup = lookup || (bloom || index) && len(sought(b)) > 0 && isDiverse(m, &chunk.Stats)
	}
	cut := req.From > 0 || req.To < req.Part.Rows
	var pages, unindexed []readahead.Range
	var size int64
	for _, position := range req.Wanted {
		if c.describe(&req.Columns[position], &req.Part.Chunks[position]) != nil {
			continue
		}
		for i := range c.metas {
			m := &c.metas[i]
			if pages, size = append(pages, m.pages.asRange()), size+m.pages.length; !c.hasOffsetIndex() {
				unindexed = append(unindexed, m.pages.asRange())
			} else if indexed || cut {
				ranges = append(ranges, m.offsetIndex.asRange())
			}
		}
	}
	switch {
	case size < smallGroup || !lookup && !cut:
		return append(ranges, pages...)
	case lookup:
		return ranges
	}
	return append(ranges, unindexed...)
}

// isDiverse guesses whether a chunk has so many values that most are rare.
func isDiverse(m *chunkMeta, s *format.Stats) bool {
	const bits = 10
	if s.Distinct > 0 {
		return s.Distinct > 1<<bits
	}
	return m.pages.length*8 > m.values*bits
}

func (c *column) hasOffsetIndex() bool { return c.isFlat() && c.metas[0].offsetIndex.length != 0 }

// prepare lets the open columns jump to the pages of the spans, where that is
// worth reading their indexes for, and tells a remote file what will be read.
func (r *reader) prepare(req *format.OpenRequest) error {
	whole, given := span{0, req.Part.Rows}, span{req.From, req.To}
	jumps := r.spans[0] != given || req.Expect != nil && given != whole
	var ranges []readahead.Range
	for _, c := range r.columns[:len(req.Wanted)] {
		if jumps && c.hasOffsetIndex() {
			var err error
			if c.flat.locations, err = r.locatePages(&c.metas[0], req.Part.Rows); err != nil {
				return r.blame(c.tree.name, err)
			}
		}
		if req.Expect != nil {
			ranges = c.appendRanges(ranges, r.spans)
		}
	}
	if req.Expect != nil {
		req.Expect(ranges)
	}
	return nil
}

// appendRanges appends what the column reads for some spans.
func (c *column) appendRanges(ranges []readahead.Range, spans []span) []readahead.Range {
	if !c.isFlat() || len(c.flat.locations) == 0 {
		for i := range c.metas {
			ranges = append(ranges, c.metas[i].pages.asRange())
		}
		return ranges
	}
	start := c.metas[0].pages.offset
	run := extent{start, c.flat.locations[0].offset - start} // the dictionary
	for _, page := range c.flat.locations {
		next, _ := slices.BinarySearchFunc(spans, page.from+1, func(s span, row int64) int { return cmp.Compare(s.to, row) })
		switch {
		case next == len(spans) || spans[next].from >= page.to:
		case page.offset == run.offset+run.length:
			run.length += page.length
		default:
			ranges, run = append(ranges, run.asRange()), page.extent
		}
	}
	return append(ranges, run.asRange())
}
