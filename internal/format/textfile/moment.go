package textfile

import (
	"bytes"
	"time"

	"github.com/dfd-sql/dfd/internal/types/datetime"
)

// dateOrder says how to read a date that ends in its year.
type dateOrder uint8

const (
	unknownOrder dateOrder = iota
	dayFirst
	monthFirst
)

const (
	second = int64(time.Second / time.Microsecond)
	// Years of two digits below this one are in the 2000s, as in PostgreSQL.
	pivotYear = 70
)

// moment is a date, perhaps with a time and a zone. Times are in microseconds.
type moment struct {
	days, clock, offset int64
	hasClock, hasZone   bool
	// ordered says that the dateOrder had a say.
	ordered bool
}

// scan reads s, and reports whether it is a date.
func (m *moment) scan(s []byte, order dateOrder) bool {
	c := cursor{s: s}
	*m = moment{}
	if !m.scanDate(&c, order) {
		return false
	}
	if c.done() {
		return true
	}
	c.take(',')
	if !c.take(' ') && !c.take('T') {
		return false
	}
	m.clock, m.hasClock = c.clock()
	if !m.hasClock || c.done() {
		return m.hasClock
	}
	m.offset, m.hasZone = c.zone()
	return m.hasZone && c.done()
}

func (m *moment) scanDate(c *cursor, order dateOrder) bool {
	a, aWidth := c.dateField()
	separator := c.peek()
	if aWidth == 0 || separator != '-' && separator != '/' && separator != '.' && separator != ' ' {
		return false
	}
	c.i++
	b, bWidth := c.dateField()
	if separator == ' ' {
		c.take(',')
	}
	named := aWidth == monthName || bWidth == monthName
	if bWidth == 0 || bWidth > 2 || !c.take(separator) || separator == ' ' && !named {
		return false
	}
	year, yearWidth := c.digits()
	day, month := a, b
	switch {
	case aWidth == 4 && (yearWidth == 1 || yearWidth == 2):
		year, day = a, year
	case aWidth > 2 || aWidth == monthName && bWidth == monthName:
		return false
	// With other separators, three short numbers are as likely a version or a code.
	case yearWidth != 4 && (yearWidth != 2 || !named && separator != '/'):
		return false
	default:
		if yearWidth == 2 && year < pivotYear {
			year += 2000
		} else if yearWidth == 2 {
			year += 1900
		}
		if m.ordered = !named; aWidth == monthName || m.ordered && order == monthFirst {
			day, month = b, a
		}
	}
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 28 && day > datetime.DaysInMonth(year, month) {
		return false
	}
	m.days = datetime.DateOf(year, month, day)
	return true
}

// cursor reads the parts of a short string.
type cursor struct {
	s []byte
	i int
}

func (c *cursor) done() bool { return c.i == len(c.s) }

func (c *cursor) peek() byte {
	if c.i < len(c.s) {
		return c.s[c.i]
	}
	return 0
}

func (c *cursor) take(b byte) bool {
	if c.peek() != b {
		return false
	}
	c.i++
	return true
}

func (c *cursor) takeWord(word string) bool {
	if len(c.s)-c.i < len(word) || !bytes.EqualFold(c.s[c.i:][:len(word)], []byte(word)) {
		return false
	}
	c.i += len(word)
	return true
}

func (c *cursor) digits() (n int64, width int) {
	for ; isDigit(c.peek()); c.i, width = c.i+1, width+1 {
		n = n*10 + int64(c.peek()-'0')
	}
	return n, width
}

// monthName is the width of a field that is the name of a month.
const monthName = -1

func (c *cursor) dateField() (n int64, width int) {
	if n, width = c.digits(); width > 0 {
		return n, width
	}
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); c.takeWord(name) || c.takeWord(name[:3]) {
			return int64(month), monthName
		}
	}
	return 0, 0
}

// sixtieths reads a colon and two digits.
func (c *cursor) sixtieths() (int64, bool) {
	colon := c.take(':')
	n, width := c.digits()
	return n, colon && width == 2 && n < 60
}

func (c *cursor) clock() (micros int64, ok bool) {
	hour, width := c.digits()
	minute, ok := c.sixtieths()
	if !ok || width == 0 || width > 2 || hour > 23 {
		return 0, false
	}
	if c.peek() == ':' {
		micros, ok = c.sixtieths()
		if micros *= second; c.take('.') {
			nanos, width := c.digits()
			if width == 0 || width > 9 {
				return 0, false
			}
			micros += (nanos*powerOfTen(9-width) + 500) / 1000
		}
	}
	c.take(' ')
	if afternoon := c.takeWord("PM"); afternoon || c.takeWord("AM") {
		if ok, hour = ok && hour >= 1 && hour <= 12, hour%12; afternoon {
			hour += 12
		}
		c.take(' ')
	}
	return (hour*60+minute)*60*second + micros, ok
}

func (c *cursor) zone() (offset int64, ok bool) {
	if c.take('Z') || c.takeWord("UTC") {
		return 0, true
	}
	sign := int64(1)
	if c.take('-') {
		sign = -1
	} else if !c.take('+') {
		return 0, false
	}
	hour, width := c.digits()
	minute, ok := int64(0), width == 2
	if width == 4 {
		hour, minute, ok = hour/100, hour%100, hour%100 < 60
	} else if ok && !c.done() {
		minute, ok = c.sixtieths()
	}
	return sign * (hour*60 + minute) * 60 * second, ok && hour < 16
}

func powerOfTen(exponent int) int64 {
	n := int64(1)
	for range exponent {
		n *= 10
	}
	return n
}
