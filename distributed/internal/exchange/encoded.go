package exchange

import (
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/wire"
	"github.com/dfd-sql/dfd/pgerror"
)

// recordSchema is that of every stream. To a transport, a frame is a record
// with one column, which holds the bytes of its encoding.
var recordSchema = arrow.NewSchema([]arrow.Field{{Name: "frame", Type: arrow.PrimitiveTypes.Uint8}}, nil)

// recordOf returns a record that borrows encoded.
func recordOf(encoded []byte) arrow.RecordBatch {
	buffers := []*arrowmemory.Buffer{nil, arrowmemory.NewBufferBytes(encoded)}
	data := array.NewData(arrow.PrimitiveTypes.Uint8, len(encoded), buffers, nil, 0, 0)
	defer data.Release()
	column := array.NewUint8Data(data)
	defer column.Release()
	return array.NewRecordBatch(recordSchema, []arrow.Array{column}, int64(len(encoded)))
}

// frameIn returns the bytes of a record from [recordOf], if they are undamaged.
func frameIn(record arrow.RecordBatch) ([]byte, error) {
	if record.NumCols() == 1 {
		if column, ok := record.Column(0).(*array.Uint8); ok {
			return column.Uint8Values(), wire.Verify(column.Uint8Values())
		}
	}
	return nil, pgerror.New(pgerror.DataCorrupted, "a record that should hold a frame of rows has other columns")
}

// encodedChunk returns the chunk of a frame that has been verified.
func encodedChunk(encoded []byte, release func()) *chunk {
	return &chunk{encoded: encoded, release: release}
}

var scratchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// withEncoding lends the encoding of store to use.
func (o *Output) withEncoding(store *vector.Store, use func([]byte) error) error {
	scratch := scratchBuffers.Get().(*[]byte)
	defer scratchBuffers.Put(scratch)
	*scratch = wire.Append((*scratch)[:0], &store.Batch, o.Compression)
	return use(*scratch)
}

// encoding returns the bytes of a borrowed frame that is in memory. All the
// readers of a broadcast share them, and they are freed with the frame.
func (o *Output) encoding(f *frame) ([]byte, error) {
	f.encoding.Lock()
	defer f.encoding.Unlock()
	if f.encoded != nil {
		return f.encoded, nil
	}
	err := o.withEncoding(f.store, func(encoded []byte) (err error) {
		f.encoded, err = memory.Alloc[byte](o.account, len(encoded))
		copy(f.encoded, encoded)
		return err
	})
	return f.encoded, err
}

// evict moves a frame that is not queued yet to disk.
func (o *Output) evict(f *frame) error {
	err := o.withEncoding(f.store, func(encoded []byte) (err error) {
		f.extent, err = o.file.Write(encoded)
		return err
	})
	f.store.Free()
	f.store = nil
	return err
}

// load returns the chunk of a frame on disk.
func (o *Output) load(at spill.Extent) (*chunk, error) {
	scratch := scratchBuffers.Get().(*[]byte)
	*scratch = vector.Sized(*scratch, int(at.Length))
	if err := o.file.Read(at, *scratch); err != nil {
		return nil, err
	}
	if err := wire.Verify(*scratch); err != nil {
		return nil, err
	}
	return encodedChunk(*scratch, func() { scratchBuffers.Put(scratch) }), nil
}
