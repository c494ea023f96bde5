package parquet

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// A row group is held in memory until it has so many rows or bytes.
const (
	groupRows  = 60 * vector.BatchSize
	groupBytes = 32 << 20
	// The groups of a sorted file are smaller, since a query can skip nearly all of them.
	sortedGroupRows = 16 * vector.BatchSize
)

// Field is a column to write.
type Field struct {
	Name string
	// ID is the column's permanent number, or 0 if it has none.
	ID   int32
	Type types.Type
	// Unique spares the column a dictionary, since its values do not repeat.
	// Sought gives it Bloom filters, since single values will be looked up.
	Unique, Sought bool
	// Sorted says that the column is one of those that the rows are sorted by.
	Sorted bool
}

// Writer writes batches as a Parquet file.
type Writer struct {
	out     *sink
	file    *file.Writer
	columns []storedColumn
	// mostRows is the size of a row group.
	mostRows int

	group            file.BufferedRowGroupWriter // nil between row groups
	rows, groupBytes int                         // in group
	nextLeaf         int                         // of the batch in hand

	flat, kept, elements, fitted vector.Vector
	present                      []int32
	// definitions has a level for each slot of the column in hand, and repetitions too if it is a list.
	definitions, repetitions []int16
	items                    []types.Value
	int32s                   []int32
	int64s                   []int64
	floats                   []float32
	text                     []byte
	ends                     []int
	strings                  []arrow.ByteArray
	fixed                    []arrow.FixedLenByteArray
}

// sink counts what is written, and keeps the first error from arrow-go, which
// would panic on some.
type sink struct {
	io.Writer
	size int64
	err  error
}

func (s *sink) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.err == nil {
		_, s.err = s.Writer.Write(p)
	}
	return len(p), nil
}

// NewWriter starts a file from which dfd reads back every value exactly. What
// Parquet cannot hold so is a string in PostgreSQL's text form.
func NewWriter(out io.Writer, fields []Field) (*Writer, error) {
	return newWriter(out, fields, "", storeExactly)
}

// NewExportWriter starts a file for other programs, in which every numeric is a
// DECIMAL and every array a LIST. The codec is none, gzip, zstd, or else Snappy.
func NewExportWriter(out io.Writer, fields []Field, compression string) (*Writer, error) {
	return newWriter(out, fields, compression, storePortably)
}

var codecs = map[string]compress.Compression{
	"none": compress.Codecs.Uncompressed, "gzip": compress.Codecs.Gzip, "zstd": compress.Codecs.Zstd,
}

func newWriter(out io.Writer, fields []Field, compression string, store func(Field) storedColumn) (*Writer, error) {
	codec, named := codecs[compression]
	if !named {
		codec = compress.Codecs.Snappy
	}
	if len(fields) == 0 {
		return nil, pgerror.Unsupported("a Parquet file with no columns")
	}
	nodes, stored := make(schema.FieldList, len(fields)), make([]storedType, len(fields))
	columns := make([]storedColumn, len(fields))
	for i, f := range fields {
		columns[i] = store(f)
		if f.Type.IsNested() {
			columns[i].shredder = newShredder(f.Name, f, 0, 0, store)
		}
		var err error
		if nodes[i], err = columns[i].node(); err != nil {
			return nil, err
		}
		stored[i] = storedType{Name: f.Name, Stored: columns[i].noted.Stored()}
	}
	root, err := schema.NewGroupNode("schema", arrow.Repetitions.Required, nodes, -1)
	if err != nil {
		return nil, err
	}
	w := &Writer{out: &sink{Writer: out}, columns: columns, mostRows: groupRows}
	if slices.ContainsFunc(fields, func(f Field) bool { return f.Sorted }) {
		w.mostRows = sortedGroupRows
	}
	properties := []arrow.WriterProperty{
		arrow.WithCompression(codec), arrow.WithCreatedBy(ownName), arrow.WithDictionaryPageSizeLimit(256 << 10),
	}
	for _, f := range fields {
		properties = append(properties, f.properties(w.mostRows)...)
	}
	w.file = file.NewParquetWriter(w.out, root, file.WithWriterProps(arrow.NewWriterProperties(properties...)))
	note, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	return w, w.file.AppendKeyValueMetadata(typesKey, string(note))
}

// bloomErrors is the share of row groups in which a lookup reads a column in vain.
// It makes a filter 256 kB, or about two bytes for each row.
const bloomErrors = 0.001

