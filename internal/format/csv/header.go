package csv

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// findHeader names the columns, and moves the shape's start to the first row.
func (s *sample) findHeader(shape *textfile.Shape) error {
	first, rows, header := s.records[0], s.records[1:], s.header
	if (header || !s.hasHeader) && (s.rowLabels || !s.hasRowLabels && s.haveRowLabels()) {
		header, shape.Names = true, []string{""}
	} else if !s.hasHeader {
		verdict := s.judge(s.records)
		header = verdict != data
		shape.Findings[textfile.HeaderOption] = textfile.Finding{Proven: verdict == labels || verdict == data}
		if verdict == unclear {
			shape.Doubt = ambiguous(first, `be a header or data; set the option "header"`)
		}
	}
	for i, f := range first.fields {
		name := "column" + strconv.Itoa(i+1)
		if header {
			name = strings.TrimSpace(string(s.appendValue(nil, first.text, f)))
		}
		shape.Names = append(shape.Names, name)
	}
	switch {
	case !header:
		shape.Unnamed = true
	case len(rows) > 0 && s.units:
		shape.Start = rows[0].end
	case len(rows) > 0 && !s.hasUnits && shape.Doubt == nil && s.areUnits(rows):
		return ambiguous(rows[0], `hold units or data; `+
			`set the option "units" to true to leave it out, or false to keep it`)
	default:
		shape.Start = first.end
	}
	return nil
}

func ambiguous(r record, readings string) *textfile.Fault {
	return textfile.Malformed(r.start, "the row is ambiguous: it may %s", readings)
}

// titleLength returns how many records seem to come before the header, and
// whether they could be neither the header nor data.
func (s *sample) titleLength() (n int, sure bool) {
	if s.hasSkip || s.hasHeader && !s.header {
		return 0, true
	}
	lone, short := true, true
	for ; n < len(s.records)-1; n++ {
		r := s.records[n]
		single, comment := r.values == 1 && len(r.value(0)) > 0, bytes.HasPrefix(r.line(), []byte("# "))
		inTitle := len(r.fields) < s.width || single || comment && s.judge(s.records[n+1:]) == labels
		if s.width == 1 { // every row is single
			inTitle = comment || n == 0 && s.records[1].afterGap && s.judge(s.records[1:]) == labels
		}
		if !inTitle {
			break
		}
		lone = lone && (comment || single && s.width > 2)
		short = short && (comment || len(r.fields) < s.width)
	}
	if groups, sure := s.areGroups(s.records[n:]); groups {
		return n + 1, sure
	}
	if n == 0 {
		return 0, true
	}
	switch last, below := s.records[n-1], s.records[n]; s.judge(s.records[n:]) {
	case labels:
		return n, true
	case words, unclear:
		if (lone || below.afterGap) && below.values >= s.used-1 {
			return n, short || below.afterGap
		}
	case data:
		commented := bytes.HasPrefix(s.records[0].line(), []byte("#")) && len(last.fields) != s.width
		if commented || below.afterGap && last.values == 1 {
			return n, commented || short && s.width > 1
		}
	}
	return 0, true
}

// haveRowLabels reports whether each row starts with a label of its own that the
// header has no name for, as R writes them: in quotes, or before tabs and numbers.
func (s *sample) haveRowLabels() bool {
	rows, seen := s.records[1:], map[string]bool{}
	if len(s.records[0].fields)+1 != s.width || s.score != len(rows) || s.used != s.width {
		return false
	}
	tabbed := s.delimiter == '\t' && s.guess(rows, s.width-1).Mostly() && s.guess(rows, 0).Text()
	for _, r := range rows {
		if tabbed || isQuoted(r.fields[0]) && s.startsQuoted() {
			seen[string(r.value(0))] = true
		}
	}
	return len(seen) == len(rows)
}

// areGroups reports whether the first record names groups of columns, as merged
// cells do, and the second the columns. It is sure if a gap is above numbers.
func (s *sample) areGroups(records []record) (groups, sure bool) {
	for i := range s.used {
		value := records[0].value(i)
		if len(records) < 3 || !s.guess(records[1:2], i).Text() || s.guess(records[:1], i).Mostly() && !isYear(value) {
			return false, false
		}
		if i > 0 && len(value) == 0 {
			groups, sure = true, sure || s.guess(records[2:], i).Mostly()
		}
	}
	return groups && s.judge(records[1:]) == labels, sure
}

