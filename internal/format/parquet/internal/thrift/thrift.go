// Package thrift reads and writes Thrift's compact protocol, in which Parquet keeps its
// footers and page headers.
//
// The reader suits bytes that nobody vouches for: it allocates nothing, believes no
// length that the input cannot back, and bounds nesting. The first error
// sticks, and later reads return zeros, so callers check once at the end:
//
//	for id := range r.Struct() {
//		if id == 1 {
//			size = r.Int()
//		}
//	}
//	return r.Err()
//
// A field or an element that the loop's body does not read is skipped.
package thrift

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
)

// ErrMalformed reports bytes that are not the expected Thrift. Input that ends
// too soon gives io.ErrUnexpectedEOF instead.
var ErrMalformed = errors.New("malformed Thrift data")

// The types of values on the wire. None also stands for a value that was read.
const (
	typeNone = iota
	typeTrue
	typeFalse
	typeByte
	typeInt16
	typeInt32
	typeInt64
	typeDouble
	typeBinary
	typeList
	typeSet
	typeMap
	typeStruct
	typeUUID
)

const maxDepth = 32

// Reader reads one struct.
type Reader struct {
	data    []byte
	offset  int
	pending byte // the type of the value at offset
	depth   int
	err     error
}

// NewReader returns a reader of the struct that data starts with.
func NewReader(data []byte) Reader { return Reader{data: data, pending: typeStruct} }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Offset returns the number of bytes read.
func (r *Reader) Offset() int { return r.offset }

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.data)-r.offset) {
		r.fail(io.ErrUnexpectedEOF)
	}
	if r.err != nil {
		return nil
	}
	r.offset += int(n)
	return r.data[r.offset-int(n) : r.offset]
}

func (r *Reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *Reader) uvarint() uint64 {
	n, size := binary.Uvarint(r.data[r.offset:])
	switch {
	case size == 0:
		r.fail(io.ErrUnexpectedEOF)
	case size < 0:
		r.fail(ErrMalformed)
	case r.err == nil:
		r.offset += size
		return n
	}
	return 0
}

func (r *Reader) varint() int64 {
	n := r.uvarint()
	return int64(n>>1) ^ -int64(n&1)
}

// claim marks the pending value as read, and returns its type. The type must
// lie between first and last, or else it returns typeNone.
func (r *Reader) claim(first, last byte) byte {
	t := r.pending
	r.pending = typeNone
	if t < first || t > last {
		r.fail(ErrMalformed)
		return typeNone
	}
	return t
}

// HasInt reports whether the pending value is an integer.
func (r *Reader) HasInt() bool { return r.pending >= typeByte && r.pending <= typeInt64 }

// Int reads an integer of any width.
func (r *Reader) Int() int64 {
	if r.claim(typeByte, typeInt64) == typeByte {
		return int64(int8(r.byte()))
	}
	return r.varint()
}

// Bool reads a boolean.
func (r *Reader) Bool() bool { return r.claim(typeTrue, typeFalse) == typeTrue }

// Bytes reads a string, which shares the reader's memory.
func (r *Reader) Bytes() []byte {
	r.claim(typeBinary, typeBinary)
	return r.take(r.uvarint())
}

// Struct reads a struct or a union, and yields the ID of each field. The loop
// may end early only to give up on the reader.
func (r *Reader) Struct() iter.Seq[int] {
	return func(yield func(int) bool) {
		r.claim(typeStruct, typeStruct)
		for id := r.nextField(0); r.pending != typeNone && yield(id); {
			id = r.nextField(id)
		}
	}
}

func (r *Reader) nextField(id int) int {
	r.skip()
	header := r.byte()
	r.pending = header & 0xF
	if header>>4 == 0 && r.pending != typeNone {
		return int(r.varint())
	}
	return id + int(header>>4)
}

// List reads a list, and yields the index of each element.
func (r *Reader) List() iter.Seq[int] {
	return func(yield func(int) bool) {
		r.claim(typeList, typeSet)
		header := r.byte()
		n := uint64(header >> 4)
		if n == 0xF {
			n = r.uvarint()
		}
		for i := 0; uint64(i) < n && r.nextElement(header&0xF) && yield(i); i++ {
			r.skip()
		}
	}
}

// Elements reads a list of structs, and returns their bytes, end to end.
func (r *Reader) Elements() []byte {
	start := -1
	for i := range r.List() {
		if i == 0 {
			start = r.offset
		}
	}
	if start < 0 {
		return nil
	}
	return r.data[start:r.offset]
}

// nextElement makes a value of type t pending. Each takes at least a byte.
func (r *Reader) nextElement(t byte) bool {
	switch t {
	case typeNone:
		r.fail(ErrMalformed)
	case typeTrue, typeFalse:
		if t = typeFalse; r.byte() == typeTrue {
			t = typeTrue
		}
	}
	r.pending = t
	return r.err == nil
}

// skip passes over the pending value, if there is one.
func (r *Reader) skip() {
	if r.depth++; r.depth > maxDepth {
		r.fail(ErrMalformed)
	}
	switch r.pending {
	case typeNone, typeTrue, typeFalse:
	case typeByte, typeInt16, typeInt32, typeInt64:
		r.Int()
	case typeDouble:
		r.take(8)
	case typeUUID:
		r.take(16)
	case typeBinary:
		r.Bytes()
	case typeList, typeSet:
		r.List()(func(int) bool { return true })
	case typeStruct:
		r.Struct()(func(int) bool { return true })
	case typeMap:
		r.skipMap()
	default:
		r.fail(ErrMalformed)
	}
	r.pending = typeNone
	r.depth--
}

func (r *Reader) skipMap() {
	n := r.uvarint()
	if n == 0 {
		return
	}
	for both := r.byte(); n > 0 && r.nextElement(both>>4); n-- {
		r.skip()
		r.nextElement(both & 0xF)
		r.skip()
	}
}
