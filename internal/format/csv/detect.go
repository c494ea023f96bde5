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
	*grammar
	records []record
	// width is the commonest number of fields. If it is more than one, score counts the records that have it.
	width, score int
	// used is the width without the columns at the end that have no value.
	used int
	// kinds counts the fields of each kind.
	kinds [textfile.Nested]int
	// spaced and unspaced say that a space follows some delimiter, and that a value does.
	spaced, unspaced bool
	// tied says that another delimiter does as well.
	tied bool
	err  error // that ended the sample
}

type record struct {
	text       []byte // all of the head
	start, end int
	fields     []textfile.Cell
	values     int  // counts the fields that are not blank
	afterGap   bool // an empty row comes before it
}

func (g *grammar) Detect(head []byte, final bool) (textfile.Shape, error) {
	start, delimiter := 0, g.given.delimiter
	for line := 0; line < g.skip && (start < len(head) || !final); line++ {
		if start = nextLine(head, start, final); start == incomplete {
			return textfile.Shape{}, textfile.Malformed(0, "the option \"skip\" reaches past the first megabyte")
		}
	}
	line := bytes.Trim(head[start:fieldEnd(head, start, ones*'\n')], `"`)
	if named, ok := bytes.CutPrefix(line, []byte("sep=")); ok && len(named) == 1 && named[0] < utf8.RuneSelf {
		delimiter, start = cmp.Or(delimiter, named[0]), nextLine(head, start, true) // as Excel reads it
	} else if bytes.HasPrefix(line, []byte("```")) && !g.hasSkip {
		return textfile.Shape{}, textfile.Malformed(start,
			`the file starts with a Markdown code fence; remove it, or set the options "skip" and "footer" to 1`)
	}
	take := func(d dialect) *sample { return g.takeSample(d, head, start, final) }
	s := g.bestSample(delimiter, head, take)
	if len(s.records) == 0 {
		if s.err == nil && !final {
			s.err = textfile.Malformed(start, "no row ends within the first megabyte")
		}
		return textfile.Shape{Dialect: textfile.Dialect{s.delimiter, s.quote, s.escape}, Start: len(head)}, s.err
	}
	shape := textfile.Shape{Start: start, Findings: s.findings()}
	if title, sure := s.titleLength(); title > 0 && !sure {
		return shape, ambiguous(s.records[0], `be a title or the header; `+
			`set the option "skip" to the number of lines above the header, even if that is 0`)
	} else if title > 0 {
		shape.Start = s.records[title].start
		s = g.takeSample(s.dialect, head, shape.Start, final)
	}
	if err := s.findHeader(&shape); err != nil {
		return shape, err
	}
	s.findFlags(&shape)
	shape.Dialect = textfile.Dialect{s.delimiter, s.quote, s.escape, s.flags}
	shape.BetweenCommas = s.delimiter == ',' && (len(shape.Names) > 1 || s.hasQuotes())
	return shape, nil
}

// findings returns the dialect, for other files of the table to agree with.
func (s *sample) findings() map[string]textfile.Finding {
	spell := func(character byte) string { return string(bytes.Trim([]byte{character}, "\xff")) } // but for none
	findings := map[string]textfile.Finding{
		"delimiter": {Value: spell(s.delimiter), Proven: s.score > 0 && !s.tied},
		"quote":     {Value: spell(s.quote), Proven: s.hasQuotes() || s.quote == none},
	}
	if s.escape != s.quote || s.kinds[textfile.Escaped] == 0 {
		findings["escape"] = textfile.Finding{Value: spell(s.escape), Proven: s.escape != s.quote}
	}
	return findings
}

// bestSample tries each dialect that the options leave open.
func (g *grammar) bestSample(given byte, head []byte, take func(dialect) *sample) *sample {
	if given != 0 {
		return g.bestQuoting(given, take)
	}
	// A comma is the likeliest to occur within values, so it loses a tie.
	best := g.bestQuoting(',', take)
	for _, delimiter := range []byte("|;\t") {
		if bytes.IndexByte(head, delimiter) < 0 {
			continue
		}
		if s := g.bestQuoting(delimiter, take); s.score > 0 && s.score >= best.score {
			s.tied = s.score == best.score
			best = s
		}
	}
	if best.delimiter == ',' && best.isColumnOfNumbers() {
		return g.bestQuoting(none, take)
	}
	return best
}

func (g *grammar) bestQuoting(delimiter byte, take func(dialect) *sample) *sample {
	d := dialect{delimiter: delimiter, quote: cmp.Or(g.given.quote, '"')}
	d.escape = cmp.Or(g.given.escape, d.quote)
	if (delimiter == '\t' || delimiter == '|') && g.given.quote == 0 {
		d.flags = waryOfQuotes
	}
	s := take(d)
	if s.err != nil && g.given.escape == 0 {
		other := take(dialect{delimiter, d.quote, '\\', d.flags})
		if other.err == nil && other.kinds[textfile.Escaped] > 0 {
			return other
		}
	}
	switch {
	case g.given.quote != 0 || s.hasQuotes():
	case s.err == nil:
		other := take(dialect{delimiter: delimiter, quote: '\'', escape: cmp.Or(g.given.escape, '\'')})
		gain := other.score - s.score
		if other.err == nil && other.hasQuotes() && (gain > 0 || gain == 0 && other.startsQuoted()) {
			return other
		}
	case d.flags&waryOfQuotes != 0:
		// Many programs write values between tabs or bars with no quoting at all.
		other := take(dialect{delimiter: delimiter, quote: none, escape: cmp.Or(g.given.escape, none)})
		if other.score == len(other.records) {
			return other
		}
	}
	return s
}

