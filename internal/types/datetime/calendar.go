// Package datetime is the calendar behind the date and time types: their
// ranges, time zones, arithmetic, and PostgreSQL's input and output syntax.
//
// Values are plain integers, as in Parquet and Arrow. A date counts days, and
// a timestamp microseconds, from 1970-01-01; the least and the greatest integer
// stand for the infinities. A time counts microseconds from midnight. The
// calendar is Gregorian for all time, and years are astronomical: year 0 is
// 1 BC. Only [Interval] and [TimeTZ] need more than one integer.
//
// A timestamp with time zone is an instant, counted in UTC. A [Zone] turns it
// into the timestamp that a wall clock shows, and back.
package datetime

import (
	"math"

	"github.com/dfd-sql/dfd/pgerror"
)

// Lengths of time, in microseconds.
const (
	Millisecond int64 = 1000
	Second            = 1000 * Millisecond
	Minute            = 60 * Second
	Hour              = 60 * Minute
	Day               = 24 * Hour
)

// The infinite dates and timestamps.
const (
	DateNegInfinity = math.MinInt32
	DateInfinity    = math.MaxInt32
	NegInfinity     = math.MinInt64
	Infinity        = math.MaxInt64
)

// JulianEpoch is the Julian day number of 1970-01-01.
const JulianEpoch = 2440588

// The finite values lie from Min up to, but not including, End. Timestamps end
// thirty years before PostgreSQL's, which count from 2000, and far enough below
// the greatest integer that adding a zone's offset cannot overflow.
const (
	MinDate      = -JulianEpoch // 4714-11-24 BC
	EndDate      = 2145042906   // 5874898-01-01
	MinTimestamp = MinDate * Day
	EndTimestamp = 106751982 * Day // 294247-01-01
)

// The errors of arithmetic that leaves a type's range.
var (
	ErrDateRange      = pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = pgerror.New(pgerror.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = pgerror.New(pgerror.DatetimeFieldOverflow, "interval out of range")
)

// OutOfRange returns the error for a timestamp that cannot be held, given its
// date. That is the usual one, unless PostgreSQL could hold it.
func OutOfRange(days int64, usual error) error {
	if days >= EndTimestamp/Day-1 && days < DateOf(294277, 1, 1) {
		return pgerror.Unsupported("a timestamp after the year 294246")
	}
	return usual
}

// IsFiniteDate reports whether d is neither of the infinities.
func IsFiniteDate(d int32) bool { return d != DateNegInfinity && d != DateInfinity }

// IsFinite reports whether a timestamp is neither of the infinities.
func IsFinite(ts int64) bool { return ts != NegInfinity && ts != Infinity }

// ValidDate reports whether a count of days is a finite date.
func ValidDate(days int64) bool { return MinDate <= days && days < EndDate }

// ValidTimestamp reports whether ts is a finite timestamp.
func ValidTimestamp(ts int64) bool { return MinTimestamp <= ts && ts < EndTimestamp }

// The calendar repeats every 400 years. Counting from a March long ago makes
// every quantity unsigned, and puts the leap day at the end of the year.
const (
	daysPerEra = 146097
	eraShift   = 1 << 23
	dayShift   = 719468 + eraShift*daysPerEra
)

// The next functions have no branch, divide only by constants, and are small
// enough to be inlined (Neri and Schneider, "Euclidean affine functions").

// Year returns the year of a date.
func Year(days int64) int64 {
	// Years count from March here, so move January and February into the next.
	n := 4*uint64(days+dayShift) + 3
	inCentury := n%daysPerEra | 3
	return int64(n/daysPerEra*100+(inCentury+4*59+1)/1461) - eraShift*400
}

// MonthAndDay returns the month of a date, and its day in that month.
func MonthAndDay(days int64) (month, day int64) {
	fromMarch := ((4*uint64(days+dayShift)+3)%daysPerEra | 3) % 1461 / 4
	m := int64(2141*fromMarch + 197913)
	return m>>16 - (305-int64(fromMarch))>>63&12, m&0xFFFF/2141 + 1
}

// Civil returns the year, month and day of a date.
func Civil(days int64) (year, month, day int64) {
	month, day = MonthAndDay(days)
	return Year(days), month, day
}

// DateOf returns the date of a month from 1 to 12 of a year that fits in 32
// bits. A day beyond the month's end counts on into the next.
func DateOf(year, month, day int64) int64 {
	wrapped := (month - 3) >> 63
	y := uint64(year + eraShift*400 + wrapped)
	return int64(y*1461/4-y/100+y/400) + (979*(month+wrapped&12)-2919)>>5 + day - 1 - dayShift
}

// DaysInMonth returns the length of a month from 1 to 12.
func DaysInMonth(year, month int64) int64 {
	if month != 2 {
		return 30 + (month+month>>3)&1
	}
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		return 29
	}
	return 28
}

