package datetime

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// fixedFields are the fields that have a function of their own. The form of a
// numeric must follow from types alone, so only that can return the fast one.
var fixedFields = []struct {
	name   string
	unit   calendar.Unit
	digits int
}{
	{"year", calendar.UnitYear, 9}, {"quarter", calendar.UnitQuarter, 1}, {"month", calendar.UnitMonth, 2},
	{"week", calendar.UnitWeek, 2}, {"day", calendar.UnitDay, 10}, {"hour", calendar.UnitHour, 10},
	{"minute", calendar.UnitMinute, 2}, {"second", calendar.UnitSecond, 8}, {"epoch", calendar.UnitEpoch, 24},
	{"dow", calendar.UnitDayOfWeek, 1}, {"isodow", calendar.UnitISODayOfWeek, 1},
	{"doy", calendar.UnitDayOfYear, 3}, {"isoyear", calendar.UnitISOYear, 7},
}

var fixedFieldSources = []types.Type{types.Date, types.Timestamp, types.TimestampTZ, types.Interval}

// ExtractName returns the name of a function of one argument that computes
// extract(field from arg) faster, as a fixed numeric. That form has no infinity,
// so where extract would return one, the function fails with 0A000.
func ExtractName(field string, arg types.Type) (name string, ok bool) {
	unit, _ := calendar.LookupField(field)
	for _, t := range fixedFieldSources {
		for _, fixed := range fixedFields {
			if arg.Is(t.Kind) && fixed.unit == unit && hasField(t, unit) {
				return "extract_" + fixed.name, true
			}
		}
	}
	return "", false
}

func extractFunctions() []*function.Func {
	var funcs []*function.Func
	for _, t := range []types.Type{types.Date, types.Time, types.TimeTZ, types.Timestamp, types.TimestampTZ, types.Interval} {
		args := []types.Type{types.Text, t}
		funcs = append(funcs,
			documented("Returns a field of a date, time or interval, exactly.", define("extract", types.Numeric, args, extract)),
			documented("Returns a field of a date, time or interval.",
				withShortcut(dateParts, define("date_part", types.Float8, args, datePart))))
	}
	for _, t := range fixedFieldSources {
		for _, fixed := range fixedFields {
			if hasField(t, fixed.unit) {
				funcs = append(funcs, fixedExtract(t, fixed.name, fixed.unit, fixed.digits))
			}
		}
	}
	return funcs
}

func extract(c *function.Call, args []types.Value) (types.Value, error) {
	t := c.Args[1]
	unit, err := fieldOf(t, args[0].S)
	if err != nil {
		return types.Null, err
	}
	if sign := infiniteSign(t, args[1]); sign != 0 {
		return fieldOfInfinity(t, unit, types.DecimalValue(decimal.Inf(sign))), nil
	}
	field, err := exactField(t, unit, zoneOf(c), args[1])
	if err != nil {
		return types.Null, err
	}
	return c.Built(field.Encode(c.Buffer()))
}

func datePart(c *function.Call, args []types.Value) (_ types.Value, err error) {
	t, v := c.Args[1], args[1]
	if t.Kind == types.KindDate {
		if v.N, err = dateToTimestamp(utc, int32(v.N)); err != nil {
			return types.Null, err
		}
		t = types.Timestamp
	}
	unit, err := fieldOf(t, args[0].S)
	if err != nil {
		return types.Null, err
	}
	if sign := infiniteSign(t, v); sign != 0 {
		return fieldOfInfinity(t, unit, types.FloatValue(math.Inf(sign))), nil
	}
	return types.FloatValue(floatField(t, unit, zoneOf(c), v)), nil
}

func fieldOfInfinity(t types.Type, unit calendar.Unit, infinity types.Value) types.Value {
	if growsForever(t, unit) {
		return infinity
	}
	return types.Null
}

