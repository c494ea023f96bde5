package textfile

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
)

// spelling is how a column writes its numbers and dates. Where it leaves two
// readings of a value, that value is an error.
type spelling struct {
	// Mark is the decimal mark, or 0 if nothing settles it.
	Mark byte
	// Orders are those that its dates allow, or none if nothing is known.
	Orders readings
}

// or returns s, with what it leaves open taken from other.
func (s spelling) or(other spelling) spelling {
	return spelling{cmp.Or(s.Mark, other.Mark), cmp.Or(s.Orders, other.Orders)}
}

// readings is a set of ways to read a value, other than as text.
type readings uint8

const (
	asBool readings = 1 << iota
	asPointNumber
	asCommaNumber
	asDayFirst
	asMonthFirst
	asYearFirst
	asTime

	asNumber = asPointNumber | asCommaNumber
	asDate   = asDayFirst | asMonthFirst | asYearFirst
	asAny    = asBool | asNumber | asDate | asTime
)

// traits is a set of things that some value of a column has shown.
type traits uint16

const (
	hasMissing traits = 1 << iota // a word that stands for NULL
	hasClock
	hasZone
	hasCode
	hasPlainNumber
	hasCurrency
	hasOtherUnit // a word that is not a number and the first word's unit
	hasPair      // a value such as "12,18" between commas, which may be a list
	hasSureComma // a decimal comma that no list would have, as in 3,05
)

// Guess narrows down the type of a column as it sees its values. The zero value
// has seen none.
type Guess struct {
	ruledOut readings
	// openCentury has the orders in which some year may be of either century.
	openCentury readings
	traits      traits
	// kinds has a bit for each Kind of cell seen.
	kinds uint8
	// typed counts the values that have a reading, and words the others, until
	// the column is plainly text.
	typed, words int64
	point, comma extent
	currency     rune
	// culprit is the first value that made the column text.
	culprit culprit
}

// extent is what a type must hold for the numbers seen.
type extent struct {
	whole, scale int
	// beyondFloat says that a float would change some number.
	beyondFloat bool
	// scales has a bit for each scale seen.
	scales                               uint64
	hasExponent, infinite, grouped, huge bool
}

func (e *extent) add(n *number, s []byte) {
	one := extent{
		whole: max(0, n.whole+n.exponent), scale: max(0, n.scale-n.exponent),
		hasExponent: n.hasExponent, infinite: n.infinite, grouped: n.grouped,
	}
	one.scales = 1 << min(one.scale, 63)
	if !n.hasExponent && n.whole+n.scale > exactFloatDigits {
		one.beyondFloat = n.scale == 0 || n.whole+n.scale > floatDigits && significantDigits(s) > floatDigits
	}
	if one.whole > types.MaxDigits64 && !e.huge {
		_, err := strconv.ParseInt(string(s), 10, 64)
		one.huge = err != nil
	}
	e.merge(&one)
}

func (e *extent) merge(o *extent) {
	e.whole, e.scale, e.scales = max(e.whole, o.whole), max(e.scale, o.scale), e.scales|o.scales
	e.hasExponent, e.infinite = e.hasExponent || o.hasExponent, e.infinite || o.infinite
	e.grouped, e.huge, e.beyondFloat = e.grouped || o.grouped, e.huge || o.huge, e.beyondFloat || o.beyondFloat
}

const (
	// floatDigits is the most significant digits that a program prints of a float.
	floatDigits = 17
	// floatScale is the least scale that suggests that it did.
	floatScale = 12
)

func (e *extent) narrowest() types.Type {
	digits := e.whole + e.scale
	printedFloats := e.scale >= floatScale && e.scales&(e.scales-1) != 0
	switch {
	case !e.beyondFloat && (e.infinite || printedFloats || e.hasExponent && digits > types.MaxDigits64):
		return types.Float8
	case e.infinite, digits > types.MaxDigits128:
		return types.Numeric
	case e.scale == 0 && !e.huge:
		return types.Int8
	}
	return types.NumericOfDigits(digits, e.scale)
}

