package csv

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// findHeader names the columns, and finds the first row, which is not above the
// offset start. It takes the title out of the sample.
func (g *grammar) findHeader(s *sample, start int) (textfile.Shape, error) {
	shape := textfile.Shape{Start: start}
	if !g.hasSkip && (g.header || !g.hasHeader) {
		if title := g.titleLength(s); title > 0 {
			s.records, shape.Start = s.records[title:], s.records[title].start
		}
	}
	first, header := s.records[0], g.header
	if !g.hasHeader {
		verdict := g.judge(s, s.records)
		if verdict == unclear {
			return shape, textfile.Malformed(first.start, "the row is ambiguous: it may be a header of years, or data; set the option \"header\"")
		}
		header = verdict != data
	}
	shape.Names = make([]string, len(first.fields))
	for i, f := range first.fields {
		if shape.Names[i] = "column" + strconv.Itoa(i+1); header {
			shape.Names[i] = strings.TrimSpace(string(s.appendValue(nil, s.text, f)))
		}
	}
	if shape.Unnamed = !header; header {
		shape.Start = first.end
	}
	if header && len(s.records) > 1 && (g.units || !g.hasUnits && g.areUnits(s, s.records[1:])) {
		if shape.Start = s.records[1].end; !g.units {
			shape.Notes = append(shape.Notes, textfile.Malformed(s.records[1].start,
				"the row below the header holds units, and is left out; set the option \"units\" to false to keep it"))
		}
	}
	return shape, nil
}

// titleLength returns how many records come before the header. They are dropped
// only on good evidence: a row that stays is reported if it does not fit.
func (g *grammar) titleLength(s *sample) int {
	n, lone := 0, true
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
	}
	if n+2 < len(s.records) && g.areGroups(s, s.records[n:]) {
		return n + 1
	}
	if n == 0 {
		return 0
	}
	switch below := s.records[n]; g.judge(s, s.records[n:]) {
	case labels, unclear:
		return n
	case words:
		if (lone || below.afterGap) && s.named(below) == s.usedWidth() {
			return n
		}
	case data:
		if bytes.HasPrefix(s.text[s.records[0].start:], []byte("#")) && len(s.records[n-1].fields) != s.width || below.afterGap && s.named(s.records[n-1]) == 1 {
			return n
		}
	}
	return 0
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
// cells do, and the second the columns.
func (g *grammar) areGroups(s *sample, records []record) bool {
	width, hasGap := s.usedWidth(), false
	for i := range width {
		hasGap = hasGap || i > 0 && len(s.value(records[0], i)) == 0
		if top := g.guess(s.value(records[0], i)); !g.guess(s.value(records[1], i)).Text() || !top.Empty() && !top.Text() && !isYear(s.value(records[0], i)) {
			return false
		}
	}
	return hasGap && g.judge(s, records[1:]) == labels
}

// areUnits reports whether the first record has words above columns of numbers,
// and nothing above the others.
func (g *grammar) areUnits(s *sample, records []record) bool {
	const longest, symbol = 16, 2
	units, blanks, symbols := 0, 0, 0
	for i := range s.usedWidth() {
		value := s.value(records[0], i)
		if len(value) == 0 {
			blanks++
			continue
		}
		if top := g.guess(value); len(value) > longest || !top.Text() || top.Codes() {
			return false
		}
		if below := g.column(s, records[1:], i); below.Empty() || below.Text() {
			return false
		}
		if units++; len(value) <= symbol || bytes.ContainsAny(value, "([/%") {
			symbols++
		}
	}
	// A row that is all plain words is more likely a bad one.
	return units > 0 && units+blanks > 1 && blanks+symbols > 0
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
	unclear                // years above other numbers
)

func (g *grammar) judge(s *sample, records []record) verdict {
	values, years := 0, 0
	for i := range records[0].fields {
		value := s.value(records[0], i)
		top, below := g.guess(value), g.column(s, records[1:], i)
		both := *below
		switch both.Add(value, &g.common); {
		case top.Empty():
		case top.Codes() || top.Mostly() && below.Codes():
			values++
		case both.Text() && (!below.Text() && !below.Empty() || below.Mostly() && top.Text()):
			return labels
		case !top.Text() && (!below.Text() || below.Mostly()):
			values++
			if isYear(value) && !below.Empty() && !slices.ContainsFunc(records[1:], func(r record) bool { return isYear(s.value(r, i)) }) {
				years++
			}
		}
	}
	switch values {
	case 0:
		return words
	case years:
		return unclear
	}
	return data
}

func isYear(s []byte) bool {
	year, err := strconv.Atoi(string(s))
	return err == nil && year >= 1900 && year <= 2100
}
