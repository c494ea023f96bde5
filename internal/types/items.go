package types

import (
	"encoding/binary"
	"iter"
	"slices"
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
type Items struct {
	// slots starts with the count.
	slots, data string
}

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
	return Items{s[:end], s[end:]}
}

// Len returns the number of items.
func (l Items) Len() int { return max(len(l.slots)/slotSize-1, 0) }

// At returns the item at index i, counted from zero. Its bytes are shared.
func (l Items) At(i int) Value {
	s, slot := l.item(i)
	switch {
	case slot&slotNull != 0:
		return Null
	case slot&slotInteger == 0:
		return TextValue(s)
	case len(s) == 4:
		return IntValue(int32(uint32At(s, 0)))
	}
	return IntValue(int64(uint32At(s, 0)) | int64(uint32At(s, 4))<<32)
}

// String is At for items of LayoutBytes.
func (l Items) String(i int) (s string, null bool) {
	s, slot := l.item(i)
	return s, slot&slotNull != 0
}

func (l Items) item(i int) (s string, slot uint32) {
	// Before the first slot is the count, which is masked away.
	both := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(l.slots), len(l.slots))[i*slotSize:])
	start, slot := uint32(both)&slotEndMask&-uint32(min(i, 1)), uint32(both>>32)
	return l.data[start : slot&slotEndMask], slot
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
	var w ItemWriter
	w.start(append(make([]byte, 0, size), header...), count)
	for i := range count {
		w.Add(item(i))
	}
	return BytesValue(w.encoded), nil
}

// ItemWriter encodes items whose number is known. It can be used again, and keeps its memory.
type ItemWriter struct {
	encoded []byte
	// The next slot, and the first item's bytes, are at these offsets.
	slot, data int
}

// StartArray begins an array of one dimension. The last one is then no longer valid.
func (w *ItemWriter) StartArray(d Dim) {
	header := w.encoded[:0]
	header = append(header, byte(min(d.Length, 1)))
	if d.Length > 0 {
		header = binary.LittleEndian.AppendUint64(header, uint64(uint32(d.Lower))|uint64(d.Length)<<32)
	}
	w.start(header, d.Length)
}

func (w *ItemWriter) start(header []byte, count int) {
	b := binary.LittleEndian.AppendUint32(header, uint32(count))
	w.slot, w.data = len(b), len(b)+slotSize*count
	w.encoded = slices.Grow(b, slotSize*count)[:w.data]
}

// Add writes the next item. A numeric must be in the dynamic form.
func (w *ItemWriter) Add(v Value) {
	switch {
	case v.Null:
		w.end(slotNull)
	case v.N == 0:
		w.AddString(v.S)
	case v.N == int64(int32(v.N)):
		w.encoded = binary.LittleEndian.AppendUint32(w.encoded, uint32(v.N))
		w.end(slotInteger)
	default:
		w.encoded = binary.LittleEndian.AppendUint64(w.encoded, uint64(v.N))
		w.end(slotInteger)
	}
}

// AddString is Add for a value of LayoutBytes that is not NULL.
func (w *ItemWriter) AddString(s string) {
	w.encoded = append(w.encoded, s...)
	w.end(0)
}

// AddItems writes the items of l from index from up to to.
func (w *ItemWriter) AddItems(l Items, from, to int) {
	for i := from; i < to; i++ {
		s, slot := l.item(i)
		w.encoded = append(w.encoded, s...)
		w.end(slot &^ slotEndMask)
	}
}

func (w *ItemWriter) end(kind uint32) {
	binary.LittleEndian.PutUint32(w.encoded[w.slot:], kind|uint32(len(w.encoded)-w.data))
	w.slot += slotSize
}

// Bytes returns what has been written, whatever its size.
func (w *ItemWriter) Bytes() []byte { return w.encoded }

// Value returns what has been written, unless it is too large.
func (w *ItemWriter) Value() (Value, error) { return BytesValue(w.encoded), CheckSize(len(w.encoded)) }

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
