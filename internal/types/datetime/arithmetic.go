package datetime

import (
	"cmp"
	"math"

	"github.com/dfd-sql/dfd/pgerror"
)

// Negate returns -iv.
func (iv Interval) Negate() (Interval, error) { return Interval{}.Sub(iv) }

// Add returns iv + other.
func (iv Interval) Add(other Interval) (Interval, error) {
	if a, b := iv.Infinite(), other.Infinite(); a != 0 || b != 0 {
		return infiniteSum(a, b)
	}
	var c Checked
	return c.Interval(int64(iv.Months)+int64(other.Months),
		int64(iv.Days)+int64(other.Days), c.Add(iv.Micros, other.Micros))
}

// Sub returns iv - other.
func (iv Interval) Sub(other Interval) (Interval, error) {
	if a, b := iv.Infinite(), other.Infinite(); a != 0 || b != 0 {
		return infiniteSum(a, -b)
	}
	var c Checked
	return c.Interval(int64(iv.Months)-int64(other.Months),
		int64(iv.Days)-int64(other.Days), c.Sub(iv.Micros, other.Micros))
}

// infiniteSum adds two values, of which it knows only which infinity each is, if any.
func infiniteSum(a, b int) (Interval, error) {
	if a+b == 0 {
		return Interval{}, ErrIntervalRange
	}
	return InfiniteInterval(a + b), nil
}

// Mul returns iv times factor.
func (iv Interval) Mul(factor float64) (Interval, error) {
	if iv.Infinite() == 0 && !math.IsInf(factor, 0) {
		return iv.scale(func(n float64) float64 { return float64(n * factor) })
	}
	if math.IsNaN(factor) {
		return Interval{}, ErrIntervalRange
	}
	return infiniteSum(iv.Sign()*cmp.Compare(factor, 0), 0)
}

// Div returns iv divided by divisor.
func (iv Interval) Div(divisor float64) (Interval, error) {
	switch {
	case divisor == 0:
		return Interval{}, pgerror.New(pgerror.DivisionByZero, "division by zero")
	case iv.Infinite() == 0:
		return iv.scale(func(n float64) float64 { return n / divisor })
	case math.IsNaN(divisor) || math.IsInf(divisor, 0):
		return Interval{}, ErrIntervalRange
	}
	return InfiniteInterval(iv.Sign() * cmp.Compare(divisor, 0)), nil
}

// scale applies f to each field. Fractions of months spill into days, and those
// of days into the time. The conversions to float64 keep products from fusing
// with sums, which would round differently on some processors.
func (iv Interval) scale(f func(float64) float64) (Interval, error) {
	round := func(x float64) float64 { return math.RoundToEven(x*1e6) / 1e6 }
	const secondsPerDay = 86400
	var c Checked
	months, monthFraction := math.Modf(f(float64(iv.Months)))
	days, dayFraction := math.Modf(f(float64(iv.Days)))
	monthDays := round(monthFraction * DaysPerMonth)
	seconds := round((dayFraction + monthDays - math.Trunc(monthDays)) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	seconds -= carried * secondsPerDay
	micros := math.RoundToEven(f(float64(iv.Micros)) + float64(seconds*1e6))
	return c.Interval(c.Int64(months), int64(c.Int32(c.Int64(days)))+int64(carried)+int64(monthDays), c.Int64(micros))
}

// InfiniteSign returns 1 or -1 for an infinite timestamp, and otherwise 0.
func InfiniteSign(ts int64) int {
	if IsFinite(ts) {
		return 0
	}
	return cmp.Compare(ts, 0)
}

// Between returns a - b, with whole 24 hours as days.
func Between(a, b int64) (Interval, error) {
	if !IsFinite(a) || !IsFinite(b) {
		return infiniteSum(InfiniteSign(a), -InfiniteSign(b))
	}
	var c Checked
	micros := c.Sub(a, b)
	return c.Interval(0, micros/Day, micros%Day)
}

// Add returns ts + iv. Months and days are added on the zone's clocks, so they
// keep the time of day. A timestamp without time zone adds as one in UTC does.
func (z Zone) Add(ts int64, iv Interval) (int64, error) {
	switch sign := iv.Infinite(); {
	case sign*InfiniteSign(ts) < 0:
		return 0, ErrTimestampRange
	case sign < 0:
		return NegInfinity, nil
	case sign > 0:
		return Infinity, nil
	case !IsFinite(ts):
		return ts, nil
	}
	start, ok := ts, true
	if iv.Months != 0 {
		days, clock := Split(z.Local(ts))
		ts, ok = z.Join(AddMonths(days, int64(iv.Months)), clock)
	}
	if ok && iv.Days != 0 {
		days, clock := Split(z.Local(ts))
		ts, ok = z.Join(days+int64(iv.Days), clock)
	}
	var c Checked
	ts = c.Add(ts, iv.Micros)
	if !ok || c.Overflow || !ValidTimestamp(ts) {
		days, _ := Split(start)
		return 0, OutOfRange(AddMonths(days, int64(iv.Months))+int64(iv.Days)+iv.Micros/Day, ErrTimestampRange)
	}
	return ts, nil
}

// Sub returns ts - iv.
func (z Zone) Sub(ts int64, iv Interval) (int64, error) {
	iv, err := iv.Negate()
	if err != nil {
		return 0, err
	}
	return z.Add(ts, iv)
}

// Join returns the instant at which the zone's clocks show a date and time, and
// whether that is in range.
func (z Zone) Join(days, clock int64) (instant int64, ok bool) {
	local, ok := Join(days, clock)
	instant = z.Instant(local)
	return instant, ok && ValidTimestamp(instant)
}

// AddMonths moves to the same day of another month, or to its last.
func AddMonths(days, months int64) int64 {
	year, month, day := Civil(days)
	month += months - 1
	year, month = year+FloorDiv(month, 12), FloorMod(month, 12)+1
	return DateOf(year, month, min(day, DaysInMonth(year, month)))
}
