package csv

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// row locates a record by its offset, and the position in an index of its first field's end.
type row struct{ start, first int32 }

// splitPlain is Split for the records that need no closer look, and stops at
// the first that does. It takes them from the index, one wanted column at a time.
func (s *splitter) splitPlain(text []byte, at int, run *textfile.Run, limit int) int {
	x := s.index
	for len(x.lines) > 0 && int(x.start) < at {
		x.pass(text)
	}
	var buffer [128]row
	for run.Rows < limit && at < len(text) {
		if len(x.lines) == 0 || int(x.start) != at {
			x.fill(text, at, s.dialect)
		}
		rows := s.plainRows(text, len(run.Columns), buffer[:min(len(buffer), limit-run.Rows)])
		if len(rows) == 0 {
			break
		}
		for column, cells := range run.Columns {
			if cells != nil {
				s.locate(cells[run.Rows:][:len(rows)], text, rows, column)
			}
		}
		at, run.Rows = int(x.start), run.Rows+len(rows)
	}
	return at
}

// plainRows fills rows with records from the index, while they have a field for
// each column, nothing past those, and some value.
func (s *splitter) plainRows(text []byte, columns int, rows []row) []row {
	x, n := s.index, 0
	for ; n < len(rows) && len(x.lines) > 0; n++ {
		last, wanted := x.lines[0], x.first+int32(columns)-1
		if columns == 0 || last < wanted || x.ends[last]-x.ends[wanted] != last-wanted ||
			last-x.first >= textfile.MaxColumns || s.mayBeEmpty(text[x.start:x.ends[last]]) {
			break
		}
		rows[n] = row{x.start, x.first}
		x.pass(text)
	}
	return rows[:n]
}

func (s *splitter) mayBeEmpty(record []byte) bool {
	for _, b := range record {
		if b > ' ' && b != s.delimiter && b != s.quote {
			return false
		}
	}
	return true
}

// locate fills in the cells of one column of some rows.
func (s *splitter) locate(cells []textfile.Cell, text []byte, rows []row, column int) {
	ends, quote, hasQuotes := s.index.ends[:], s.quote, s.index.hasQuotes
	for i, r := range rows {
		start, field, kind := r.start, int(r.first)+column, textfile.Bare
		if column > 0 {
			start = ends[field-1] + 1
		}
		end := ends[field]
		if start == end {
			kind = textfile.Absent
		}
		if hasQuotes && text[start] == quote {
			switch start, end, kind = start+1, end-1, textfile.Quoted; {
			case start == end && s.flags&allQuoted != 0:
				kind = textfile.Absent
			case s.index.hasEscapes && bytes.IndexByte(text[start:end], quote) >= 0:
				kind = textfile.Escaped
			}
		}
		cell := &cells[i]
		cell.Start, cell.End, cell.Kind = start, end, kind
	}
}
