package csv

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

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
	// tied says that another delimiter does as well.
	tied bool
	err  error // that ended the sample
}

type record struct {
	start, end int
	fields     []textfile.Cell
	afterGap   bool // an empty row comes before it
}

func (g *grammar) Detect(head []byte, final bool) (textfile.Shape, error) {
	start, delimiter := 0, g.given.delimiter
	for line := 0; line < g.skip && (start < len(head) || !final); line++ {
		if start = nextLine(head, start, final); start == incomplete {
			return textfile.Shape{}, textfile.Malformed(0, "the option \"skip\" reaches past the first megabyte")
		}
	}
	switch line := bytes.Trim(head[start:fieldEnd(head, start, ones*'\n')], `"`); {
	case len(line) == len("sep=;") && bytes.HasPrefix(line, []byte("sep=")) && line[4] < utf8.RuneSelf: // as Excel reads it
		delimiter, start = cmp.Or(delimiter, line[4]), nextLine(head, start, true)
	case bytes.HasPrefix(line, []byte("```")) && !g.hasSkip:
		return textfile.Shape{}, textfile.Malformed(start, "the file starts with a Markdown code fence; remove it, or set the options \"skip\" and \"footer\" to 1")
	}
	s := g.bestSample(delimiter, head, start, final)
	if len(s.records) == 0 {
		if s.err == nil && !final {
			s.err = textfile.Malformed(start, "no row ends within the first megabyte")
		}
		return textfile.Shape{Dialect: textfile.Dialect{s.delimiter, s.quote, s.escape}, Start: len(head)}, s.err
	}
	shape, err := g.findHeader(s, start)
	if err != nil {
		return shape, err
	}
	g.setFlags(s, &shape)
	shape.Dialect = textfile.Dialect{s.delimiter, s.quote, s.escape, s.flags}
	if s.flags&padded == 0 && !g.hasTrim {
		shape.Notes = append(shape.Notes, g.straySpaces(s)...)
	}
	shape.BetweenCommas = s.delimiter == ',' && (len(shape.Names) > 1 || s.hasQuotes)
	if delimiter == 0 {
		shape.Findings["delimiter"] = finding(s.delimiter, s.score() > 0 && !s.tied)
	}
	if g.given.quote == 0 {
		shape.Findings["quote"] = finding(s.quote, s.hasQuotes || s.quote == none)
	}
	if g.given.escape == 0 && (s.escape != s.quote || !s.has(textfile.Escaped)) {
		shape.Findings["escape"] = finding(s.escape, s.escape != s.quote)
	}
	return shape, nil
}

func finding(character byte, proven bool) textfile.Finding {
	if character == none {
		return textfile.Finding{Proven: proven}
	}
	return textfile.Finding{Value: string(character), Proven: proven}
}

// bestSample tries each dialect that the options leave open.
func (g *grammar) bestSample(given byte, head []byte, start int, final bool) (best *sample) {
	// A comma is the likeliest to occur within values, so it loses a tie.
	delimiters := []byte(",|;\t")
	if given != 0 {
		delimiters = []byte{given}
	}
	for _, delimiter := range delimiters {
		if best != nil && bytes.IndexByte(head, delimiter) < 0 {
			continue
		}
		if s := g.bestQuoting(delimiter, head, start, final); best == nil || s.score() > 0 && s.score() >= best.score() {
			s.tied = best != nil && s.score() == best.score()
			best = s
		}
	}
	if given == 0 && best.delimiter == ',' && g.isColumnOfNumbers(best) {
		return g.bestQuoting(none, head, start, final)
	}
	return best
}

func (g *grammar) bestQuoting(delimiter byte, head []byte, start int, final bool) *sample {
	d := dialect{delimiter: delimiter, quote: cmp.Or(g.given.quote, '"')}
	d.escape = cmp.Or(g.given.escape, d.quote)
	if (delimiter == '\t' || delimiter == '|') && g.given.quote == 0 {
		d.flags = waryOfQuotes
	}
	s := takeSample(d, head, start, final)
	if s.err != nil && g.given.escape == 0 {
		d.escape = '\\'
		other := takeSample(d, head, start, final)
		if other.err == nil && other.has(textfile.Escaped) {
			return other
		}
	}
	switch {
	case g.given.quote != 0:
	case s.err != nil && d.flags&waryOfQuotes != 0:
		// Many programs write values between tabs or bars with no quoting at all.
		other := takeSample(dialect{delimiter: delimiter, quote: none, escape: none}, head, start, final)
		if !s.hasQuotes && other.score() == len(other.records) {
			return other
		}
	case s.err == nil && !s.hasQuotes:
		other := takeSample(dialect{delimiter: delimiter, quote: '\'', escape: cmp.Or(g.given.escape, '\'')}, head, start, final)
		if other.err == nil && other.hasQuotes && (other.score() > s.score() || other.score() == s.score() && other.startsQuoted()) {
			return other
		}
	}
	return s
}

