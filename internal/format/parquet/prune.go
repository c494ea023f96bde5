package parquet

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// maxBloomProbes bounds the reads that one bound may spend on a Bloom filter.
const maxBloomProbes = 16

var errPageIndex = errors.New("its page index is malformed")

// prune drops the spans that a column's Bloom filter or page index rules out.
func (r *reader) prune(req *format.OpenRequest, b *plan.Bound) error {
	c, chunk := &r.bounded, &req.Part.Chunks[b.Field]
	if err := c.describe(&req.Columns[b.Field], chunk); err != nil || !c.tree.flat() || c.metas[0].encrypted {
		return err
	}
	l, m := c.tree.leaves[0], &c.metas[0]
	if admits, err := r.bloomAdmits(l, m, b); err != nil || !admits {
		r.spans = nil
		return err
	}
	// The pages' ranges deserve trust only if the chunk's does.
	if !chunk.HasRange || m.columnIndex.length == 0 || m.offsetIndex.length == 0 || covers(b, l.sqlType, &chunk.Stats) {
		return nil
	}
	pages, err := r.pageSpans(m, req.Part.Rows)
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
			kept = append(kept, page)
		}
	}
	r.spans = intersect(r.spans, kept)
	return nil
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

// pageSpans reads the rows of each page from an OffsetIndex.
func (r *reader) pageSpans(m *chunkMeta, rows int64) (pages []span, err error) {
	if err := r.fetch(&r.scratch, m.offsetIndex); err != nil {
		return nil, err
	}
	in := thrift.NewReader(r.scratch)
	for id := range in.Struct() {
		if id != 1 {
			continue
		}
		for range in.List() {
			for id := range in.Struct() {
				if id == 3 {
					pages = append(pages, span{in.Int(), rows})
				}
			}
		}
	}
	for i := 1; i < len(pages); i++ {
		pages[i-1].to = pages[i].from
	}
	if in.Err() != nil || len(pages) > 0 && pages[0].from != 0 || slices.ContainsFunc(pages, func(s span) bool { return s.from > s.to }) {
		return nil, errPageIndex
	}
	return pages, nil
}

// pageStats reads the statistics of each page from a ColumnIndex.
func (r *reader) pageStats(l *leaf, m *chunkMeta, pages []span) ([]format.Stats, error) {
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

// bloomAdmits reports whether a chunk's Bloom filter might hold a value that b wants.
func (r *reader) bloomAdmits(l *leaf, m *chunkMeta, b *plan.Bound) (bool, error) {
	const headerSize, blockSize = 64, 32
	values := b.Values
	if len(values) == 0 && !b.Min.Null && b.Min == b.Max {
		values = []types.Value{b.Min}
	}
	if m.bloomOffset <= 0 || len(values) == 0 || len(values) > maxBloomProbes || !l.storesVerbatim() {
		return true, nil
	}
	if err := r.fetch(&r.scratch, extent{m.bloomOffset, min(headerSize, r.file.Size()-m.bloomOffset)}); err != nil {
		return false, err
	}
	in, blocks, standard := thrift.NewReader(r.scratch), int64(0), true
	for id := range in.Struct() {
		if id == 1 {
			blocks = in.Int() / blockSize
		} else if id <= 4 { // the algorithm, the hash and the compression
			standard = readUnion(&in) == 1 && standard
		}
	}
	if in.Err() != nil || !standard || blocks <= 0 {
		return true, nil
	}
	for _, v := range values {
		hash := l.hash(v)
		block := int64(hash >> 32 * uint64(blocks) >> 32)
		if err := r.fetch(&r.scratch, extent{m.bloomOffset + int64(in.Offset()) + block*blockSize, blockSize}); err != nil {
			return false, err
		}
		if blockHolds(as[uint32](r.scratch), uint32(hash)) {
			return true, nil
		}
	}
	return false, nil
}

// storesVerbatim reports whether equal SQL values are stored as equal bytes,
// which hash can tell from the value.
func (l *leaf) storesVerbatim() bool {
	return l.convert == nil && !l.sqlType.NeedsKey() &&
		(l.sqlType.IsInteger() || l.sqlType.Layout() == types.LayoutBytes)
}

func (l *leaf) hash(v types.Value) uint64 {
	if l.sqlType.Layout() == types.LayoutBytes {
		return xxhash.Sum64String(v.S)
	}
	var b [8]byte
	binary.LittleEndian.PutUint64(b[:], uint64(v.N))
	return xxhash.Sum64(b[:l.size()])
}

func blockHolds(block []uint32, hash uint32) bool {
	for i, salt := range [...]uint32{0x47b6137b, 0x44974d91, 0x8824ad5b, 0xa2b7289d, 0x705495c7, 0x2df1424b, 0x9efc4947, 0x5c6bfb31} {
		if block[i]>>(hash*salt>>27)&1 == 0 {
			return false
		}
	}
	return true
}