func (g *Guess) allows(r readings) bool { return r&^g.ruledOut != 0 }
func (g *Guess) has(t traits) bool      { return g.traits&t != 0 }

// Empty reports whether every value so far stands for NULL.
func (g *Guess) Empty() bool { return g.typed+g.words == 0 }

func (g *Guess) blank() bool { return g.Empty() && !g.has(hasMissing) }

// Text reports whether the values so far can only be text.
func (g *Guess) Text() bool { return !g.allows(asAny) }

// Codes reports whether the values are numbers but for leading zeros or the like.
func (g *Guess) Codes() bool { return g.has(hasCode) && g.words == 0 }

// Mostly reports whether at least half of the values are more than text.
func (g *Guess) Mostly() bool { return g.typed > 0 && g.typed >= g.words }

// plainlyText reports whether more values would tell nothing.
func (g *Guess) plainlyText() bool { return g.words > 16 && g.words > g.typed }

// Add takes a value into account.
func (g *Guess) Add(s []byte, o *Options) {
	if !g.plainlyText() {
		g.add(s, 0, o)
	}
}

// add takes in the value at an offset. It reports whether any value that
// differs only in its digits after the first would tell the same.
func (g *Guess) add(s []byte, at int, o *Options) (typical bool) {
	if s = trim(s); len(s) == 0 {
		return false
	} else if o.missing(s) {
		g.traits |= hasMissing
		return false
	}
	fits, isNumber, typical := g.addNumber(s, o)
	if !isNumber {
		fits = g.addOther(s, o)
	}
	wasText := g.Text()
	switch g.ruledOut |= ^fits; {
	case isNumber || fits != 0:
		if g.typed++; !wasText && g.Text() {
			g.culprit = culprit{value: Excerpt(s), at: int64(at)}
		}
	case g.words == 0:
		g.words, g.culprit = 1, culprit{value: Excerpt(s), at: int64(at), unit: string(unitOf(s))}
	default:
		if g.words++; !g.has(hasOtherUnit) && string(unitOf(s)) != g.culprit.unit {
			g.traits |= hasOtherUnit
		}
	}
	return typical && !o.hasNull
}

// addNumber returns the readings of a number, which are none for a code.
func (g *Guess) addNumber(s []byte, o *Options) (fits readings, isNumber, typical bool) {
	if fits, isNumber, typical = g.addPlainNumber(s, o); isNumber {
		g.traits |= hasPlainNumber
		return fits, true, typical
	}
	if len(s) > 4 && isDigit(s[0]) && (s[4] == '-' && len(s) > 5 || s[2] == ':') {
		return 0, false, false // a date or a time, which are too common to undress
	}
	var buffer [72]byte
	plain, currency, ok := undress(buffer[:0], s)
	if !ok || currency != 0 && g.currency != 0 && currency != g.currency {
		return 0, false, false
	}
	if fits, isNumber, _ = g.addPlainNumber(plain, o); isNumber && currency != 0 {
		g.traits, g.currency = g.traits|hasCurrency|hasSureComma, currency
	}
	return fits, isNumber, false
}

func (g *Guess) addPlainNumber(s []byte, o *Options) (fits readings, isNumber, typical bool) {
	var n number
	searching := false
	for _, mark := range [...]byte{'.', ','} {
		switch {
		case !n.scan(s, mark):
			continue
		case n.isCode(s), o.spelling.Mark == 0 && (n.isPartNumber(s) || mark == ',' && n.isAddress(s)):
			g.traits |= hasCode
		case mark == '.':
			g.point.add(&n, s)
			fits |= asPointNumber
		default:
			g.comma.add(&n, s)
			fits |= asCommaNumber
			if !g.has(hasSureComma) && g.allows(asCommaNumber) && n.scale > 0 {
				searching = true
				if fits == asCommaNumber && (n.grouped || n.hasExponent || n.scale > 1 && s[len(s)-n.scale] == '0') {
					g.traits |= hasSureComma
				}
			}
		}
		isNumber, typical = true, !n.hasExponent && !searching
	}
	return fits, isNumber, typical
}

