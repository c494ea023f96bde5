package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

const incomplete = textfile.Incomplete

// splitter implements [textfile.Splitter].
type splitter struct {
	dialect
	grammar *grammar
	names   []string
	fields  []textfile.Cell // of the last record
	index   *index
}

var spareIndexes = sync.Pool{New: func() any { return new(index) }}

func (s *splitter) Names() []string { return s.names }

func (s *splitter) Split(text []byte, at int, final bool, run *textfile.Run, limit int) (int, error) {
	s.index = spareIndexes.Get().(*index)
	defer spareIndexes.Put(s.index)
	for s.index.lines = nil; run.Rows < limit && at < len(text); {
		if s.flags&padded == 0 && limit > 1 {
			if at = s.splitPlain(text, at, run, limit); run.Rows == limit || at == len(text) {
				break
			}
		}
		next, err := s.record(text, at, final)
		if err != nil || next == incomplete {
			return at, err
		}
		if s.grammar.keepEmptyRows || filled(text, s.fields) > 0 {
			if err := s.fit(text, at); err != nil {
				return at, err
			}
			for i, cells := range run.Columns {
				if cells != nil {
					cells[run.Rows] = s.fields[i]
				}
			}
			run.Rows++
		}
		at = next
	}
	return at, nil
}

// Skip passes a record with the wrong number of fields. One whose quotes are
// wrong has no known end, so it passes only its first line.
func (s *splitter) Skip(text []byte, at int, final bool) int {
	if next, err := s.record(text, at, final); err == nil {
		return next
	}
	return nextLine(text, at, final)
}

func nextLine(text []byte, at int, final bool) int {
	return lineEnd(text, fieldEnd(text, at, ones*'\n'), final)
}

// Resync takes the first line from which a few records have the right number of fields.
func (s *splitter) Resync(text []byte) int {
	const mostTries, enough = 64, 8
	first := incomplete
	for start, tries := 0, 0; tries < mostTries; tries++ {
		if start = nextLine(text, start, false); start == incomplete || start == len(text) {
			break
		}
		if text[start] == '\n' || text[start] == '\r' {
			continue
		}
		if first == incomplete {
			first = start
		}
		for at, records := start, 0; ; records++ {
			next, err := s.record(text, at, false)
			if records == enough || records > 0 && err == nil && next == incomplete {
				return start
			}
			if err != nil || next == incomplete || s.fit(text, at) != nil {
				break
			}
			at = next
		}
	}
	return first
}

// filled counts the fields that are quoted, or hold more than spaces.
func filled(text []byte, fields []textfile.Cell) (n int) {
	for _, f := range fields {
		if f.Kind > textfile.Bare || len(bytes.TrimLeftFunc(text[f.Start:f.End], func(r rune) bool { return r <= ' ' && r != 0 })) > 0 {
			n++
		}
	}
	return n
}

// fit gives the last record a field for each column, if that loses nothing.
func (s *splitter) fit(text []byte, at int) error {
	have, want := len(s.fields), len(s.names)
	switch {
	case have > want && filled(text, s.fields[want:]) > 0:
		return textfile.Malformed(at, "the row has %d fields, not %d; "+
			"set the option \"delimiter\", \"quote\", \"skip\" or \"row_labels\"", have, want)
	case have < want && !s.grammar.padRows && filled(text, s.fields) > 0:
		if i := slices.IndexFunc(s.names[have:], func(name string) bool { return name != "" }); i >= 0 {
			return textfile.Malformed(at, "the row has %d of %d fields, and none for column \"%s\"; "+
				"set the option \"pad_rows\" to read NULL, or \"footer\" to leave out the last lines", have, want, s.names[have+i])
		}
	}
	for len(s.fields) < want {
		s.fields = append(s.fields, textfile.Cell{})
	}
	return nil
}

