package json

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/format/textfile"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// splitter implements [textfile.Splitter]. So that it can start at any object,
// it passes over the commas and brackets between objects without counting them.
type splitter struct {
	inArray bool
	names   []string
	columns map[string]int // the position of each name
	key     []byte
}

func (s *splitter) Names() []string { return s.names }

func (s *splitter) Split(text []byte, at int, final bool, run *textfile.Run, limit int) (int, error) {
	for run.Rows < limit {
		start := skipSpace(text, at)
		switch {
		case start == len(text) && start > at && text[start-1] == '\r' && !final:
			return start - 1, nil // it may be half of a line break
		case start == len(text):
			return start, nil
		case text[start] == ',', s.inArray && text[start] == ']':
			at = start + 1
			continue
		case text[start] != '{':
			return start, textfile.Malformed(start, "found %s, but the file must hold one object a line, or one array of objects", describe(text[start:]))
		}
		scan, known := scanner{text: text}, len(s.names)
		if at = s.object(&scan, start, run); at != failed {
			run.Rows++
			continue
		}
		s.forget(known, run)
		switch {
		case scan.fault != nil:
			return start, scan.fault
		case final:
			return start, textfile.Malformed(start, "the object is never closed, so the file may be cut short")
		}
		return start, nil
	}
	return at, nil
}

// object puts the members of an object in the next row of run.
func (s *splitter) object(scan *scanner, opening int, run *textfile.Run) int {
	for _, cells := range run.Columns {
		if cells != nil {
			cells[run.Rows] = textfile.Cell{}
		}
	}
	at, more := scan.first(opening, '}')
	for column := 0; more; column++ {
		var key, value textfile.Cell
		if key, at = scan.key(at); at == failed {
			break
		}
		if value, at = scan.value(at, 0); at == failed {
			break
		}
		// Objects tend to list their keys alike.
		if key.Kind == textfile.Escaped || column >= len(s.names) || s.names[column] != string(scan.text[key.Start:key.End]) {
			if column, scan.fault = s.columnOf(scan.text, key, run); scan.fault != nil {
				return failed
			}
		}
		if cells := run.Columns[column]; cells != nil && value.Kind != textfile.Absent {
			cells[run.Rows] = value
		} else if cells != nil {
			cells[run.Rows] = textfile.Cell{}
		}
		at, more = scan.following(at, '}')
	}
	return at
}

// columnOf returns the position of a key's column, adding one if it is new.
func (s *splitter) columnOf(text []byte, key textfile.Cell, run *textfile.Run) (int, *textfile.Fault) {
	name := text[key.Start:key.End]
	if key.Kind == textfile.Escaped {
		var err error
		if s.key, err = s.Unescape(s.key[:0], text, key); err != nil {
			return 0, &textfile.Fault{At: int(key.Start), Err: err}
		}
		name = s.key
	}
	if column, ok := s.columns[string(name)]; ok {
		return column, nil
	}
	column := len(s.names)
	if column == textfile.MaxColumns {
		return 0, textfile.Malformed(int(key.Start), "the objects have more than %d different keys", textfile.MaxColumns)
	}
	run.AddColumn()
	s.names = append(s.names, string(name))
	s.columns[s.names[column]] = column
	return column, nil
}

// forget drops all columns but the first n.
func (s *splitter) forget(n int, run *textfile.Run) {
	for _, name := range s.names[n:] {
		delete(s.columns, name)
	}
	s.names = s.names[:n]
	run.KeepColumns(n)
}

// Skip goes to the end of an array's element, and otherwise to the next line
// that does not continue an indented object.
func (s *splitter) Skip(text []byte, at int, final bool) int {
	if s.inArray {
		at = elementEnd(text, at)
	} else {
		for at++; at < len(text) && (text[at-1] != '\n' && text[at-1] != '\r' || text[at] <= ' ' || text[at] == '}'); {
			at++
		}
	}
	if at < len(text) || final {
		return min(at, len(text))
	}
	return textfile.Incomplete
}

// elementEnd finds the comma or bracket after an element, by its brackets and
// quotes alone. A line break ends any string.
func elementEnd(text []byte, start int) int {
	at, depth, quoted := start, 0, false
	for ; at < len(text); at++ {
		switch b := text[at]; {
		case b == '"', quoted && b == '\n':
			quoted = !quoted
		case quoted && b == '\\':
			at++
		case quoted:
		case depth <= 0 && at > start && (b == ',' || b == ']'):
			return at
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			depth--
		}
	}
	return at
}

// Resync takes the first object that starts a line or, in an array, the first
// that several more follow. The objects of a nested array mostly end sooner.
func (s *splitter) Resync(text []byte) int {
	const mostTries, enough = 64, 32
	for at, tries := 0, 0; tries < mostTries; at++ {
		i := bytes.IndexByte(text[at:], '{')
		if i < 0 {
			break
		}
		if at += i; !s.inArray {
			if at > 0 && (text[at-1] == '\n' || text[at-1] == '\r') {
				return at
			}
			continue
		}
		scan, next, objects := scanner{text: text}, at, 0
		for more := true; more && objects < enough && next < len(text) && text[next] == '{'; objects++ {
			if next = scan.nested(next, 0); next == failed {
				break
			}
			next, more = scan.following(next, ']')
		}
		if objects == enough || objects > 0 && next == failed && scan.fault == nil {
			return at
		}
		tries++
	}
	return textfile.Incomplete
}

func (*splitter) Unescape(dst, text []byte, c textfile.Cell) ([]byte, error) {
	value, err := rawjson.Value(types.BytesValue(text[c.Start-1 : c.End+1]).S).Text()
	return append(dst, value...), err
}
