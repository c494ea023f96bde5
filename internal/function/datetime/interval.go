package datetime

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
)

func intervalFunctions() []*function.Func {
	funcs := []*function.Func{
		documented("Turns each 24 hours of an interval into a day.", justifier("justify_hours", justifyHours)),
		documented("Turns each 30 days of an interval into a month.", justifier("justify_days", justifyDays)),
		documented("Applies justify_hours and justify_days, and gives all fields one sign.", justifier("justify_interval", justifyInterval)),
	}
	for _, ts := range bothTimestamps {
		funcs = append(funcs,
			documented("Subtracts timestamps, or one from today's midnight, in years, months and days.", binary("age", ts, ts, sqlInterval, age)),
			stable(unary("age", ts, sqlInterval, func(c *function.Call, from int64) (calendar.Interval, error) {
				return age(zoneOf(c), zoneOf(c).Instant(today(c)*calendar.Day), from)
			})))
	}
	for _, t := range []types.Type{types.Date, types.Timestamp, types.TimestampTZ, types.Interval} {
		funcs = append(funcs, documented("Reports whether a date, timestamp or interval is neither of the infinities.",
			infallible(define("isfinite", types.Bool, []types.Type{t},
				func(_ *function.Call, args []types.Value) (types.Value, error) {
					return types.BoolValue(infiniteSign(t, args[0]) == 0), nil
				}))))
	}
	return funcs
}

// fields are the parts of an interval, with room to overflow.
type fields struct{ months, days, micros int64 }

func justifier(name string, justify func(*fields)) *function.Func {
	return unary(name, sqlInterval, sqlInterval,
		func(_ *function.Call, iv calendar.Interval) (calendar.Interval, error) {
			if iv.Infinite() != 0 {
				return iv, nil
			}
			f := fields{int64(iv.Months), int64(iv.Days), iv.Micros}
			justify(&f)
			return new(calendar.Checked).Interval(f.months, f.days, f.micros)
		})
}

func justifyHours(f *fields) {
	carry(&f.days, &f.micros, calendar.Day)
	borrow(&f.days, &f.micros, calendar.Day, f.micros)
}

func justifyDays(f *fields) {
	carry(&f.months, &f.days, calendar.DaysPerMonth)
	borrow(&f.months, &f.days, calendar.DaysPerMonth, f.days)
}

func justifyInterval(f *fields) {
	carry(&f.days, &f.micros, calendar.Day)
	carry(&f.months, &f.days, calendar.DaysPerMonth)
	rest := f.days
	if rest == 0 {
		rest = f.micros
	}
	borrow(&f.months, &f.days, calendar.DaysPerMonth, rest)
	borrow(&f.days, &f.micros, calendar.Day, f.micros)
}

func carry(large, small *int64, ratio int64) { *large, *small = *large+*small/ratio, *small%ratio }

// borrow breaks up one of the large unit, if the sign of all below it is the opposite.
func borrow(large, small *int64, ratio, rest int64) {
	if *large > 0 && rest < 0 {
		*large, *small = *large-1, *small+ratio
	} else if *large < 0 && rest > 0 {
		*large, *small = *large+1, *small-ratio
	}
}

// age subtracts field by field. A borrowed month has the length of the earlier one.
func age(zone calendar.Zone, a, b int64) (calendar.Interval, error) {
	if !calendar.IsFinite(a) || !calendar.IsFinite(b) {
		return calendar.Between(a, b)
	}
	sign := int64(1)
	if a < b {
		sign, a, b = -1, b, a
	}
	laterDate, laterClock := calendar.Split(zone.Local(a))
	earlierDate, earlierClock := calendar.Split(zone.Local(b))
	laterYear, laterMonth, laterDay := calendar.Civil(laterDate)
	year, month, day := calendar.Civil(earlierDate)
	f := fields{(laterYear-year)*12 + laterMonth - month, laterDay - day, laterClock - earlierClock}
	if f.micros < 0 {
		f.days, f.micros = f.days-1, f.micros+calendar.Day
	}
	if f.days < 0 {
		f.months, f.days = f.months-1, f.days+calendar.DaysInMonth(year, month)
	}
	return new(calendar.Checked).Interval(sign*f.months, sign*f.days, sign*f.micros)
}
