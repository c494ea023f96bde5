package textfile

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/dfd-sql/dfd/internal/types"
)

// spelling is how a column writes its numbers and dates. Zero means that
// nothing settles it, so a value with two readings is an error.
type spelling struct {
	mark  byte
	order dateOrder
}

// readings is a set of ways to read a value, other than as text.
type readings uint8

const (
	asBool readings = 1 << iota
	asPointNumber
	asCommaNumber
	asDayFirst
	asMonthFirst
	asTime

	asNumber = asPointNumber | asCommaNumber
	asDate   = asDayFirst | asMonthFirst
	asAny    = asBool | asNumber | asDate | asTime
)

// Guess narrows down the type of a column as it sees its values. The zero value
// has seen none.
type Guess struct {
	ruledOut readings
	// kinds has a bit for each Kind of cell seen.
	kinds                uint8
	hasValue, hasMissing bool
	point, comma         extent
	hasClock, hasZone    bool
	hasUndottedDate      bool
}

// extent is what a type must hold for the numbers seen.
type extent struct {
	whole, scale           int
	inexact, grouped, huge bool
}

func (e *extent) add(n *number, s []byte) {
	e.whole, e.scale = max(e.whole, n.whole), max(e.scale, n.scale)
	e.inexact, e.grouped = e.inexact || n.inexact, e.grouped || n.grouped
	if n.whole > types.MaxDigits64 && !e.huge {
		_, err := strconv.ParseInt(string(s), 10, 64)
		e.huge = err != nil
	}
}

func (e *extent) narrowest() types.Type {
	switch fits := e.whole+e.scale <= types.MaxDigits128; {
	case e.inexact || !fits && e.scale > 0:
		return types.Float8
	case !fits:
		return types.Numeric
	case e.scale == 0 && !e.huge:
		return types.Int8
	}
	return types.NumericOfDigits(e.whole+e.scale, e.scale)
}

func (g *Guess) allows(r readings) bool { return r&^g.ruledOut != 0 }

// Empty reports whether every value so far stands for NULL.
func (g *Guess) Empty() bool { return !g.hasValue }

// Text reports whether the values so far can only be text.
func (g *Guess) Text() bool { return !g.allows(asAny) }

// Add takes a value into account.
func (g *Guess) Add(s []byte, o *Options) {
	if g.Text() {
		return
	}
	if s = trim(s); o.missing(s) {
		g.hasMissing = true
		return
	}
	var fits readings
	if g.allows(asNumber) {
		fits = g.addNumber(s)
	}
	if fits == 0 && g.allows(asDate) {
		fits = g.addDate(s)
	}
	if fits == 0 && g.allows(asBool) && (bytes.EqualFold(s, []byte("true")) || bytes.EqualFold(s, []byte("false"))) {
		fits = asBool
	}
	if c := (cursor{s: s}); fits == 0 && g.allows(asTime) {
		if _, ok := c.clock(); ok && c.done() {
			fits = asTime
		}
	}
	g.ruledOut, g.hasValue = g.ruledOut|^fits, true
}

func (g *Guess) addNumber(s []byte) (fits readings) {
	var n number
	if n.scan(s, '.') && !n.isCode(s) {
		g.point.add(&n, s)
		if fits = asPointNumber; n.scale == 0 && !n.grouped {
			g.comma.add(&n, s)
			return asNumber
		}
	}
	if g.allows(asCommaNumber) && n.scan(s, ',') && !n.isCode(s) {
		g.comma.add(&n, s)
		fits |= asCommaNumber
	}
	return fits
}

func (g *Guess) addDate(s []byte) (fits readings) {
	var m moment
	if m.scan(s, dayFirst) {
		fits = asDayFirst
		if !m.ordered || new(moment).scan(s, monthFirst) {
			fits = asDate
		}
	} else if m.scan(s, monthFirst) {
		fits = asMonthFirst
	}
	g.hasClock, g.hasZone = g.hasClock || m.hasClock, g.hasZone || m.hasZone
	g.hasUndottedDate = g.hasUndottedDate || m.ordered && s[1] != '.' && s[2] != '.'
	return fits
}

// provenMark returns the decimal mark that the values prove, or 0.
func (g *Guess) provenMark() byte {
	switch left := asNumber &^ g.ruledOut; {
	case left == asPointNumber && g.point.scale > 0:
		return '.'
	case left == asCommaNumber && g.comma.scale > 0:
		return ','
	}
	return 0
}

// fileMark returns the decimal mark that some columns prove and none denies, or 0.
func fileMark(guesses []Guess) (mark byte) {
	for i := range guesses {
		if proven := guesses[i].provenMark(); mark == 0 {
			mark = proven
		} else if proven != 0 && proven != mark {
			return 0
		}
	}
	return mark
}

// spelling returns what the options say, or else the column, or else the file.
func (g *Guess) spelling(given spelling, fileMark byte) spelling {
	s := spelling{mark: cmp.Or(given.mark, g.provenMark()), order: given.order}
	if s.mark == 0 && asNumber&^g.ruledOut == asPointNumber {
		s.mark = '.'
	}
	s.mark = cmp.Or(s.mark, fileMark)
	switch left := asDate &^ g.ruledOut; {
	case s.order != unknownOrder:
	case left == asMonthFirst:
		s.order = monthFirst
	// Nobody who writes 03.04.2024 puts the month first.
	case left == asDayFirst, left == asDate && !g.hasUndottedDate:
		s.order = dayFirst
	}
	return s
}

// result returns the narrowest type that holds the values, as they are spelled.
func (g *Guess) result(s spelling) types.Type {
	switch {
	case !g.hasValue && !g.hasMissing:
		return types.Unknown
	case !g.hasValue:
		return types.Text
	case g.allows(asBool):
		return types.Bool
	case g.allows(asCommaNumber) && s.mark == ',':
		return g.comma.narrowest()
	case g.allows(asPointNumber) && s.mark == 0 && g.point.grouped:
		return types.Numeric // ambiguous, which whoever reads the column is told
	case g.allows(asPointNumber) && s.mark != ',':
		return g.point.narrowest()
	case g.allows(asDate) && g.hasZone:
		return types.TimestampTZ
	case g.allows(asDate) && g.hasClock:
		return types.Timestamp
	case g.allows(asDate):
		return types.Date
	case g.allows(asTime):
		return types.Time
	}
	return types.Text
}

// typedResult is result where the grammar tells strings from other values.
func (g *Guess) typedResult(s spelling) types.Type {
	const strings, bare = 1<<Quoted | 1<<Escaped, 1 << Bare
	switch t, kinds := g.result(s), g.kinds&^(1<<Absent); {
	case kinds&^strings == 0 && (t.Is(types.KindBool) || t.Category() == types.CategoryNumeric):
		return types.Text
	case kinds&^strings == 0, kinds == bare && !t.Is(types.KindText):
		return t
	}
	return types.JSONB
}

func trim(s []byte) []byte {
	if len(s) > 0 && s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return bytes.Trim(s, " \t")
}
