// Package avro reads Avro's container files as tables.
//
// A file is a header, which holds the schema, and then blocks of records that
// each end with the header's marker. There is no index, so describing a file hops
// from block to block, and groups them into parts.
//
// github.com/twmb/avro reads the header, checks the schema and decompresses the
// blocks. The records are decoded here, straight into vectors, so that a field
// which no query wants is skipped, and no value is boxed or escapes accounting.
package avro

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/twmb/avro"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	magic      = "Obj\x01"
	markerSize = 16
	maxHeader  = 16 << 20
	// maxBlock bounds a block, before and after it is decompressed.
	maxBlock = 256 << 20
	// A part ends with the block that brings it to so many bytes or rows.
	partBytes = 4 << 20
	partRows  = 1 << 17
)

// Format is Avro as a [format.Format].
type Format struct{}

// header is the start of a file.
type header struct {
	size   int64
	codec  string
	marker [markerSize]byte
	// columns are the fields of each record.
	columns []field
	// julian says that the writer counts early days in the Julian calendar.
	julian bool
}

var metadataSchema = avro.MustParse(`{"type": "map", "values": "bytes"}`)

func readHeader(file objstore.Reader) (*header, error) {
	// Only decoding the header tells its size.
	for size := int64(16 << 10); ; size *= 4 {
		data := make([]byte, min(size, file.Size()))
		if err := format.ReadFull(file, data, 0); err != nil {
			return nil, err
		}
		if !bytes.HasPrefix(data, []byte(magic)) {
			return nil, pgerror.New(pgerror.DataCorrupted, "it is not an Avro file: it does not start with \"Obj\"")
		}
		var metadata map[string][]byte
		rest, err := metadataSchema.Decode(data[len(magic):], &metadata)
		switch {
		case err == nil && len(rest) >= markerSize:
			h := &header{size: int64(len(data) - len(rest) + markerSize), marker: [markerSize]byte(rest)}
			return h, h.take(metadata)
		case size >= file.Size() || size >= maxHeader:
			return nil, errors.New("its header is malformed or cut short")
		}
	}
}

func (h *header) take(metadata map[string][]byte) (err error) {
	h.codec = string(metadata["avro.codec"])
	_, h.julian = metadata["org.apache.spark.legacyDateTime"]
	h.julian = h.julian || strings.HasPrefix(string(metadata["org.apache.spark.version"]), "2.")
	h.columns, err = parseColumns(string(metadata["avro.schema"]))
	return err
}

// block is where some records lie.
type block struct {
	rows int64
	// The data is size bytes from offset on, and the marker follows it.
	offset, size int64
}

func (b block) end() int64 { return b.offset + b.size + markerSize }

// blockAt reads the start of a block, and checks the marker before it.
func (h *header) blockAt(file objstore.Reader, offset int64) (block, error) {
	var buffer [markerSize + 2*binary.MaxVarintLen64]byte
	n, err := file.ReadAt(buffer[:], offset-markerSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return block{}, err
	}
	if n < markerSize || [markerSize]byte(buffer[:]) != h.marker {
		return block{}, fmt.Errorf("no block ends at byte %d", offset)
	}
	if offset == file.Size() {
		return block{}, io.EOF
	}
	d := decoder{data: buffer[markerSize:n]}
	b := block{rows: d.long(), size: d.long()}
	b.offset = offset + int64(n-markerSize-len(d.data))
	switch {
	case d.err != nil || b.rows < 0 || b.rows > maxBlock || b.size < 0:
		return b, fmt.Errorf("the block at byte %d is malformed", offset)
	case b.size > file.Size() || b.end() > file.Size():
		return b, format.ErrCutShort
	case b.size > maxBlock:
		return b, pgerror.New(pgerror.ProgramLimitExceeded, "a block is larger than %d MB", maxBlock>>20)
	}
	return b, nil
}

// Describe implements [format.Format].
func (Format) Describe(file objstore.Reader, path string) (*format.File, error) {
	// The reads of a file to describe end with its statement.
	described, err := describe(format.NewBuffered(context.Background(), file))
	return described, format.Blame("Avro", path, err)
}

func describe(file objstore.Reader) (*format.File, error) {
	h, err := readHeader(file)
	if err != nil {
		return nil, err
	}
	if _, known := codecs[h.codec]; !known {
		return nil, pgerror.Unsupported("Avro's codec \"%s\"", h.codec)
	}
	described := &format.File{}
	for _, f := range h.columns {
		described.Columns = append(described.Columns, format.Column{Name: f.name, Type: f.sqlType})
	}
	part := format.Part{Chunks: make([]format.Chunk, len(h.columns))}
	for start, at := h.size, h.size; ; {
		b, err := h.blockAt(file, at)
		done := errors.Is(err, io.EOF)
		if err != nil && !done {
			return nil, err
		}
		if part.Rows > 0 && (done || at-start >= partBytes || part.Rows >= partRows) {
			part.Layout = encodeRange(readahead.Range{Offset: start, Length: at - start})
			described.Parts = append(described.Parts, part)
			start, part.First, part.Rows = at, part.First+part.Rows, 0
		}
		if done {
			return described, nil
		}
		at, part.Rows = b.end(), part.Rows+b.rows
	}
}

func encodeRange(r readahead.Range) []byte {
	layout, _ := binary.Append(nil, binary.LittleEndian, [2]int64{r.Offset, r.Length}) // it has a fixed size
	return layout
}

func decodeRange(layout []byte) readahead.Range {
	var r [2]int64
	_, _ = binary.Decode(layout, binary.LittleEndian, &r) // no block starts at 0, which a reader will report
	return readahead.Range{Offset: r[0], Length: r[1]}
}

// Ranges implements [format.Locator].
func (Format) Ranges(req format.OpenRequest) []readahead.Range {
	if len(req.Wanted) == 0 {
		return nil
	}
	// A reader looks at the marker before each block.
	r := decodeRange(req.Part.Layout)
	return []readahead.Range{{Offset: r.Offset - markerSize, Length: r.Length + markerSize}}
}
