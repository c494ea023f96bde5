package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// A file starts with the magic, and ends with the footer, its length and the magic.
const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 4 + 4
	maxFooterSize  = 256 << 20
	maxGroupRows   = 1 << 40
)

// footer is a FileMetaData. The description of the file keeps its bytes: a
// column's Layout is its schema elements and its hints, and a chunk's is its ColumnChunks.
type footer struct {
	schema    []byte // the elements, end to end
	groups    []rowGroup
	notes     map[string][]byte // the keys and values
	createdBy string
	writer    writerVersion
	orders    []int // the member of each leaf's ColumnOrder
}

type rowGroup struct {
	rows   int64
	chunks []byte // the ColumnChunks, end to end
}

// Describe implements [format.Format].
func (Format) Describe(file objstore.Reader, path string) (*format.File, error) {
	data, err := fetchFooter(file, path)
	if err != nil {
		return nil, err
	}
	var f footer
	if err := f.read(data); err != nil {
		return nil, blame(path, fmt.Errorf("its footer cannot be read: %w", err))
	}
	described, err := f.describe(file.Size())
	if err != nil {
		return nil, blame(path, err)
	}
	return described, nil
}

func fetchFooter(file objstore.Reader, path string) ([]byte, error) {
	const guess = 32 << 10 // most footers then take one request
	size := file.Size()
	tail := make([]byte, min(size, guess))
	if err := readAt(file, tail, size-int64(len(tail))); err != nil {
		return nil, blame(path, err)
	}
	if bytes.HasSuffix(tail, []byte(encryptedMagic)) {
		return nil, blame(path, pgerror.Unsupported("encrypted Parquet"))
	}
	if len(tail) < len(magic)+trailerSize || !bytes.HasSuffix(tail, []byte(magic)) {
		head := make([]byte, len(magic))
		if readAt(file, head, 0) == nil && string(head) == magic {
			return nil, pgerror.New(pgerror.DataCorrupted, "Parquet file \"%s\" is cut short: it has no footer", path).
				WithHint("It may still be being written.")
		}
		return nil, pgerror.New(pgerror.DataCorrupted,
			"file \"%s\" is not a Parquet file: it does not end with \"%s\"", path, magic)
	}
	tail, trailer := tail[:len(tail)-trailerSize], tail[len(tail)-trailerSize:]
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length > min(size-trailerSize-int64(len(magic)), maxFooterSize) {
		return nil, blame(path, fmt.Errorf("its footer claims %d of its %d bytes", length, size))
	}
	if length <= int64(len(tail)) {
		return bytes.Clone(tail[len(tail)-int(length):]), nil
	}
	data := make([]byte, length)
	if err := readAt(file, data, size-trailerSize-length); err != nil {
		return nil, blame(path, err)
	}
	return data, nil
}

func (f *footer) read(data []byte) error {
	f.notes = map[string][]byte{}
	r := thrift.NewReader(data)
	for id := range r.Struct() {
		switch id {
		case 2:
			f.schema = r.Elements()
		case 4:
			for range r.List() {
				f.readRowGroup(&r)
			}
		case 5:
			for range r.List() {
				f.readKeyValue(&r)
			}
		case 6:
			f.createdBy = string(r.Bytes())
			f.writer = parseWriter(f.createdBy)
		case 7:
			for range r.List() {
				f.orders = append(f.orders, readUnion(&r))
			}
		}
	}
	return r.Err()
}

func (f *footer) readRowGroup(r *thrift.Reader) {
	var g rowGroup
	for id := range r.Struct() {
		switch id {
		case 1:
			g.chunks = r.Elements()
		case 3:
			g.rows = r.Int()
		}
	}
	if g.rows != 0 {
		f.groups = append(f.groups, g)
	}
}

func (f *footer) readKeyValue(r *thrift.Reader) {
	var key, value []byte
	for id := range r.Struct() {
		switch id {
		case 1:
			key = r.Bytes()
		case 2:
			value = r.Bytes()
		}
	}
	f.notes[string(key)] = value
}