// record finds the fields of the record at text[at:], and returns where the next starts.
func (s *splitter) record(text []byte, at int, final bool) (int, error) {
	fields, delimiters := s.fields[:0], ones*uint64(s.delimiter)
	for start := at; ; at++ {
		field, opening := textfile.Cell{Start: int32(at)}, at
		for opening < len(text) && text[opening] == ' ' && s.delimiter != ' ' {
			opening++
		}
		if opening < len(text) && text[opening] == s.quote {
			var err error
			if field, at, err = s.quoted(text, opening, final); err != nil || at == incomplete {
				return incomplete, err
			}
		} else {
			at = fieldEnd(text, at, delimiters)
			if field.End = int32(at); s.flags&padded != 0 {
				field.Start, field.End = int32(opening), int32(opening+len(bytes.TrimRight(text[opening:at], " ")))
			}
			if field.End > field.Start {
				field.Kind = textfile.Bare
			}
		}
		fields = append(fields, field)
		if at < len(text) && text[at] == s.delimiter {
			if len(fields) == textfile.MaxColumns {
				return incomplete, textfile.Malformed(start, "the row has more than %d fields", textfile.MaxColumns)
			}
			continue
		}
		s.fields = fields
		return lineEnd(text, at, final), nil
	}
}

// lineEnd returns where the line break at text[at:] ends.
func lineEnd(text []byte, at int, final bool) int {
	switch {
	case at < len(text) && text[at] == '\n':
		return at + 1
	case at+1 < len(text) && text[at+1] == '\n':
		return at + 2
	case at+1 < len(text) || final:
		return min(at+1, len(text))
	}
	return incomplete
}

const ones uint64 = 0x0101010101010101

// fieldEnd finds the next delimiter or line break, eight bytes at a time. Each
// byte of delimiters is the delimiter.
func fieldEnd(text []byte, at int, delimiters uint64) int {
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		a, b, c := word^delimiters, word^ones*'\n', word^ones*'\r'
		// The lowest high bit that this sets is that of the first zero byte.
		if found := ((a-ones)&^a | (b-ones)&^b | (c-ones)&^c) & (ones << 7); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != byte(delimiters) && text[at] != '\n' && text[at] != '\r' {
		at++
	}
	return at
}

// quoted reads the field whose opening quote is text[opening], and returns where it ends.
func (s *splitter) quoted(text []byte, opening int, final bool) (field textfile.Cell, at int, err error) {
	field = textfile.Cell{Start: int32(opening + 1), Kind: textfile.Quoted}
	for at = opening + 1; ; at, field.Kind = at+2, textfile.Escaped {
		for at < len(text) && text[at] != s.quote && text[at] != s.escape {
			at++
		}
		if at >= len(text) {
			if final {
				err = textfile.Malformed(opening, "a quote is never closed; set the option \"quote\" or \"escape\"")
			}
			return field, incomplete, err
		}
		if text[at] == s.quote && (s.escape != s.quote || at+1 == len(text) || text[at+1] != s.quote) {
			break
		}
	}
	if field.End = int32(at); field.End == field.Start && s.flags&allQuoted != 0 {
		field.Kind = textfile.Absent
	}
	if value := text[field.Start:field.End]; s.flags&waryOfQuotes != 0 &&
		bytes.IndexByte(value, s.delimiter) >= 0 && bytes.ContainsAny(value, "\r\n") {
		return field, at, textfile.Malformed(opening, "quotes enclose both delimiters and line breaks, so they may be "+
			"stray ones in two rows; set the option \"quote\" to '' if values are never quoted, or to '\"' if they are")
	}
	at++
	for at < len(text) && text[at] == ' ' && s.delimiter != ' ' {
		at++
	}
	if at < len(text) && text[at] != s.delimiter && text[at] != '\n' && text[at] != '\r' {
		err = textfile.Malformed(at, "text follows a closing quote; set the option \"quote\" or \"escape\"")
	}
	return field, at, err
}

func (s *splitter) Unescape(dst, text []byte, c textfile.Cell) ([]byte, error) {
	return s.appendValue(dst, text, c), nil
}

func (d dialect) appendValue(dst, text []byte, c textfile.Cell) []byte {
	for i := c.Start; i < c.End; i++ {
		if c.Kind == textfile.Escaped && text[i] == d.escape && (text[i+1] == d.quote || text[i+1] == d.escape) {
			i++
		}
		dst = append(dst, text[i])
	}
	return dst
}
