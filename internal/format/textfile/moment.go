package textfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"time"

	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
)

// Years of two digits start at these in Excel and in PostgreSQL. Where the two
// disagree, the century is open.
const excelFirstYear, postgresFirstYear = 1930, 1970

// moment is a date, perhaps with a time and a zone. Times are in microseconds.
type moment struct {
	days, clock, offset int64
	traits              traits
	// orders are those in which it is a date, and openCentury those that leave its century open.
	orders, openCentury readings
	// ordered says that the order had a say, and ambiguous that two give different days.
	ordered, ambiguous bool
	shortYear          bool
}

// scan reads s, and reports whether it is a date in one of the allowed orders.
// A year of two digits is at least firstYear, if that is not 0.
func (m *moment) scan(s []byte, allowed readings, firstYear int64) bool {
	c := cursor(s)
	m.scanDate(&c, allowed, cmp.Or(firstYear, postgresFirstYear))
	if m.orders == 0 || len(c) == 0 {
		return m.orders != 0
	}
	c.take(',')
	if !c.take(' ') && !c.take('T') {
		return false
	}
	clock, ok := c.clock()
	m.clock, m.traits = clock, hasClock
	if ok && len(c) > 0 {
		m.offset, ok = c.zone()
		m.traits |= hasZone
	}
	return ok
}

func (m *moment) scanDate(c *cursor, allowed readings, firstYear int64) {
	if len(*c) >= isoDateSize && isISODate(*c) {
		m.days, m.orders, *c = isoDays(*c), allowed, (*c)[isoDateSize:]
		return
	}
	first := c.dateField()
	rest := *c
	if !c.take('-') && !c.take('/') && !c.take('.') && !c.take(' ') {
		return
	}
	separator, second := rest[0], c.dateField()
	if separator == ' ' {
		c.take(',')
	}
	if !c.take(separator) {
		return
	}
	switch third := c.dateField(); {
	case first.width == monthName:
		m.try(allowed, third, first, second, firstYear)
	case first.width >= 4 && (separator != ' ' || second.width == monthName):
		m.try(allowed, first, second, third, firstYear)
	case second.width == monthName:
		m.try(allowed, third, second, first, firstYear)
	case separator != ' ':
		m.ordered = true
		m.try(allowed&asDayFirst, third, second, first, firstYear)
		m.try(allowed&asMonthFirst, third, first, second, firstYear)
		if third.width == 2 {
			m.try(allowed&asYearFirst, first, second, third, firstYear)
		}
	}
}

// try adds some orders to the moment's, if they give its fields a valid date.
func (m *moment) try(orders readings, year, month, day field, firstYear int64) {
	if year.width == 2 {
		year.n = firstYear + datetime.FloorMod(year.n-firstYear, 100)
	}
	if orders == 0 || year.width != 2 && year.width != 4 || month.width > 2 || day.width < 1 || day.width > 2 ||
		year.n < 1 || month.n < 1 || month.n > 12 || day.n < 1 || day.n > datetime.DaysInMonth(year.n, month.n) {
		return
	}
	days := datetime.DateOf(year.n, month.n, day.n)
	m.ambiguous = m.ambiguous || m.orders != 0 && days != m.days
	m.days, m.orders, m.shortYear = days, m.orders|orders, year.width == 2
	if m.shortYear && year.n%100 >= excelFirstYear%100 && year.n%100 < postgresFirstYear%100 {
		m.openCentury |= orders
	}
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
	return month <= 12 && day > 0 && day <= monthDays[month] && string(s[:4]) != "0000"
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

// cursor is what is left to read of a short string.
type cursor []byte

func (c *cursor) take(b byte) bool {
	found := len(*c) > 0 && (*c)[0] == b
	if found {
		*c = (*c)[1:]
	}
	return found
}

func (c *cursor) takeWord(word string) bool {
	found := len(*c) >= len(word) && (*c)[0] >= 'A' && bytes.EqualFold((*c)[:len(word)], []byte(word))
	if found {
		*c = (*c)[len(word):]
	}
	return found
}

// field is a number in a date or a time, and how many digits it has.
type field struct {
	n     int64
	width int
}

func (c *cursor) digits() (f field) {
	for ; f.width < len(*c) && isDigit((*c)[f.width]); f.width++ {
		f.n = f.n*10 + int64((*c)[f.width]-'0')
	}
	*c = (*c)[f.width:]
	return f
}

// monthName is the width of a field that is the name of a month.
const monthName = -1

func (c *cursor) dateField() field {
	for month := time.January; month <= time.December && len(*c) > 0 && (*c)[0] >= 'A'; month++ {
		if name := month.String(); c.takeWord(name) || c.takeWord(name[:3]) {
			return field{int64(month), monthName}
		}
	}
	return c.digits()
}

func (c *cursor) clock() (micros int64, ok bool) {
	hour := c.digits()
	ok = (hour.width == 1 || hour.width == 2) && hour.n < 24
	unit := datetime.Hour
	for unit > datetime.Second && c.take(':') {
		sixtieths := c.digits()
		unit /= 60
		micros += sixtieths.n * unit
		ok = ok && sixtieths.width == 2 && sixtieths.n < 60
	}
	if unit == datetime.Second && c.take('.') {
		fraction := c.digits()
		micros += (fraction.n*pow10(max(0, 9-fraction.width)) + 500) / 1000
		ok = ok && fraction.width >= 1 && fraction.width <= 9
	}
	c.take(' ')
	if afternoon := c.takeWord("PM"); afternoon || c.takeWord("AM") {
		ok = ok && hour.n >= 1 && hour.n <= 12
		hour.n %= 12
		if afternoon {
			hour.n += 12
		}
		c.take(' ')
	}
	return hour.n*datetime.Hour + micros, ok && unit < datetime.Hour
}

// zone reads all that is left.
func (c *cursor) zone() (offset int64, ok bool) {
	if string(*c) == "Z" || (c.takeWord("UTC") || c.takeWord("GMT")) && len(*c) == 0 {
		return 0, true
	}
	west, east := c.take('-'), c.take('+')
	hour, minute := c.digits(), field{width: 2}
	if hour.width == 4 {
		hour, minute = field{hour.n / 100, 2}, field{hour.n % 100, 2}
	} else if c.take(':') {
		minute = c.digits()
	}
	offset = hour.n*datetime.Hour + minute.n*datetime.Minute
	if west {
		offset = -offset
	}
	return offset, west != east && hour.width == 2 && hour.n < 16 && minute.width == 2 && minute.n < 60 && len(*c) == 0
}

func pow10(n int) int64 { return int64(decimal.Pow10(n).Lo) }
