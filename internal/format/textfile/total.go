package textfile

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"unicode"
)

// totalLabel matches a label that may be a total's. Its first group matches if
// the word leaves little doubt, and its second is any further words.
var totalLabel = regexp.MustCompile(`(?i)^(?:((?:grand )?totals?|summe|gesamt(?:summe|ergebnis)?|totale|totaal|` +
	`total général|итого|合计|合計)|sum|suma|all|overall):?( .*)?$`)

// total is a last row that holds a word such as "Total", and numbers.
type total struct {
	// It starts at this offset in the text.
	start int64
	// label is the text of this column.
	label       string
	labelColumn int
	figures     map[int]figure // by column
	// sure says that the label is one that data seldom has, and that no note
	// follows. With wordy, the row has other words, or a value before the label.
	sure, wordy bool
}

// figure is one of a total's numbers. Its last digit stands for unit.
type figure struct {
	mark        byte
	value, unit float64
}

// withoutTotal surveys the file again without its last row, if that plainly adds
// up the others: a query would count everything twice.
func (s *survey) withoutTotal() (*survey, error) {
	const leastTerms = 3 // fewer can add up by chance
	t := s.findTotal()
	if t == nil {
		return s, nil
	}
	adder := counter{Format: s.Format, packing: s.packing, total: t}
	above := &survey{counter: adder, file: s.file, path: s.path, limit: t.start}
	if above.run() != nil || above.rows == 0 || len(above.guesses) != len(s.guesses) ||
		above.guesses[t.labelColumn].has(hasTotalLabel) {
		return s, nil // the line is the end of a quoted value, or data
	}
	addsUp, terms := false, int64(0)
	for column, f := range t.figures {
		// A spreadsheet adds up the values before it rounds them for display.
		slack := min(f.unit*float64(above.rows+1)/2, math.Abs(f.value)/1000) + math.Abs(f.value)*1e-12
		if f.value != 0 && math.Abs(above.guesses[column].sum-f.value) <= slack {
			addsUp = true
			if column > 0 { // the first may hold IDs, which often add up: 1 + 2 + 3 is 6
				terms += above.rows
			}
		}
	}
	switch {
	case t.sure && terms >= leastTerms && above.rows > 1:
		above.note(onLine(s.path, above.line, fmt.Errorf("the row \"%s\" adds up the others, and is left out; "+
			"set the option \"footer\" to 0 to keep it", t.label)))
		return above, nil
	case addsUp || t.sure && !t.wordy:
		return nil, onLine(s.path, above.line, Malformed(0, "the row \"%s\" may be a total or data; "+
			"set the option \"footer\" to the number of lines to leave out, even if that is 0", t.label).Err)
	}
	return s, nil
}

// findTotal looks at the last row that has several values. Any below it are notes.
func (s *survey) findTotal() *total {
	const mostNotes = 4
	run, start := newRun(len(s.names)), len(s.tail)
	defer run.KeepColumns(0)
	for notes, values := 0, 0; notes <= mostNotes && values <= 1; notes++ {
		start, run.Rows, values = lastLine(s.tail[:start], " \t,;|\""), 0, 0
		_, err := s.Grammar.NewSplitter(s.shape.Dialect, s.names).Split(s.tail, start, true, run, 1)
		if err != nil || run.Rows == 0 || start == 0 {
			break
		}
		t := &total{start: s.size - int64(len(s.tail)-start), figures: map[int]figure{}}
		for i, cells := range run.Columns {
			value := bytes.TrimSpace(s.tail[cells[0].Start:cells[0].End])
			f := figure{mark: cmp.Or(s.Options.spelling.Mark, s.guesses[i].proven().Mark, '.')}
			f.value, f.unit = valueOf(value, f.mark)
			switch match := totalLabel.FindSubmatch(value); {
			case match != nil && !t.sure:
				t.label, t.labelColumn = string(value), i
				t.sure, t.wordy = match[1] != nil && match[2] == nil && notes == 0, values > 0
			case f.unit != 0:
				t.figures[i] = f
			case bytes.ContainsFunc(value, unicode.IsLetter):
				t.wordy = true
			}
			values += min(len(value), 1)
		}
		if t.label != "" && len(t.figures) > 0 {
			return t
		}
	}
	return nil
}

// addUp adds what the total needs to know of some cells above it to their column's guess.
func (t *total) addUp(g *Guess, column int, text []byte, cells []Cell) {
	f, isFigure := t.figures[column]
	for _, c := range cells {
		if s := bytes.TrimSpace(text[c.Start:c.End]); isFigure {
			value, _ := valueOf(s, f.mark)
			g.sum += value
		} else if column == t.labelColumn && string(s) == t.label {
			g.traits |= hasTotalLabel
		}
	}
}

// valueOf returns a number and what its last digit stands for, or zeros.
func valueOf(s []byte, mark byte) (value, unit float64) {
	var n number
	s = bytes.TrimRight(s, "% ")
	if plain, _, ok := undress(nil, s); ok {
		s = plain
	}
	if len(s) == 0 || !n.scan(s, mark) {
		return 0, 0
	}
	s = bytes.ReplaceAll(s, []byte{otherMark(mark)}, nil)
	value, _ = strconv.ParseFloat(string(bytes.ReplaceAll(s, []byte{mark}, []byte("."))), 64)
	return value, math.Pow10(-n.scale)
}