// Weekday returns the day of the week, from 0 for Sunday.
func Weekday(days int64) int64 { return int64(uint64(days+dayShift+3) % 7) }

// Monday returns the first day of the ISO week that holds a date.
func Monday(days int64) int64 { return days - Weekday(days-1) }

// DayOfYear returns a date's place in its year, from 1.
func DayOfYear(days int64) int64 {
	return days - DateOf(Year(days), 1, 0)
}

// ISOWeek returns a date's year and week in ISO 8601's numbering.
func ISOWeek(days int64) (year, week int64) {
	thursday := Monday(days) + 3
	year = Year(thursday)
	return year, (thursday-DateOf(year, 1, 1))/7 + 1
}

// DateOfISOWeek returns the Monday of an ISO week.
func DateOfISOWeek(year, week int64) int64 { return Monday(DateOf(year, 1, 4)) + 7*(week-1) }

// EraYear returns the number by which an astronomical year is known: 1 for 1 BC.
func EraYear(year int64) int64 {
	if year <= 0 {
		return 1 - year
	}
	return year
}

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(a, b int64) int64 { return a/b + a%b>>63 }

// FloorMod returns the remainder of FloorDiv, which is never negative.
func FloorMod(a, b int64) int64 {
	r := a % b
	return r + r>>63&b
}

// Split returns the date and the time of day of a finite timestamp.
func Split(ts int64) (days, clock int64) {
	days = FloorDiv(ts, Day)
	return days, ts - days*Day
}

// SplitClock returns the hours, the minutes and the remaining microseconds of a time.
func SplitClock(clock int64) (hour, minute, micros int64) {
	return clock / Hour, clock / Minute % 60, clock % Minute
}

// Join returns the timestamp at a time of a day. It allows a little more than
// the type's range, since a zone's offset may yet bring the value within it.
func Join(days, clock int64) (ts int64, ok bool) {
	if days < MinDate-24 || days > EndTimestamp/Day {
		return 0, false
	}
	return days*Day + clock, true
}

// PostgresEpoch is the date 2000-01-01, from which the binary protocol counts.
const PostgresEpoch = 10957

// RoundTimestamp rounds to a number of digits after the point, or not at all
// if that is negative. Halves round away from the year 2000, as in PostgreSQL.
func RoundTimestamp(ts int64, digits int32) int64 {
	if !IsFinite(ts) {
		return ts
	}
	return RoundTime(ts-PostgresEpoch*Day, digits) + PostgresEpoch*Day
}

// RoundTime rounds microseconds to a number of digits after the point, or not
// at all if that is negative. Halves round away from zero.
func RoundTime(micros int64, digits int32) int64 {
	if digits < 0 || digits >= 6 {
		return micros
	}
	unit := [...]int64{1e6, 1e5, 1e4, 1e3, 100, 10}[digits]
	rest := micros % unit
	return micros - rest + 2*rest/unit*unit
}

// Checked does integer arithmetic, and remembers whether any of it overflowed.
type Checked struct{ Overflow bool }

// Add returns a + b.
func (c *Checked) Add(a, b int64) int64 {
	sum := a + b
	c.Overflow = c.Overflow || (a^sum)&(b^sum) < 0
	return sum
}

// Sub returns a - b.
func (c *Checked) Sub(a, b int64) int64 {
	difference := a - b
	c.Overflow = c.Overflow || (a^b)&(a^difference) < 0
	return difference
}

// Mul returns a times b, which must be positive.
func (c *Checked) Mul(a, b int64) int64 {
	product := a * b
	c.Overflow = c.Overflow || product/b != a
	return product
}

// Int32 narrows n.
func (c *Checked) Int32(n int64) int32 {
	c.Overflow = c.Overflow || n != int64(int32(n))
	return int32(n)
}

// Int64 drops the fraction of f.
func (c *Checked) Int64(f float64) int64 {
	if f >= math.MinInt64 && f < -math.MinInt64 {
		return int64(f)
	}
	c.Overflow = true
	return 0
}
