package json

import (
	"bytes"
	"encoding/json"

	"github.com/dfd-sql/dfd/internal/format/textfile"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
)

// state is where a splitter stands between objects.
type state uint8

const (
	atStart state = iota
	inSequence
	afterOpening
	afterElement
	afterComma
	afterClosing
	// resumed is anywhere in a file whose syntax was checked when it was described.
	resumed
)

// next returns the state after a byte, in which an opening brace stands for a
// whole object. It reports false if the byte may not come here.
func (s state) next(b byte) (state, bool) {
	switch {
	case s == resumed:
		return resumed, true
	case b == '{' && (s == atStart || s == inSequence):
		return inSequence, true
	case b == '{':
		return afterElement, s == afterOpening || s == afterComma
	case b == '[':
		return afterOpening, s == atStart
	case b == ']':
		return afterClosing, s == afterOpening || s == afterElement
	}
	return afterComma, b == ',' && s == afterElement
}

// splitter implements [textfile.Splitter].
type splitter struct {
	state   state
	names   []string
	columns map[string]int // the position of each name
	key     []byte
}

func (s *splitter) Names() []string { return s.names }

func (s *splitter) Split(text []byte, at int, final bool, run *textfile.Run, limit int) (int, error) {
	for run.Rows < limit {
		start := skipSpace(text, at)
		if start == len(text) {
			if final && s.state >= afterOpening && s.state <= afterComma {
				return at, textfile.Malformed(at, "the array is never closed")
			}
			if start > at && text[start-1] == '\r' {
				start-- // it may be half of a line break
			}
			return start, nil
		}
		next, ok := s.state.next(text[start])
		if !ok {
			return at, textfile.Malformed(start, "unexpected %q: the file must hold one object a line, or one array of objects", bytes.Runes(text[start:min(start+4, len(text))])[0])
		}
		end := start + 1
		if text[start] == '{' {
			var err error
			if end, err = s.object(text, start, final, run); err != nil || end == incomplete {
				return start, err
			}
		}
		s.state, at = next, end
	}
	return at, nil
}

// object adds the object at text[start:] to run, and returns where it ends.
func (s *splitter) object(text []byte, start int, final bool, run *textfile.Run) (int, error) {
	if s.state != resumed {
		end := valueEnd(text, start)
		switch {
		case end == incomplete && final:
			return incomplete, textfile.Malformed(start, "the object is never closed")
		case end == incomplete:
			return incomplete, nil
		case !json.Valid(text[start:end]):
			return incomplete, textfile.Malformed(start, "the object is not valid JSON: %v", json.Unmarshal(text[start:end], new(json.RawMessage)))
		}
	}
	for _, cells := range run.Columns {
		if cells != nil {
			cells[run.Rows] = textfile.Cell{}
		}
	}
	at := skipSpace(text, start+1)
	for column := 0; at < len(text) && text[at] == '"'; column++ {
		key := cellAt(text, at)
		value := cellAt(text, skipSpace(text, skipSpace(text, int(key.End)+1)+1))
		if key.End == incomplete || value.End == incomplete {
			return incomplete, nil
		}
		var err error
		if column, err = s.columnOf(text, key, column, run); err != nil {
			return incomplete, err
		}
		if column < len(run.Columns) && run.Columns[column] != nil {
			run.Columns[column][run.Rows] = value
		}
		if at = int(value.End); value.Kind == textfile.Quoted || value.Kind == textfile.Escaped {
			at++
		}
		if at = skipSpace(text, at); at < len(text) && text[at] == ',' {
			at = skipSpace(text, at+1)
		}
	}
	run.Rows++
	return min(at+1, len(text)), nil
}

// columnOf returns the position of a key's column, adding one if it is new.
// Objects tend to list their keys alike, so it tries the likely position first.
func (s *splitter) columnOf(text []byte, key textfile.Cell, likely int, run *textfile.Run) (column int, err error) {
	name := text[key.Start:key.End]
	if key.Kind == textfile.Escaped {
		if s.key, err = s.Unescape(s.key[:0], text, key); err != nil {
			return 0, &textfile.Fault{At: int(key.Start), Err: err}
		}
		name = s.key
	}
	if likely < len(s.names) && s.names[likely] == string(name) {
		return likely, nil
	}
	if column, ok := s.columns[string(name)]; ok {
		return column, nil
	}
	if column = len(s.names); column == textfile.MaxColumns {
		return 0, textfile.Malformed(int(key.Start), "the objects have more than %d different keys", textfile.MaxColumns)
	}
	s.names, run.Columns = append(s.names, string(name)), append(run.Columns, new(textfile.Cells))
	s.columns[s.names[column]] = column
	return column, nil
}

func (*splitter) Unescape(dst, text []byte, c textfile.Cell) ([]byte, error) {
	value, err := rawjson.Value(types.BytesValue(text[c.Start-1 : c.End+1]).S).Text()
	return append(dst, value...), err
}
