package textfile

import (
	"errors"
	"slices"
)

// tallyRows is how many rows are split before their values are judged. So few
// keep the cells in the processor's cache.
const tallyRows = 512

// tally is what some consecutive records show. Its offsets are in their text.
type tally struct {
	start, end  int
	rows, lines int64
	names       []string
	guesses     []Guess
	// gaps are the bad records that were skipped, and firstBad the fault of the first.
	gaps     []gap
	firstBad *Fault
}

// gap is some text that holds no row.
type gap struct{ Start, End int32 }

// counter makes tallies. Many goroutines share one.
type counter struct {
	*Format
	packing packing
	shape   Shape
	// total, if not nil, is the row that the others are added up to check.
	total *total
}

// count tallies the whole records of text[start:]. If one holds a byte that
// text may not, it is a bad row with sift, and an error without.
func (c *counter) count(text []byte, start int, final, sift bool) (t tally, err error) {
	splitter, run := c.Grammar.NewSplitter(c.shape.Dialect, c.shape.Names), newRun(len(c.shape.Names))
	defer run.KeepColumns(0)
	limit := tallyRows
	if sift {
		limit = 1
	}
	t.start, t.end = start, start
	for more := true; more; {
		at := t.end
		run.Rows = 0
		t.end, err = splitter.Split(text, at, final, run, limit)
		more = run.Rows == limit
		switch bad := c.checkText(text, at, t.end); {
		case bad == nil:
			c.judge(&t, text, run)
		case sift:
			t.skip(at, t.end, bad)
		default:
			return t, bad
		}
		if fault, ok := errors.AsType[*Fault](err); ok && c.Options.skipBadRows {
			next := splitter.Skip(text, t.end, final)
			if more = next != Incomplete; more {
				t.skip(t.end, next, fault)
				t.end = next
			}
		} else if err != nil {
			return t, err
		}
	}
	t.names, t.lines = splitter.Names(), lineBreaks(text[start:t.end])
	return t, nil
}

func (t *tally) skip(start, end int, fault *Fault) {
	if t.gaps = append(t.gaps, gap{int32(start), int32(end)}); t.firstBad == nil {
		t.firstBad = fault
	}
}

func (c *counter) judge(t *tally, text []byte, run *Run) {
	t.rows += int64(run.Rows)
	t.guesses = extended(t.guesses, len(run.Columns))
	for i, cells := range run.Columns {
		if !c.shape.BetweenCommas {
			t.guesses[i].traits |= hasSureComma // which spares the search for one
		}
		t.guesses[i].addCells(text, cells[:run.Rows], &c.Options)
		if c.Grammar.Typed() {
			t.guesses[i].addKinds(cells[:run.Rows])
		}
		if c.total != nil {
			c.total.addUp(&t.guesses[i], i, text, cells[:run.Rows])
		}
	}
}

// extended returns s with zeros added up to a length of n.
func extended[T any](s []T, n int) []T {
	return append(slices.Grow(s, max(0, n-len(s))), make([]T, max(0, n-len(s)))...)
}
