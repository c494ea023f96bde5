package template

import (
	"cmp"
	"strconv"

	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

// subject is a timestamp or an interval, broken down.
type subject struct {
	interval                          bool
	year, month, day, dayOfYear, date int64
	clock                             int64
	period                            calendar.Period
}

// AppendTimestamp writes a finite timestamp, which is local to the given period.
func (t Template) AppendTimestamp(dst []byte, local int64, period calendar.Period) []byte {
	s := subject{period: period}
	s.date, s.clock = calendar.Split(local)
	s.year, s.month, s.day = calendar.Civil(s.date)
	s.dayOfYear = s.date - calendar.DateOf(s.year, 1, 0)
	return t.append(dst, &s)
}

// AppendInterval writes a finite interval.
func (t Template) AppendInterval(dst []byte, iv calendar.Interval) ([]byte, error) {
	for _, it := range t {
		switch it.field {
		case fieldEra, fieldZone, fieldOffset, fieldOffsetHour, fieldOffsetMinute, fieldDayName, fieldDayAbbreviation,
			fieldWeekday, fieldISOWeekday, fieldMonthName, fieldMonthAbbreviation:
			return nil, pgerror.New(pgerror.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
	}
	months := int64(iv.Months)
	s := subject{interval: true, year: months / 12, month: months % 12, day: int64(iv.Days), clock: iv.Micros}
	s.dayOfYear = months*calendar.DaysPerMonth + s.day
	s.date = calendar.DateOf(calendar.FloorDiv(months-1, 12), calendar.FloorMod(months-1, 12)+1, s.day)
	return t.append(dst, &s), nil
}

func (t Template) append(dst []byte, s *subject) []byte {
	for i := range t {
		switch it := &t[i]; {
		case it.field <= separator && len(it.text) == 1:
			dst = append(dst, it.text[0])
		case it.field <= separator:
			dst = append(dst, it.text...)
		case it.field == fieldQuarter && s.month == 0:
		case it.digits > 0 && it.field != fieldOffsetMinute:
			dst = it.appendNumber(dst, s)
		default:
			dst = it.appendText(dst, s)
		}
	}
	return dst
}

func (it *item) appendNumber(dst []byte, s *subject) []byte {
	n, width := it.number(s), it.digits
	switch {
	case it.field == fieldYearComma:
		dst, n, width = append(strconv.AppendInt(dst, n/1000, 10), ','), n%1000, 3
	case it.fill && it.field != fieldDecimals, it.field == fieldSecondOfDay:
		width = 0
	case it.field == fieldDecimals || it.field == fieldDay || it.field == fieldDayOfYear || it.field == fieldWeek:
		// Their minus sign takes the place of a digit.
	case it.field == fieldYear || it.field == fieldISOYear:
		if width > 1 && s.eraYear(s.year) < 0 {
			width++
		}
	case n < 0 || it.field == fieldHour12 && s.clock <= -calendar.Hour:
		width++
	}
	dst = appendPadded(dst, n, width)
	if it.ordinal == "" {
		return dst
	}
	suffix := "TH"
	if last := max(n, -n) % 100; last/10 != 1 && last%10 <= 3 {
		suffix = [...]string{"TH", "ST", "ND", "RD"}[last%10]
	}
	return appendCased(dst, suffix, it.ordinal, 0)
}

func (it *item) number(s *subject) int64 {
	switch it.field {
	case fieldHour12:
		return cmp.Or(s.clock/calendar.Hour%12, 12)
	case fieldHour24:
		return s.clock / calendar.Hour
	case fieldMinute:
		return s.clock / calendar.Minute % 60
	case fieldSecond:
		return s.clock / calendar.Second % 60
	case fieldDecimals:
		return s.clock % calendar.Second / powersOfTen[6-it.digits]
	case fieldSecondOfDay:
		return s.clock / calendar.Second
	case fieldCentury:
		return s.century()
	case fieldQuarter:
		return (s.month-1)/3 + 1
	case fieldJulian:
		return s.date + calendar.JulianEpoch
	case fieldDayOfYear:
		return s.dayOfYear
	case fieldDay:
		return s.day
	case fieldWeekday:
		return calendar.Weekday(s.date) + 1
	case fieldWeek:
		return (s.dayOfYear-1)/7 + 1
	case fieldWeekOfMonth:
		return (s.day-1)/7 + 1
	case fieldMonth:
		return s.month
	case fieldYear, fieldYearComma:
		return it.lastDigits(s.eraYear(s.year))
	}
	year, week := calendar.ISOWeek(s.date)
	weekday := calendar.Weekday(s.date-1) + 1
	switch it.field {
	case fieldISODayOfYear:
		return (week-1)*7 + weekday
	case fieldISOWeekday:
		return weekday
	case fieldISOWeek:
		return week
	}
	return it.lastDigits(s.eraYear(year))
}

var powersOfTen = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

func (it *item) lastDigits(year int64) int64 {
	if it.digits < 4 {
		return year % powersOfTen[it.digits]
	}
	return year
}

func (s *subject) eraYear(year int64) int64 {
	if s.interval {
		return year
	}
	return calendar.EraYear(year)
}

func (s *subject) century() int64 {
	switch {
	case s.interval:
		return s.year / 100
	case s.year > 0:
		return (s.year-1)/100 + 1
	}
	return s.year/100 - 1
}

func (it *item) appendText(dst []byte, s *subject) []byte {
	const longestName, longestNumeral = len("September"), len("VIII")
	name, width := "", 0
	switch it.field {
	case fieldMeridiem:
		name = it.names()[max(s.clock, 0)/(12*calendar.Hour)%2]
	case fieldEra:
		name = it.names()[1-min(max(s.year, 0), 1)]
	case fieldMonthName:
		name, width = monthNames[s.month-1], longestName
	case fieldMonthAbbreviation:
		name = monthNames[s.month-1][:3]
	case fieldDayName:
		name, width = dayNames[calendar.Weekday(s.date)], longestName
	case fieldDayAbbreviation:
		name = dayNames[calendar.Weekday(s.date)][:3]
	case fieldMonthRoman:
		name = s.romanMonth()
		width = min(len(name), 1) * longestNumeral
	case fieldZone:
		name = s.period.Abbreviation
	case fieldOffset, fieldOffsetHour, fieldOffsetMinute:
		return it.appendOffset(dst, int64(s.period.Offset))
	}
	if it.fill || it.translate && it.field != fieldMonthRoman {
		width = 0
	}
	return appendCased(dst, name, it.text, width)
}

// romanMonth counts an interval's negative months back from December.
func (s *subject) romanMonth() string {
	switch {
	case s.month > 0:
		return romanMonths[s.month-1]
	case s.month < 0:
		return romanMonths[12+s.month]
	case s.year > 0:
		return "XII"
	case s.year < 0:
		return "I"
	}
	return ""
}

func (it *item) appendOffset(dst []byte, offset int64) []byte {
	sign, width := byte('+'), 2
	if offset < 0 {
		sign, offset = '-', -offset
	}
	if it.field == fieldOffset && it.fill {
		width = 0
	}
	if it.field != fieldOffsetMinute {
		dst = appendPadded(append(dst, sign), offset/3600, width)
		if it.field == fieldOffsetHour || offset%3600 == 0 {
			return dst
		}
		dst = append(dst, ':')
	}
	return appendPadded(dst, offset/60%60, 2)
}

// appendCased appends a capitalised name in the letter case of a keyword, and pads it with spaces.
func appendCased(dst []byte, name, keyword string, width int) []byte {
	lower, upper := keyword[0] >= 'a', keyword[1] < 'a'
	for _, c := range []byte(name) {
		switch {
		case isLetter(c) && lower:
			c |= 0x20
		case isLetter(c) && upper:
			c &^= 0x20
		}
		dst = append(dst, c)
	}
	for range width - len(name) {
		dst = append(dst, ' ')
	}
	return dst
}

// appendPadded appends n with enough zeros after its sign to fill width.
func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n, width = append(dst, '-'), -n, width-1
	}
	return decimal.AppendDigits(dst, uint64(n), max(width, 1))
}
