package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// findHeader names the columns, and finds the first row, which is not above the
// offset start. It takes the title out of the sample.
func (g *grammar) findHeader(s *sample, start int) (textfile.Shape, error) {
	shape := textfile.Shape{Start: start, Findings: map[string]textfile.Finding{}}
	if !g.hasSkip && (g.header || !g.hasHeader) {
		title, sure := g.titleLength(s)
		if title > 0 && !sure {
			return shape, textfile.Malformed(s.records[0].start, "the row is ambiguous: it may be a title or "+
				"the header; set the option \"skip\" to the number of lines above the header, even if that is 0")
		}
		if title > 0 {
			s.records, shape.Start = s.records[title:], s.records[title].start
		}
	}
	first, header := s.records[0], g.header
	if (header || !g.hasHeader) && (g.rowLabels || !g.hasRowLabels && g.haveRowLabels(s)) {
		header, shape.Names = true, []string{""}
	} else if !g.hasHeader {
		verdict := g.judge(s, s.records)
		header = verdict != data
		shape.Findings[textfile.HeaderOption] = textfile.Finding{Proven: verdict == labels || verdict == data}
		if verdict == unclear {
			shape.Doubt = textfile.Malformed(first.start,
				"the row is ambiguous: it may be a header or data; set the option \"header\"")
		}
	}
	for i, f := range first.fields {
		name := "column" + strconv.Itoa(i+1)
		if header {
			name = strings.TrimSpace(string(s.appendValue(nil, s.text, f)))
		}
		shape.Names = append(shape.Names, name)
	}
	shape.Unnamed = !header
	switch {
	case !header:
	case len(s.records) > 1 && g.units:
		shape.Start = s.records[1].end
	case len(s.records) > 1 && !g.hasUnits && shape.Doubt == nil && g.areUnits(s, s.records[1:]):
		return shape, textfile.Malformed(s.records[1].start, "the row is ambiguous: it may hold units or data; "+
			"set the option \"units\" to true to leave it out, or false to keep it")
	default:
		shape.Start = first.end
	}
	return shape, nil
}

// titleLength returns how many records seem to come before the header, and
// whether they could be neither the header nor data.
func (g *grammar) titleLength(s *sample) (n int, sure bool) {
	lone, short := true, true
	for ; n < len(s.records)-1; n++ {
		r := s.records[n]
		single, comment := s.named(r) == 1 && len(s.value(r, 0)) > 0, bytes.HasPrefix(s.text[r.start:], []byte("# "))
		inTitle := len(r.fields) < s.width || single || comment && g.judge(s, s.records[n+1:]) == labels
		if s.width == 1 { // every row is single
			inTitle = comment || n == 0 && s.records[1].afterGap && g.judge(s, s.records[1:]) == labels
		}
		if !inTitle {
			break
		}
		lone = lone && (comment || single && s.width > 2)
		short = short && (comment || len(r.fields) < s.width)
	}
	if n+2 < len(s.records) {
		if groups, sure := g.areGroups(s, s.records[n:]); groups {
			return n + 1, sure
		}
	}
	if n == 0 {
		return 0, true
	}
	switch below := s.records[n]; g.judge(s, s.records[n:]) {
	case labels:
		return n, true
	case words, unclear:
		if (lone || below.afterGap) && s.named(below) >= s.usedWidth()-1 {
			return n, short || below.afterGap
		}
	case data:
		commented := bytes.HasPrefix(s.text[s.records[0].start:], []byte("#")) && len(s.records[n-1].fields) != s.width
		if commented || below.afterGap && s.named(s.records[n-1]) == 1 {
			return n, commented || short && s.width > 1
		}
	}
	return 0, true
}

// haveRowLabels reports whether each row starts with a label of its own that the
// header has no name for, as R writes them: in quotes, or before tabs and numbers.
func (g *grammar) haveRowLabels(s *sample) bool {
	rows, seen := s.records[1:], map[string]bool{}
	if len(s.records[0].fields)+1 != s.width || s.agreeing != len(rows) || s.usedWidth() != s.width {
		return false
	}
	tabbed := s.delimiter == '\t' && g.column(s, rows, s.width-1).Mostly() && g.column(s, rows, 0).Text()
	for _, r := range rows {
		seen[string(s.value(r, 0))] = true
		if quoted := isQuoted(r.fields[0]) && s.startsQuoted(); !tabbed && !quoted {
			return false
		}
	}
	return len(seen) == len(rows)
}

// named counts the values of a record that are not empty.
func (s *sample) named(r record) (n int) {
	for i := range r.fields {
		if len(s.value(r, i)) > 0 {
			n++
		}
	}
	return n
}

// usedWidth is the width without the columns at the end that no record uses.
func (s *sample) usedWidth() int {
	n := s.width
	for n > 1 && !slices.ContainsFunc(s.records, func(r record) bool { return len(s.value(r, n-1)) > 0 }) {
		n--
	}
	return n
}

