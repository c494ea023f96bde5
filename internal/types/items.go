package types

import (
	"encoding/binary"
	"iter"
	"unsafe"

	"github.com/dfd-sql/dfd/pgerror"
)

// Items are the elements of an array or the fields of a record, read in place.
//
// They are encoded as a count, one slot per item, and the items' bytes. The
// count and the slots take four bytes each, little-endian as every number here
// is. A slot's low 30 bits say where its item ends among the bytes, and the top
// two what it is: a byte string, an integer of four or eight bytes (Value.N),
// or NULL. So reading needs no type, and any item is found in constant time.
type Items struct{ slots, data string }

const (
	slotSize    = 4
	slotEndMask = 1<<30 - 1
	slotInteger = 1 << 30
	slotNull    = 2 << 30
)

func readItems(s string) Items {
	if s == "" {
		return Items{}
	}
	end := slotSize + slotSize*int(uint32At(s, 0))
	return Items{s[slotSize:end], s[end:]}
}

// Len returns the number of items.
func (l Items) Len() int { return len(l.slots) / slotSize }

// At returns the item at index i, counted from zero. Its bytes are shared.
func (l Items) At(i int) Value {
	var start uint32
	if i > 0 {
		start = uint32At(l.slots, (i-1)*slotSize) & slotEndMask
	}
	slot := uint32At(l.slots, i*slotSize)
	switch s := l.data[start : slot&slotEndMask]; {
	case slot&slotNull != 0:
		return Null
	case slot&slotInteger == 0:
		return TextValue(s)
	case len(s) == 4:
		return IntValue(int32(uint32At(s, 0)))
	default:
		return IntValue(int64(uint32At(s, 0)) | int64(uint32At(s, 4))<<32)
	}
}

// All yields each item with its index.
func (l Items) All() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		for i := range l.Len() {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}

// Values returns the items in a new slice.
func (l Items) Values() []Value {
	values := make([]Value, l.Len())
	for i := range values {
		values[i] = l.At(i)
	}
	return values
}

// encodeItems returns header followed by count items.
func encodeItems(header []byte, count int, item func(int) Value) (Value, error) {
	size := len(header) + slotSize
	for i := range count {
		size += slotSize + itemSize(item(i))
	}
	if err := CheckSize(size); err != nil {
		return Null, err
	}
	b := make([]byte, size)
	slots := b[copy(b, header):]
	binary.LittleEndian.PutUint32(slots, uint32(count))
	slots = slots[slotSize:]
	data := slots[slotSize*count:][:0]
	for i := range count {
		var kind uint32
		switch v := item(i); {
		case v.Null:
			kind = slotNull
		case v.N == 0:
			data = append(data, v.S...)
		case itemSize(v) == 4:
			kind, data = slotInteger, binary.LittleEndian.AppendUint32(data, uint32(v.N))
		default:
			kind, data = slotInteger, binary.LittleEndian.AppendUint64(data, uint64(v.N))
		}
		binary.LittleEndian.PutUint32(slots[i*slotSize:], kind|uint32(len(data)))
	}
	return BytesValue(b), nil
}

func itemSize(v Value) int {
	switch {
	case v.Null:
		return 0
	case v.N == 0:
		return len(v.S)
	case v.N == int64(int32(v.N)):
		return 4
	}
	return 8
}

func uint32At(s string, i int) uint32 {
	s = s[i : i+4]
	return uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24
}

// BytesValue returns a value of LayoutBytes that shares b, which must not
// change while the value is in use.
func BytesValue(b []byte) Value { return Value{S: unsafe.String(unsafe.SliceData(b), len(b))} }

// CheckSize refuses a value of more than MaxValueSize bytes.
func CheckSize(size int) error {
	if size > MaxValueSize {
		return pgerror.New(pgerror.ProgramLimitExceeded, "a value cannot be larger than %d bytes", MaxValueSize)
	}
	return nil
}

// appendItemKey appends the key of an item, which sorts NULL last. A zero byte
// sorts before any item, and so can end a list.
func appendItemKey(dst []byte, t Type, v Value) []byte {
	if v.Null {
		return append(dst, 2)
	}
	return AppendKey(append(dst, 1), t, v)
}

// appendWireItem appends an item as the protocol does: its length, which is -1
// for NULL, and its binary form.
func appendWireItem(dst []byte, t Type, v Value) []byte {
	dst = append(dst, 0xFF, 0xFF, 0xFF, 0xFF)
	if start := len(dst); !v.Null {
		dst = AppendBinary(dst, t, v)
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	}
	return dst
}

// wireReader reads the binary form of an array or a record.
type wireReader struct {
	data  []byte
	short bool // a read went past the end
}

func (r *wireReader) int32() int {
	if len(r.data) < 4 {
		r.short = true
		return 0
	}
	n := int32(binary.BigEndian.Uint32(r.data))
	r.data = r.data[4:]
	return int(n)
}

func (r *wireReader) item(t Type) (Value, error) {
	n := r.int32()
	switch {
	case r.short || n < -1 || n > len(r.data):
		return Null, pgerror.New(pgerror.InvalidBinaryRepresentation, "insufficient data left in message")
	case n == -1:
		return Null, nil
	}
	data := r.data[:n]
	r.data = r.data[n:]
	return ParseBinary(t, data)
}
