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

// sqlType ties a SQL type to the Go type that stands for it, as which it reads and writes a row.
type sqlType[T any] struct {
	types.Type
	get func(v *vector.Vector, i int) T
	set func(v *vector.Vector, i int, value T)
}

// heldAs returns a type whose layout is T.
func heldAs[T vector.Element](t types.Type) sqlType[T] {
	return sqlType[T]{t,
		func(v *vector.Vector, i int) T { return vector.Values[T](v)[i] },
		func(v *vector.Vector, i int, value T) { vector.Values[T](v)[i] = value },
	}
}

var (
	sqlInt         = heldAs[int32](types.Int4)
	sqlFloat       = heldAs[float64](types.Float8)
	sqlDate        = heldAs[int32](types.Date)
	sqlTime        = heldAs[int64](types.Time)
	sqlTimestamp   = heldAs[int64](types.Timestamp)
	sqlTimestampTZ = heldAs[int64](types.TimestampTZ)
	sqlText        = sqlType[string]{types.Text, (*vector.Vector).String, (*vector.Vector).SetString}

	sqlTimeTZ = sqlType[calendar.TimeTZ]{types.TimeTZ,
		func(v *vector.Vector, i int) calendar.TimeTZ { return calendar.DecodeTimeTZ(v.String(i)) },
		func(v *vector.Vector, i int, t calendar.TimeTZ) { v.SetBytes(i, t.Encode(make([]byte, 0, 12))) },
	}
	sqlInterval = sqlType[calendar.Interval]{types.Interval,
		func(v *vector.Vector, i int) calendar.Interval { return calendar.DecodeInterval(v.String(i)) },
		func(v *vector.Vector, i int, iv calendar.Interval) { v.SetBytes(i, iv.Encode(make([]byte, 0, 16))) },
	}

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
	defined := define(name, r.Type, []types.Type{a.Type}, nil)
	defined.Compile = func(c *function.Call) (function.Kernel, error) {
		return func(args []*vector.Vector, out *vector.Vector) error {
			for i := range out.Len() {
				if out.IsNull(i) {
					continue
				}
				result, err := f(c, a.get(args[0], i))
				if err != nil {
					return err
				}
				r.set(out, i, result)
			}
			return nil
		}, nil
	}
	return defined
}

func binary[A, B, R any](
	name string, a sqlType[A], b sqlType[B], r sqlType[R], f func(calendar.Zone, A, B) (R, error),
) *function.Func {
	defined := define(name, r.Type, []types.Type{a.Type, b.Type}, nil)
	defined.Compile = func(c *function.Call) (function.Kernel, error) {
		zone := zoneOf(c)
		return func(args []*vector.Vector, out *vector.Vector) error {
			for i := range out.Len() {
				if out.IsNull(i) {
					continue
				}
				result, err := f(zone, a.get(args[0], i), b.get(args[1], i))
				if err != nil {
					return err
				}
				r.set(out, i, result)
			}
			return nil
		}, nil
	}
	return defined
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
