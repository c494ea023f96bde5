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
	asCode // a number but for leading zeros or the like, which has no type

	asNumber = asPointNumber | asCommaNumber
	asDate   = asDayFirst | asMonthFirst | asYearFirst
	asAny    = asBool | asNumber | asDate | asTime
)

// traits is a set of things that some value of a column has shown.
type traits uint8

const (
	hasMissing traits = 1 << iota // a word that stands for NULL
	hasClock
	hasZone
	hasPlainNumber
	hasTotalLabel
	hasPair      // a value such as "12,18" between commas, which may be a list
	hasSureComma // a decimal comma that no list would have, as in 3,05
)

// Guess narrows down the type of a column as it sees its values. The zero value
// has seen none.
type Guess struct {
	// seen has the readings that some value fits, and ruledOut those that some value does not.
	seen, ruledOut readings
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
	// sum is kept only while a total is checked.
	sum float64
}

// extent is what a type must hold for the numbers seen.
type extent struct {
	whole, scale int
	// scales has a bit for each scale seen.
	scales uint64
	// beyondFloat says that a float would change some number, and huge that a bigint cannot hold one.
	beyondFloat, huge              bool
	hasExponent, infinite, grouped bool
}

func (e *extent) add(n *number, s []byte) {
	one := extent{
		whole: max(0, n.whole+n.exponent), scale: max(0, n.scale-n.exponent),
		hasExponent: n.hasExponent, infinite: n.infinite, grouped: n.grouped,
	}
	one.scales = 1 << min(one.scale, 63)
	if digits := n.whole + n.scale; n.hasExponent {
		one.beyondFloat = digits > numPyDigits
	} else if n.whole > exactFloatDigits || digits > floatDigits && len(bytes.TrimLeft(s, "+-0.,")) > floatDigits {
		one.beyondFloat = true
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
	// floatDigits is the most significant digits that a program prints of a float, but for NumPy.
	floatDigits, numPyDigits = 17, 19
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
func (g *Guess) integral() bool         { return g.point.scale+g.comma.scale == 0 }

// Empty reports whether every value so far stands for NULL.
func (g *Guess) Empty() bool { return g.typed+g.words == 0 }

// Text reports whether the values so far can only be text.
func (g *Guess) Text() bool { return !g.allows(asAny) }

// Codes reports whether the values are numbers but for leading zeros or the like.
func (g *Guess) Codes() bool { return g.seen&asCode != 0 && g.words == 0 }

// Like reports whether both have seen a number or a code, or both a date, and so on, however spelled.
func (g *Guess) Like(o *Guess) bool {
	both := func(r readings) bool { return g.seen&r != 0 && o.seen&r != 0 }
	return both(asNumber|asCode) || both(asDate) || both(asTime) || both(asBool)
}

// Mostly reports whether at least half of the values are more than text.
func (g *Guess) Mostly() bool { return g.typed > 0 && g.typed >= g.words }

// plainlyText reports whether more values would tell nothing.
func (g *Guess) plainlyText() bool { return g.words > 16 && g.words > g.typed }

// Add takes in the value at an offset. It reports whether any value that
// differs only in its digits after the first would tell the same.
func (g *Guess) Add(s []byte, at int, o *Options) (typical bool) {
	s = bytes.TrimSpace(s)
	if len(s) == 0 || g.plainlyText() {
		return false
	}
	if o.missing(s) {
		g.traits |= hasMissing
		return false
	}
	wasText := g.Text()
	fits, typical := g.addNumber(s, o)
	if fits != 0 {
		g.traits |= hasPlainNumber
	} else if fits = g.addOther(s, o); fits == 0 {
		fits = g.addDressedNumber(s, o)
	}
	g.seen, g.ruledOut = g.seen|fits, g.ruledOut|^fits
	if fits == 0 && g.words == 0 || !wasText && g.Text() {
		g.culprit = culprit{value: Excerpt(s), at: int64(at)}
	}
	if fits == 0 {
		g.words++
	} else {
		g.typed++
	}
	return typical && !o.hasNull
}

func (g *Guess) addNumber(s []byte, o *Options) (fits readings, typical bool) {
	var n number
	for _, mark := range [...]byte{'.', ','} {
		switch {
		case !n.scan(s, mark):
			continue
		case n.isCode(s, o.spelling.Mark != 0):
			fits |= asCode
		case mark == '.':
			g.point.add(&n, s)
			fits |= asPointNumber
		default:
			g.comma.add(&n, s)
			fits |= asCommaNumber
		}
		typical = !n.hasExponent
	}
	if fits == asCommaNumber && n.scale > 0 && !g.has(hasSureComma) {
		if n.grouped || n.hasExponent || n.scale > 1 && s[len(s)-n.scale] == '0' {
			g.traits |= hasSureComma
		}
		typical = false // other digits may give the proof
	}
	return fits, typical
}

func (g *Guess) addDressedNumber(s []byte, o *Options) (fits readings) {
	var buffer [72]byte
	if plain, currency, ok := undress(buffer[:0], s); ok {
		fits, _ = g.addNumber(plain, o)
		g.addCurrency(currency)
	}
	return fits
}

// addCurrency makes a column of two currencies text, since its numbers would lose them.
func (g *Guess) addCurrency(currency rune) {
	g.currency = cmp.Or(g.currency, currency)
	if currency != 0 && currency != g.currency {
		g.ruledOut |= asNumber
	}
}

func (g *Guess) addOther(s []byte, o *Options) readings {
	var m moment
	if m.scan(s, asDate, o.firstYear) {
		// A date like 10.11.12 is as likely a version or a code.
		if m.ordered && m.shortYear && o.spelling.Orders == 0 && bytes.IndexByte(s, '/') < 0 {
			return 0
		}
		g.traits, g.openCentury = g.traits|m.traits, g.openCentury|m.openCentury
		return m.orders
	}
	c := cursor(s)
	if _, ok := c.clock(); ok && len(c) == 0 {
		return asTime
	}
	if bytes.EqualFold(s, []byte("true")) || bytes.EqualFold(s, []byte("false")) {
		return asBool
	}
	return 0
}

// merge takes in a guess at the values that come next, which lie in w
// unless they are of another file.
func (g *Guess) merge(o *Guess, w *window) {
	if o.culprit.value != "" && (g.culprit.value == "" || g.words == 0 && o.words > 0) {
		g.culprit = o.culprit
		if w != nil {
			g.culprit.at = w.lineOf(int(o.culprit.at))
		}
	}
	g.addCurrency(o.currency)
	g.seen, g.ruledOut, g.openCentury = g.seen|o.seen, g.ruledOut|o.ruledOut, g.openCentury|o.openCentury
	g.traits, g.kinds = g.traits|o.traits, g.kinds|o.kinds
	g.typed, g.words, g.sum = g.typed+o.typed, g.words+o.words, g.sum+o.sum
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
func (g *Guess) mayBeLists() bool { return g.has(hasPair) && !g.has(hasSureComma) && g.currency == 0 }

// proven returns what the values prove of their spelling.
func (g *Guess) proven() spelling {
	marks := [asNumber + 1]byte{asPointNumber: '.', asCommaNumber: ','}
	return spelling{Mark: marks[asNumber&^g.ruledOut], Orders: asDate &^ g.ruledOut}
}

// result returns the narrowest type that holds the values, as they are spelled.
func (g *Guess) result(s spelling) types.Type {
	switch {
	case g.Empty():
		return types.Unknown
	case g.allows(asBool):
		return types.Bool
	case g.mayBeLists(), g.allows(asNumber) && !g.has(hasPlainNumber) && g.currency == 0 && g.integral():
		return types.Text // the second are as likely telephone numbers, such as "555 010 999"
	case g.allows(asCommaNumber) && s.Mark == ',':
		return g.comma.narrowest()
	case g.allows(asPointNumber) && (s.Mark == '.' || s.Mark == 0 && !g.point.grouped && !g.comma.grouped):
		return g.point.narrowest()
	case g.allows(asNumber):
		return types.Numeric // whoever reads it is told that the option "decimal" is missing or wrong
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
