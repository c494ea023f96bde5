package thrift

import "encoding/binary"

// Writer appends structs in the compact protocol. The fields of each come in the order of their IDs.
type Writer struct {
	Data []byte
	// last is the ID of the current struct's last field.
	last int
}

func (w *Writer) field(id int, t byte) {
	if delta := id - w.last; delta > 0 && delta <= 0xF {
		w.Data = append(w.Data, byte(delta)<<4|t)
	} else {
		w.Data = binary.AppendVarint(append(w.Data, t), int64(id))
	}
	w.last = id
}

// Bool writes a field.
func (w *Writer) Bool(id int, b bool) {
	if b {
		w.field(id, typeTrue)
	} else {
		w.field(id, typeFalse)
	}
}

// Int8 writes a field.
func (w *Writer) Int8(id int, n int64) {
	w.field(id, typeByte)
	w.Data = append(w.Data, byte(n))
}

// Int32 writes a field, which may be an enum.
func (w *Writer) Int32(id int, n int64) {
	w.field(id, typeInt32)
	w.Data = binary.AppendVarint(w.Data, n)
}

// Int64 writes a field.
func (w *Writer) Int64(id int, n int64) {
	w.field(id, typeInt64)
	w.Data = binary.AppendVarint(w.Data, n)
}

// String writes a field, which may be binary.
func (w *Writer) String(id int, s string) {
	w.field(id, typeBinary)
	w.string(s)
}

func (w *Writer) string(s string) {
	w.Data = append(binary.AppendUvarint(w.Data, uint64(len(s))), s...)
}

// Struct writes a field that is a struct or a union.
func (w *Writer) Struct(id int, fields func()) {
	w.field(id, typeStruct)
	w.Message(fields)
}

// Member writes a field that is a union, whose chosen member is an empty struct.
func (w *Writer) Member(id, member int) {
	w.Struct(id, func() { w.Struct(member, func() {}) })
}

// Message writes a struct that is no field.
func (w *Writer) Message(fields func()) {
	outer := w.last
	w.last = 0
	fields()
	w.Data, w.last = append(w.Data, typeNone), outer
}

func (w *Writer) list(id int, element byte, n int) {
	w.field(id, typeList)
	w.Data = append(w.Data, byte(min(n, 0xF))<<4|element)
	if n >= 0xF {
		w.Data = binary.AppendUvarint(w.Data, uint64(n))
	}
}

// Structs writes a field that is a list of n structs.
func (w *Writer) Structs(id, n int, fields func(i int)) {
	w.list(id, typeStruct, n)
	for i := range n {
		w.Message(func() { fields(i) })
	}
}

// Int32s writes a field that is a list.
func (w *Writer) Int32s(id int, list []int64) {
	w.list(id, typeInt32, len(list))
	for _, n := range list {
		w.Data = binary.AppendVarint(w.Data, n)
	}
}

// Strings writes a field that is a list.
func (w *Writer) Strings(id int, list []string) {
	w.list(id, typeBinary, len(list))
	for _, s := range list {
		w.string(s)
	}
}
