package copydata

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// field is a value of a record of text or CSV, with its escapes undone.
type field struct {
	text string // borrowed until the next record
	null bool
}

func (d *Decoder) readHeader() error {
	if _, err := d.readFields(); err != nil || d.Header != MatchHeader {
		return err
	}
	if len(d.fields) != len(d.Columns) {
		return malformed("wrong number of fields in header line: got %d, expected %d", len(d.fields), len(d.Columns))
	}
	for i, f := range d.fields {
		if want := d.Columns[i].Name; f.text != want {
			return malformed("column name mismatch in header line field %d: got \"%s\", expected \"%s\"", i+1, f.text, want)
		}
	}
	return nil
}

func (d *Decoder) readTextRow(row int) (size int, err error) {
	switch size, err = d.readFields(); {
	case err != nil, size == 0 && len(d.Columns) == 0:
		return 0, err
	case len(d.fields) > len(d.Columns):
		return 0, malformed("extra data after last expected column")
	case len(d.fields) < len(d.Columns):
		return 0, malformed("missing data for column \"%s\"", d.Columns[len(d.fields)].Name)
	}
	for i, f := range d.fields {
		c, value := &d.Columns[i], types.Null
		if isNull := f.null && !c.ForceNotNull || !f.null && c.ForceNull && f.text == d.Null; !isNull {
			value, err = d.codecs[i].Parse(f.text, d.Settings)
		}
		if err := d.store(i, row, value, err); err != nil {
			return 0, err
		}
	}
	return size, nil
}

// readFields cuts the next record into d.fields, and returns its size.
func (d *Decoder) readFields() (size int, err error) {
	record, err := d.readRecord()
	if err != nil {
		return 0, err
	}
	text := types.BytesValue(record).S
	if text == endMarker {
		return 0, io.EOF
	}
	if err := types.CheckText(text); err != nil {
		return 0, err
	}
	// Undoing escapes never lengthens a record, so the buffer will not move.
	d.fields, d.unescaped = d.fields[:0], slices.Grow(d.unescaped[:0], len(text))
	for {
		var f field
		var end int
		if d.Format == CSV {
			f, end, err = d.csvField(text)
		} else {
			f, end, err = d.textField(text)
		}
		// One field too many is enough to refuse the record.
		if d.fields = append(d.fields, f); err != nil || end == len(text) || len(d.fields) > len(d.Columns) {
			return len(record), err
		}
		text = text[end+1:]
	}
}

// readRecord returns the lines up to the first line break that is neither
// quoted nor escaped, without that break.
func (d *Decoder) readRecord() ([]byte, error) {
	d.line++
	d.record = d.record[:0]
	for state := (lexState{}); ; {
		piece, err := d.r.ReadSlice('\n')
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
		atEOF, complete := errors.Is(err, io.EOF), d.endsRecord(&state, piece)
		if len(d.record) > 0 || !complete {
			if len(d.record)+len(piece) > types.MaxValueSize {
				return nil, pgerror.New(pgerror.ProgramLimitExceeded, "a line of COPY data is longer than %d bytes", types.MaxValueSize)
			}
			d.record = append(d.record, piece...)
			piece = d.record
		}
		switch {
		case complete && state.plainReturn:
			return piece[:len(piece)-2], nil
		case complete:
			return piece[:len(piece)-1], nil
		case atEOF && len(piece) == 0:
			return nil, io.EOF
		case atEOF:
			return piece, nil
		case err == nil:
			d.line++
		}
	}
}

// lexState is what the bytes of a record so far say of the next.
type lexState struct {
	quoted, escaped bool
	// plainReturn says that the last byte before any final newline is a
	// carriage return that is neither quoted nor escaped.
	plainReturn bool
}

// endsRecord reads a piece that holds no newline before its last byte.
func (d *Decoder) endsRecord(s *lexState, piece []byte) bool {
	body, hasNewline := bytes.CutSuffix(piece, []byte{'\n'})
	opener := d.Quote
	if d.Format == Text {
		opener = '\\'
	}
	if len(body) > 0 && !s.quoted && !s.escaped && bytes.IndexByte(body, opener) < 0 {
		body = body[len(body)-1:]
	}
	for _, c := range body {
		s.plainReturn = c == '\r' && !s.quoted && !s.escaped
		switch {
		case s.escaped:
			s.escaped = false
		case d.Format == Text:
			s.escaped = c == '\\'
		case c == d.Quote:
			s.quoted = !s.quoted
		default:
			s.escaped = s.quoted && c == d.Escape
		}
	}
	if !hasNewline {
		return false
	}
	if s.quoted || s.escaped {
		s.escaped, s.plainReturn = false, false
		return false
	}
	return true
}

// plainEnd returns where the first delimiter, carriage return or opener in text is.
func (d *Decoder) plainEnd(text string, opener byte) int {
	for i := range len(text) {
		if c := text[i]; c == d.Delimiter || c == opener || c == '\r' {
			return i
		}
	}
	return len(text)
}

// textField returns the field that text starts with, and where it ends.
func (d *Decoder) textField(text string) (f field, end int, err error) {
	if end = d.plainEnd(text, '\\'); end == len(text) || text[end] == d.Delimiter {
		return field{text[:end], text[:end] == d.Null}, end, nil
	}
	start := len(d.unescaped)
	for end = 0; end < len(text) && text[end] != d.Delimiter; {
		c, size := text[end], 1
		if c == '\r' {
			return f, 0, malformed("literal carriage return found in data")
		}
		if c == '\\' {
			if end+1 == len(text) {
				end++
				break
			}
			c, size = unescape(text[end:])
		}
		d.unescaped, end = append(d.unescaped, c), end+size
	}
	if f.null = text[:end] == d.Null; f.null {
		return f, end, nil
	}
	f.text = types.BytesValue(d.unescaped[start:]).S
	return f, end, types.CheckText(f.text)
}

// unescape returns the byte that text's opening backslash and what follows stand for.
func unescape(text string) (c byte, size int) {
	first, base, digits := 1, 8, "01234567"
	if text[1] == 'x' {
		first, base, digits = 2, 16, "0123456789abcdefABCDEF"
	}
	const longest = 4
	for size = first; size < min(longest, len(text)) && strings.IndexByte(digits, text[size]) >= 0; {
		size++
	}
	if size > first {
		n, _ := strconv.ParseUint(text[first:size], base, 16) // the digits are checked
		return byte(n), size
	}
	if i := strings.IndexByte(controlLetters, text[1]); i >= 0 {
		return controlBytes[i], 2
	}
	return text[1], 2
}

// csvField is textField for CSV. Quotes may open and close anywhere in a field.
func (d *Decoder) csvField(text string) (f field, end int, err error) {
	if end = d.plainEnd(text, d.Quote); end == len(text) || text[end] == d.Delimiter {
		return field{text[:end], text[:end] == d.Null}, end, nil
	}
	start, quoted := len(d.unescaped), false
	for end = 0; end < len(text) && (quoted || text[end] != d.Delimiter); end++ {
		switch c := text[end]; {
		case quoted && c == d.Escape && end+1 < len(text) && (text[end+1] == d.Quote || text[end+1] == d.Escape):
			end++
			d.unescaped = append(d.unescaped, text[end])
		case c == d.Quote:
			quoted = !quoted
		case c == '\r' && !quoted:
			return f, 0, malformed("unquoted carriage return found in data")
		default:
			d.unescaped = append(d.unescaped, c)
		}
	}
	if quoted {
		return f, 0, malformed("unterminated CSV quoted field")
	}
	return field{text: types.BytesValue(d.unescaped[start:]).S}, end, nil
}
