package spill

import (
	"encoding/binary"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// block is one batch in a file. Each column has a word that says whether it has
// NULLs and how many bytes of long strings; then its values, its NULL marks and
// those strings, each padded to a whole word. A reader uses them where they lie.
type block struct {
	Extent
	rows int
}

const wordSize = 8

func padding(size int) int { return -size & (wordSize - 1) }

func pad(data []byte) []byte { return append(data, make([]byte, padding(len(data)))...) }

// appendBlock encodes a batch whose columns are flat.
func appendBlock(data []byte, b *vector.Batch) []byte {
	for _, c := range b.Columns {
		header := len(data)
		data = pad(append(binary.LittleEndian.AppendUint64(data, 0), c.Raw()...))
		data = pad(append(data, unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(c.Nulls))), len(c.Nulls))...))
		heap := len(data)
		if c.Type.Layout() == types.LayoutBytes {
			for i, view := range c.Views() {
				if view.Len() > vector.MaxInline {
					const viewSize, tail = 16, 8
					binary.LittleEndian.PutUint64(data[header+wordSize+i*viewSize+tail:], uint64(len(data)-heap)<<32)
					data = append(data, c.Bytes(i)...)
				}
			}
		}
		binary.LittleEndian.PutUint64(data[header:], uint64((len(data)-heap)<<1|vector.Bit(c.Nulls != nil)))
		data = pad(data)
	}
	return data
}

// blockReader reads blocks on one thread.
type blockReader struct {
	data  []byte
	batch *vector.Batch
}

func (r *blockReader) read(file *File, at block) (*vector.Batch, error) {
	r.data = vector.Sized(r.data, max(int(at.Length), 2*wordSize))[:at.Length]
	if err := file.Read(at.Extent, r.data); err != nil {
		return nil, err
	}
	rest := r.data
	take := func(size int) []byte {
		part := rest[:size]
		rest = rest[size+padding(size):]
		return part
	}
	r.batch.Rows = at.rows
	for _, c := range r.batch.Columns {
		header := int(binary.LittleEndian.Uint64(take(wordSize)))
		c.Borrow(take(at.rows*c.Type.Layout().Size()), nil)
		if header&1 != 0 {
			c.Nulls = unsafe.Slice((*bool)(unsafe.Pointer(unsafe.SliceData(take(at.rows)))), at.rows)
		}
		if heap := take(header >> 1); len(heap) > 0 {
			c.AddBuffer(heap)
		}
	}
	return r.batch, nil
}
