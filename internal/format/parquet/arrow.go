package parquet

import (
	"bytes"
	"encoding/base64"

	flatbuffers "github.com/google/flatbuffers/go"
)

// This file walks the flatbuffer of an Arrow schema. The reader of arrow-go would
// allocate whatever a damaged one claims, and follow fields that contain themselves.

// The slots of the tables in Arrow's Message.fbs and Schema.fbs.
const (
	messageHeader   = 2
	schemaFields    = 1
	fieldName       = 0
	fieldTypeKind   = 2
	fieldType       = 3
	fieldDictionary = 4
	fieldChildren   = 5
	durationUnit    = 0

	arrowDuration = 18 // a member of the union Type
)

// arrowLeaf is what Arrow knew of a leaf, and Parquet's schema does not say.
type arrowLeaf struct {
	duration    timeUnit // 0 unless it is one
	categorical bool
}

// arrowWalker collects leaves. A sound schema has fewer fields than bytes, so that bounds its work.
type arrowWalker struct {
	budget int
	leaves []arrowLeaf
}

// readArrowSchema returns the leaves of each column, by its name. A schema that is
// damaged says nothing, as a file is whole without one.
func readArrowSchema(note []byte) map[string][]arrowLeaf {
	data, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(note, "="))
	if err != nil || len(note) == 0 {
		return nil
	}
	// The library panics on an offset that lies outside the buffer.
	defer func() { _ = recover() }()
	const lengthSize = 4
	data = bytes.TrimPrefix(data, []byte{0xFF, 0xFF, 0xFF, 0xFF})[lengthSize:]
	message := flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
	w := arrowWalker{budget: len(data)}
	columns := map[string][]arrowLeaf{}
	for _, field := range w.tables(subtable(message, messageHeader), schemaFields) {
		w.leaves = nil
		w.walk(field, 0)
		if at := slot(field, fieldName); at != 0 {
			name := field.ByteVector(field.Pos + at)
			w.budget -= len(name)
			columns[string(name)] = w.leaves
		}
		if w.budget < 0 {
			return nil
		}
	}
	return columns
}

func slotOffset(number int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + number) * flatbuffers.SizeVOffsetT)
}

// slot returns where in a table one of its fields lies, or 0 if it is absent.
func slot(t flatbuffers.Table, number int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOffset(number)))
}

func subtable(t flatbuffers.Table, number int) (sub flatbuffers.Table) {
	t.Union(&sub, slot(t, number))
	return sub
}

// tables returns the elements of a vector.
func (w *arrowWalker) tables(t flatbuffers.Table, number int) (elements []flatbuffers.Table) {
	at := slot(t, number)
	if at == 0 {
		return nil
	}
	w.budget -= t.VectorLen(at)
	for i := 0; i < t.VectorLen(at) && w.budget >= 0; i++ {
		position := t.Indirect(t.Vector(at) + flatbuffers.UOffsetT(i*flatbuffers.SizeUOffsetT))
		elements = append(elements, flatbuffers.Table{Bytes: t.Bytes, Pos: position})
	}
	return elements
}

func (w *arrowWalker) walk(field flatbuffers.Table, depth int) {
	if depth > maxNesting {
		w.budget = -1
	}
	children := w.tables(field, fieldChildren)
	for _, child := range children {
		w.walk(child, depth+1)
	}
	if len(children) > 0 {
		return
	}
	l := arrowLeaf{categorical: slot(field, fieldDictionary) != 0}
	if field.GetByteSlot(slotOffset(fieldTypeKind), 0) == arrowDuration {
		const milliseconds = 1
		duration := subtable(field, fieldType)
		unit := duration.GetInt16Slot(slotOffset(durationUnit), milliseconds)
		l.duration = [...]timeUnit{seconds, millis, micros, nanos}[unit]
	}
	w.leaves = append(w.leaves, l)
}
