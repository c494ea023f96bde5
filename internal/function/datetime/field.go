package datetime

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file says what the fields of each type are; extract.go makes functions of them.

// fieldOf returns the field of a type that has the given name.
func fieldOf(t types.Type, name string) (calendar.Unit, error) {
	unit, ok := calendar.LookupField(name)
	hasDate := t.Kind == types.KindDate || t.Kind == types.KindTimestamp || isZoned(t)
	switch {
	case !ok || unit == calendar.UnitOther && !hasDate:
		return 0, unknownUnit(t, name)
	case !hasField(t, unit):
		return 0, unsupportedUnit(t, name)
	}
	return unit, nil
}

func unknownUnit(t types.Type, name string) error {
	return pgerror.New(pgerror.InvalidParameterValue, "unit \"%s\" not recognized for type %s", strings.ToLower(name), t)
}

func unsupportedUnit(t types.Type, name string) error {
	return pgerror.New(pgerror.FeatureNotSupported, "unit \"%s\" not supported for type %s", strings.ToLower(name), t)
}

func hasField(t types.Type, unit calendar.Unit) bool {
	switch {
	case unit == calendar.UnitEpoch || unit == calendar.UnitOther:
		return unit == calendar.UnitEpoch
	case unit < calendar.UnitDay:
		return t.Kind != types.KindDate
	case isZoneField(unit):
		return t.Kind == types.KindTimeTZ || isZoned(t)
	case t.Kind == types.KindInterval:
		return unit <= calendar.UnitMillennium && unit != calendar.UnitWeek
	}
	return t.Kind != types.KindTime && t.Kind != types.KindTimeTZ
}

func isZoneField(unit calendar.Unit) bool {
	return unit >= calendar.UnitZone && unit <= calendar.UnitZoneMinute
}

// infiniteSign returns 1 or -1 for an infinite value, and otherwise 0.
func infiniteSign(t types.Type, v types.Value) int {
	switch {
	case t.Kind == types.KindInterval:
		return v.Interval().Infinite()
	case t.Kind == types.KindDate && !calendar.IsFiniteDate(int32(v.N)):
		return int(v.N>>63 | 1)
	}
	return calendar.InfiniteSign(v.N)
}

// growsForever reports whether a field of an infinite value is infinite. The
// others go round, and are NULL.
func growsForever(t types.Type, unit calendar.Unit) bool {
	if t.Kind == types.KindInterval && (unit == calendar.UnitHour || unit == calendar.UnitDay) {
		return true
	}
	return unit >= calendar.UnitYear && unit <= calendar.UnitMillennium ||
		slices.Contains([]calendar.Unit{calendar.UnitISOYear, calendar.UnitJulian, calendar.UnitEpoch}, unit)
}

// fieldScale returns the digits after the point in a field. A timestamp's
// Julian day has no fixed number of them.
func fieldScale(t types.Type, unit calendar.Unit) int {
	switch {
	case unit == calendar.UnitMillisecond:
		return 3
	case unit == calendar.UnitSecond || unit == calendar.UnitEpoch && t.Kind != types.KindDate:
		return 6
	}
	return 0
}

// scaledField returns a field of a finite value, times ten to its fieldScale.
// It does not serve the epoch of an interval, and gives only whole Julian days.
func scaledField(t types.Type, unit calendar.Unit, zone calendar.Zone, v types.Value) int64 {
	var clock calendar.TimeTZ
	switch t.Kind {
	case types.KindInterval:
		return intervalField(unit, v.Interval())
	case types.KindDate:
		return dateField(unit, v.N)
	case types.KindTime:
		clock.Micros = v.N
	case types.KindTimeTZ:
		clock = v.TimeTZ()
	default:
		if unit == calendar.UnitEpoch {
			return v.N
		}
		var days int64
		clock.Offset = zone.At(v.N).Offset
		days, clock.Micros = calendar.Split(v.N + int64(clock.Offset)*calendar.Second)
		if unit >= calendar.UnitDay && !isZoneField(unit) {
			return dateField(unit, days)
		}
	}
	switch unit {
	case calendar.UnitEpoch:
		return clock.UTC()
	case calendar.UnitZone:
		return int64(clock.Offset)
	case calendar.UnitZoneHour:
		return int64(clock.Offset / 3600)
	case calendar.UnitZoneMinute:
		return int64(clock.Offset / 60 % 60)
	}
	return clockField(unit, clock.Micros)
}

func clockField(unit calendar.Unit, clock int64) int64 {
	switch unit {
	case calendar.UnitHour:
		return clock / calendar.Hour
	case calendar.UnitMinute:
		return clock / calendar.Minute % 60
	}
	return clock % calendar.Minute
}

