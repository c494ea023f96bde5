package parquet

import (
	"encoding/binary"
	"encoding/json"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/format/parquet/internal/codec"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Field is a column to write.
type Field struct {
	Name string
	// ID is the column's permanent number, or 0 if it has none.
	ID   int32
	Type types.Type
	// Members, if set, has the IDs of a struct's fields, of a list's or an array's
	// element, or of a map's key and value. Only their ID and Members count.
	Members []Field
	// Unique spares the column a dictionary, since its values do not repeat.
	// Sought gives it Bloom filters, since single values will be looked up.
	Unique, Sought bool
	// Sorted says that the column is one of those that the rows are sorted by.
	Sorted bool
}

// Writer writes batches as a Parquet file. Its own [Stream] takes the rows of one goroutine, and it can make more.
type Writer struct {
	*Stream
	fields []Field
	store  func(Field) storedColumn
	codec  codec.Codec
	// mostRows is the size of a row group.
	mostRows int

	schema []element
	note   []byte

	// account, if not nil, has granted so many bytes to all the streams together.
	account  *memory.Account
	reserved atomic.Int64

	mu     sync.Mutex // guards the rest
	out    io.Writer
	size   int64
	err    error
	groups []writtenGroup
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

var codecs = map[string]codec.Codec{"none": codec.None, "gzip": codec.Gzip, "zstd": codec.Zstd}

func newWriter(out io.Writer, fields []Field, compression string, store func(Field) storedColumn) (*Writer, error) {
	if len(fields) == 0 {
		return nil, pgerror.Unsupported("a Parquet file with no columns")
	}
	w := &Writer{fields: slices.Clone(fields), store: store, codec: codec.Snappy, mostRows: groupRows, out: out}
	if named, ok := codecs[compression]; ok {
		w.codec = named
	}
	if slices.ContainsFunc(fields, func(f Field) bool { return f.Sorted }) {
		w.mostRows = sortedGroupRows
	}
	w.Stream = w.NewStream()
	w.schema = []element{{name: "schema", physical: physicalGroup, children: int64(len(fields))}}
	stored := make([]storedType, len(fields))
	var err error
	for i, f := range fields {
		if w.schema, err = w.columns[i].appendSchema(w.schema); err != nil {
			return nil, err
		}
		stored[i] = storedType{Name: f.Name, Stored: w.columns[i].noted.Stored()}
	}
	w.note, err = json.Marshal(stored)
	w.put([]byte(magic))
	return w, err
}

// ChargeTo counts the buffers of all streams against an account until Close, and makes
// row groups smaller if that is short of memory. It must come before the first row.
func (w *Writer) ChargeTo(account *memory.Account) { w.account = account }

// put adds bytes to the file, unless that has failed before.
func (w *Writer) put(data []byte) {
	if w.err == nil && len(data) > 0 {
		_, w.err = w.out.Write(data)
	}
	w.size += int64(len(data))
}

// addGroup writes a row group whose chunks are finished.
func (w *Writer) addGroup(rows int, chunks []*chunkWriter) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	written := writtenGroup{rows: int64(rows), chunks: make([]writtenChunk, len(chunks))}
	for i, c := range chunks {
		chunk := &written.chunks[i]
		*chunk = c.written
		chunk.pages.offset = w.size
		w.put(c.dictionaryPage)
		chunk.dataOffset = w.size
		w.put(c.pages)
		chunk.pages.length = w.size - chunk.pages.offset
	}
	for i, c := range chunks {
		written.chunks[i].bloom = extent{w.size, int64(len(c.bloom))}
		w.put(c.bloom)
	}
	w.groups = append(w.groups, written)
	return w.err
}

// Size returns the bytes written so far. It grows a row group at a time.
func (w *Writer) Size() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.size
}

// Close ends the file, and leaves the io.Writer open. Any other streams must have been flushed.
func (w *Writer) Close() error {
	if w.account != nil {
		defer w.account.Release(w.reserved.Swap(0))
	}
	if err := w.Flush(); err != nil {
		return err
	}
	var out thrift.Writer
	out.Message(func() { w.writeFooter(&out) })
	w.put(append(binary.LittleEndian.AppendUint32(out.Data, uint32(len(out.Data))), magic...))
	return w.err
}
