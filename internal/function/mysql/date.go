package mysql

import (
	"regexp"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/pgerror"
)

// MySQL has no infinite dates, so these functions give NULL for one.
func dateFuncs() []*function.Func {
	text, integer, date, timestamp := types.Text, types.Int4, types.Date, types.Timestamp
	return []*function.Func{
		define("date_add", "DATE_ADD of whole days, which keeps a date a date", date, params(date, types.Interval), addToDate),
		define("date_add", "", timestamp, params(timestamp, types.Interval), func(_ *function.Call, args []types.Value) (types.Value, error) {
			return add(datetime.Zone{}, args[0].N, args[1])
		}),
		stable(define("date_add", "", types.TimestampTZ, params(types.TimestampTZ, types.Interval), func(c *function.Call, args []types.Value) (types.Value, error) {
			return add(c.Env.Settings.TimeZone, args[0].N, args[1])
		})),
		total("date_format", "DATE_FORMAT", text, params(timestamp, text), dateFormat),
		define("str_to_date", "STR_TO_DATE, or NULL if the text is no valid date", timestamp, params(text, text), strToDate),
		define("timestampdiff", "TIMESTAMPDIFF, the whole units between two moments", types.Int8, params(text, timestamp, timestamp), timestampDiff),
		total("week", "WEEK", integer, params(date, integer), func(args []types.Value) types.Value {
			_, week := weekOf(args[0].N, args[1].N)
			return ifFinite(args[0], week)
		}),
		total("yearweek", "YEARWEEK", integer, params(date, integer), func(args []types.Value) types.Value {
			year, week := weekOf(args[0].N, args[1].N|weekSpansYears)
			return ifFinite(args[0], 100*year+week)
		}),
		total("zone", "a time zone as PostgreSQL writes it, where an offset has the other sign", text, params(text), zone),
	}
}

func stable(f *function.Func) *function.Func {
	f.Volatility = function.Stable
	return f
}

func add(zone datetime.Zone, ts int64, interval types.Value) (types.Value, error) {
	sum, err := zone.Add(ts, interval.Interval())
	return types.IntValue(sum), err
}

func addToDate(_ *function.Call, args []types.Value) (types.Value, error) {
	if !datetime.IsFiniteDate(int32(args[0].N)) {
		return types.Null, nil
	}
	ts, ok := datetime.Join(args[0].N, 0)
	sum, err := add(datetime.Zone{}, ts, args[1])
	if !ok || err != nil || !datetime.IsFinite(sum.N) {
		return types.Null, datetime.ErrDateRange
	}
	return types.IntValue(datetime.FloorDiv(sum.N, datetime.Day)), nil
}

func ifFinite(date types.Value, n int64) types.Value {
	if !datetime.IsFiniteDate(int32(date.N)) {
		return types.Null
	}
	return types.IntValue(n)
}

var zoneOffset = regexp.MustCompile(`^[+-][0-9]+:[0-9]+$`)

func zone(args []types.Value) types.Value {
	name := args[0].S
	switch {
	case !zoneOffset.MatchString(name):
		return args[0]
	case name[0] == '+':
		return types.TextValue("UTC-" + name[1:])
	}
	return types.TextValue("UTC+" + name[1:])
}

// The bits of the mode of WEEK.
const (
	weekStartsMonday = 1
	// weekSpansYears counts the days before week 1 to the year before, not as week 0.
	weekSpansYears = 2
	// weekOtherRule switches between the two rules for week 1: that it has four
	// days in the year, which goes with Monday, and that it starts in the year.
	weekOtherRule = 4
)

// weekOf returns the week of a day, and the year that the week belongs to.
func weekOf(day, mode int64) (year, week int64) {
	firstWeekday := mode & weekStartsMonday
	start := func(year int64) int64 {
		// Week 1 is the one that holds this day.
		held := datetime.DateOf(year, 1, 7)
		if (firstWeekday != 0) != (mode&weekOtherRule != 0) {
			held = datetime.DateOf(year, 1, 4)
		}
		return held - datetime.FloorMod(datetime.Weekday(held)-firstWeekday, 7)
	}
	year = datetime.Year(day)
	switch {
	case mode&weekSpansYears == 0:
	case day < start(year):
		year--
	case day >= start(year+1):
		year++
	}
	return year, datetime.FloorDiv(day-start(year), 7) + 1
}

var (
	unitMicros = map[string]int64{
		"MICROSECOND": 1, "SECOND": datetime.Second, "MINUTE": datetime.Minute, "HOUR": datetime.Hour, "DAY": datetime.Day, "WEEK": 7 * datetime.Day,
	}
	unitMonths = map[string]int64{"MONTH": 1, "QUARTER": 3, "YEAR": 12}
)

func timestampDiff(_ *function.Call, args []types.Value) (types.Value, error) {
	unit, from, to := args[0].S, args[1].N, args[2].N
	switch {
	case !datetime.IsFinite(from) || !datetime.IsFinite(to):
		return types.Null, nil
	case unitMonths[unit] != 0 && from > to:
		return types.IntValue(-wholeMonths(to, from) / unitMonths[unit]), nil
	case unitMonths[unit] != 0:
		return types.IntValue(wholeMonths(from, to) / unitMonths[unit]), nil
	case unitMicros[unit] == 0:
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "unit \"%s\" not recognized", unit)
	case (to-from > 0) != (to > from):
		return types.Null, pgerror.New(pgerror.DatetimeFieldOverflow, "interval out of range")
	}
	return types.IntValue((to - from) / unitMicros[unit]), nil
}

// wholeMonths counts the months from one timestamp to a later one.
func wholeMonths(from, to int64) int64 {
	place := func(ts int64) (month, within int64) {
		days, clock := datetime.Split(ts)
		year, month, day := datetime.Civil(days)
		return 12*year + month, day*datetime.Day + clock
	}
	fromMonth, fromWithin := place(from)
	toMonth, toWithin := place(to)
	if toWithin < fromWithin {
		toMonth--
	}
	return toMonth - fromMonth
}
