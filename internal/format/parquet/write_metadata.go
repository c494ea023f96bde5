package parquet

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/codec"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
)

// This file writes the structs of parquet.thrift, which metadata.go reads.

// writtenLeaf is what all the chunks of a leaf have in common.
type writtenLeaf struct {
	element
	path []string
	most levels
	// unique and sought are as in a [Field].
	unique, sought bool
}

// width returns the bytes of a value, or zero if they vary.
func (l *writtenLeaf) width() int {
	switch l.physical {
	case physicalBoolean:
		return 1
	case physicalInt32, physicalFloat:
		return 4
	case physicalInt64, physicalDouble:
		return 8
	}
	return int(l.length)
}

type writtenGroup struct {
	rows   int64
	chunks []writtenChunk
}

type writtenChunk struct {
	leaf                     *writtenLeaf
	pages, bloom             extent
	dataOffset, uncompressed int64
	slots, nulls             int64
	// coded says that some pages refer to a dictionary of so many entries, and hasPlain that some values do not.
	coded, hasPlain bool
	entries         int64
	pageKinds       []pageCount
	valueBounds
}

// writeFooter writes a FileMetaData.
func (w *Writer) writeFooter(out *thrift.Writer) {
	var rows int64
	for _, g := range w.groups {
		rows += g.rows
	}
	const version = 2
	out.Int32(1, version)
	out.Structs(2, len(w.schema), func(i int) { w.schema[i].write(out, i == 0) })
	out.Int64(3, rows)
	out.Structs(4, len(w.groups), func(i int) { w.groups[i].write(out, w.codec) })
	out.Structs(5, 1, func(int) {
		out.String(1, typesKey)
		out.String(2, string(w.note))
	})
	out.String(6, ownName)
	out.Structs(7, len(w.chunks), func(int) { out.Struct(typeDefinedOrder, func() {}) })
}

func (e *element) write(out *thrift.Writer, isRoot bool) {
	if e.physical != physicalGroup {
		out.Int32(1, int64(e.physical))
	}
	if e.length > 0 {
		out.Int32(2, e.length)
	}
	if !isRoot {
		out.Int32(3, int64(e.repetition))
	}
	out.String(4, e.name)
	if e.physical == physicalGroup {
		out.Int32(5, e.children)
	}
	if converted := slices.Index(convertedTypes[:], e.annotation); converted >= 0 && e.logical != 0 {
		out.Int32(6, int64(converted))
	}
	if e.logical == logicalDecimal {
		out.Int32(7, e.scale)
		out.Int32(8, e.precision)
	}
	if e.id != 0 {
		out.Int32(9, int64(e.id))
	}
	if e.logical != 0 {
		out.Struct(10, func() { out.Struct(int(e.logical), func() { e.writeParameters(out) }) })
	}
}

// writeParameters writes the member of a LogicalType.
func (e *element) writeParameters(out *thrift.Writer) {
	switch e.logical {
	case logicalDecimal:
		out.Int32(1, e.scale)
		out.Int32(2, e.precision)
	case logicalInteger:
		out.Int8(1, e.bits)
		out.Bool(2, !e.unsigned)
	case logicalTime, logicalTimestamp:
		out.Bool(1, e.utc)
		out.Member(2, int(e.unit))
	}
}

func (g *writtenGroup) write(out *thrift.Writer, method codec.Codec) {
	var uncompressed, compressed int64
	out.Structs(1, len(g.chunks), func(i int) {
		c := &g.chunks[i]
		uncompressed, compressed = uncompressed+c.uncompressed, compressed+c.pages.length
		out.Int64(2, 0) // a deprecated offset, which is required
		out.Struct(3, func() { c.write(out, method) })
	})
	out.Int64(2, uncompressed)
	out.Int64(3, g.rows)
	out.Int64(5, g.chunks[0].pages.offset)
	out.Int64(6, compressed)
}

// write writes a ColumnMetaData.
func (c *writtenChunk) write(out *thrift.Writer, method codec.Codec) {
	encodings := []int64{int64(encodingPlain), int64(encodingRLE)}
	if c.coded {
		encodings = append(encodings, int64(encodingDictionary))
	}
	out.Int32(1, int64(c.leaf.physical))
	out.Int32s(2, encodings)
	out.Strings(3, c.leaf.path)
	out.Int32(4, int64(method))
	out.Int64(5, c.slots)
	out.Int64(6, c.uncompressed)
	out.Int64(7, c.pages.length)
	out.Int64(9, c.dataOffset)
	if c.coded {
		out.Int64(11, c.pages.offset)
	}
	out.Struct(12, func() { c.writeStatistics(out) })
	out.Structs(13, len(c.pageKinds), func(i int) {
		out.Int32(1, int64(c.pageKinds[i].kind))
		out.Int32(2, int64(c.pageKinds[i].encoding))
		out.Int32(3, c.pageKinds[i].count)
	})
	if c.bloom.length > 0 {
		out.Int64(14, c.bloom.offset)
		out.Int32(15, c.bloom.length)
	}
}

// pageCount is a PageEncodingStats, by which other readers know that a dictionary has every value.
type pageCount struct {
	kind     pageKind
	encoding valueEncoding
	count    int64
}

func (c *writtenChunk) countPage(h *pageHeader) {
	i := slices.IndexFunc(c.pageKinds, func(p pageCount) bool { return p.kind == h.kind && p.encoding == h.encoding })
	if i < 0 {
		c.pageKinds = append(c.pageKinds, pageCount{h.kind, h.encoding, 1})
	} else {
		c.pageKinds[i].count++
	}
}

func (c *writtenChunk) writeStatistics(out *thrift.Writer) {
	// Old readers know only the pair that is compared with a sign, which is wrong for bytes.
	if c.known && c.leaf.physical < physicalBytes {
		out.String(1, c.most)
		out.String(2, c.least)
	}
	out.Int64(3, c.nulls)
	if c.coded && !c.hasPlain {
		out.Int64(4, c.entries)
	}
	if c.known {
		out.String(5, c.most)
		out.String(6, c.least)
		out.Bool(7, true) // Both are exact.
		out.Bool(8, true)
	}
	if c.noNaN {
		out.Int64(9, 0)
	}
}

func (h *pageHeader) write(out *thrift.Writer) {
	out.Int32(1, int64(h.kind))
	out.Int32(2, h.size)
	out.Int32(3, h.body.length)
	id := 5
	if h.kind == dictionaryPage {
		id = 7
	}
	out.Struct(id, func() {
		out.Int32(1, h.count)
		out.Int32(2, int64(h.encoding))
		if h.kind == dataPageV1 {
			out.Int32(3, int64(encodingRLE))
			out.Int32(4, int64(encodingRLE))
		}
	})
}
