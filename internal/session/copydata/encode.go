package copydata

import (
	"encoding/binary"
	"io"
	"math"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Encoder writes rows, each with one call to its writer.
type Encoder struct {
	Options
	// QuoteTextNull has CSV quote the string \N, which readers that guess take for NULL.
	QuoteTextNull bool

	w io.Writer
	// special marks the bytes that text escapes, or that CSV quotes.
	special [256]bool
	line    []byte // holds the header of binary data until the first write
	scratch []byte
	codecs  []types.Codec // for the batch being written
}

// NewEncoder starts the data.
func NewEncoder(w io.Writer, options Options) (*Encoder, error) {
	e := &Encoder{Options: options, w: w}
	special := []byte{e.Delimiter, e.Quote, '\n', '\r'}
	if e.Format == Text {
		special = append([]byte(controlBytes), e.Delimiter, '\\')
	}
	for _, c := range special {
		e.special[c] = true
	}
	if e.Format == Binary {
		e.line = append([]byte(signature), make([]byte, 8)...)
	}
	if e.Header == NoHeader {
		return e, nil
	}
	for i, column := range e.Columns {
		start := e.startField(i)
		e.line = append(e.line, column.Name...)
		e.protect(start, false)
	}
	e.line = append(e.line, '\n')
	return e, e.flush()
}

// Write writes the rows of b.
func (e *Encoder) Write(b *vector.Batch) error {
	e.codecs = e.codecs[:0]
	for _, v := range b.Columns {
		e.codecs = append(e.codecs, types.CodecOf(v.Type))
	}
	for row := range b.Rows {
		if e.Format == Binary {
			e.appendBinary(b, row)
		} else {
			e.appendLine(b, row)
		}
		if err := e.flush(); err != nil {
			return err
		}
	}
	return nil
}

// Close ends the data. It does not close the writer.
func (e *Encoder) Close() error {
	if e.Format != Binary {
		return nil
	}
	e.line = binary.BigEndian.AppendUint16(e.line, math.MaxUint16)
	return e.flush()
}

func (e *Encoder) flush() error {
	_, err := e.w.Write(e.line)
	e.line = e.line[:0]
	return err
}

func (e *Encoder) appendBinary(b *vector.Batch, row int) {
	e.line = binary.BigEndian.AppendUint16(e.line, uint16(len(b.Columns)))
	for i, v := range b.Columns {
		if e.line = binary.BigEndian.AppendUint32(e.line, math.MaxUint32); !v.IsNull(row) {
			start := len(e.line)
			e.line = e.codecs[i].AppendBinary(e.line, v.Value(row))
			binary.BigEndian.PutUint32(e.line[start-4:], uint32(len(e.line)-start))
		}
	}
}

func (e *Encoder) appendLine(b *vector.Batch, row int) {
	for i, v := range b.Columns {
		start := e.startField(i)
		if v.IsNull(row) {
			e.line = append(e.line, e.Null...)
			continue
		}
		e.line = e.codecs[i].AppendText(e.line, v.Value(row), e.Settings)
		e.protect(start, e.Columns[i].ForceQuote)
	}
	e.line = append(e.line, '\n')
}

func (e *Encoder) startField(i int) int {
	if i > 0 {
		e.line = append(e.line, e.Delimiter)
	}
	return len(e.line)
}

// protect escapes or quotes the field that the line holds from start on, if a
// reader would otherwise take it for something else.
func (e *Encoder) protect(start int, needed bool) {
	field := e.line[start:]
	specials := 0
	for _, c := range field {
		specials += vector.Bit(e.special[c])
	}
	needed = needed || specials > 0
	if e.Format == CSV {
		needed = needed || string(field) == e.Null || len(e.Columns) == 1 && string(field) == endMarker
		needed = needed || e.QuoteTextNull && string(field) == `\N`
	}
	if !needed {
		return
	}
	e.scratch, e.line = append(e.scratch[:0], field...), e.line[:start]
	if e.Format == CSV {
		e.appendQuoted(e.scratch)
	} else {
		e.appendEscaped(e.scratch)
	}
}

func (e *Encoder) appendQuoted(field []byte) {
	e.line = append(e.line, e.Quote)
	for _, c := range field {
		if c == e.Quote || c == e.Escape {
			e.line = append(e.line, e.Escape)
		}
		e.line = append(e.line, c)
	}
	e.line = append(e.line, e.Quote)
}

func (e *Encoder) appendEscaped(field []byte) {
	for _, c := range field {
		if e.special[c] {
			e.line = append(e.line, '\\')
			if i := strings.IndexByte(controlBytes, c); i >= 0 {
				c = controlLetters[i]
			}
		}
		e.line = append(e.line, c)
	}
}