func fixedExtract(t types.Type, name string, unit calendar.Unit, digits int) *function.Func {
	if t.Kind == types.KindDate {
		digits = min(digits, types.MaxDigits64)
	}
	result := types.Fixed(digits, fieldScale(t, unit))
	f := define("extract_"+name, types.Numeric, []types.Type{t}, func(c *function.Call, args []types.Value) (types.Value, error) {
		if infiniteSign(t, args[0]) != 0 {
			if growsForever(t, unit) {
				return types.Null, pgerror.Unsupported("extracting the %s from an infinite %s in a column", name, t).
					WithHint("Use date_part('%s', ...), or filter with isfinite().", name)
			}
			return types.Null, nil
		}
		field, err := exactField(t, unit, zoneOf(c), args[0])
		coefficient, _ := field.Coefficient()
		return types.Int128Value(coefficient), err
	})
	f.Doc = "Returns extract(" + name + " from a finite value)."
	f.Resolve = func([]types.Type) ([]types.Type, types.Type, error) { return f.Args, result, nil }
	return withShortcut(func(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
		if result.Layout() == types.LayoutInt64 {
			return scaledFields(out.Int64s(), unit, z, args[0])
		}
		if t.Kind == types.KindInterval {
			return intervalEpochs(out.Int128s(), args[0])
		}
		return epochs(out.Int128s(), args[0])
	}, f)
}

func epochs(result []types.Int128, timestamps *vector.Vector) bool {
	for i, ts := range timestamps.Int64s() {
		result[i] = types.Int128Of(ts)
	}
	return ordinaryTimestamps(timestamps)
}

// intervalEpochs serves intervals that have no months, as the differences of timestamps do.
func intervalEpochs(result []types.Int128, intervals *vector.Vector) bool {
	for i := range result {
		length, fixed := fixedLength(calendar.DecodeInterval(intervals.String(i)))
		if !fixed && !intervals.IsNull(i) {
			return false
		}
		result[i] = types.Int128Of(length)
	}
	return true
}

func dateParts(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
	name, ok := constant(args[0])
	unit, _ := calendar.LookupField(name.S)
	t := args[1].Type
	if !ok || unit == 0 || !hasField(t, unit) || unit == calendar.UnitJulian || isZoneField(unit) ||
		fieldScale(t, unit) != 0 && unit != calendar.UnitEpoch {
		return false
	}
	// The integers go where the floats will be.
	fields, result := out.Int64s(), out.Float64s()
	if !scaledFields(fields, unit, z, args[1]) {
		return false
	}
	divisor := math.Pow10(fieldScale(t, unit))
	for i, n := range fields {
		result[i] = float64(n) / divisor
	}
	return true
}

// scaledFields is scaledField for a vector of ordinary dates or timestamps.
func scaledFields(result []int64, unit calendar.Unit, z *clocks, v *vector.Vector) bool {
	if v.Type.Kind == types.KindDate && ordinaryDates(v) {
		dateFields(result, unit, v.Int32s())
		return true
	}
	if v.Type.Kind != types.KindTimestamp && !isZoned(v.Type) || !ordinaryTimestamps(v) {
		return false
	}
	timestamps := v.Int64s()[:len(result)]
	switch {
	case unit == calendar.UnitEpoch:
		copy(result, timestamps)
	case unit < calendar.UnitDay:
		for i, ts := range z.local(timestamps) {
			result[i] = clockField(unit, calendar.FloorMod(ts, calendar.Day))
		}
	default:
		for i, ts := range z.local(timestamps) {
			result[i] = dayOf(ts)
		}
		dateFields(result, unit, result)
	}
	return true
}

// dateFields writes out the loops of the common fields, which then have no branch.
func dateFields[T int32 | int64](result []int64, unit calendar.Unit, dates []T) {
	result = result[:len(dates)]
	switch unit {
	case calendar.UnitYear:
		for i, days := range dates {
			result[i] = skipZero(calendar.Year(int64(days)))
		}
	case calendar.UnitMonth:
		for i, days := range dates {
			result[i], _ = calendar.MonthAndDay(int64(days))
		}
	case calendar.UnitDay:
		for i, days := range dates {
			_, result[i] = calendar.MonthAndDay(int64(days))
		}
	default:
		for i, days := range dates {
			result[i] = dateField(unit, int64(days))
		}
	}
}
