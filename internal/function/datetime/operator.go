package datetime

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
)

func operators() []*function.Func {
	funcs := slices.Concat(
		commutative("+", sqlDate, sqlInt, sqlDate, addDays(1), addDaysToDates(1)),
		commutative("+", sqlDate, sqlInterval, sqlTimestamp, shiftDate(calendar.Zone.Add), addInterval(1)),
		commutative("+", sqlDate, sqlTime, sqlTimestamp, dateAtTime, nil),
		commutative("+", sqlDate, sqlTimeTZ, sqlTimestampTZ, zoneless(dateAtTimeTZ), nil),
		commutative("+", sqlTime, sqlInterval, sqlTime, shiftTime(1), nil),
		commutative("+", sqlTimeTZ, sqlInterval, sqlTimeTZ, shiftTimeTZ(1), nil),
		commutative("*", sqlInterval, sqlFloat, sqlInterval, zoneless(calendar.Interval.Mul), nil),
	)
	funcs = append(funcs,
		withShortcut(addDaysToDates(-1), binary("-", sqlDate, sqlInt, sqlDate, addDays(-1))),
		withShortcut(subtractDateVectors, binary("-", sqlDate, sqlDate, sqlInt, subtractDates)),
		withShortcut(addInterval(-1), binary("-", sqlDate, sqlInterval, sqlTimestamp, shiftDate(calendar.Zone.Sub))),
		binary("-", sqlTime, sqlInterval, sqlTime, shiftTime(-1)),
		binary("-", sqlTimeTZ, sqlInterval, sqlTimeTZ, shiftTimeTZ(-1)),
		infallible(binary("-", sqlTime, sqlTime, sqlInterval, func(_ calendar.Zone, a, b int64) (calendar.Interval, error) {
			return calendar.Interval{Micros: a - b}, nil
		})),
		binary("+", sqlInterval, sqlInterval, sqlInterval, zoneless(calendar.Interval.Add)),
		binary("-", sqlInterval, sqlInterval, sqlInterval, zoneless(calendar.Interval.Sub)),
		binary("/", sqlInterval, sqlFloat, sqlInterval, zoneless(calendar.Interval.Div)),
		unary("-", sqlInterval, sqlInterval, plain(calendar.Interval.Negate)),
	)
	for _, ts := range bothTimestamps {
		funcs = append(funcs, commutative("+", ts, sqlInterval, ts, calendar.Zone.Add, addInterval(1))...)
		funcs = append(funcs,
			withShortcut(addInterval(-1), binary("-", ts, sqlInterval, ts, calendar.Zone.Sub)),
			withShortcut(subtractTimestampVectors, binary("-", ts, ts, sqlInterval, zoneless(calendar.Between))))
	}
	return funcs
}

// commutative returns an operator with its operands in both orders. The shortcut may be nil.
func commutative[A, B, R any](
	name string, a sqlType[A], b sqlType[B], r sqlType[R], f func(calendar.Zone, A, B) (R, error), s shortcut,
) []*function.Func {
	usual := binary(name, a, b, r, f)
	if s != nil {
		usual = withShortcut(s, usual)
	}
	return []*function.Func{usual, binary(name, b, a, r, func(zone calendar.Zone, y B, x A) (R, error) { return f(zone, x, y) })}
}

// plain adapts a function of one value that has no use for the call.
func plain[A, R any](f func(A) (R, error)) func(*function.Call, A) (R, error) {
	return func(_ *function.Call, a A) (R, error) { return f(a) }
}

func addDays(sign int64) func(calendar.Zone, int32, int32) (int32, error) {
	return func(_ calendar.Zone, date, days int32) (int32, error) {
		if !calendar.IsFiniteDate(date) {
			return date, nil
		}
		if sum := int64(date) + sign*int64(days); calendar.ValidDate(sum) {
			return int32(sum), nil
		}
		return 0, calendar.ErrDateRange
	}
}

func addDaysToDates(sign int32) shortcut {
	return func(_ *clocks, args []*vector.Vector, out *vector.Vector) bool {
		addScaled(out.Int32s(), args[0].Int32s(), args[1].Int32s(), sign)
		return ordinaryDates(args[0]) && ordinaryDates(args[1])
	}
}

