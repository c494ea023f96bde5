package copydata

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"strings"
	"unicode"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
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
	columns []encodedColumn // of the batch being written
	// sparesNumbers says that no option gives a meaning to the text of a number, a date or a time.
	sparesNumbers bool
}

type encodedColumn struct {
	*vector.Vector
	printer vector.Printer
	codec   types.Codec
	// harmless says that no value can need quotes or escapes.
	harmless bool
}

// numberMarks is all that the text of a number or a date holds, beside letters and digits.
const numberMarks = "+-./: "

func occursInNumbers(c rune) bool {
	return unicode.IsLetter(c) || unicode.IsDigit(c) || strings.ContainsRune(numberMarks, c)
}

// isNumber reports whether t is a number, a date or a time that is printed with no name of a zone.
func isNumber(t types.Type, settings *types.Settings) bool {
	switch t.Kind {
	case types.KindBool, types.KindInt2, types.KindInt4, types.KindInt8, types.KindNumeric,
		types.KindFloat4, types.KindFloat8, types.KindDate, types.KindTime, types.KindTimestamp:
		return true
	}
	return t.Is(types.KindTimestampTZ) && settings.DateStyle.Output == datetime.OutputISO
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
	nullIsNoNumber := e.Null == "" || strings.ContainsFunc(e.Null, func(c rune) bool { return !occursInNumbers(c) })
	e.sparesNumbers = nullIsNoNumber && !bytes.ContainsFunc(special, occursInNumbers)
	if e.Format == Binary {
		e.line = append([]byte(signature), make([]byte, 8)...)
	}
	if e.Header == NoHeader {
		return e, nil
	}
	for i, column := range e.Columns {
		if i > 0 {
			e.line = append(e.line, e.Delimiter)
		}
		e.line = e.protect(append(e.line, column.Name...), len(e.line), false)
	}
	e.line = append(e.line, '\n')
	return e, e.flush()
}

// Fork returns an encoder of more rows of the same data, which needs no Close.
// What it writes to w belongs after all that e has written by now.
func (e *Encoder) Fork(w io.Writer) (*Encoder, error) {
	fork := *e
	fork.w, fork.line, fork.scratch, fork.columns = w, nil, nil, nil
	return &fork, e.flush()
}

// Write writes the rows of b.
func (e *Encoder) Write(b *vector.Batch) error {
	e.columns = e.columns[:0]
	for i, v := range b.Columns {
		e.columns = append(e.columns, encodedColumn{
			Vector: v, printer: vector.NewPrinter(v, v.Type, e.Settings), codec: types.CodecOf(v.Type),
			harmless: e.sparesNumbers && isNumber(v.Type, e.Settings) && !e.Columns[i].ForceQuote,
		})
	}
	for row := range b.Rows {
		if e.Format == Binary {
			e.appendBinary(b, row)
		} else {
			e.appendLine(row)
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
			e.line = e.columns[i].codec.AppendBinary(e.line, v.Value(row))
			binary.BigEndian.PutUint32(e.line[start-4:], uint32(len(e.line)-start))
		}
	}
}

func (e *Encoder) appendLine(row int) {
	line := e.line
	for i := range e.columns {
		if i > 0 {
			line = append(line, e.Delimiter)
		}
		switch c := &e.columns[i]; {
		case c.IsNull(row):
			line = append(line, e.Null...)
		case c.harmless:
			line = c.printer.Append(line, row)
		default:
			line = e.protect(c.printer.Append(line, row), len(line), e.Columns[i].ForceQuote)
		}
	}
	line = append(line, '\n')
	e.line = line
}

// protect escapes or quotes the field that the line holds from start on, if a
// reader would otherwise take it for something else.
func (e *Encoder) protect(line []byte, start int, needed bool) []byte {
	field := line[start:]
	needed = needed || e.hasSpecial(field)
	if e.Format == CSV {
		needed = needed || string(field) == e.Null || len(e.Columns) == 1 && string(field) == endMarker
		needed = needed || e.QuoteTextNull && string(field) == `\N`
	}
	if !needed {
		return line
	}
	e.scratch = append(e.scratch[:0], field...)
	if e.Format == CSV {
		return e.appendQuoted(line[:start], e.scratch)
	}
	return e.appendEscaped(line[:start], e.scratch)
}

func (e *Encoder) hasSpecial(field []byte) bool {
	bit := func(c byte) int { return vector.Bit(e.special[c]) }
	found := 0
	for ; len(field) >= 4; field = field[4:] {
		found |= bit(field[0]) | bit(field[1]) | bit(field[2]) | bit(field[3])
	}
	for _, c := range field {
		found |= bit(c)
	}
	return found != 0
}

func (e *Encoder) appendQuoted(line, field []byte) []byte {
	line = append(line, e.Quote)
	for _, c := range field {
		if c == e.Quote || c == e.Escape {
			line = append(line, e.Escape)
		}
		line = append(line, c)
	}
	return append(line, e.Quote)
}

func (e *Encoder) appendEscaped(line, field []byte) []byte {
	for _, c := range field {
		if e.special[c] {
			line = append(line, '\\')
			if i := strings.IndexByte(controlBytes, c); i >= 0 {
				c = controlLetters[i]
			}
		}
		line = append(line, c)
	}
	return line
}
