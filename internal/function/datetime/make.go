package datetime

import (
	"math"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

func makeFunctions() []*function.Func {
	// The arguments are integers, but for the seconds and the zone.
	maker := func(name string, result types.Type, argNames string, row function.RowFunc) *function.Func {
		var args []types.Type
		for arg := range strings.FieldsSeq(argNames) {
			switch arg {
			case "sec", "secs":
				args = append(args, types.Float8)
			case "timezone":
				args = append(args, types.Text)
			default:
				args = append(args, types.Int4)
			}
		}
		f := define(name, result, args, row)
		f.ArgNames, f.Doc = strings.Fields(argNames), "Makes a value of type "+result.String()+" from its fields."
		return f
	}
	interval := maker("make_interval", types.Interval, "years months weeks days hours mins secs", makeInterval)
	interval.Defaults = slices.Repeat([]string{"0"}, len(interval.Args))
	return []*function.Func{
		interval,
		maker("make_date", types.Date, "year month day", makeDate),
		maker("make_time", types.Time, "hour min sec", makeTime),
		maker("make_timestamp", types.Timestamp, "year month mday hour min sec", makeTimestamp),
		maker("make_timestamptz", types.TimestampTZ, "year month mday hour min sec", makeTimestamp),
		maker("make_timestamptz", types.TimestampTZ, "year month mday hour min sec timezone", makeTimestamp),
		documented("Converts seconds since 1970, or text that follows a template, to a timestamp with time zone.",
			unary("to_timestamp", sqlFloat, sqlTimestampTZ, plain(fromEpoch))),
	}
}

// makeDate takes a negative year for one BC.
func makeDate(_ *function.Call, args []types.Value) (types.Value, error) {
	year, month, day := args[0].N, args[1].N, args[2].N
	if year < 0 {
		year++
	}
	if args[0].N == 0 || month < 1 || month > 12 || day < 1 || day > calendar.DaysInMonth(year, month) {
		return types.Null, outOfRange("date field value out of range: %d-%02d-%02d", args[0].N, month, day)
	}
	days := calendar.DateOf(year, month, day)
	if !calendar.ValidDate(days) {
		return types.Null, outOfRange("date out of range: %d-%02d-%02d", args[0].N, month, day)
	}
	return types.IntValue(days), nil
}

func makeTime(_ *function.Call, args []types.Value) (types.Value, error) {
	hour, minute, micros := args[0].N, args[1].N, math.RoundToEven(args[2].Float()*1e6)
	if hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && micros >= 0 && micros <= float64(calendar.Minute) {
		if clock := hour*calendar.Hour + minute*calendar.Minute + int64(micros); clock <= calendar.Day {
			return types.IntValue(clock), nil
		}
	}
	return types.Null, outOfRange("time field value out of range: %d:%02d:%02g", hour, minute, args[2].Float())
}

func makeTimestamp(c *function.Call, args []types.Value) (types.Value, error) {
	date, err := makeDate(c, args)
	if err != nil {
		return types.Null, err
	}
	clock, err := makeTime(c, args[3:])
	if err != nil {
		return types.Null, err
	}
	zone := zoneOf(c)
	if len(args) > 6 {
		if zone, err = offsetOrZone(args[6].S); err != nil {
			return types.Null, err
		}
	}
	if ts, ok := zone.Join(date.N, clock.N); ok {
		return types.IntValue(ts), nil
	}
	return types.Null, calendar.OutOfRange(date.N, calendar.ErrTimestampRange)
}

// offsetOrZone reads a number as an offset east of Greenwich, not as a POSIX zone.
func offsetOrZone(name string) (calendar.Zone, error) {
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		return utc, pgerror.New(pgerror.InvalidParameterValue, "invalid input syntax for type numeric time zone: \"%s\"", name).
			WithHint("Numeric time zones must have \"-\" or \"+\" as first character.")
	}
	switch offset, err := calendar.ParseOffset(name); pgerror.CodeOf(err) {
	case "":
		return calendar.FixedZone(offset), nil
	case pgerror.InvalidTimeZoneDisplacement:
		return utc, pgerror.New(pgerror.InvalidParameterValue, "numeric time zone \"%s\" out of range", name)
	}
	return calendar.LookupZone(name)
}

func makeInterval(_ *function.Call, args []types.Value) (types.Value, error) {
	seconds := args[6].Float()
	micros := math.RoundToEven(seconds * 1e6)
	if math.IsInf(micros, 0) && !math.IsInf(seconds, 0) {
		return types.Null, pgerror.New(pgerror.NumericValueOutOfRange, "value out of range: overflow")
	}
	var c calendar.Checked
	iv, err := c.Interval(
		int64(c.Int32(args[0].N*12))+args[1].N,
		int64(c.Int32(args[2].N*7))+args[3].N,
		c.Add(args[4].N*calendar.Hour+args[5].N*calendar.Minute, c.Int64(micros)))
	return types.IntervalValue(iv), err
}

func fromEpoch(seconds float64) (int64, error) {
	const postgresEpoch = calendar.PostgresEpoch * calendar.Day
	switch {
	case math.IsNaN(seconds):
		return 0, outOfRange("timestamp cannot be NaN")
	case math.IsInf(seconds, -1):
		return calendar.NegInfinity, nil
	case math.IsInf(seconds, 1):
		return calendar.Infinity, nil
	}
	// Counting from 2000 first rounds as PostgreSQL does.
	var c calendar.Checked
	ts := c.Add(c.Int64(math.RoundToEven((seconds-float64(postgresEpoch/calendar.Second))*1e6)), postgresEpoch)
	if c.Overflow || !calendar.ValidTimestamp(ts) {
		return 0, calendar.OutOfRange(int64(min(seconds/86400, math.MaxInt32)), outOfRange("timestamp out of range: \"%g\"", seconds))
	}
	return ts, nil
}