const secondsPerDay = calendar.Day / calendar.Second

func dateField(unit calendar.Unit, days int64) int64 {
	switch unit {
	case calendar.UnitEpoch:
		return days * secondsPerDay
	case calendar.UnitJulian:
		return days + calendar.JulianEpoch
	case calendar.UnitDayOfWeek:
		return calendar.Weekday(days)
	case calendar.UnitISODayOfWeek:
		return calendar.Weekday(days-1) + 1
	case calendar.UnitDayOfYear:
		return calendar.DayOfYear(days)
	case calendar.UnitWeek:
		_, week := calendar.ISOWeek(days)
		return week
	case calendar.UnitISOYear:
		year, _ := calendar.ISOWeek(days)
		return skipZero(year)
	}
	year, month, day := calendar.Civil(days)
	switch unit {
	case calendar.UnitDay:
		return day
	case calendar.UnitMonth:
		return month
	case calendar.UnitQuarter:
		return (month + 2) / 3
	case calendar.UnitDecade:
		return calendar.FloorDiv(year, 10)
	}
	return skipZero(calendar.FloorDiv(year-1, unit.Months()/12) + 1)
}

// skipZero numbers years, or centuries, as if there were none between -1 and 1.
func skipZero(n int64) int64 { return n + (n-1)>>63 }

func intervalField(unit calendar.Unit, iv calendar.Interval) int64 {
	switch {
	case unit < calendar.UnitDay:
		return clockField(unit, iv.Micros)
	case unit == calendar.UnitDay:
		return int64(iv.Days)
	case unit == calendar.UnitMonth:
		return int64(iv.Months % 12)
	case unit == calendar.UnitQuarter:
		return int64(iv.Months%12/3 + 1)
	}
	return int64(iv.Months) / unit.Months()
}

// An interval's epoch counts a year as 365.25 days.
const (
	secondsPerYear  = 36525 * secondsPerDay / 100
	secondsPerMonth = calendar.DaysPerMonth * secondsPerDay
)

// exactField returns a field of a finite value, as extract does.
func exactField(t types.Type, unit calendar.Unit, zone calendar.Zone, v types.Value) (decimal.Decimal, error) {
	if t.Kind == types.KindInterval && unit == calendar.UnitEpoch {
		iv := v.Interval()
		seconds := int64(iv.Months/12)*secondsPerYear + int64(iv.Months%12)*secondsPerMonth + int64(iv.Days)*secondsPerDay
		return decimal.New(decimal.Product(seconds, calendar.Second).Add(decimal.Int128Of(iv.Micros)), 6), nil
	}
	field := decimal.New(decimal.Int128Of(scaledField(t, unit, zone, v)), fieldScale(t, unit))
	if unit != calendar.UnitJulian || t.Kind == types.KindDate {
		return field, nil
	}
	_, clock := calendar.Split(zone.Local(v.N))
	fraction, err := decimal.FromInt64(clock).Div(decimal.FromInt64(calendar.Day))
	return field.Add(fraction), err
}

// floatField returns a field of a finite value, as date_part does. The order of
// the operations decides the last bit, so it follows PostgreSQL's.
func floatField(t types.Type, unit calendar.Unit, zone calendar.Zone, v types.Value) float64 {
	if t.Kind == types.KindInterval && unit == calendar.UnitEpoch {
		iv := v.Interval()
		return float64(iv.Micros)/1e6 + float64(int64(iv.Months/12)*secondsPerYear) +
			float64(int64(iv.Months%12)*secondsPerMonth) + float64(int64(iv.Days)*secondsPerDay)
	}
	seconds := func(micros int64) float64 { return float64(micros/1e6) + float64(micros%1e6)/1e6 }
	switch n := scaledField(t, unit, zone, v); {
	case unit == calendar.UnitMillisecond:
		return float64(n/1e6*1000) + float64(n%1e6)/1000
	case unit == calendar.UnitSecond:
		return seconds(n)
	case unit == calendar.UnitEpoch && t.Kind == types.KindTimeTZ:
		return float64(v.TimeTZ().Micros)/1e6 - float64(v.TimeTZ().Offset)
	case unit == calendar.UnitEpoch && t.Kind != types.KindDate:
		return float64(n) / 1e6
	case unit == calendar.UnitJulian && t.Kind != types.KindDate:
		return float64(n) + seconds(calendar.FloorMod(zone.Local(v.N), calendar.Day))/float64(secondsPerDay)
	default:
		return float64(n)
	}
}
