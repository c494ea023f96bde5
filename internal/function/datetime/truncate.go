package datetime

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func truncateFunctions() []*function.Func {
	funcs := []*function.Func{
		documented("Truncates a timestamp or an interval to a unit.", binary("date_trunc", sqlText, sqlInterval, sqlInterval, truncateInterval)),
		withZoneArgument(2, define("date_trunc", types.TimestampTZ, []types.Type{types.Text, types.TimestampTZ, types.Text}, nil),
			func(zone calendar.Zone, args []types.Value) (types.Value, error) {
				ts, err := truncate(types.TimestampTZ, zone, args[0].S, args[1].N)
				return types.IntValue(ts), err
			}),
		documented("Returns the start of the span of a given width that holds a date or timestamp. Spans count from an origin, by default a Monday or a first of January in UTC.",
			define("time_bucket", types.Date, []types.Type{types.Interval, types.Date}, bucketDate)),
		define("time_bucket", types.Date, []types.Type{types.Interval, types.Date, types.Date}, bucketDate),
	}
	for _, ts := range bothTimestamps {
		withOrigin := []types.Type{types.Interval, ts.Type, ts.Type}
		funcs = append(funcs,
			withShortcut(truncateVector, binary("date_trunc", sqlText, ts, ts, func(zone calendar.Zone, unit string, v int64) (int64, error) {
				return truncate(ts.Type, zone, unit, v)
			})),
			documented("Returns the start of the span that holds a timestamp, among spans of a fixed length that count from an origin.",
				withShortcut(binVector, define("date_bin", ts.Type, withOrigin, dateBin))),
			withShortcut(binVector, define("time_bucket", ts.Type, withOrigin, timeBucket)),
			withShortcut(binVector, define("time_bucket", ts.Type, withOrigin[:2], timeBucket)))
	}
	return funcs
}

func truncationUnit(t types.Type, name string) (calendar.Unit, error) {
	unit, ok := calendar.LookupUnit(name)
	if !ok {
		return 0, unknownUnit(t, name)
	}
	if unit > calendar.UnitMillennium || unit == calendar.UnitWeek && t.Kind == types.KindInterval {
		return 0, unsupportedUnit(t, name)
	}
	return unit, nil
}

func truncate(t types.Type, zone calendar.Zone, name string, ts int64) (int64, error) {
	if !calendar.IsFinite(ts) {
		return ts, nil
	}
	unit, err := truncationUnit(t, name)
	if err != nil {
		return 0, err
	}
	days, clock := calendar.Split(zone.Local(ts))
	if unit < calendar.UnitDay {
		// The offset stays, so that an hour that the clocks repeat is two hours.
		return inRange(ts - clock%unit.Micros())
	}
	if ts, ok := zone.Join(truncateDate(unit, days), 0); ok {
		return ts, nil
	}
	return 0, calendar.ErrTimestampRange
}

func truncateDate(unit calendar.Unit, days int64) int64 {
	switch unit {
	case calendar.UnitDay:
		return days
	case calendar.UnitWeek:
		return calendar.Monday(days)
	case calendar.UnitMonth:
		_, day := calendar.MonthAndDay(days)
		return days - day + 1
	}
	year, month, _ := calendar.Civil(days)
	switch unit {
	case calendar.UnitQuarter:
		return calendar.DateOf(year, month-(month-1)%3, 1)
	case calendar.UnitDecade:
		year -= calendar.FloorMod(year, 10)
	case calendar.UnitCentury, calendar.UnitMillennium:
		year -= calendar.FloorMod(year-1, unit.Months()/12)
	}
	return calendar.DateOf(year, 1, 1)
}

func truncateVector(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
	name, ok := constant(args[0])
	unit, known := calendar.LookupUnit(name.S)
	if !ok || !known || unit > calendar.UnitMillennium || !ordinaryTimestamps(args[1]) {
		return false
	}
	timestamps := args[1].Int64s()
	result := out.Int64s()[:len(timestamps)]
	local := z.local(timestamps)[:len(timestamps)]
	switch {
	case unit < calendar.UnitDay:
		length := unit.Micros()
		for i, ts := range timestamps {
			result[i] = ts - calendar.FloorMod(local[i], length)
		}
		return true
	case unit == calendar.UnitDay:
		for i, ts := range local {
			result[i] = dayOf(ts) * calendar.Day
		}
	default:
		for i, ts := range local {
			result[i] = truncateDate(unit, dayOf(ts)) * calendar.Day
		}
	}
	z.makeInstants(result)
	return true
}

