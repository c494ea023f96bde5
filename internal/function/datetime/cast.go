package datetime

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Casts returns the conversions among the date and time types.
func Casts() []function.Cast {
	var casts []function.Cast
	add := func(context function.CastContext, funcs ...*function.Func) {
		for _, f := range funcs {
			casts = append(casts, function.Cast{Context: context, Func: f})
		}
	}
	for _, ts := range bothTimestamps {
		add(function.Implicit, withShortcut(datesToTimestamps, cast(sqlDate, ts, inZone(dateToTimestamp))))
		add(function.Assignment,
			infallible(withShortcut(timestampsToDates, cast(ts, sqlDate, inZone(timestampToDate)))),
			infallible(clockCast(ts.Type, types.Time,
				func(t calendar.TimeTZ) types.Value { return types.IntValue(t.Micros) })))
	}
	add(function.Implicit,
		withShortcut(timestampsToInstants, cast(sqlTimestamp, sqlTimestampTZ, inZone(toInstant))),
		infallible(cast(sqlTime, sqlInterval, func(_ *function.Call, clock int64) (calendar.Interval, error) {
			return calendar.Interval{Micros: clock}, nil
		})),
		stable(infallible(cast(sqlTime, sqlTimeTZ, timeToTimeTZ))),
		infallible(refit(sqlTime)), infallible(refit(sqlTimeTZ)), refit(sqlInterval),
		infallible(refit(sqlTimestamp)), infallible(refit(sqlTimestampTZ)))
	add(function.Assignment,
		withShortcut(instantsToTimestamps, cast(sqlTimestampTZ, sqlTimestamp, inZone(toLocal))),
		infallible(clockCast(types.TimestampTZ, types.TimeTZ, types.TimeTZValue)),
		infallible(cast(sqlTimeTZ, sqlTime, func(_ *function.Call, t calendar.TimeTZ) (int64, error) { return t.Micros, nil })),
		cast(sqlInterval, sqlTime, intervalToTime))
	return casts
}

// conversionFunctions returns the functions that are named after types, and are not casts.
func conversionFunctions() []*function.Func {
	return []*function.Func{
		documented("Joins a date and a time.", binary("timestamp", sqlDate, sqlTime, sqlTimestamp, dateAtTime)),
		documented("Joins a date and a time.", binary("timestamptz", sqlDate, sqlTime, sqlTimestampTZ, dateAtTime)),
		binary("timestamptz", sqlDate, sqlTimeTZ, sqlTimestampTZ, zoneless(dateAtTimeTZ)),
	}
}

func cast[A, R any](from sqlType[A], to sqlType[R], f func(*function.Call, A) (R, error)) *function.Func {
	return fitted(unary(function.CastName, from, to, f))
}

// fitted makes a cast round its results to their type's modifier.
func fitted(f *function.Func) *function.Func {
	plain := *f
	f.Row, f.Compile = nil, func(c *function.Call) (function.Kernel, error) {
		convert, err := plain.Kernel(c)
		if err != nil || c.Result.Typmod() < 0 {
			return convert, err
		}
		return func(args []*vector.Vector, out *vector.Vector) error {
			err := convert(args, out)
			for i := 0; i < out.Len() && err == nil; i++ {
				if !out.IsNull(i) {
					var v types.Value
					v, err = fit(c.Result, out.Value(i))
					out.Set(i, v)
				}
			}
			return err
		}, nil
	}
	return f
}

func refit[T any](t sqlType[T]) *function.Func {
	return cast(t, t, func(_ *function.Call, v T) (T, error) { return v, nil })
}

// clockCast takes the time of day from a timestamp. An infinite one has none.
func clockCast(from, to types.Type, f func(calendar.TimeTZ) types.Value) *function.Func {
	row := func(c *function.Call, args []types.Value) (types.Value, error) {
		ts := args[0].N
		if !calendar.IsFinite(ts) {
			return types.Null, nil
		}
		clock := calendar.TimeTZ{Offset: zoneOf(c).At(ts).Offset}
		clock.Micros = calendar.FloorMod(ts+int64(clock.Offset)*calendar.Second, calendar.Day)
		return f(clock), nil
	}
	return fitted(define(function.CastName, to, []types.Type{from}, row))
}