// areUnits reports whether the first record has words above columns of numbers,
// and nothing or a dash above the others. One of only plain words is more likely a bad row.
func (s *sample) areUnits(records []record) bool {
	marked, hasWord := false, false
	for i := range s.used {
		value := records[0].value(i)
		if string(value) == "-" {
			value = nil
		}
		hasWord = hasWord || len(value) > 0
		if len(value) > 0 && (!s.guess(records[:1], i).Text() || s.vote(records, i) != labels) {
			return false
		}
		marked = marked || len(value) <= len("kg") || bytes.ContainsAny(value, "([/%")
	}
	return marked && hasWord && s.used > 1
}

// verdict is what a record looks like, above those that follow it. A greater one is stronger evidence.
type verdict uint8

const (
	words   verdict = iota // text above text, which is taken for a header
	unclear                // neither of the next two, or some of each
	data                   // values like those below
	labels                 // text above numbers, or any value above those of another type
)

// judge lets each column vote on whether the first record is a header.
func (s *sample) judge(records []record) verdict {
	first, width := records[0], len(records[0].fields)
	strongest, sawData := words, false
	for i := range width {
		if strongest != labels || s.guess(records[:1], i).Mostly() { // only a value can speak against a label
			vote := s.vote(records, i)
			strongest, sawData = max(strongest, vote), sawData || vote == data
		}
	}
	// pandas calls unnamed columns 0, 1 and so on, after a blank for its index.
	indexed := len(first.value(0)) == 0 && first.countsUp(1, width, 0)
	switch {
	case indexed && len(records) > 1 && string(records[1].value(0)) == "0":
		return labels
	case indexed, width > 2 && first.countsUp(0, width, 0), strongest == labels && sawData:
		return unclear
	}
	return strongest
}

// vote says what the first record looks like in one column.
func (s *sample) vote(records []record, i int) verdict {
	value, rows := records[0].value(i), records[1:]
	top, below := s.guess(records[:1], i), s.guess(rows, i)
	count := func(test func(other []byte) bool) (n int) {
		for _, r := range rows {
			// A header may be repeated, where files were joined.
			if test(r.value(i)) && !bytes.Equal(r.line(), records[0].line()) {
				n++
			}
		}
		return n
	}
	switch {
	case top.Empty() || len(bytes.Trim(value, "?-.")) == 0:
		if below.Mostly() && (i > 0 || len(value) > 0) {
			return unclear // a missing value, or a missing name
		}
	case isYear(value) && below.Mostly() && top.Like(below) && !below.Codes() && 2*count(isYear) < len(rows):
		if year, _ := strconv.Atoi(string(value)); records[0].countsUp(i, i+3, year) {
			return labels
		}
		return unclear
	case top.Codes(), top.Mostly() && below.Empty(), top.Like(below) && below.Mostly():
		return data
	case top.Text() && below.Text() && count(func(other []byte) bool { return alike(value, other) }) > 0:
		return unclear
	case below.Mostly():
		return labels
	}
	return words
}

// countsUp reports whether the values from one position up to another are n, n+1 and so on.
func (r *record) countsUp(from, to, n int) bool {
	for i := from; i < to; i++ {
		if string(r.value(i)) != strconv.Itoa(n+i-from) {
			return false
		}
	}
	return true
}

// alike reports whether two texts are both addresses, or numbered codes of one
// length, or differ only in their numbers.
func alike(a, b []byte) bool {
	both := func(sign string) bool { return bytes.Contains(a, []byte(sign)) && bytes.Contains(b, []byte(sign)) }
	if !bytes.ContainsAny(a, "0123456789@:") {
		return bytes.Equal(a, b)
	}
	return both("@") || both("://") || len(a) == len(b) && twoDigits.Match(a) && twoDigits.Match(b) ||
		bytes.Equal(numbers.ReplaceAll(a, []byte("0")), numbers.ReplaceAll(b, []byte("0")))
}

var twoDigits, numbers = regexp.MustCompile(`\d.*\d`), regexp.MustCompile(`-?\d[\d.,]*`)

func isYear(s []byte) bool {
	year, err := strconv.Atoi(string(s))
	return err == nil && year >= 1900 && year <= 2100
}
