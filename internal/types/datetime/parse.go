package datetime

import "github.com/dfd-sql/dfd/pgerror"

// Parser reads dates and times under a session's settings.
type Parser struct {
	Zone  Zone
	Order DateOrder
	// Now is the instant that "now" and "today" refer to.
	Now int64
}

// Date reads a date. A time of day is allowed, and ignored.
func (p Parser) Date(text string) (int32, error) {
	if m, ok := parseISO(text); ok {
		return int32(m.days), nil
	}
	m, err := p.read(text, false)
	switch {
	case err != nil:
		return 0, inputError(err, "date", text)
	case m.infinite < 0:
		return DateNegInfinity, nil
	case m.infinite > 0:
		return DateInfinity, nil
	case !ValidDate(m.days):
		return 0, pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range: \"%s\"", text)
	}
	return int32(m.days), nil
}

// Timestamp reads a timestamp without time zone. A zone is allowed, and ignored.
func (p Parser) Timestamp(text string) (int64, error) { return p.timestamp(text, false) }

// TimestampTZ reads an instant.
func (p Parser) TimestampTZ(text string) (int64, error) { return p.timestamp(text, true) }

func (p Parser) timestamp(text string, zoned bool) (int64, error) {
	m, ok := parseISO(text)
	if !ok {
		var err error
		m, err = p.read(text, false)
		if err != nil && zoned {
			return 0, inputError(err, "timestamp with time zone", text)
		} else if err != nil {
			return 0, inputError(err, "timestamp", text)
		}
	}
	switch {
	case m.infinite < 0:
		return NegInfinity, nil
	case m.infinite > 0:
		return Infinity, nil
	}
	ts, ok := Join(m.days, m.clock)
	if ok && zoned {
		ts -= int64(p.offset(m, ts)) * Second
	}
	if !ok || !ValidTimestamp(ts) {
		return 0, OutOfRange(m.days, pgerror.New(pgerror.DatetimeFieldOverflow, "timestamp out of range: \"%s\"", text))
	}
	return ts, nil
}

// Time reads a time of day. A date and a zone are allowed, and ignored.
func (p Parser) Time(text string) (int64, error) {
	m, err := p.read(text, true)
	return m.clock, inputError(err, "time", text)
}

// TimeTZ reads a time with time zone. A date may say which of a zone's offsets applies.
func (p Parser) TimeTZ(text string) (TimeTZ, error) {
	m, err := p.read(text, true)
	if err != nil {
		return TimeTZ{}, inputError(err, "time with time zone", text)
	}
	local, _ := Join(m.days, m.clock) // beyond the range, any offset is as good
	return TimeTZ{m.clock, p.offset(m, local)}, nil
}

// moment is what a text says, whichever type it is meant for.
type moment struct {
	days, clock int64
	infinite    int64 // a sign
	source      zoneSource
	offset      int32
	zone        Zone
}

type zoneSource uint8

const (
	fromSession zoneSource = iota
	fromOffset
	fromZone
)

func (p Parser) offset(m moment, local int64) int32 {
	switch m.source {
	case fromOffset:
		return m.offset
	case fromZone:
		return m.zone.OffsetOfLocal(local)
	}
	return p.Zone.OffsetOfLocal(local)
}

// parseISO is a short cut for valid text in the form that files hold:
// 2006-01-02, perhaps with 15:04:05, up to six decimals, and Z or an offset.
func parseISO(s string) (m moment, ok bool) {
	if len(s) < 10 || s[4] != '-' || s[7] != '-' {
		return m, false
	}
	year, month, day := twoDigits(s)*100+twoDigits(s[2:]), twoDigits(s[5:]), twoDigits(s[8:])
	if year < 1 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) {
		return m, false
	}
	m.days = DateOf(year, month, day)
	if len(s) < 19 || s[10] != ' ' && s[10] != 'T' || s[13] != ':' || s[16] != ':' {
		return m, len(s) == 10
	}
	hour, minute, second := twoDigits(s[11:]), twoDigits(s[14:]), twoDigits(s[17:])
	if hour|minute|second < 0 || hour > 23 || minute > 59 || second > 59 {
		return m, false
	}
	m.clock = hour*Hour + minute*Minute + second*Second
	s = s[19:]
	if s != "" && s[0] == '.' {
		s = s[1:]
		for unit := Second / 10; unit > 0 && s != "" && isDigit(s[0]); unit, s = unit/10, s[1:] {
			m.clock += int64(s[0]-'0') * unit
		}
	}
	if s == "" {
		return m, true
	}
	m.source = fromOffset
	if s == "Z" {
		return m, true
	}
	var err error
	m.offset, err = readOffset(s)
	return m, err == nil && len(s) > 2 && isDigit(s[1])
}

// twoDigits returns the number that s starts with, or one far below zero.
func twoDigits(s string) int64 {
	if !isDigit(s[0]) || !isDigit(s[1]) {
		return -1 << 20
	}
	return int64(s[0]-'0')*10 + int64(s[1]-'0')
}
