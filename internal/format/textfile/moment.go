package textfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"time"

	"github.com/dfd-sql/dfd/internal/types/datetime"
)

// dateOrders are the ways to read a date of three numbers that does not start
// with a year of four digits.
var dateOrders = [...]readings{asDayFirst, asMonthFirst, asYearFirst}

const (
	second = int64(time.Second / time.Microsecond)
	// Years of two digits start at these in Excel and in PostgreSQL. Where the
	// two disagree, the century is open.
	excelFirstYear, postgresFirstYear = 1930, 1970
)

// moment is a date, perhaps with a time and a zone. Times are in microseconds.
type moment struct {
	days, clock, offset int64
	hasClock, hasZone   bool
	// ordered says that the order had a say.
	ordered bool
	// shortDotted is for a date like 10.11.12, which is as likely a version or a code.
	shortDotted bool
	// shortYear says that the year has two digits.
	shortYear, openCentury bool
}

// scan reads s, and reports whether it is a date. A year of two digits is at
// least firstYear, if that is not 0.
func (m *moment) scan(s []byte, order readings, firstYear int64) bool {
	c := cursor{s: s}
	*m = moment{}
	if !m.scanDate(&c, order, firstYear) {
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

func (m *moment) scanDate(c *cursor, order readings, firstYear int64) bool {
	if len(c.s) >= isoDateSize && isISODate(c.s) && (len(c.s) == isoDateSize || !isDigit(c.s[isoDateSize])) {
		m.days, c.i = isoDays(c.s), isoDateSize
		return true
	}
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
	case yearWidth != 4 && yearWidth != 2:
		return false
	default:
		m.ordered, m.shortDotted = !named, yearWidth == 2 && !named && separator != '/'
		if m.ordered && order == asYearFirst {
			if yearWidth != 2 || aWidth != 2 {
				return false
			}
			year, day = a, year
		}
		if yearWidth == 2 {
			m.shortYear, m.openCentury = true, year >= excelFirstYear%100 && year < postgresFirstYear%100
			firstYear = cmp.Or(firstYear, postgresFirstYear)
			year = firstYear + (year+100-firstYear%100)%100
		}
		if aWidth == monthName || m.ordered && order == asMonthFirst {
			day, month = b, a
		}
	}
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 28 && day > datetime.DaysInMonth(year, month) {
		return false
	}
	m.days = datetime.DateOf(year, month, day)
	return true
}

var monthDays = [...]int64{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

const isoDateSize = len("2006-01-02")

// isISODate reports whether s starts with a valid date like 2006-01-02,
// other than a leap day.
func isISODate(s []byte) bool {
	const digits, dashes, dashBytes = 0x0001010001010101, '-'<<56 | '-'<<32, 0xff<<56 | 0xff<<32
	word := binary.LittleEndian.Uint64(s)
	if digitBits(word) != digits || word&dashBytes != dashes || !isDigit(s[8]) || !isDigit(s[9]) {
		return false
	}
	month, day := twoDigits(s, 5), twoDigits(s, 8)
	if month > 12 || string(s[:4]) == "0000" {
		return false
	}
	return day > 0 && day <= monthDays[month]
}

const isoTimestampSize = len("2006-01-02 15:04:05")

// isISOTimestamp reports whether s is a valid date and time in whole seconds,
// with a space or T between them. With zoned, Z may follow.
func isISOTimestamp(s []byte, zoned bool) bool {
	const digits, colons, colonBytes = 0x0101000101000101, ':'<<40 | ':'<<16, 0xff<<40 | 0xff<<16
	if len(s) != isoTimestampSize && (!zoned || len(s) != isoTimestampSize+1 || s[isoTimestampSize] != 'Z') {
		return false
	}
	word := binary.LittleEndian.Uint64(s[11:])
	return digitBits(word) == digits && word&colonBytes == colons && (s[10] == ' ' || s[10] == 'T') &&
		twoDigits(s, 11) < 24 && s[14] < '6' && s[17] < '6' && isISODate(s)
}

func twoDigits(s []byte, i int) int64 { return int64(s[i]&15)*10 + int64(s[i+1]&15) }

func isoDays(s []byte) int64 {
	return datetime.DateOf(twoDigits(s, 0)*100+twoDigits(s, 2), twoDigits(s, 5), twoDigits(s, 8))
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
			micros += (nanos*powersOfTen[9-width] + 500) / 1000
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
	if c.take('Z') || (c.takeWord("UTC") || c.takeWord("GMT")) && c.done() {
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

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}
