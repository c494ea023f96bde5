// Package arrow reads Arrow's IPC files, which are also called Feather, and its streams as tables.
//
// Both are a schema, and then dictionaries and record batches, each a message of
// metadata and a body. A file ends with a footer that says where they lie; a stream
// is walked from message to message. Describing either reads only the metadata,
// and groups the batches into parts.
//
// arrow-go decodes the messages. It believes the counts and depths that they claim,
// so metadata.go checks those first, and its buffers come from the query's account.
package arrow

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// A part ends with the batch that brings it to so many bytes or rows.
	partBytes = 4 << 20
	partRows  = 1 << 16
	// maxDictionaries bounds what describing a file takes, for which arrow-go loads them.
	maxDictionaries = 2 << 30
)

// Format is Arrow as a [format.Format].
type Format struct{}

// place is the layout of a part.
type place struct {
	// The batches lie in Size bytes from Offset on.
	Offset, Size int64
	// Head is how many bytes at the start of a stream hold its schema and first
	// dictionaries. It is 0 for a file, in which the part starts with this Batch.
	Head, Batch int64
}

func (p place) encode() []byte {
	layout, _ := binary.Append(nil, binary.LittleEndian, p) // it has a fixed size
	return layout
}

func decodePlace(layout []byte) (p place, err error) {
	_, err = binary.Decode(layout, binary.LittleEndian, &p)
	return p, err
}

// Ranges implements [format.Locator].
func (Format) Ranges(req format.OpenRequest) []readahead.Range {
	p, err := decodePlace(req.Part.Layout)
	if err != nil || len(req.Wanted) == 0 {
		return nil
	}
	return []readahead.Range{{Offset: p.Offset, Length: min(p.Size, 16*partBytes)}}
}

// Describe implements [format.Format].
func (Format) Describe(file objstore.Reader, path string) (*format.File, error) {
	// The reads of a file to describe end with its statement.
	s := survey{file: format.NewBuffered(context.Background(), file)}
	if err := s.run(); err != nil {
		return nil, format.Blame("Arrow", path, err)
	}
	return &s.described, nil
}

// survey is one pass over the metadata of a file or a stream.
type survey struct {
	file      objstore.Reader
	described format.File
	batches   int64
	// head is as in a place. With evolving, a stream has changed a dictionary since,
	// so no later batch can start a part.
	head     int64
	evolving bool
}

func (s *survey) run() (err error) {
	defer format.CatchDamage(&err)
	start := make([]byte, min(int64(len(ipc.Magic)), s.file.Size()))
	if err := format.ReadFull(s.file, start, 0); err != nil {
		return err
	}
	if bytes.Equal(start, ipc.Magic) {
		err = s.walkFooter()
	} else {
		err = s.walkStream()
	}
	if err != nil {
		return err
	}
	return s.readColumns()
}

func (s *survey) walkFooter() error {
	dictionaries, batches, err := readFooter(s.file)
	if err != nil {
		return err
	}
	for i, offset := range append(dictionaries, batches...) {
		m, err := readMessage(s.file, offset)
		if err != nil {
			return err
		}
		isBatch := i >= len(dictionaries)
		if isBatch && m.kind != ipc.MessageRecordBatch || !isBatch && m.kind != ipc.MessageDictionaryBatch {
			return errMisplaced(m)
		}
		if isBatch {
			s.addBatch(m)
		}
	}
	return nil
}

func errMisplaced(m message) error {
	return fmt.Errorf("the message at byte %d is out of place", m.start)
}

func (s *survey) walkStream() error {
	m, err := readMessage(s.file, 0)
	isNoMessage := err != nil && !m.marked && pgerror.CodeOf(err) == pgerror.InternalError
	if isNoMessage || err == nil && m.kind != ipc.MessageSchema {
		return pgerror.New(pgerror.DataCorrupted, "it is not an Arrow file or stream")
	}
	for s.head = m.end; err == nil && m.end < s.file.Size(); {
		m, err = readMessage(s.file, m.end)
		switch {
		case err != nil:
		case m.kind == ipc.MessageRecordBatch:
			s.addBatch(m)
		case m.kind == ipc.MessageDictionaryBatch && s.batches == 0:
			s.head = m.end
		case m.kind == ipc.MessageDictionaryBatch:
			s.evolving = true
		case m.kind != ipc.MessageNone:
			err = errMisplaced(m)
		case m.end < s.file.Size():
			err = errors.New("more follows the end of its stream")
		}
	}
	return err
}

func (s *survey) addBatch(m message) {
	parts := s.described.Parts
	next := format.Part{Rows: m.rows, Layout: place{m.start, m.end - m.start, s.head, s.batches}.encode()}
	s.batches++
	if len(parts) > 0 {
		last := &parts[len(parts)-1]
		p, _ := decodePlace(last.Layout) // it was encoded above
		if s.evolving || last.Rows == 0 || last.Rows < partRows && p.Size < partBytes {
			p.Size = max(p.Size, m.end-p.Offset)
			last.Rows, last.Layout = last.Rows+m.rows, p.encode()
			return
		}
		next.First = last.First + last.Rows
	}
	s.described.Parts = append(s.described.Parts, next)
}

func (s *survey) readColumns() error {
	account := memory.NewPool(maxDictionaries).Open()
	defer account.Close()
	source := batchSource{allocator: allocator{account: account}}
	defer source.close()
	if err := source.seek(s.file, place{Head: s.head}); err != nil {
		return err
	}
	for _, f := range source.schema().Fields() {
		t, err := typeOf(f)
		if err != nil {
			return err
		}
		column := format.Column{Name: rowwise.Name(f.Name), Type: t, Untyped: isListOfNulls(f.Type)}
		s.described.Columns = append(s.described.Columns, column)
	}
	parts := s.described.Parts
	if len(parts) > 0 && parts[len(parts)-1].Rows == 0 {
		s.described.Parts = parts[:len(parts)-1]
	}
	chunks := make([]format.Chunk, len(s.described.Columns))
	for i := range parts {
		parts[i].Chunks = chunks
	}
	return nil
}
