package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// sampleRecords is how many records decide the dialect and the header.
const sampleRecords = 1000

// sample is the first records of a file under one dialect, less the empty ones.
type sample struct {
	dialect
	text    []byte
	records []record
	// width is the commonest number of fields, which so many records have.
	width, agreeing int
	hasQuotes       bool
	err             error // that ended the sample
}

type record struct {
	start, end int
	fields     []textfile.Cell
	afterGap   bool // an empty row comes before it
}

func (g *grammar) Detect(head []byte, final bool) (textfile.Shape, error) {
	start := 0
	for line := 0; line < g.skip && (start < len(head) || !final); line++ {
		if start = lineEnd(head, fieldEnd(head, start, ones*'\n'), final); start == incomplete {
			return textfile.Shape{}, textfile.Malformed(0, "the option \"skip\" reaches past the first megabyte")
		}
	}
	s := g.bestSample(head, start, final)
	shape := textfile.Shape{Dialect: textfile.Dialect{s.delimiter, s.quote, s.escape}, Start: start}
	if len(s.records) == 0 {
		if s.err == nil && !final {
			s.err = textfile.Malformed(start, "no row ends within the first megabyte")
		}
		shape.Start, shape.Splitter = len(head), g.Resume(shape.Dialect, nil)
		return shape, s.err
	}
	if !g.hasSkip {
		if title := g.titleLength(s); title > 0 {
			s.records, shape.Start = s.records[title:], s.records[title].start
		}
	}
	first, header := s.records[0], g.header
	if !g.hasHeader {
		verdict := g.judge(s, s.records)
		if verdict == unclear {
			return shape, textfile.Malformed(first.start, "the row may be a header of years, or data; set the option \"header\"")
		}
		header = verdict != data
	}
	names := make([]string, len(first.fields))
	for i, f := range first.fields {
		if names[i] = "column" + strconv.Itoa(i+1); header {
			names[i] = strings.TrimSpace(string(s.appendValue(nil, head, f)))
		}
	}
	if shape.Unnamed = !header; header {
		shape.Start = first.end
	}
	shape.Splitter = g.Resume(shape.Dialect, names)
	return shape, nil
}

// bestSample tries each dialect that the options leave open.
func (g *grammar) bestSample(head []byte, start int, final bool) (best *sample) {
	// A comma is the likeliest to occur within values, so it loses a tie.
	for _, delimiter := range []byte(",|;\t") {
		d := dialect{delimiter: cmp.Or(g.given.delimiter, delimiter), quote: cmp.Or(g.given.quote, '"')}
		d.escape = cmp.Or(g.given.escape, d.quote)
		s := takeSample(d, head, start, final)
		if s.err != nil && g.given.escape == 0 {
			if other := takeSample(dialect{d.delimiter, d.quote, '\\'}, head, start, final); other.err == nil {
				s = other
			}
		}
		if g.given.quote == 0 && !s.hasQuotes && s.err == nil {
			other := takeSample(dialect{d.delimiter, '\'', cmp.Or(g.given.escape, '\'')}, head, start, final)
			if other.err == nil && other.hasQuotes && (other.score() > s.score() || other.score() == s.score() && other.startsQuoted()) {
				s = other
			}
		}
		if best == nil || s.score() > 0 && s.score() >= best.score() {
			best = s
		}
	}
	return best
}

func takeSample(d dialect, text []byte, at int, final bool) *sample {
	s, split, counts, gap := &sample{dialect: d, text: text}, splitter{dialect: d}, map[int]int{}, false
	for at < len(text) && len(s.records) < sampleRecords {
		var next int
		if next, s.err = split.record(text, at, final); s.err != nil || next == incomplete {
			break
		}
		fields, empty := split.fields, filled(text, split.fields) == 0
		if !empty {
			s.records = append(s.records, record{at, next, slices.Clone(fields), gap})
			s.hasQuotes = s.hasQuotes || slices.ContainsFunc(fields, isQuoted)
			if counts[len(fields)]++; counts[len(fields)] > s.agreeing || counts[len(fields)] == s.agreeing && len(fields) > s.width {
				s.width, s.agreeing = len(fields), counts[len(fields)]
			}
		}
		at, gap = next, empty
	}
	return s
}

func isQuoted(c textfile.Cell) bool { return c.Kind > textfile.Bare }

func (s *sample) startsQuoted() bool { return slices.ContainsFunc(s.records[0].fields, isQuoted) }

// score counts the records that the dialect cuts alike.
func (s *sample) score() int {
	if s.width < 2 {
		return 0
	}
	return s.agreeing
}

// titleLength returns how many records come before the header. They are dropped
// only on good evidence: a row that stays is reported if it does not fit.
func (g *grammar) titleLength(s *sample) int {
	n, lone := 0, true
	for ; n < len(s.records) && s.width > 1; n++ {
		fields := s.records[n].fields
		single := filled(s.text, fields) == 1 && filled(s.text, fields[:1]) == 1
		if len(fields) >= s.width && !single {
			break
		}
		lone = lone && single && (len(fields) == 1 || s.width > 2)
	}
	if n == 0 || n == len(s.records) || g.hasHeader && !g.header {
		return 0
	}
	switch g.judge(s, s.records[n:]) {
	case labels:
		return n
	case words:
		if (lone || s.records[n].afterGap) && filled(s.text, s.records[n].fields) == s.width {
			return n
		}
	}
	return 0
}

// verdict is what a record looks like, above those that follow it.
type verdict uint8

const (
	words   verdict = iota // text above text, which is taken for a header
	labels                 // text above numbers, dates or the like
	data                   // values like those below
	unclear                // years above other numbers
)

func (g *grammar) judge(s *sample, records []record) verdict {
	values, years := 0, 0
	for i, f := range records[0].fields {
		var top, below textfile.Guess
		value, yearsBelow := s.text[f.Start:f.End], false
		top.Add(value, &g.common)
		for _, r := range records[1:] {
			if i < len(r.fields) {
				v := s.text[r.fields[i].Start:r.fields[i].End]
				below.Add(v, &g.common)
				yearsBelow = yearsBelow || isYear(v)
			}
		}
		switch {
		case top.Empty():
		case top.Text() && !below.Text() && !below.Empty():
			return labels
		case !top.Text() && !below.Text():
			if values++; isYear(value) && !yearsBelow && !below.Empty() {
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
	year, err := strconv.Atoi(string(bytes.TrimSpace(s)))
	return err == nil && year >= 1900 && year <= 2100
}
