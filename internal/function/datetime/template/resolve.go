package template

import (
	"cmp"
	"math"

	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// Scanned is what a text says. Its date may be beyond every type's range.
type Scanned struct {
	Date, Clock int64
	// Zone counts only if HasZone.
	Zone    calendar.Zone
	HasZone bool
	// Precision is the digits after the point to round to, or -1.
	Precision int32
}

// resolve combines the fields that were read.
func (s *scanner) resolve() (result Scanned, err error) {
	result = Scanned{Zone: s.zone, HasZone: s.abbreviated || s.offsetSign != 0, Precision: int32(cmp.Or(s.precision, -1))}
	hour := cmp.Or(s.hour, s.secondOfDay/3600)
	if s.twelveHours {
		if hour < 1 || hour > 12 {
			return result, invalid("hour \"%d\" is invalid for the 12-hour clock", hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hour = hour%12 + 12*s.pm
	}
	if result.Date, err = s.resolveDate(); err != nil {
		return result, err
	}
	minute, second := cmp.Or(s.minute, s.secondOfDay/60%60), cmp.Or(s.second, s.secondOfDay%60)
	micros := s.millis*calendar.Millisecond + s.micros
	if min(hour, minute, second, micros) < 0 || hour > 23 || minute > 59 || second > 59 || micros >= calendar.Second {
		return result, s.outOfRange()
	}
	result.Clock = hour*calendar.Hour + minute*calendar.Minute + second*calendar.Second + micros
	if s.offsetSign != 0 {
		if min(s.offsetHour, s.offsetMinute) < 0 || s.offsetHour > calendar.MaxOffsetHours || s.offsetMinute > 59 {
			return result, pgerror.New(pgerror.InvalidTimeZoneDisplacement, "time zone displacement out of range: \"%s\"", s.text)
		}
		result.Zone = calendar.FixedZone(int32(s.offsetSign * (s.offsetHour*3600 + s.offsetMinute*60)))
	}
	return result, nil
}

func (s *scanner) outOfRange() error {
	return pgerror.New(pgerror.DatetimeFieldOverflow, "date/time field value out of range: \"%s\"", s.text)
}

// resolveYear returns the astronomical year, which is 1 BC if none was given.
func (s *scanner) resolveYear() int64 {
	sign := 1 - 2*s.bc
	year := sign * s.year
	switch century := sign * s.century; {
	case century == 0 || s.year != 0 && s.yearDigits > 2:
	case s.year == 0: // the century's first
		year = century*100 - 99*max(int64(cmp.Compare(century, 0)), 0)
	case century > 0:
		year = (century-1)*100 + cmp.Or(s.year%100, 100)
	default:
		year = (century+1)*100 - cmp.Or(s.year%100, 100)
	}
	if year < 0 {
		year++
	}
	return year
}

func (s *scanner) resolveDate() (int64, error) {
	year, month, day := s.resolveYear(), int64(1), int64(1)
	if max(year, -year) > math.MaxInt32 {
		return 0, s.outOfRange()
	}
	if s.julian != 0 {
		year, month, day = calendar.Civil(s.julian - calendar.JulianEpoch)
	}
	if s.week != 0 && s.isoWeeks {
		// Weekdays count from Sunday, which ends an ISO week.
		year, month, day = calendar.Civil(calendar.DateOfISOWeek(year, s.week) + calendar.FloorMod(cmp.Or(s.weekday, 2)-2, 7))
	} else if s.week != 0 {
		s.dayOfYear = (s.week-1)*7 + 1
	}
	if s.weekOfMonth != 0 {
		s.day = (s.weekOfMonth-1)*7 + 1
	}
	month, day = cmp.Or(s.month, month), cmp.Or(s.day, day)
	switch {
	case s.dayOfYear == 0 || month > 1 && day > 1:
	case year == 0 && s.bc == 0:
		return 0, invalid("cannot calculate day of year without year information")
	case s.isoWeeks:
		return calendar.DateOfISOWeek(year, 1) + s.dayOfYear - 1, nil
	default:
		inYear, inMonth, inDay := calendar.Civil(calendar.DateOf(year, 1, s.dayOfYear))
		if inYear != year {
			return 0, s.outOfRange()
		}
		if month <= 1 {
			month = inMonth
		}
		if day <= 1 {
			day = inDay
		}
	}
	yearGiven := s.year != 0 || s.century != 0 || s.julian != 0
	if month < 1 || month > 12 || day < 1 || day > 31 || yearGiven && day > calendar.DaysInMonth(year, month) {
		return 0, s.outOfRange()
	}
	return calendar.DateOf(year, month, day), nil
}