func (f Field) properties(rows int) (properties []arrow.WriterProperty) {
	if f.Unique {
		properties = append(properties, arrow.WithDictionaryFor(f.Name, false))
	}
	if f.Sought && hashesVerbatim(f.Type) {
		properties = append(properties, arrow.WithBloomFilterEnabledFor(f.Name, true),
			arrow.WithBloomFilterNDVFor(f.Name, int64(rows)), arrow.WithBloomFilterFPPFor(f.Name, bloomErrors))
	}
	return properties
}

// Write adds rows, whose columns must be interchangeable with the fields' types.
func (w *Writer) Write(b *vector.Batch) error {
	if b.Rows == 0 {
		return w.out.err
	}
	if w.group == nil {
		group, err := w.file.AppendBufferedRowGroupChecked()
		if err != nil {
			return err
		}
		w.group, w.rows, w.groupBytes = group, 0, 0
	}
	w.nextLeaf = 0
	for i, v := range b.Columns {
		if err := w.writeField(&w.columns[i], v.Flat(&w.flat)); err != nil {
			return err
		}
	}
	if w.rows += b.Rows; w.rows >= w.mostRows || w.groupBytes >= groupBytes {
		return w.endGroup()
	}
	return w.out.err
}

func (w *Writer) writeField(c *storedColumn, v *vector.Vector) error {
	switch {
	case !v.Type.Interchangeable(c.Type):
		return pgerror.Internal("column \"%s\" is written in another form than its type's", c.Name)
	case c.shredder != nil:
		return w.writeNested(c, v)
	case !c.isList:
		return w.writeLeaf(c, w.dropNulls(v))
	}
	values, err := w.shredLists(c, v)
	if err != nil {
		return err
	}
	return w.writeLeaf(c, values)
}

func (w *Writer) writeNested(c *storedColumn, v *vector.Vector) error {
	c.shredder.reset()
	for row := range v.Len() {
		doc := jsonb.Null
		if !v.IsNull(row) {
			doc = jsonb.Value(v.String(row))
		}
		if err := c.shredder.add(doc, 0); err != nil {
			return fmt.Errorf("column \"%s\": %w", c.Name, err)
		}
	}
	for _, l := range c.shredder.leaves {
		w.definitions = append(w.definitions[:0], l.definitions...)
		w.repetitions = append(w.repetitions[:0], l.repetitions...)
		if err := w.writeLeaf(&l.storedColumn, w.vectorOf(l.Type, l.values)); err != nil {
			return err
		}
	}
	return nil
}

// writeLeaf writes the next leaf: the levels that have been set, and the values that are stored for them.
func (w *Writer) writeLeaf(c *storedColumn, values *vector.Vector) error {
	if c.value.IsFixed() && !values.Type.Interchangeable(c.value) {
		if err := c.fitDecimals(&w.fitted, values); err != nil {
			return err
		}
		values = &w.fitted
	}
	column, err := w.group.Column(w.nextLeaf)
	if err != nil {
		return err
	}
	w.nextLeaf++
	return w.writeColumn(column, values)
}

// The definition levels of a list.
const (
	nullList int16 = iota
	emptyList
	nullElement
	presentElement
)

func (w *Writer) shredLists(c *storedColumn, v *vector.Vector) (*vector.Vector, error) {
	w.definitions, w.repetitions, w.items = w.definitions[:0], w.repetitions[:0], w.items[:0]
	add := func(definition int16, continues bool) {
		w.definitions = append(w.definitions, definition)
		w.repetitions = append(w.repetitions, int16(vector.Bit(continues)))
	}
	for row := range v.Len() {
		array := v.Value(row)
		switch {
		case array.Null:
			add(nullList, false)
			continue
		case array.NumDims() == 0:
			add(emptyList, false)
			continue
		case array.NumDims() > 1 || array.Dim(0).Lower != 1:
			return nil, c.errShape()
		}
		for i, element := range array.Elements().All() {
			if element.Null {
				add(nullElement, i > 0)
				continue
			}
			add(presentElement, i > 0)
			w.items = append(w.items, element)
		}
	}
	return w.vectorOf(c.Type.Element(), w.items), nil
}

func (w *Writer) vectorOf(t types.Type, values []types.Value) *vector.Vector {
	w.elements.Type = t
	w.elements.Reset(len(values))
	for i, v := range values {
		w.elements.Set(i, v)
	}
	return &w.elements
}

