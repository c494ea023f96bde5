package datetime

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// Interval is a span of time. Its parts stay apart because months, and days in
// a zone with daylight saving, vary in length.
type Interval struct {
	Micros       int64
	Days, Months int32
}

// DaysPerMonth is the length of a month where an interval must give it one.
const DaysPerMonth = 30

// InfiniteInterval returns infinity with the sign of sign.
func InfiniteInterval(sign int) Interval {
	if sign < 0 {
		return Interval{math.MinInt64, math.MinInt32, math.MinInt32}
	}
	return Interval{math.MaxInt64, math.MaxInt32, math.MaxInt32}
}

// Infinite returns 1 for infinity, -1 for its opposite, and otherwise 0.
func (iv Interval) Infinite() int {
	switch iv {
	case InfiniteInterval(1):
		return 1
	case InfiniteInterval(-1):
		return -1
	}
	return 0
}

// Span returns the 128-bit count of microseconds by which intervals are ordered.
func (iv Interval) Span() (hi int64, lo uint64) {
	days := int64(iv.Months)*DaysPerMonth + int64(iv.Days)
	high, lo := bits.Mul64(uint64(days), uint64(Day))
	lo, carry := bits.Add64(lo, uint64(iv.Micros), 0)
	return int64(high+carry) - days>>63&Day + iv.Micros>>63, lo
}

// Compare returns -1, 0 or 1 as iv is shorter than, as long as or longer than other.
func (iv Interval) Compare(other Interval) int {
	hi, lo := iv.Span()
	otherHi, otherLo := other.Span()
	return cmp.Or(cmp.Compare(hi, otherHi), cmp.Compare(lo, otherLo))
}

// Sign compares iv with zero.
func (iv Interval) Sign() int { return iv.Compare(Interval{}) }

// Encode appends the bytes by which vectors hold iv. Without months there are
// twelve, so that the difference of two timestamps fits in its view.
func (iv Interval) Encode(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(iv.Micros))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(iv.Days))
	if iv.Months != 0 {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(iv.Months))
	}
	return dst
}

// DecodeInterval reverses Encode. It tolerates the arbitrary bytes of a NULL.
func DecodeInterval(s string) (iv Interval) {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	if len(b) >= 12 {
		iv.Micros, iv.Days = int64(binary.LittleEndian.Uint64(b)), int32(binary.LittleEndian.Uint32(b[8:]))
	}
	if len(b) >= 16 {
		iv.Months = int32(binary.LittleEndian.Uint32(b[12:]))
	}
	return iv
}

// Interval returns the finite interval with the given parts, unless they or the
// arithmetic that led to them overflowed.
func (c *Checked) Interval(months, days, micros int64) (Interval, error) {
	iv := Interval{Micros: micros, Days: c.Int32(days), Months: c.Int32(months)}
	if c.Overflow || iv.Infinite() != 0 {
		return Interval{}, ErrIntervalRange
	}
	return iv, nil
}

// The bits of an interval's type modifier that name its fields, as
// PostgreSQL's grammar sets them above the 16 bits of the precision.
const (
	fieldMonth  = 1 << 1
	fieldDay    = 1 << 3
	fieldHour   = 1 << 10
	fieldMinute = 1 << 11
	fieldSecond = 1 << 12
	allFields   = 0x7FFF
)

func typmodFields(typmod int32) int32 { return typmod >> 16 & allFields }

func lastUnit(fields int32) Unit {
	switch {
	case fields&fieldSecond != 0:
		return UnitSecond
	case fields&fieldMinute != 0:
		return UnitMinute
	case fields&fieldHour != 0:
		return UnitHour
	case fields&fieldDay != 0:
		return UnitDay
	case fields&fieldMonth != 0:
		return UnitMonth
	}
	return UnitYear
}

// Fit drops what is finer than the last field of a type modifier, and rounds to
// its precision.
func (iv Interval) Fit(typmod int32) (Interval, error) {
	if typmod < 0 || iv.Infinite() != 0 {
		return iv, nil
	}
	switch unit := lastUnit(typmodFields(typmod)); unit {
	case UnitMinute, UnitHour:
		iv.Micros -= iv.Micros % unit.Micros()
	case UnitDay:
		iv.Micros = 0
	case UnitMonth, UnitYear:
		iv = Interval{Months: iv.Months - iv.Months%int32(unit.Months())}
	}
	rounded := RoundTime(iv.Micros, typmod&0xFFFF)
	if rounded != 0 && (rounded < 0) != (iv.Micros < 0) {
		return iv, ErrIntervalRange
	}
	iv.Micros = rounded
	return iv, nil
}