func subtractDates(_ calendar.Zone, a, b int32) (int32, error) {
	if !calendar.IsFiniteDate(a) || !calendar.IsFiniteDate(b) {
		return 0, outOfRange("cannot subtract infinite dates")
	}
	return a - b, nil
}

func subtractDateVectors(_ *clocks, args []*vector.Vector, out *vector.Vector) bool {
	addScaled(out.Int32s(), args[0].Int32s(), args[1].Int32s(), -1)
	return ordinaryDates(args[0]) && ordinaryDates(args[1])
}

func addScaled(result, a, b []int32, sign int32) {
	a, b = a[:len(result)], b[:len(result)]
	for i := range result {
		result[i] = a[i] + sign*b[i]
	}
}

func shiftDate(shift func(calendar.Zone, int64, calendar.Interval) (int64, error)) func(calendar.Zone, int32, calendar.Interval) (int64, error) {
	return func(zone calendar.Zone, date int32, iv calendar.Interval) (int64, error) {
		ts, err := dateToTimestamp(zone, date)
		if err != nil {
			return 0, err
		}
		return shift(zone, ts, iv)
	}
}

// addInterval adds a constant interval to dates or timestamps.
func addInterval(sign int64) shortcut {
	return func(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
		const mostMonths = 12_000
		value, ok := constant(args[1])
		iv := value.Interval()
		months := sign * int64(iv.Months)
		iv.Months = 0
		length, short := fixedLength(iv)
		// Where the offset changes, a day need not have 24 hours.
		offset, fixed := z.Fixed()
		if !ok || !short || max(length, -length)>>ordinaryTimestampBits != 0 || max(months, -months) > mostMonths ||
			!fixed && (months != 0 || iv.Days != 0) {
			return false
		}
		result, timestamps := out.Int64s(), out.Int64s()
		if args[0].Type.Kind == types.KindDate {
			ok = datesToTimestamps(z, args, out)
		} else {
			timestamps, ok = args[0].Int64s()[:len(result)], ordinaryTimestamps(args[0])
		}
		for i, ts := range timestamps {
			if months != 0 {
				day := dayOf(ts + offset)
				ts += (calendar.AddMonths(day, months) - day) * calendar.Day
			}
			result[i] = ts + sign*length
		}
		return ok
	}
}

// fixedLength returns the microseconds in an interval that has no months, and
// whose days and time are each far from overflowing.
func fixedLength(iv calendar.Interval) (int64, bool) {
	days := int64(iv.Days)
	return days*calendar.Day + iv.Micros, iv.Months == 0 && max(days, -days)>>ordinaryDateBits == 0 &&
		iv.Micros > -1<<ordinaryTimestampBits && iv.Micros < 1<<ordinaryTimestampBits
}

func subtractTimestampVectors(_ *clocks, args []*vector.Vector, out *vector.Vector) bool {
	b := args[1].Int64s()
	for i, a := range args[0].Int64s() {
		micros := a - b[i]
		sqlInterval.set(out, i, calendar.Interval{Days: int32(micros / calendar.Day), Micros: micros % calendar.Day})
	}
	return ordinaryTimestamps(args[0]) && ordinaryTimestamps(args[1])
}

func shiftTime(sign int64) func(calendar.Zone, int64, calendar.Interval) (int64, error) {
	return func(_ calendar.Zone, clock int64, iv calendar.Interval) (int64, error) {
		switch {
		case iv.Infinite() == 0:
			return calendar.FloorMod(clock+sign*(iv.Micros%calendar.Day), calendar.Day), nil
		case sign < 0:
			return 0, outOfRange("cannot subtract infinite interval from time")
		}
		return 0, outOfRange("cannot add infinite interval to time")
	}
}

func shiftTimeTZ(sign int64) func(calendar.Zone, calendar.TimeTZ, calendar.Interval) (calendar.TimeTZ, error) {
	shift := shiftTime(sign)
	return func(zone calendar.Zone, t calendar.TimeTZ, iv calendar.Interval) (_ calendar.TimeTZ, err error) {
		t.Micros, err = shift(zone, t.Micros, iv)
		return t, err
	}
}
