package textfile

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"unicode"

	"github.com/dfd-sql/dfd/internal/format"
)

// totalLabel matches a label that may be a total's. Its first group matches if
// the word leaves little doubt, and its second is any further words.
var totalLabel = sync.OnceValue(func() *regexp.Regexp {
	const sure = `(?:grand )?totals?|summe|gesamt(?:summe|ergebnis)?|totale|totaal|total général|итого|合计|合計`
	return regexp.MustCompile(`(?i)^(?:(` + sure + `)|sum|suma|all|overall):?( .*)?$`)
})

// total is a last row that holds a word such as "Total", and numbers.
type total struct {
	// It starts at this offset in the text.
	start int64
	// label is the text of this column.
	label       string
	labelColumn int
	figures     []figure
	// sure says that the label is one that data seldom has, and that no note
	// follows. With bare, the row also starts with it, and has no other words.
	sure, bare bool
}

// figure is one of a total's numbers.
type figure struct {
	column int
	mark   byte
	// The last digit of value stands for unit.
	value, unit float64
}

// sums is what the rows above a total add up to.
type sums struct {
	figures []float64
	// labelled says that one of them has the total's label too.
	labelled bool
}

// withoutTotal surveys the file again without its last row, if that plainly adds
// up the others: a query would count everything twice.
func (s *survey) withoutTotal() (*survey, error) {
	// So few numbers can add up by chance.
	const leastTerms = 3
	t := s.findTotal()
	if t == nil {
		return s, nil
	}
	adder := counter{Format: s.Format, packing: s.packing, total: t}
	above := &survey{counter: adder, file: s.file, path: s.path, limit: t.start}
	if above.run() != nil || above.rows == 0 || above.sums.labelled || above.sums.figures == nil {
		return s, nil // the line is the end of a quoted value, or data
	}
	terms := int64(0)
	for i, f := range t.figures {
		// A spreadsheet adds up the values before it rounds them for display.
		slack := min(f.unit*float64(above.rows+1)/2, math.Abs(f.value)/1000) + math.Abs(f.value)*1e-12
		if f.value != 0 && math.Abs(above.sums.figures[i]-f.value) <= slack {
			terms += above.rows
		}
	}
	switch {
	case t.sure && terms >= leastTerms && above.rows > 1:
		note := onLine(s.path, above.line, fmt.Errorf("the row \"%s\" adds up the others, and is left out; "+
			"set the option \"footer\" to 0 to keep it", t.label))
		above.remarks = append(above.remarks, format.Remark{Column: format.WholeFile, Text: note.Error()})
		return above, nil
	case terms == 0 && !t.bare:
		return s, nil
	}
	return nil, onLine(s.path, above.line, Malformed(0, "the row \"%s\" may be a total or data; "+
		"set the option \"footer\" to the number of lines to leave out, even if that is 0", t.label).Err)
}

// findTotal looks at the last row that has several values. Any below it are notes.
func (s *survey) findTotal() *total {
	const mostNotes = 4
	run, start := new(Run), len(s.tail)
	for range s.names {
		run.AddColumn()
	}
	defer run.KeepColumns(0)
	for notes := range mostNotes + 1 {
		start, run.Rows = lastLine(s.tail[:start], " \t,;|\""), 0
		_, err := s.Grammar.NewSplitter(s.shape.Dialect, s.names).Split(s.tail, start, true, run, 1)
		if err != nil || run.Rows == 0 || start == 0 {
			break
		}
		t, values := &total{start: s.size - int64(len(s.tail)-start)}, 0
		for i, cells := range run.Columns {
			if value := trim(s.tail[cells[0].Start:cells[0].End]); len(value) > 0 {
				t.add(i, value, cmp.Or(s.Options.spelling.Mark, s.guesses[i].proven().Mark, '.'), values == 0)
				values++
			}
		}
		if t.label != "" && t.figures != nil {
			t.sure, t.bare = t.sure && notes == 0, t.bare && notes == 0
			return t
		} else if values > 1 {
			break
		}
	}
	return nil
}

func (t *total) add(column int, value []byte, mark byte, first bool) {
	figure := figure{column: column, mark: mark}
	figure.value, figure.unit = valueOf(value, mark)
	switch match := totalLabel().FindSubmatch(value); {
	case match != nil && (t.label == "" || !t.sure):
		t.label, t.labelColumn, t.sure = string(value), column, match[1] != nil && match[2] == nil
		t.bare = t.sure && first
	case figure.unit != 0:
		t.figures = append(t.figures, figure)
	case bytes.ContainsFunc(value, unicode.IsLetter):
		t.bare = false
	}
}

// valueOf returns a number and what its last digit stands for, or zeros.
func valueOf(s []byte, mark byte) (value, unit float64) {
	var n number
	if s = bytes.TrimRight(trim(s), "% "); len(s) == 0 {
		return 0, 0
	}
	if plain, _, ok := undress(nil, s); ok {
		s = plain
	}
	if !n.scan(s, mark) {
		return 0, 0
	}
	value, _ = strconv.ParseFloat(string(appendPlain(nil, s, mark)), 64)
	return value, math.Pow10(-n.scale)
}

func (s *sums) add(t *total, text []byte, run *Run) {
	if len(run.Columns) <= t.figures[len(t.figures)-1].column {
		return
	}
	s.figures = extended(s.figures, len(t.figures))
	for i, f := range t.figures {
		for _, c := range run.Columns[f.column][:run.Rows] {
			value, _ := valueOf(text[c.Start:c.End], f.mark)
			s.figures[i] += value
		}
	}
	s.labelled = s.labelled || slices.ContainsFunc(run.Columns[t.labelColumn][:run.Rows], func(c Cell) bool {
		return string(trim(text[c.Start:c.End])) == t.label
	})
}

func (s *sums) merge(more *sums) {
	s.figures, s.labelled = extended(s.figures, len(more.figures)), s.labelled || more.labelled
	for i, sum := range more.figures {
		s.figures[i] += sum
	}
}
