package parquet

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// A row group is held in memory until it has so many rows or bytes.
const (
	groupRows  = 60 * vector.BatchSize
	groupBytes = 32 << 20
)

// Field is a column to write.
type Field struct {
	Name string
	// ID is the column's permanent number, or 0 if it has none.
	ID int32
	// Type decides how the column is stored. A fixed numeric is a DECIMAL of its
	// digits. A type that Parquet lacks is a string in PostgreSQL's text form.
	Type types.Type
}

// Writer writes batches as a Parquet file from which they are read back exactly.
type Writer struct {
	out    *sink
	file   *file.Writer
	fields []Field

	group            file.BufferedRowGroupWriter // nil between row groups
	rows, groupBytes int                         // in group

	flat, kept vector.Vector
	present    []int32
	levels     []int16
	floats     []float32
	text       []byte
	ends       []int
	strings    []arrow.ByteArray
	fixed      []arrow.FixedLenByteArray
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

// NewWriter starts a file with the given columns.
func NewWriter(out io.Writer, fields []Field) (*Writer, error) {
	return NewCompressingWriter(out, fields, "")
}

// NewCompressingWriter is NewWriter with a codec: none, gzip, zstd, or else Snappy.
func NewCompressingWriter(out io.Writer, fields []Field, compression string) (*Writer, error) {
	codec, named := map[string]compress.Compression{"none": compress.Codecs.Uncompressed, "gzip": compress.Codecs.Gzip, "zstd": compress.Codecs.Zstd}[compression]
	if !named {
		codec = compress.Codecs.Snappy
	}
	if len(fields) == 0 {
		return nil, pgerror.Unsupported("a Parquet file with no columns")
	}
	nodes, stored := make(schema.FieldList, len(fields)), make([]storedType, len(fields))
	for i, f := range fields {
		var err error
		if nodes[i], err = f.node(); err != nil {
			return nil, err
		}
		stored[i] = storedType{f.Type.OID(), f.Type.Typmod()}
	}
	root, err := schema.NewGroupNode("schema", arrow.Repetitions.Required, nodes, -1)
	if err != nil {
		return nil, err
	}
	w := &Writer{out: &sink{Writer: out}, fields: fields}
	w.file = file.NewParquetWriter(w.out, root, file.WithWriterProps(arrow.NewWriterProperties(
		arrow.WithCompression(codec), arrow.WithCreatedBy("dfd"), arrow.WithDictionaryPageSizeLimit(256<<10))))
	note, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	return w, w.file.AppendKeyValueMetadata(typesKey, string(note))
}

func (f *Field) node() (schema.Node, error) {
	var logical schema.LogicalType = schema.NoLogicalType{}
	t, physical, length := f.Type, arrow.Types.Int64, -1
	switch {
	case t.Kind == types.KindRecord:
		return nil, pgerror.Unsupported("writing column \"%s\" of type %s to Parquet", f.Name, t)
	case t.Is(types.KindJSON), t.Is(types.KindJSONB):
		physical, logical = arrow.Types.ByteArray, schema.JSONLogicalType{}
	case storedAsText(t):
		physical, logical = arrow.Types.ByteArray, schema.StringLogicalType{}
	case t.IsFixed():
		logical = schema.NewDecimalLogicalType(int32(t.Digits), int32(t.Scale))
		if t.Layout() == types.LayoutInt128 {
			physical, length = arrow.Types.FixedLenByteArray, 16
		}
	case t.Is(types.KindBool):
		physical = arrow.Types.Boolean
	case t.Is(types.KindInt2):
		physical, logical = arrow.Types.Int32, schema.NewIntLogicalType(16, true)
	case t.Is(types.KindInt4):
		physical = arrow.Types.Int32
	case t.Is(types.KindFloat4):
		physical = arrow.Types.Float
	case t.Is(types.KindFloat8):
		physical = arrow.Types.Double
	case t.Is(types.KindBytea):
		physical = arrow.Types.ByteArray
	case t.Is(types.KindUUID):
		physical, logical, length = arrow.Types.FixedLenByteArray, schema.UUIDLogicalType{}, 16
	case t.Is(types.KindDate):
		physical, logical = arrow.Types.Int32, schema.DateLogicalType{}
	case t.Is(types.KindTime):
		logical = schema.NewTimeLogicalType(false, schema.TimeUnitMicros)
	case t.Is(types.KindTimestamp), t.Is(types.KindTimestampTZ):
		logical = schema.NewTimestampLogicalType(t.Is(types.KindTimestampTZ), schema.TimeUnitMicros)
	}
	id := f.ID
	if id == 0 {
		id = -1
	}
	return schema.NewPrimitiveNodeLogical(f.Name, arrow.Repetitions.Optional, logical, physical, length, id)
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
	for i, v := range b.Columns {
		if f := &w.fields[i]; !v.Type.Interchangeable(f.Type) {
			return pgerror.Internal("column \"%s\" is written in another form than its type's", f.Name)
		}
		column, err := w.group.Column(i)
		if err != nil {
			return err
		}
		if err := w.writeColumn(column, w.dropNulls(v.Flat(&w.flat))); err != nil {
			return err
		}
	}
	if w.rows += b.Rows; w.rows >= groupRows || w.groupBytes >= groupBytes {
		return w.endGroup()
	}
	return w.out.err
}

// dropNulls sets w.levels, and returns the values that are not NULL.
func (w *Writer) dropNulls(v *vector.Vector) *vector.Vector {
	w.levels = vector.Sized(w.levels, v.Len())
	for i := range w.levels {
		w.levels[i] = int16(vector.Bit(!v.IsNull(i)))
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
	switch c := column.(type) {
	case *file.BooleanColumnChunkWriter:
		_, err = c.WriteBatch(v.Bools(), w.levels, nil)
	case *file.Int32ColumnChunkWriter:
		_, err = c.WriteBatch(v.Int32s(), w.levels, nil)
	case *file.Int64ColumnChunkWriter:
		_, err = c.WriteBatch(v.Int64s(), w.levels, nil)
	case *file.Float64ColumnChunkWriter:
		_, err = c.WriteBatch(v.Float64s(), w.levels, nil)
	case *file.Float32ColumnChunkWriter:
		w.floats = w.floats[:0]
		for _, f := range v.Float64s() {
			w.floats = append(w.floats, float32(f))
		}
		_, err = c.WriteBatch(w.floats, w.levels, nil)
	case *file.ByteArrayColumnChunkWriter:
		w.encode(v)
		w.strings = slice(w.strings, w.text, w.ends)
		_, err = c.WriteBatch(w.strings, w.levels, nil)
	case *file.FixedLenByteArrayColumnChunkWriter:
		w.encode(v)
		w.fixed = slice(w.fixed, w.text, w.ends)
		_, err = c.WriteBatch(w.fixed, w.levels, nil)
	}
	return err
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
