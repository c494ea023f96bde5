package csv

import (
	"math/bits"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// index lists where the marks are in some text: its delimiters, quotes and line breaks.
type index struct {
	// offsets holds those that have not been passed yet.
	offsets []int32
	buffer  [indexSpan + 8]int32
}

// indexSpan is how much text is indexed at once. A longer record is not plain.
const indexSpan = 8 << 10

// fill indexes the text from an offset on, but for its last few bytes.
func (x *index) fill(text []byte, at int, d dialect) {
	var words [indexSpan / markSpan]uint64
	// Leaving one byte out lets a mark be followed without a check.
	marks := words[:min(len(words), (len(text)-at-1)/markSpan)]
	findMarks(marks, text[at:], d.delimiter, d.quote)
	n, base := 0, int32(at)
	for _, word := range marks {
		// Writing eight at a time, whether there are so many or not, spares a
		// branch that could not be predicted.
		for i, count := n, bits.OnesCount64(word); ; i += 8 {
			out := x.buffer[i : i+8 : i+8]
			out[0], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[1], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[2], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[3], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[4], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[5], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[6], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			out[7], word = base+int32(bits.TrailingZeros64(word)), word&(word-1)
			if word == 0 {
				n += count
				break
			}
		}
		base += markSpan
	}
	x.offsets = x.buffer[:n]
}

// splitPlain is Split for the records that need no closer look, and stops at
// the first that does. It hops from mark to mark, and reads no other byte.
func (s *splitter) splitPlain(text []byte, at int, run *textfile.Run, limit int) int {
	x := s.index
	for len(x.offsets) > 0 && int(x.offsets[0]) < at {
		x.offsets = x.offsets[1:]
	}
	for fresh := false; run.Rows < limit && at < len(text); {
		next, used := s.plainRecord(text, int32(at), x.offsets, run)
		switch {
		case used > 0:
			at, x.offsets, fresh = int(next), x.offsets[used:], false
			run.Rows++
		case next != textfile.Incomplete || fresh:
			return at
		default:
			x.fill(text, at, s.dialect)
			fresh = true
		}
	}
	return at
}

// plainRecord puts the record at an offset in the next row of run. It returns
// where the next starts, and how many of the marks it used. That is none if the
// record is not plain, and then next is Incomplete if the marks ran out.
func (s *splitter) plainRecord(text []byte, start int32, marks []int32, run *textfile.Run) (next int32, used int) {
	delimiter, quote, row, at := s.delimiter, s.quote, run.Rows%len(textfile.Cells{}), start
	for column := 0; ; column++ {
		if used >= len(marks) {
			return textfile.Incomplete, 0
		}
		end := marks[used]
		last, kind, mark := end, textfile.Bare, text[end]
		if end == at {
			kind = textfile.Absent
		}
		if mark == quote {
			if end != at || s.escape != quote {
				return 0, 0
			}
			if last, kind, used = s.plainQuoted(text, marks, used); used >= len(marks) {
				return textfile.Incomplete, 0
			}
			if end = marks[used]; end != last+1 {
				return 0, 0
			}
			at, mark = at+1, text[end]
		}
		if column < len(run.Columns) {
			if cells := run.Columns[column]; cells != nil {
				cell := &cells[row]
				cell.Start, cell.End, cell.Kind = at, last, kind
			}
		} else if kind != textfile.Absent {
			return 0, 0
		}
		if at, used = end+1, used+1; mark == delimiter {
			continue
		}
		if mark == '\r' && text[at] == '\n' {
			at, used = at+1, min(used+1, len(marks))
		}
		if column+1 < len(run.Columns) || column >= textfile.MaxColumns || s.mayBeEmpty(text[start:end]) {
			return 0, 0
		}
		return at, used
	}
}

// plainQuoted finds the closing quote of the field that opens at marks[i], and
// the index of the mark after it.
func (s *splitter) plainQuoted(text []byte, marks []int32, i int) (closing int32, kind textfile.Kind, after int) {
	opening, kind := marks[i], textfile.Quoted
	for i++; i < len(marks); i++ {
		if closing = marks[i]; text[closing] != s.quote {
			continue
		}
		if i++; text[closing+1] != s.quote {
			break
		}
		kind = textfile.Escaped
	}
	if closing == opening+1 && s.flags&allQuoted != 0 {
		kind = textfile.Absent
	}
	return closing, kind, i
}

func (s *splitter) mayBeEmpty(record []byte) bool {
	for _, b := range record {
		if b > ' ' && b != s.delimiter && b != s.quote {
			return false
		}
	}
	return true
}