func (f *footer) describe(fileSize int64) (*format.File, error) {
	columns, roots, err := f.columns()
	if err != nil {
		return nil, err
	}
	file, first := &format.File{Columns: columns}, int64(0)
	for _, g := range f.groups {
		if g.rows < 0 || g.rows > maxGroupRows {
			return nil, fmt.Errorf("a row group claims %d rows", g.rows)
		}
		chunks, err := f.chunks(g, roots, fileSize)
		if err != nil {
			return nil, err
		}
		file.Parts = append(file.Parts, format.Part{First: first, Rows: g.rows, Chunks: chunks})
		first += g.rows
	}
	return file, nil
}

func (f *footer) columns() (columns []format.Column, roots []*tree, err error) {
	r := thrift.NewReader(f.schema)
	count := readElement(&r).children
	if r.Err() != nil {
		return nil, nil, errSchema
	}
	arrowColumns := readArrowSchema(f.notes[arrowKey])
	stored, common := f.storedTypes(), f.fileHints()
	for i, rest := 0, f.schema[r.Offset():]; int64(i) < count; i++ {
		root, size, err := parseTree(rest)
		if err != nil {
			return nil, nil, err
		}
		layout := slices.Concat(rest[:size], f.annotate(root, common, arrowColumns[root.name]))
		if t, ok := stored.find(i, root.name); ok {
			root.restore(root.node, t)
		}
		columns = append(columns, format.Column{Name: root.name, ID: root.id, Type: root.sqlType(), Layout: layout})
		root.divisible = columns[i].Type.IsNested()
		columns[i].Divisible, columns[i].MemberIDs = root.divisible, root.memberIDs()
		columns[i].Untyped = root.isArray() && root.leaves[0].logical == logicalNull
		roots, rest = append(roots, root), rest[size:]
	}
	return columns, roots, nil
}

// annotate tells a column's leaves what the footer knows of them, and returns their hints.
func (f *footer) annotate(root *tree, common fileHints, inArrow []arrowLeaf) (encoded []byte) {
	if len(inArrow) != len(root.leaves) {
		inArrow = make([]arrowLeaf, len(root.leaves))
	}
	for i, l := range root.leaves {
		h := common.of(l) | hints(inArrow[i].duration)
		faults := f.writer.faults(l, inArrow[i].categorical || common.hasCategories)
		if faults.nulls {
			h |= hintWrongNulls
		}
		l.wrongRanges = faults.ranges
		l.take(h)
		encoded = append(encoded, byte(h))
	}
	return encoded
}

func (f *footer) chunks(g rowGroup, roots []*tree, fileSize int64) ([]format.Chunk, error) {
	chunks, rest, position := make([]format.Chunk, len(roots)), g.chunks, 0
	var overcounted []int
	hasRanges := false
	for i, root := range roots {
		start := rest
		var leaves []format.Stats
		for _, l := range root.leaves {
			r := thrift.NewReader(rest)
			m := readChunkMeta(&r)
			switch {
			case r.Err() != nil:
				return nil, errors.New("a row group does not match the schema")
			case m.pages.length < 0 || m.pages.offset > fileSize-m.pages.length && !m.external:
				return nil, fmt.Errorf("column \"%s\" lies beyond the end of the file", root.name)
			case m.values < g.rows && !m.encrypted:
				return nil, fmt.Errorf("column \"%s\" has %d values for %d rows", root.name, m.values, g.rows)
			case root.divisible:
				// Writers disagree on whether the NULLs of the groups above a leaf count as its own.
				m.stats.nulls = -1
				leaves = append(leaves, l.trust(&m.stats, g.rows, f.ordered(l, position)))
			case root.flat():
				chunks[i].Stats = l.trust(&m.stats, g.rows, f.ordered(l, position))
				if l.hints&hintWrongNulls != 0 && m.stats.nulls >= g.rows && m.stats.max == nil {
					overcounted = append(overcounted, i)
				}
			}
			hasRanges = hasRanges || m.stats.max != nil
			rest, position = rest[r.Offset():], position+1
		}
		if root.divisible {
			chunks[i].Leaves = root.appendScalars(nil, root.node, leaves)
		}
		chunks[i].Layout = start[:len(start)-len(rest)]
	}
	// A count of NULLs that may be too high is borne out by a missing maximum, if the writer gave others.
	for _, i := range overcounted {
		chunks[i].OnlyNulls = hasRanges
	}
	return chunks, nil
}