// dropNulls sets the levels of a flat column, and returns the values that are not NULL.
func (w *Writer) dropNulls(v *vector.Vector) *vector.Vector {
	w.definitions, w.repetitions = vector.Sized(w.definitions, v.Len()), w.repetitions[:0]
	for i := range w.definitions {
		w.definitions[i] = int16(vector.Bit(!v.IsNull(i)))
	}
	if v.Nulls == nil {
		return v
	}
	w.present = vector.Select(w.present, v.Nulls, false)
	w.kept.Type = v.Type
	w.kept.Gather(v, w.present)
	return &w.kept
}

func (w *Writer) writeColumn(column file.ColumnChunkWriter, v *vector.Vector) (err error) {
	w.groupBytes += len(v.Raw())
	var repetitions []int16 // to arrow-go, only nil is none
	if len(w.repetitions) > 0 {
		repetitions = w.repetitions
		w.groupBytes += 4 * len(repetitions)
	}
	switch c := column.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = c.WriteBatch(v.Bools(), w.definitions, repetitions)
	case *file.Int32ColumnChunkWriter:
		values := v.Int32s()
		if v.Type.Is(types.KindDate) {
			values = mirrorInfinity(&w.int32s, values, datetime.DateNegInfinity)
		}
		_, err = c.WriteBatch(values, w.definitions, repetitions)
	case *file.Int64ColumnChunkWriter:
		values := v.Int64s()
		if v.Type.Is(types.KindTimestamp) || v.Type.Is(types.KindTimestampTZ) {
			values = mirrorInfinity(&w.int64s, values, datetime.NegInfinity)
		}
		_, err = c.WriteBatch(values, w.definitions, repetitions)
	case *file.Float64ColumnChunkWriter:
		_, err = c.WriteBatch(v.Float64s(), w.definitions, repetitions)
	case *file.Float32ColumnChunkWriter:
		w.floats = w.floats[:0]
		for _, f := range v.Float64s() {
			w.floats = append(w.floats, float32(f))
		}
		_, err = c.WriteBatch(w.floats, w.definitions, repetitions)
	case *file.ByteArrayColumnChunkWriter:
		w.encode(v)
		w.strings = slice(w.strings, w.text, w.ends)
		_, err = c.WriteBatch(w.strings, w.definitions, repetitions)
	case *file.FixedLenByteArrayColumnChunkWriter:
		w.encode(v)
		w.fixed = slice(w.fixed, w.text, w.ends)
		_, err = c.WriteBatch(w.fixed, w.definitions, repetitions)
	}
	return err
}

// mirrorInfinity returns the values with minus infinity, which is the least integer,
// as the negation of the greatest. That is the one that DuckDB knows.
func mirrorInfinity[T int32 | int64](scratch *[]T, values []T, least T) []T {
	if !slices.Contains(values, least) {
		return values
	}
	*scratch = append((*scratch)[:0], values...)
	for i, n := range values {
		(*scratch)[i] = max(n, least+1)
	}
	return *scratch
}

// encode puts the stored bytes of v's values in w.text, and where each ends in w.ends.
func (w *Writer) encode(v *vector.Vector) {
	var settings types.Settings
	w.text, w.ends = slices.Grow(w.text[:0], 1), w.ends[:0] // to arrow-go, nil is no value
	formats := storedAsText(v.Type) && !isPlainText(v.Type)
	for i := range v.Len() {
		switch {
		case formats:
			w.text = types.AppendText(w.text, v.Type, v.Value(i), &settings)
		case v.Type.IsFixed():
			n := v.Int128s()[i]
			w.text = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(w.text, uint64(n.Hi)), n.Lo)
		default:
			w.text = append(w.text, v.Bytes(i)...)
		}
		w.ends = append(w.ends, len(w.text))
	}
	w.groupBytes += len(w.text)
}

// slice cuts text at each of ends, reusing the memory of dst.
func slice[T ~[]byte](dst []T, text []byte, ends []int) []T {
	dst = dst[:0]
	start := 0
	for _, end := range ends {
		dst, start = append(dst, text[start:end]), end
	}
	return dst
}

func (w *Writer) endGroup() error {
	group := w.group
	w.group = nil
	if err := group.Close(); err != nil {
		return err
	}
	return w.out.err
}

// Size returns the bytes written so far. It grows a row group at a time.
func (w *Writer) Size() int64 { return w.out.size }

// Close ends the file, and leaves the io.Writer open.
func (w *Writer) Close() error {
	if err := w.file.Close(); err != nil {
		return err
	}
	return w.out.err
}