// isColumnOfNumbers reports whether the commas lie within the numbers of one
// column, since its name has none.
func (g *grammar) isColumnOfNumbers(s *sample) bool {
	if s.hasQuotes || len(s.records) < 2 || len(s.records[0].fields) > 1 || g.guess(s.value(s.records[0], 0)).Mostly() {
		return false
	}
	var column textfile.Guess
	for _, r := range s.records[1:] {
		column.Add(s.text[r.start:r.fields[len(r.fields)-1].End], &g.common)
	}
	return !column.Text()
}

// setFlags completes a sample's dialect.
func (g *grammar) setFlags(s *sample, shape *textfile.Shape) {
	spaced, unspaced, quoted, quotedNumber := false, false, !g.common.HasNull(), false
	for _, r := range s.records {
		for i, f := range r.fields {
			if i > 0 && f.Kind == textfile.Bare {
				spaced, unspaced = spaced || s.text[f.Start] == ' ', unspaced || s.text[f.Start] != ' '
			}
			quoted = quoted && isQuoted(f)
			quotedNumber = quotedNumber || quoted && g.guess(s.value(r, i)).Mostly()
		}
	}
	if g.trim || spaced && !unspaced && !g.hasTrim {
		s.flags |= padded
	}
	if !g.hasTrim && (spaced || unspaced) {
		// Only a header shows that the spaces are no part of the values.
		proven := unspaced || !shape.Unnamed
		shape.Findings["trim"] = textfile.Finding{Value: strconv.FormatBool(!unspaced), Proven: proven}
	}
	if quoted && quotedNumber {
		s.flags |= allQuoted
	}
}

// straySpaces notes the first word that has spaces around it, if its column
// also has it without. They would count as two values.
func (g *grammar) straySpaces(s *sample) []*textfile.Fault {
	const mostTries = 16
	tries := 0
	for _, r := range s.records[1:] {
		for i, f := range r.fields {
			word := s.value(r, i)
			if f.Kind != textfile.Bare || len(word) == int(f.End-f.Start) || !g.guess(word).Text() {
				continue
			}
			if slices.ContainsFunc(s.records[1:], func(other record) bool {
				return i < len(other.fields) && bytes.Equal(s.text[other.fields[i].Start:other.fields[i].End], word)
			}) {
				return []*textfile.Fault{textfile.Malformed(int(f.Start), "\"%s\" differs from \"%s\" by its spaces; set the option \"trim\" to true to drop them, or false to keep them",
					textfile.Excerpt(s.text[f.Start:f.End]), textfile.Excerpt(word))}
			}
			if tries++; tries == mostTries {
				return nil
			}
		}
	}
	return nil
}

func takeSample(d dialect, text []byte, at int, final bool) *sample {
	s, split, counts, gap := &sample{dialect: d, text: text}, splitter{dialect: d}, map[int]int{}, false
	for at < len(text) && len(s.records) < sampleRecords {
		var next int
		if next, s.err = split.record(text, at, final); s.err != nil || next == incomplete {
			break
		}
		fields := split.fields
		empty := !slices.ContainsFunc(fields, func(f textfile.Cell) bool { return len(bytes.TrimSpace(text[f.Start:f.End])) > 0 })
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

func (s *sample) has(kind textfile.Kind) bool {
	return slices.ContainsFunc(s.records, func(r record) bool {
		return slices.ContainsFunc(r.fields, func(c textfile.Cell) bool { return c.Kind == kind })
	})
}

// value returns a record's i'th value, without the spaces around it, or nil if it has none.
func (s *sample) value(r record, i int) []byte {
	if i >= len(r.fields) {
		return nil
	}
	return bytes.TrimSpace(s.text[r.fields[i].Start:r.fields[i].End])
}
