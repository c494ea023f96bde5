package template

import (
	"strconv"
	"strings"

	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// scanner reads the fields of a text. As in PostgreSQL, a field that is zero
// counts as not given.
type scanner struct {
	text string
	rest input
	// fixed is the FX option, under which no space is skipped.
	fixed bool
	// skipped counts the spaces and separators skipped beyond the template's.
	skipped int

	gregorian, isoWeeks, twelveHours         bool
	year, century, bc, month, day, dayOfYear int64
	week, weekOfMonth, weekday, julian       int64
	hour, pm, minute, second, secondOfDay    int64
	millis, micros                           int64
	yearDigits, precision                    int
	offsetSign, offsetHour, offsetMinute     int64
	abbreviated                              bool
	zone                                     calendar.Zone
}

// Scan reads a text. The text may end before the template does, or go on after it.
func (t Template) Scan(text string) (Scanned, error) {
	s := scanner{text: text, rest: input(text)}
	for i := 0; i < len(t) && s.rest != ""; i++ {
		it := &t[i]
		if !s.fixed && it.field != fieldFixed && (it.field > separator || i == 0) {
			s.skipped += s.skipSpaces()
		}
		if it.field <= separator {
			s.skipLiteral(it)
			continue
		}
		if err := s.read(it, t.delimited(i)); err != nil {
			return Scanned{}, err
		}
		if !s.fixed {
			s.skipped = s.skipSpaces()
		}
	}
	return s.resolve()
}

// read scans a field, which must be of the same calendar as those before it.
func (s *scanner) read(it *item, delimited bool) error {
	s.isoWeeks = s.isoWeeks || it.field > fieldYearComma
	s.gregorian = s.gregorian || it.field >= fieldDayOfYear && it.field <= fieldYearComma
	if s.isoWeeks && s.gregorian {
		return invalid("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	return s.scanField(it, delimited)
}

func invalid(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InvalidDatetimeFormat, format, args...)
}

// delimited reports whether a number at item i may have any length, because no digit is due after it.
func (t Template) delimited(i int) bool {
	return t[i].fill || t[i].ordinal != "" || i+1 == len(t) || t[i+1].digits == 0 && !isDigit(t[i+1].text[0])
}

func (s *scanner) skipSpaces() (n int) {
	for ; s.rest != "" && isSpace(s.rest[0]); n++ {
		s.rest = s.rest[1:]
	}
	return n
}

func (s *scanner) skipLiteral(it *item) {
	if s.fixed || it.field == literal && s.skipped <= 0 || it.field == separator && s.rest != "" && isSeparator(s.rest[0]) {
		s.rest.next()
	} else {
		s.skipped--
	}
}

func (s *scanner) scanField(it *item, delimited bool) error {
	switch it.field {
	case fieldFixed:
		s.fixed = true
		return nil
	case fieldMeridiem:
		s.twelveHours = true
		return s.scanName(it, &s.pm, it.names(), 0)
	case fieldEra:
		return s.scanName(it, &s.bc, it.names(), 0)
	case fieldMonthName, fieldMonthAbbreviation:
		return s.scanName(it, &s.month, monthNames, 1)
	case fieldMonthRoman:
		return s.scanName(it, &s.month, romanMonths, 1)
	case fieldDayName, fieldDayAbbreviation:
		return s.scanName(it, &s.weekday, dayNames, 1)
	case fieldZone, fieldOffset, fieldOffsetHour:
		return s.scanZone(it, delimited)
	}
	start := len(s.rest)
	n, err := s.scanNumber(it, it.digits, delimited || it.field == fieldYearComma)
	if err == nil {
		n, err = s.interpret(it, n, start-len(s.rest))
	}
	if err != nil {
		return err
	}
	for range it.ordinal {
		s.rest.next()
	}
	return set(it, s.destination(it), n)
}

// interpret turns a number that was written with some length into its field's value.
func (s *scanner) interpret(it *item, n int64, length int) (int64, error) {
	switch it.field {
	case fieldHour12:
		s.twelveHours = true
	case fieldOffsetMinute:
		s.offsetSign |= 1
	case fieldISOWeekday:
		if n++; n > 7 {
			n = 1
		}
	case fieldDecimals:
		digits := 6
		if strings.EqualFold(it.text, "MS") {
			digits = 3
		} else if isDigit(it.text[len(it.text)-1]) {
			s.precision = it.digits
		}
		n *= powersOfTen[max(digits-length, 0)]
	case fieldYear, fieldISOYear:
		if s.yearDigits = it.digits; it.digits < 4 && length < 4 {
			n = nearestTo2020(n)
		}
	case fieldYearComma:
		s.yearDigits = it.digits
		comma, digits := s.rest.take(","), s.rest[:min(len(s.rest), 3)].number()
		units, err := strconv.ParseInt(digits, 10, 32)
		if !comma || err != nil {
			return 0, invalid("invalid input string for \"Y,YYY\"")
		}
		s.rest, n = s.rest[len(digits):], n*1000+units
	}
	return n, nil
}

func nearestTo2020(year int64) int64 {
	switch {
	case year >= 1000:
		return year
	case year >= 520:
		return year + 1000
	case year >= 70 && year < 100:
		return year + 1900
	}
	return year + 2000
}

func (s *scanner) destination(it *item) *int64 {
	switch it.field {
	case fieldHour12, fieldHour24:
		return &s.hour
	case fieldMinute:
		return &s.minute
	case fieldSecond:
		return &s.second
	case fieldDecimals:
		if strings.EqualFold(it.text, "MS") {
			return &s.millis
		}
		return &s.micros
	case fieldSecondOfDay:
		return &s.secondOfDay
	case fieldOffsetMinute:
		return &s.offsetMinute
	case fieldCentury:
		return &s.century
	case fieldJulian:
		return &s.julian
	case fieldDayOfYear, fieldISODayOfYear:
		return &s.dayOfYear
	case fieldDay:
		return &s.day
	case fieldWeekday, fieldISOWeekday:
		return &s.weekday
	case fieldWeek, fieldISOWeek:
		return &s.week
	case fieldWeekOfMonth:
		return &s.weekOfMonth
	case fieldMonth:
		return &s.month
	case fieldYear, fieldYearComma, fieldISOYear:
		return &s.year
	}
	return new(int64) // a quarter is read, and ignored
}

func set(it *item, field *int64, n int64) error {
	if *field != 0 && *field != n {
		return invalid("conflicting values for \"%s\" field in formatting string", it.text).
			WithDetail("This value contradicts a previous setting for the same field type.")
	}
	*field = n
	return nil
}

// number returns the sign and digits that s starts with.
func (s input) number() string {
	n := 0
	for n < len(s) && (isDigit(s[n]) || n == 0 && (s[0] == '-' || s[0] == '+')) {
		n++
	}
	return string(s[:n])
}

func (s *scanner) scanNumber(it *item, width int, delimited bool) (int64, error) {
	s.skipSpaces()
	due := s.rest[:min(len(s.rest), width)]
	digits := due.number()
	if delimited {
		digits = s.rest.number()
	} else if len(due) < width {
		return 0, invalid("source string too short for \"%s\" formatting field", it.text).
			WithHint("If your source string is not fixed-width, try using the \"FM\" modifier.")
	}
	if strings.Trim(digits, "+-") == "" || !delimited && len(digits) < width {
		return 0, invalid("invalid value \"%s\" for \"%s\"", strings.ToValidUTF8(string(due), ""), it.text)
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "value for \"%s\" in source string is out of range", it.text)
	}
	s.rest = s.rest[len(digits):]
	return n, nil
}

// scanName reads the longest of names, which are numbered from first, in any letter case.
func (s *scanner) scanName(it *item, field *int64, names []string, first int) error {
	found, length := 0, 0
	for i, name := range names {
		if it.field == fieldMonthAbbreviation || it.field == fieldDayAbbreviation {
			name = name[:3]
		}
		if len(name) > length && len(name) <= len(s.rest) && strings.EqualFold(name, string(s.rest[:len(name)])) {
			found, length = i, len(name)
		}
	}
	if length == 0 {
		return s.unknownName(it)
	}
	s.rest = s.rest[length:]
	return set(it, field, int64(first+found))
}

func (s *scanner) unknownName(it *item) error {
	word, _, _ := strings.Cut(string(s.rest), " ")
	return invalid("invalid value \"%s\" for \"%s\"", word, it.text).
		WithDetail("The given value did not match any of the allowed values for this field.")
}

func (s *scanner) scanZone(it *item, delimited bool) error {
	if it.field == fieldZone && s.rest != "" && isLetter(s.rest[0]) {
		const longestAbbreviation = 10
		for n := min(len(s.rest), longestAbbreviation); n > 0; n-- {
			if s.zone, s.abbreviated = calendar.Abbreviation(string(s.rest[:n])); s.abbreviated {
				s.rest, s.offsetSign = s.rest[n:], 0
				return nil
			}
		}
		return s.unknownName(it)
	}
	// The sign may have been skipped as a separator.
	skippedMinus := s.skipped > 0 && s.text[len(s.text)-len(s.rest)-1] == '-'
	if s.offsetSign = 1; s.rest.take("-") || !s.rest.take("+") && !s.rest.take(" ") && skippedMinus {
		s.offsetSign = -1
	}
	for _, field := range []*int64{&s.offsetHour, &s.offsetMinute} {
		n, err := s.scanNumber(it, 2, delimited)
		if err == nil {
			err = set(it, field, n)
		}
		if err != nil || field == &s.offsetMinute || it.field == fieldOffsetHour || !s.rest.take(":") {
			return err
		}
	}
	return nil
}
