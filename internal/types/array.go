package types

import (
	"encoding/binary"
	"iter"
	"math"
	"unsafe"

	"github.com/dfd-sql/dfd/pgerror"
)

// An array is encoded as one byte that counts its dimensions, the lower bound
// and the length of each in four bytes apiece, and then its elements as Items,
// in row-major order. An array with no elements has no dimensions.

// The limits on an array, which are PostgreSQL's.
const (
	MaxDims     = 6
	MaxElements = MaxValueSize / 8
)

const dimSize = 8

// Dim is one dimension of an array.
type Dim struct{ Lower, Length int }

// Upper returns the last subscript of the dimension.
func (d Dim) Upper() int { return d.Lower + d.Length - 1 }

// ArrayValue returns the array of one dimension, starting at 1, that holds
// copies of elements. Numerics among them must be in the dynamic form.
func ArrayValue(elements []Value) (Value, error) {
	return ShapedArrayValue([]Dim{{1, len(elements)}}, elements)
}

// ShapedArrayValue is ArrayValue for any dimensions, which elements must fill.
func ShapedArrayValue(dims []Dim, elements []Value) (Value, error) {
	return GenerateArray(dims, func(i int) Value { return elements[i] })
}

// CollectArray is ArrayValue for elements of which there may be too many to hold.
func CollectArray(elements iter.Seq[Value]) (Value, error) {
	// A Value takes several times the room of an element in an array.
	const most = MaxValueSize / int(unsafe.Sizeof(Value{}))
	var held []Value
	for element := range elements {
		held = append(held, element)
		if len(held) > most {
			return Null, pgerror.New(pgerror.ProgramLimitExceeded,
				"a string cannot be split into an array of more than %d elements", most)
		}
	}
	return ArrayValue(held)
}

// GenerateArray is ShapedArrayValue for elements that are computed from their
// index in row-major order. It asks for each more than once.
func GenerateArray(dims []Dim, element func(int) Value) (Value, error) {
	count, err := CountElements(dims)
	if err != nil {
		return Null, err
	}
	if count == 0 {
		dims = nil
	}
	header := append(make([]byte, 0, 1+MaxDims*dimSize), byte(len(dims)))
	for _, d := range dims {
		header = binary.LittleEndian.AppendUint32(header, uint32(d.Lower))
		header = binary.LittleEndian.AppendUint32(header, uint32(d.Length))
	}
	return encodeItems(header, count, element)
}

// CountElements returns how many elements an array of the given dimensions
// has, or an error if there can be no such array.
func CountElements(dims []Dim) (int, error) {
	if len(dims) > MaxDims {
		return 0, tooManyDims(len(dims))
	}
	count := min(len(dims), 1)
	for _, d := range dims {
		count *= d.Length
		if d.Length < 0 || count > MaxElements {
			return 0, pgerror.New(pgerror.ProgramLimitExceeded,
				"array size exceeds the maximum allowed (%d)", MaxElements)
		}
		if d.Upper() >= math.MaxInt32 {
			return 0, pgerror.New(pgerror.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
	}
	return count, nil
}

func tooManyDims(n int) error {
	return pgerror.New(pgerror.ProgramLimitExceeded,
		"number of array dimensions (%d) exceeds the maximum allowed (%d)", n, MaxDims)
}

// NumDims returns the number of dimensions of an array: zero if it is empty.
func (v Value) NumDims() int { return Array(v.S).NumDims() }

// Dim returns one dimension of an array, counted from zero.
func (v Value) Dim(i int) Dim { return Array(v.S).Dim(i) }

// Dims returns the dimensions of an array, in a new slice.
func (v Value) Dims() []Dim {
	dims := make([]Dim, v.NumDims())
	for i := range dims {
		dims[i] = v.Dim(i)
	}
	return dims
}

// Elements returns the elements of an array in row-major order.
func (v Value) Elements() Items { return Array(v.S).Elements() }

// Array is the bytes of an array. Unlike a [Value] it stays in registers, so kernels read arrays through it.
type Array string

// NumDims is [Value.NumDims].
func (a Array) NumDims() int {
	if a == "" {
		return 0
	}
	return int(a[0])
}

// Dim is [Value.Dim].
func (a Array) Dim(i int) Dim {
	both := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(string(a)), len(a))[1+i*dimSize:])
	return Dim{int(int32(both)), int(both >> 32)}
}

// Elements is [Value.Elements].
func (a Array) Elements() Items {
	if a.NumDims() == 0 {
		return Items{}
	}
	return readItems(string(a[1+int(a[0])*dimSize:]))
}

type arrayCodec struct{}

// key orders arrays by their elements, and then by their shapes.
func (arrayCodec) key(dst []byte, t Type, v Value) []byte {
	for _, e := range v.Elements().All() {
		dst = appendItemKey(dst, t.Element(), e)
	}
	dst = append(dst, 0, byte(v.NumDims()))
	for i := range v.NumDims() {
		dst = AppendKey(dst, Int4, IntValue(v.Dim(i).Length))
	}
	for i := range v.NumDims() {
		dst = AppendKey(dst, Int4, IntValue(v.Dim(i).Lower))
	}
	return dst
}

func (arrayCodec) appendBinary(dst []byte, t Type, v Value) []byte {
	var hasNull uint32
	for _, e := range v.Elements().All() {
		if e.Null {
			hasNull = 1
		}
	}
	dst = binary.BigEndian.AppendUint32(dst, uint32(v.NumDims()))
	dst = binary.BigEndian.AppendUint32(dst, hasNull)
	dst = binary.BigEndian.AppendUint32(dst, t.Element().OID())
	for i := range v.NumDims() {
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Dim(i).Length))
		dst = binary.BigEndian.AppendUint32(dst, uint32(v.Dim(i).Lower))
	}
	for _, e := range v.Elements().All() {
		dst = appendWireItem(dst, t.Element(), e)
	}
	return dst
}

func (arrayCodec) parseBinary(t Type, data []byte) (Value, error) {
	r := wireReader{data: data}
	numDims, flags, oid := r.int32(), r.int32(), uint32(r.int32())
	switch {
	case r.short || numDims < 0 || flags&^1 != 0:
		return Null, invalidBinary(t)
	case numDims > MaxDims:
		return Null, tooManyDims(numDims)
	case namesOtherType(oid, t.Element()):
		return Null, pgerror.New(pgerror.DatatypeMismatch,
			"binary data has array element type %d instead of expected %d (%s)", oid, t.Element().OID(), t.Element())
	}
	dims := make([]Dim, numDims)
	for i := range dims {
		dims[i] = Dim{Length: r.int32(), Lower: r.int32()}
	}
	count, err := CountElements(dims)
	if err != nil {
		return Null, err
	}
	var elements []Value
	for range count {
		e, err := r.item(t.Element())
		if err != nil {
			return Null, err
		}
		elements = append(elements, e)
	}
	if r.short || len(r.data) > 0 {
		return Null, invalidBinary(t)
	}
	return ShapedArrayValue(dims, elements)
}