// fit rounds a value to its type's modifier.
func fit(t types.Type, v types.Value) (types.Value, error) {
	typmod := t.Typmod()
	switch t.Kind {
	case types.KindInterval:
		iv, err := v.Interval().Fit(typmod)
		return types.IntervalValue(iv), err
	case types.KindTimeTZ:
		clock := v.TimeTZ()
		clock.Micros = calendar.RoundTime(clock.Micros, typmod)
		return types.TimeTZValue(clock), nil
	case types.KindTime:
		return types.IntValue(calendar.RoundTime(v.N, typmod)), nil
	default:
		return types.IntValue(calendar.RoundTimestamp(v.N, typmod)), nil
	}
}

func inZone[A, R any](f func(calendar.Zone, A) (R, error)) func(*function.Call, A) (R, error) {
	return func(c *function.Call, a A) (R, error) { return f(zoneOf(c), a) }
}

func stable(f *function.Func) *function.Func {
	f.Volatility = function.Stable
	return f
}

var errDateForTimestamp = pgerror.New(pgerror.DatetimeFieldOverflow, "date out of range for timestamp")

func dateToTimestamp(zone calendar.Zone, date int32) (int64, error) { return dateAtTime(zone, date, 0) }

func dateAtTime(zone calendar.Zone, date int32, clock int64) (int64, error) {
	switch date {
	case calendar.DateNegInfinity:
		return calendar.NegInfinity, nil
	case calendar.DateInfinity:
		return calendar.Infinity, nil
	}
	ts, ok := zone.Join(int64(date), clock)
	if !ok {
		return 0, errDateForTimestamp
	}
	return ts, nil
}

func dateAtTimeTZ(date int32, clock calendar.TimeTZ) (int64, error) {
	return dateAtTime(utc, date, clock.UTC())
}

func timestampToDate(zone calendar.Zone, ts int64) (int32, error) {
	switch ts {
	case calendar.NegInfinity:
		return calendar.DateNegInfinity, nil
	case calendar.Infinity:
		return calendar.DateInfinity, nil
	}
	return int32(calendar.FloorDiv(zone.Local(ts), calendar.Day)), nil
}

func toInstant(zone calendar.Zone, local int64) (int64, error) {
	if !calendar.IsFinite(local) {
		return local, nil
	}
	return inRange(zone.Instant(local))
}

func toLocal(zone calendar.Zone, instant int64) (int64, error) {
	if !calendar.IsFinite(instant) {
		return instant, nil
	}
	return inRange(zone.Local(instant))
}

func inRange(ts int64) (int64, error) {
	if !calendar.ValidTimestamp(ts) {
		return 0, calendar.ErrTimestampRange
	}
	return ts, nil
}

// timeToTimeTZ gives a time the offset that it has today.
func timeToTimeTZ(c *function.Call, clock int64) (calendar.TimeTZ, error) {
	zone := c.Env.Settings.TimeZone
	return calendar.TimeTZ{Micros: clock, Offset: zone.OffsetOfLocal(today(c)*calendar.Day + clock)}, nil
}

func today(c *function.Call) int64 {
	return calendar.FloorDiv(c.Env.Settings.TimeZone.Local(c.Env.Settings.Now), calendar.Day)
}

func intervalToTime(_ *function.Call, iv calendar.Interval) (int64, error) {
	if iv.Infinite() != 0 {
		return 0, outOfRange("cannot convert infinite interval to time")
	}
	return calendar.FloorMod(iv.Micros, calendar.Day), nil
}

func outOfRange(format string, args ...any) error {
	return pgerror.New(pgerror.DatetimeFieldOverflow, format, args...)
}

func datesToTimestamps(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
	dates := args[0].Int32s()
	result := out.Int64s()[:len(dates)]
	for i, date := range dates {
		result[i] = int64(date) * calendar.Day
	}
	z.makeInstants(result)
	return ordinaryDates(args[0])
}

func timestampsToDates(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
	timestamps := z.local(args[0].Int64s())
	result := out.Int32s()[:len(timestamps)]
	for i, ts := range timestamps {
		result[i] = int32(dayOf(ts))
	}
	return ordinaryTimestamps(args[0])
}

// dayOf returns the date of an ordinary timestamp. It counts from the first
// date, because dividing without a sign is cheaper and rounds down.
func dayOf(ts int64) int64 {
	return int64(uint64(ts-calendar.MinTimestamp)/uint64(calendar.Day)) + calendar.MinDate
}

func timestampsToInstants(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
	copy(out.Int64s(), args[0].Int64s())
	z.makeInstants(out.Int64s())
	return ordinaryTimestamps(args[0])
}

func instantsToTimestamps(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
	copy(out.Int64s(), z.local(args[0].Int64s()))
	return ordinaryTimestamps(args[0])
}