func (g *Guess) addOther(s []byte, o *Options) (fits readings) {
	var m moment
	for _, order := range dateOrders {
		var read moment
		if fits != 0 && !g.allows(order) {
			continue
		}
		if read.scan(s, order, o.firstYear) {
			if !read.ordered {
				order = asDate
			}
			if read.openCentury {
				g.openCentury |= order
			}
			m, fits = read, fits|order
		}
		if !read.ordered {
			break
		}
	}
	switch c := (cursor{s: s}); {
	case fits != 0 && m.shortDotted && o.spelling.Orders == 0:
		return 0
	case fits != 0:
	case bytes.EqualFold(s, []byte("true")), bytes.EqualFold(s, []byte("false")):
		return asBool
	default:
		if _, ok := c.clock(); ok && c.done() {
			return asTime
		}
	}
	if m.hasClock {
		g.traits |= hasClock
	}
	if m.hasZone {
		g.traits |= hasZone
	}
	return fits
}

// merge takes in a guess at the values that come next, which lie in w
// unless they are of another file.
func (g *Guess) merge(o *Guess, w *window) {
	if o.culprit.value != "" && (g.culprit.value == "" || g.words == 0 && o.words > 0) {
		g.culprit = o.culprit
		if w != nil {
			g.culprit.at = w.lineOf(int(o.culprit.at))
		}
	} else if o.words > 0 && o.culprit.unit != g.culprit.unit {
		g.traits |= hasOtherUnit
	}
	if g.currency = cmp.Or(g.currency, o.currency); o.currency != 0 && o.currency != g.currency {
		g.ruledOut = asAny
	}
	g.ruledOut, g.traits, g.kinds = g.ruledOut|o.ruledOut, g.traits|o.traits, g.kinds|o.kinds
	g.typed, g.words, g.openCentury = g.typed+o.typed, g.words+o.words, g.openCentury|o.openCentury
	g.point.merge(&o.point)
	g.comma.merge(&o.comma)
}

// weighCommas takes into account that commas separate the values. Those who
// write so mean a decimal point by 1.234, and thousands by $1,234.
func (g *Guess) weighCommas() {
	switch {
	case !g.allows(asCommaNumber) || g.comma.scale == 0 && !g.comma.grouped:
	case !g.allows(asPointNumber):
		g.traits |= hasPair
	case !g.point.grouped || strings.ContainsRune(pointCurrencies, g.currency):
		g.ruledOut |= asCommaNumber
	}
}

// mayBeLists reports whether the values are numbers only if "12,18" is one.
func (g *Guess) mayBeLists() bool { return g.has(hasPair) && !g.has(hasSureComma) }

// proven returns what the values prove of their spelling.
func (g *Guess) proven() spelling {
	s := spelling{Orders: asDate &^ g.ruledOut}
	switch asNumber &^ g.ruledOut {
	case asPointNumber:
		s.Mark = '.'
	case asCommaNumber:
		s.Mark = ','
	}
	return s
}

// result returns the narrowest type that holds the values, as they are spelled.
func (g *Guess) result(s spelling) types.Type {
	switch {
	case g.Empty():
		return types.Unknown
	case g.allows(asBool):
		return types.Bool
	case g.allows(asNumber) && !g.has(hasPlainNumber|hasCurrency) && g.point.scale+g.comma.scale == 0:
		return types.Text // as likely telephone numbers, such as "555 010 999"
	case g.mayBeLists():
		return types.Text
	case g.allows(asNumber) && s.Mark == 0 && (g.point.grouped || g.comma.grouped):
		return types.Numeric // ambiguous, which whoever reads the column is told
	case g.allows(asCommaNumber) && s.Mark == ',':
		return g.comma.narrowest()
	case g.allows(asPointNumber) && s.Mark != ',':
		return g.point.narrowest()
	case g.allows(asNumber):
		return types.Numeric // the option "decimal" is wrong for it, which a reader is told too
	case g.allows(asDate) && g.has(hasZone):
		return types.TimestampTZ
	case g.allows(asDate) && g.has(hasClock):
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