func truncateInterval(_ calendar.Zone, name string, iv calendar.Interval) (calendar.Interval, error) {
	if iv.Infinite() != 0 {
		return iv, nil
	}
	switch unit, err := truncationUnit(types.Interval, name); {
	case err != nil:
		return iv, err
	case unit > calendar.UnitDay:
		return calendar.Interval{Months: iv.Months - iv.Months%int32(unit.Months())}, nil
	case unit == calendar.UnitDay:
		iv.Micros = 0
	default:
		iv.Micros -= iv.Micros % unit.Micros()
	}
	return iv, nil
}

func dateBin(_ *function.Call, args []types.Value) (types.Value, error) {
	ts, err := bin(args[0].Interval(), args[1].N, args[2].N)
	return types.IntValue(ts), err
}

var errStride = outOfRange("stride must be greater than zero")

func bin(stride calendar.Interval, ts, origin int64) (int64, error) {
	var c calendar.Checked
	length := c.Add(c.Mul(int64(stride.Days), calendar.Day), stride.Micros)
	switch {
	case !calendar.IsFinite(ts):
		return ts, nil
	case !calendar.IsFinite(origin):
		return 0, outOfRange("origin out of range")
	case stride.Infinite() != 0:
		return 0, outOfRange("timestamps cannot be binned into infinite intervals")
	case stride.Months != 0:
		return 0, pgerror.New(pgerror.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case length <= 0 && !c.Overflow:
		return 0, errStride
	}
	distance := c.Sub(ts, origin)
	if c.Overflow {
		return 0, calendar.ErrIntervalRange
	}
	if start := c.Sub(ts, calendar.FloorMod(distance, length)); !c.Overflow {
		return inRange(start)
	}
	return 0, calendar.ErrTimestampRange
}

// The default origins of time_bucket are those of the systems that it comes from.
const (
	monthOrigin = calendar.PostgresEpoch * calendar.Day
	weekOrigin  = monthOrigin + 2*calendar.Day
)

func timeBucket(_ *function.Call, args []types.Value) (types.Value, error) {
	width, ts, origin := args[0].Interval(), args[1].N, weekOrigin
	if len(args) > 2 {
		origin = args[2].N
	} else if width.Months != 0 {
		origin = monthOrigin
	}
	if width.Months == 0 || width.Infinite() != 0 || !calendar.IsFinite(ts) || !calendar.IsFinite(origin) {
		start, err := bin(width, ts, origin)
		return types.IntValue(start), err
	}
	if width.Days != 0 || width.Micros != 0 {
		return types.Null, pgerror.Unsupported("a bucket whose width mixes months with days or hours")
	}
	if width.Months < 0 {
		return types.Null, errStride
	}
	month := monthNumber(ts)
	month -= calendar.FloorMod(month-monthNumber(origin), int64(width.Months))
	if start, ok := utc.Join(calendar.DateOf(calendar.FloorDiv(month, 12), calendar.FloorMod(month, 12)+1, 1), 0); ok {
		return types.IntValue(start), nil
	}
	return types.Null, calendar.ErrTimestampRange
}

func monthNumber(ts int64) int64 {
	year, month, _ := calendar.Civil(calendar.FloorDiv(ts, calendar.Day))
	return year*12 + month - 1
}

func bucketDate(c *function.Call, args []types.Value) (_ types.Value, err error) {
	converted := [3]types.Value{args[0]}
	for i := 1; i < len(args); i++ {
		if converted[i].N, err = dateToTimestamp(utc, int32(args[i].N)); err != nil {
			return types.Null, err
		}
	}
	start, err := timeBucket(c, converted[:len(args)])
	if err != nil {
		return types.Null, err
	}
	date, err := timestampToDate(utc, start.N)
	return types.IntValue(date), err
}

func binVector(_ *clocks, args []*vector.Vector, out *vector.Vector) bool {
	stride, ok := constant(args[0])
	length, fixed := fixedLength(stride.Interval())
	origin := types.IntValue(weekOrigin)
	if ok && len(args) > 2 {
		origin, ok = constant(args[2])
		ok = ok && ordinaryTimestamps(args[2])
	}
	if !ok || !fixed || length <= 0 || length>>ordinaryTimestampBits != 0 || !ordinaryTimestamps(args[1]) {
		return false
	}
	binTimestamps(out.Int64s(), args[1].Int64s(), length, origin.N)
	return true
}

func binTimestamps(result, timestamps []int64, length, origin int64) {
	result = result[:len(timestamps)]
	for i, ts := range timestamps {
		result[i] = ts - calendar.FloorMod(ts-origin, length)
	}
}