// areGroups reports whether the first record names groups of columns, as merged
// cells do, and the second the columns. It is sure if a gap is above numbers.
func (g *grammar) areGroups(s *sample, records []record) (groups, sure bool) {
	for i := range s.usedWidth() {
		value := s.value(records[0], i)
		if top := g.guess(value); !g.guess(s.value(records[1], i)).Text() || top.Mostly() && !isYear(value) {
			return false, false
		}
		if i > 0 && len(value) == 0 {
			groups, sure = true, sure || g.column(s, records[2:], i).Mostly()
		}
	}
	return groups && g.judge(s, records[1:]) == labels, sure
}

// areUnits reports whether the first record has words above columns of numbers,
// and nothing above the others. One of only plain words is more likely a bad row.
func (g *grammar) areUnits(s *sample, records []record) bool {
	marked := false
	for i := range s.usedWidth() {
		value := s.value(records[0], i)
		if len(value) > 0 && (!g.guess(value).Text() || g.vote(s, records, i) != labels) {
			return false
		}
		marked = marked || len(value) <= len("kg") || bytes.ContainsAny(value, "([/%")
	}
	return marked && s.usedWidth() > 1
}

func (g *grammar) guess(value []byte) *textfile.Guess {
	var guess textfile.Guess
	guess.Add(value, &g.common)
	return &guess
}

func (g *grammar) column(s *sample, records []record, i int) *textfile.Guess {
	var guess textfile.Guess
	for _, r := range records {
		guess.Add(s.value(r, i), &g.common)
	}
	return &guess
}

// verdict is what a record looks like, above those that follow it.
type verdict uint8

const (
	words   verdict = iota // text above text, which is taken for a header
	labels                 // text above numbers, or any value above those of another type
	data                   // values like those below
	unclear                // some of each, or neither
)

// judge lets each column vote on whether the first record is a header.
func (g *grammar) judge(s *sample, records []record) verdict {
	var votes [unclear + 1]int
	first, run, longest, previous := records[0], 0, 0, -2
	for i := range first.fields {
		if votes[labels] == 0 || g.guess(s.value(first, i)).Mostly() { // only a value can speak against a label
			votes[g.vote(s, records, i)]++
		}
		n, err := strconv.Atoi(string(s.value(first, i)))
		if n != previous+1 || err != nil {
			run = 0
		}
		if err == nil {
			run, longest, previous = run+1, max(longest, run+1), n
		}
	}
	// pandas calls unnamed columns 0, 1 and so on, after a blank for its index.
	counts := run > 0 && previous == run-1
	indexed := counts && run == len(first.fields)-1 && len(s.value(first, 0)) == 0
	switch {
	case indexed && len(records) > 1 && string(s.value(records[1], 0)) == "0":
		return labels
	case indexed, counts && run == len(first.fields) && run > 2, votes[labels] > 0 && votes[data] > 0:
		return unclear
	case votes[labels] > 0, votes[data] == 0 && longest > 2: // three years in a row
		return labels
	case votes[data] > 0:
		return data
	case votes[unclear] > 0:
		return unclear
	}
	return words
}

// vote says what the first record looks like in one column.
func (g *grammar) vote(s *sample, records []record, i int) verdict {
	value, rows := s.value(records[0], i), records[1:]
	top, below := g.guess(value), g.column(s, rows, i)
	both := *below
	both.Add(value, &g.common)
	count := func(test func(other []byte) bool) (n int) {
		for _, r := range rows {
			// A header may be repeated, where files were joined.
			if test(s.value(r, i)) && !bytes.Equal(s.text[r.start:r.end], s.text[records[0].start:records[0].end]) {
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
	case top.Codes() || top.Mostly() && below.Codes():
		return data
	case top.Text() && below.Text() && count(func(other []byte) bool { return bytes.Equal(other, value) }) > 0:
		return unclear
	case both.Text() && (!below.Text() && !below.Empty() || below.Mostly() && top.Text()):
		return labels
	case isYear(value) && below.Mostly() && 2*count(isYear) < len(rows):
		return unclear
	case !top.Text() && (!below.Text() || below.Mostly()):
		return data
	case len(rows) > 0 && alike(value, s.value(rows[0], i)) &&
		count(func(other []byte) bool { return alike(value, other) }) == len(rows):
		return unclear
	}
	return words
}

// alike reports whether two texts are both addresses, or numbered codes of one length.
func alike(a, b []byte) bool {
	both := func(sign string) bool { return bytes.Contains(a, []byte(sign)) && bytes.Contains(b, []byte(sign)) }
	return both("@") || both("://") || len(a) == len(b) && twoDigits.Match(a) && twoDigits.Match(b)
}

var twoDigits = regexp.MustCompile(`\d.*\d`)

func isYear(s []byte) bool {
	year, err := strconv.Atoi(string(s))
	return err == nil && year >= 1900 && year <= 2100
}
