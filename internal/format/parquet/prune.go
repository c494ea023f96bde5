package parquet

import (
	"errors"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

var errPageIndex = errors.New("its page index is malformed")

// prune drops the spans that a column's Bloom filter or page index rules out.
func (r *reader) prune(req *format.OpenRequest, b *plan.Bound) error {
	c, chunk := &r.bounded, &req.Part.Chunks[b.Field]
	if err := c.describe(&req.Columns[b.Field], chunk); err != nil || !c.isFlat() || c.metas[0].encrypted {
		return err
	}
	l, m := c.firstLeaf(), &c.metas[0]
	if admits, err := r.bloomAdmits(l, m, b); err != nil || !admits {
		r.spans = nil
		return err
	}
	if !usesPageIndex(l, m, &chunk.Stats, b) {
		return nil
	}
	pages, err := r.locatePages(m, req.Part.Rows)
	if err != nil || len(pages) < 2 {
		return err
	}
	stats, err := r.pageStats(l, m, pages)
	if err != nil {
		return err
	}
	var kept []span
	for i, page := range pages {
		switch last := len(kept) - 1; {
		case !stats[i].Admits(l.sqlType, b):
		case last >= 0 && kept[last].to == page.from:
			kept[last].to = page.to
		default:
			kept = append(kept, page.span)
		}
	}
	r.spans = intersect(r.spans, kept)
	return nil
}

// usesPageIndex reports whether a chunk has a page index that might rule out
// pages for b. The pages' ranges deserve trust only if the chunk's does.
func usesPageIndex(l *leaf, m *chunkMeta, s *format.Stats, b *plan.Bound) bool {
	return s.HasRange && m.columnIndex.length != 0 && m.offsetIndex.length != 0 && !covers(b, l.sqlType, s)
}

// covers reports whether b admits all the values that s describes.
func covers(b *plan.Bound, t types.Type, s *format.Stats) bool {
	return len(b.Values) == 0 &&
		(b.Min.Null || types.Compare(t, b.Min, s.Min) <= 0) && (b.Max.Null || types.Compare(t, b.Max, s.Max) >= 0)
}

func intersect(a, b []span) (both []span) {
	for len(a) > 0 && len(b) > 0 {
		if s := (span{max(a[0].from, b[0].from), min(a[0].to, b[0].to)}); s.from < s.to {
			both = append(both, s)
		}
		if a[0].to < b[0].to {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

// pageLocation is the rows of a data page, and where it lies with its header.
type pageLocation struct {
	span
	extent
}

// locatePages reads the OffsetIndex of a chunk of so many rows.
func (s *source) locatePages(m *chunkMeta, rows int64) (pages []pageLocation, err error) {
	if err := s.fetch(&s.scratch, m.offsetIndex); err != nil {
		return nil, err
	}
	in := thrift.NewReader(s.scratch)
	for id := range in.Struct() {
		if id != 1 {
			continue
		}
		for range in.List() {
			page := pageLocation{span: span{to: rows}}
			for id := range in.Struct() {
				switch id {
				case 1:
					page.offset = in.Int()
				case 2:
					page.length = in.Int()
				case 3:
					page.from = in.Int()
				}
			}
			pages = append(pages, page)
		}
	}
	for i := 1; i < len(pages); i++ {
		pages[i-1].to = pages[i].from
	}
	if in.Err() != nil || len(pages) > 0 && pages[0].from != 0 || slices.ContainsFunc(pages, func(p pageLocation) bool { return p.from > p.to }) {
		return nil, errPageIndex
	}
	return pages, nil
}

// pageStats reads the statistics of each page from a ColumnIndex.
func (r *reader) pageStats(l *leaf, m *chunkMeta, pages []pageLocation) ([]format.Stats, error) {
	if err := r.fetch(&r.scratch, m.columnIndex); err != nil {
		return nil, err
	}
	raw := slices.Repeat([]statistics{unknownStatistics}, len(pages))
	in := thrift.NewReader(r.scratch)
	for id := range in.Struct() {
		if id < 1 || id > 3 {
			continue
		}
		for i := range in.List() {
			switch {
			case i >= len(pages):
				return nil, errPageIndex
			case id == 2:
				raw[i].min = in.Bytes()
			case id == 3:
				raw[i].max = in.Bytes()
			case in.Bool():
				raw[i].nulls = pages[i].to - pages[i].from
			}
		}
	}
	if in.Err() != nil {
		return nil, errPageIndex
	}
	stats := make([]format.Stats, len(pages))
	for i, page := range pages {
		stats[i] = l.trust(&raw[i], page.to-page.from, true)
	}
	return stats, nil
}