// isColumnOfNumbers reports whether the commas lie within the numbers of one
// column, since its name has none.
func (s *sample) isColumnOfNumbers() bool {
	if s.hasQuotes() || len(s.records) < 2 || len(s.records[0].fields) > 1 || s.guess(s.records[:1], 0).Mostly() {
		return false
	}
	var column textfile.Guess
	for _, r := range s.records[1:] {
		column.Add(r.line(), 0, &s.common)
	}
	return !column.Text()
}

// findFlags decides what the spaces around values mean, and what "" does.
func (s *sample) findFlags(shape *textfile.Shape) {
	if s.trim || !s.hasTrim && s.spaced && !s.unspaced {
		s.flags |= padded
	}
	if !s.hasTrim && (s.spaced || s.unspaced) {
		// Only a header shows that the spaces are no part of the values.
		proven := s.unspaced || !shape.Unnamed
		shape.Findings["trim"] = textfile.Finding{Value: strconv.FormatBool(!s.unspaced), Proven: proven}
	}
	quoted := s.kinds[textfile.Absent]+s.kinds[textfile.Bare] == 0 && !s.common.HasNull()
	for i := 0; i < s.width && shape.Note == nil; i++ {
		if quoted && s.guess(s.records, i).Mostly() {
			s.flags |= allQuoted
			break
		}
		if !s.hasTrim && s.flags&padded == 0 {
			shape.Note = s.straySpaces(s.records[1:], i)
		}
	}
}

// straySpaces notes the first word of a column that has spaces around it, if the
// column also has it without. They would count as two values.
func (s *sample) straySpaces(rows []record, i int) *textfile.Fault {
	at := slices.IndexFunc(rows, func(r record) bool { return len(r.value(i)) < len(r.field(i)) })
	if at < 0 || isQuoted(rows[at].fields[i]) || !s.guess(rows[at:at+1], i).Text() ||
		!slices.ContainsFunc(rows, func(r record) bool { return bytes.Equal(r.field(i), rows[at].value(i)) }) {
		return nil
	}
	return textfile.Malformed(rows[at].start, `"%s" differs from the same word without its spaces; `+
		`set the option "trim" to true to drop them, or false to keep them`, textfile.Excerpt(rows[at].field(i)))
}

func (g *grammar) takeSample(d dialect, text []byte, at int, final bool) *sample {
	s, split, counts, gap := &sample{dialect: d, grammar: g}, splitter{dialect: d}, map[int]int{}, false
	for at < len(text) && len(s.records) < sampleRecords {
		r := record{text: text, start: at, afterGap: gap}
		if r.end, s.err = split.record(text, at, final); s.err != nil || r.end == incomplete {
			break
		}
		r.fields = slices.Clone(split.fields)
		for i := range r.fields {
			if len(r.value(i)) > 0 {
				r.values, s.used = r.values+1, max(s.used, i+1)
			}
		}
		if at, gap = r.end, r.values == 0; gap {
			continue
		}
		s.records = append(s.records, r)
		for i, f := range r.fields {
			s.kinds[f.Kind]++
			if i > 0 && f.Kind == textfile.Bare {
				s.spaced, s.unspaced = s.spaced || text[f.Start] == ' ', s.unspaced || text[f.Start] != ' '
			}
		}
		n := len(r.fields)
		counts[n]++
		if counts[n] > counts[s.width] || counts[n] == counts[s.width] && n > s.width {
			s.width = n
		}
	}
	if s.width > 1 {
		s.score = counts[s.width]
	}
	s.used = min(s.used, s.width)
	return s
}

func isQuoted(c textfile.Cell) bool { return c.Kind > textfile.Bare }

func (s *sample) hasQuotes() bool    { return s.kinds[textfile.Quoted]+s.kinds[textfile.Escaped] > 0 }
func (s *sample) startsQuoted() bool { return slices.ContainsFunc(s.records[0].fields, isQuoted) }

// guess judges the i'th values of some records.
func (s *sample) guess(records []record, i int) *textfile.Guess {
	var guess textfile.Guess
	for _, r := range records {
		guess.Add(r.value(i), 0, &s.common)
	}
	return &guess
}

// field returns the text of the i'th field, or nil if there is none.
func (r *record) field(i int) []byte {
	if i >= len(r.fields) {
		return nil
	}
	return r.text[r.fields[i].Start:r.fields[i].End]
}

func (r *record) value(i int) []byte { return bytes.TrimSpace(r.field(i)) }
func (r *record) line() []byte       { return bytes.TrimSpace(r.text[r.start:r.end]) }
