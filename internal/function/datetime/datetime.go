// Package datetime holds the SQL functions, operators and casts of the date and
// time types. The calendar itself is in types/datetime, called calendar here.
//
// Each function is written once, over Go values, and gives PostgreSQL's answer
// for every input. One that takes a timestamp serves both kinds: it is handed
// the session's zone if the call involves a timestamp with time zone, and
// otherwise UTC. The hot ones also have a shortcut: a loop over vectors for
// ordinary values, which leaves the batch to the full function when it meets
// anything else.
package datetime

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Funcs returns the functions and operators of the family.
func Funcs() []*function.Func {
	return slices.Concat(
		operators(), conversionFunctions(), extractFunctions(), truncateFunctions(), intervalFunctions(),
		makeFunctions(), zoneFunctions(), overlapsFunctions(), clockFunctions(), seriesFunctions(), textFunctions(),
	)
}

// sqlType ties a SQL type to the Go type that stands for it.
type sqlType[T any] struct {
	types.Type
	get func(types.Value) T
	put func(T) types.Value
}

func getInt[T int32 | int64](v types.Value) T { return T(v.N) }

var (
	sqlBool        = sqlType[bool]{types.Bool, types.Value.Bool, types.BoolValue}
	sqlInt         = sqlType[int32]{types.Int4, getInt[int32], types.IntValue[int32]}
	sqlFloat       = sqlType[float64]{types.Float8, types.Value.Float, types.FloatValue}
	sqlText        = sqlType[string]{types.Text, func(v types.Value) string { return v.S }, types.TextValue}
	sqlDate        = sqlType[int32]{types.Date, getInt[int32], types.IntValue[int32]}
	sqlTime        = sqlType[int64]{types.Time, getInt[int64], types.IntValue[int64]}
	sqlTimestamp   = sqlType[int64]{types.Timestamp, getInt[int64], types.IntValue[int64]}
	sqlTimestampTZ = sqlType[int64]{types.TimestampTZ, getInt[int64], types.IntValue[int64]}
	sqlTimeTZ      = sqlType[calendar.TimeTZ]{types.TimeTZ, types.Value.TimeTZ, types.TimeTZValue}
	sqlInterval    = sqlType[calendar.Interval]{types.Interval, types.Value.Interval, types.IntervalValue}

	bothTimestamps = []sqlType[int64]{sqlTimestamp, sqlTimestampTZ}
)

// utc is the zone in which a timestamp without time zone is its own instant.
var utc calendar.Zone

func isZoned(t types.Type) bool { return t.Kind == types.KindTimestampTZ }

// zoneOf returns the zone in which a call reads its timestamps.
func zoneOf(c *function.Call) calendar.Zone {
	if isZoned(c.Result) || slices.ContainsFunc(c.Args, isZoned) {
		return c.Env.Settings.TimeZone
	}
	return utc
}

// define returns a function, which is only stable if it may read the session's zone.
func define(name string, result types.Type, args []types.Type, row function.RowFunc) *function.Func {
	f := &function.Func{Name: name, Args: args, Result: result, Row: row}
	if isZoned(result) || slices.ContainsFunc(args, isZoned) {
		f.Volatility = function.Stable
	}
	return f
}

func unary[A, R any](name string, a sqlType[A], r sqlType[R], f func(*function.Call, A) (R, error)) *function.Func {
	return define(name, r.Type, []types.Type{a.Type}, func(c *function.Call, args []types.Value) (types.Value, error) {
		result, err := f(c, a.get(args[0]))
		return r.put(result), err
	})
}

func binary[A, B, R any](name string, a sqlType[A], b sqlType[B], r sqlType[R], f func(calendar.Zone, A, B) (R, error)) *function.Func {
	return define(name, r.Type, []types.Type{a.Type, b.Type}, func(c *function.Call, args []types.Value) (types.Value, error) {
		result, err := f(zoneOf(c), a.get(args[0]), b.get(args[1]))
		return r.put(result), err
	})
}

// zoneless adapts a function of two values that has no use for the zone.
func zoneless[A, B, R any](f func(A, B) (R, error)) func(calendar.Zone, A, B) (R, error) {
	return func(_ calendar.Zone, a A, b B) (R, error) { return f(a, b) }
}

func documented(doc string, f *function.Func) *function.Func {
	f.Doc = doc
	return f
}

func infallible(f *function.Func) *function.Func {
	f.Infallible = true
	return f
}

// shortcut computes a whole batch in a zone whose offset never changes, and
// reports whether it could. It may meet any value at all in the slot of a NULL.
type shortcut func(offset int64, args []*vector.Vector, out *vector.Vector) (done bool)

// withShortcut makes f try s on each batch first.
func withShortcut(s shortcut, f *function.Func) *function.Func {
	row := f.Row
	f.Row, f.Compile = nil, func(c *function.Call) (function.Kernel, error) {
		full := function.RowKernel(c, row)
		offset, fixed := zoneOf(c).Fixed()
		if !fixed || c.Result.Typmod() >= 0 {
			return full, nil
		}
		return func(args []*vector.Vector, out *vector.Vector) error {
			if out.Len() == 0 || s(offset, args, out) {
				return nil
			}
			return full(args, out)
		}, nil
	}
	return f
}

// constant returns the value of a vector that is known to have only one.
func constant(v *vector.Vector) (types.Value, bool) {
	if !v.Const || v.IsNull(0) {
		return types.Null, false
	}
	return v.Value(0), true
}

// Ordinary values lie within some 2,000 years of 1970, which is far enough from
// every limit that a shortcut may add two of them unchecked.
const (
	ordinaryTimestampBits = 56
	ordinaryDateBits      = 20
)

// ordinary reports whether every row is NULL, or fits in a signed number of
// bits beside its sign.
func ordinary[T int32 | int64](v *vector.Vector, bits uint) bool {
	var all T
	values, half := vector.Values[T](v), T(1)<<bits
	if v.Nulls == nil {
		for _, n := range values {
			all |= n + half
		}
	} else {
		for i, null := range v.Nulls[:len(values)] {
			all |= (values[i] + half) & T(vector.Bit(null)-1)
		}
	}
	return all>>(bits+1) == 0
}

func ordinaryDates(v *vector.Vector) bool { return ordinary[int32](v, ordinaryDateBits) }

func ordinaryTimestamps(v *vector.Vector) bool { return ordinary[int64](v, ordinaryTimestampBits) }
