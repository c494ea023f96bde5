package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	maxMetadata = 64 << 20
	// maxNesting is as deep as arrow-go reads.
	maxNesting = 64
	wordSize   = 4
	// continuation marks the start of a message, except in streams from before Arrow 0.15.
	continuation = 0xFFFFFFFF
)

// The numbers of fields in Arrow's FlatBuffers tables.
const (
	messageKind, messageHeader, messageBodySize, messageNotes  = 1, 2, 3, 4
	footerSchema, footerDictionaries, footerBatches            = 1, 2, 3
	schemaFields, schemaNotes                                  = 1, 2
	fieldName, fieldKind, fieldType, fieldChildren, fieldNotes = 0, 2, 3, 5, 6
	batchRows, batchBuffers, batchViewBuffers                  = 0, 2, 4
	dictionaryData                                             = 1
	noteKey, noteValue                                         = 0, 1
	// typeList is a timestamp's zone, and a union's codes.
	typeList                 = 1
	kindTimestamp, kindUnion = 10, 14
)

var errMetadata = errors.New("its metadata is malformed")

// message is where one lies, and what it holds. The end of a stream is of the kind MessageNone.
type message struct {
	start, end int64
	// marked says that it starts with the continuation marker.
	marked bool
	kind   ipc.MessageType
	rows   int64
}

// readMessage reads and checks the metadata of the message at an offset.
func readMessage(file objstore.Reader, offset int64) (m message, err error) {
	defer format.CatchDamage(&err)
	m.start, m.end = offset, offset
	size := uint32(continuation)
	for words := 0; size == continuation && words < 2; words++ {
		var word [wordSize]byte
		if err := format.ReadFull(file, word[:], m.end); err != nil {
			return m, err
		}
		size, m.end = binary.LittleEndian.Uint32(word[:]), m.end+wordSize
		m.marked = m.marked || size == continuation
	}
	if size == 0 {
		return m, nil
	}
	root, c, err := readTable(file, m.end, int64(size))
	if err != nil {
		return m, err
	}
	body := root.GetInt64Slot(slotOffset(messageBodySize), 0)
	if body < 0 || body > file.Size()-m.end-int64(size) {
		return m, format.ErrCutShort
	}
	m.end += int64(size) + body
	m.kind = ipc.MessageType(root.GetByteSlot(slotOffset(messageKind), 0))
	c.notes(root, messageNotes)
	switch header := root.child(messageHeader); m.kind {
	case ipc.MessageSchema:
		c.schema(header)
	case ipc.MessageRecordBatch:
		m.rows = c.batch(header)
	case ipc.MessageDictionaryBatch:
		c.batch(header.child(dictionaryData))
	default:
		return m, fmt.Errorf("a message of the kind %s is no part of a table", m.kind)
	}
	return m, c.err
}

// readFooter checks a file's schema, and returns the offsets of its other messages.
func readFooter(file objstore.Reader) (dictionaries, batches []int64, err error) {
	trailer := make([]byte, wordSize+len(ipc.Magic))
	end := max(0, file.Size()-int64(len(trailer)))
	if err := format.ReadFull(file, trailer, end); err != nil {
		return nil, nil, err
	}
	if !bytes.HasSuffix(trailer, ipc.Magic) {
		return nil, nil, fmt.Errorf("%w: it has no footer", format.ErrCutShort)
	}
	size := int64(binary.LittleEndian.Uint32(trailer))
	footer, c, err := readTable(file, end-size, size)
	if err != nil {
		return nil, nil, err
	}
	c.schema(footer.child(footerSchema))
	offsets := func(number int) (found []int64) {
		const blockSize = 24 // of which the offset comes first
		start, n := c.vector(footer, number, blockSize)
		for i := range n {
			found = append(found, footer.GetInt64(start+i*blockSize))
		}
		return found
	}
	dictionaries, batches = offsets(footerDictionaries), offsets(footerBatches)
	return dictionaries, batches, c.err
}

// table is one of FlatBuffers. Its methods panic at an offset that lies outside the buffer.
type table struct{ flatbuffers.Table }

func readTable(file objstore.Reader, offset, size int64) (table, *checker, error) {
	if offset < 0 || size < wordSize || size > maxMetadata {
		return table{}, nil, errMetadata
	}
	if size > file.Size()-offset {
		return table{}, nil, format.ErrCutShort
	}
	data := make([]byte, size)
	if err := format.ReadFull(file, data, offset); err != nil {
		return table{}, nil, err
	}
	// A writer may store a string once that many fields have.
	const sharing = 1 << 20
	return table{flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}, &checker{budget: size + sharing}, nil
}

func slotOffset(number int) flatbuffers.VOffsetT {
	return flatbuffers.VOffsetT((flatbuffers.VtableMetadataFields + number) * flatbuffers.SizeVOffsetT)
}

// slot returns where in the table one of its fields lies, or 0 if it is absent.
func (t table) slot(number int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(slotOffset(number)))
}

func (t table) child(number int) (child table) {
	if t.slot(number) == 0 {
		panic(errMetadata)
	}
	t.Union(&child.Table, t.slot(number))
	return child
}

// checker walks metadata as arrow-go will. Sound metadata holds no more than its
// size, whereas offsets that point at each other can describe a tree without end.
type checker struct {
	budget int64
	err    error
}

// vector returns where the elements of a vector or a string start, and their number.
func (c *checker) vector(t table, number int, elementSize int64) (start, n flatbuffers.UOffsetT) {
	at := t.slot(number)
	if at == 0 || c.err != nil {
		return 0, 0
	}
	n = flatbuffers.UOffsetT(t.VectorLen(at))
	c.budget -= int64(n) * elementSize
	if c.budget < 0 {
		c.err = errMetadata
		return 0, 0
	}
	return t.Vector(at), n
}

func (c *checker) tables(t table, number int, visit func(table)) {
	const leastTable = 3 * wordSize
	start, n := c.vector(t, number, leastTable)
	for i := flatbuffers.UOffsetT(0); i < n && c.err == nil; i++ {
		visit(table{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(start + i*wordSize)}})
	}
}

func (c *checker) notes(t table, number int) {
	c.tables(t, number, func(note table) {
		c.vector(note, noteKey, 1)
		c.vector(note, noteValue, 1)
	})
}

func (c *checker) schema(schema table) {
	c.notes(schema, schemaNotes)
	c.tables(schema, schemaFields, func(field table) { c.field(field, 0) })
}

func (c *checker) field(field table, depth int) {
	if depth > maxNesting {
		c.err = pgerror.New(pgerror.ProgramLimitExceeded, "a column is nested more than %d deep", maxNesting)
		return
	}
	c.vector(field, fieldName, 1)
	c.notes(field, fieldNotes)
	if kind := field.GetByteSlot(slotOffset(fieldKind), 0); kind == kindTimestamp || kind == kindUnion {
		c.vector(field.child(fieldType), typeList, 1)
	}
	c.tables(field, fieldChildren, func(child table) { c.field(child, depth+1) })
}

// batch returns the number of rows.
func (c *checker) batch(batch table) int64 {
	const bufferSize, countSize = 16, 8
	_, buffers := c.vector(batch, batchBuffers, bufferSize)
	start, n := c.vector(batch, batchViewBuffers, countSize)
	for i := range n {
		if batch.GetUint64(start+i*countSize) > uint64(buffers) {
			c.err = errMetadata
		}
	}
	rows := batch.GetInt64Slot(slotOffset(batchRows), 0)
	if rows < 0 || rows > math.MaxInt32 {
		c.err = fmt.Errorf("a batch claims %d rows", rows)
	}
	return rows
}
