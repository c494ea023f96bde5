package datetime

import (
	"context"
	"math"
	"time"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
)

// clockFunctions returns those that read the clock or wait for it.
func clockFunctions() []*function.Func {
	reader := func(name, doc string, read func(*function.Env) int64) *function.Func {
		return documented(doc, infallible(define(name, types.TimestampTZ, nil, func(c *function.Call, _ []types.Value) (types.Value, error) {
			return types.IntValue(read(c.Env)), nil
		})))
	}
	began := func(env *function.Env) int64 { return env.Settings.Now }
	return []*function.Func{
		reader("now", "Returns when the transaction began.", began),
		reader("transaction_timestamp", "Returns when the transaction began.", began),
		reader("statement_timestamp", "Returns when the statement arrived.", func(env *function.Env) int64 { return env.StatementTime }),
		volatile(reader("clock_timestamp", "Returns the time of the call.", func(*function.Env) int64 { return time.Now().UnixMicro() })),
		volatile(documented("Returns the time of the call, as text.", define("timeofday", types.Text, nil, timeOfDay))),
		sleeper("pg_sleep", "Waits for a number of seconds.", types.Float8, func(v types.Value) float64 { return v.Float() }),
		sleeper("pg_sleep_for", "Waits for an interval.", types.Interval, func(v types.Value) float64 {
			return floatField(types.Interval, calendar.UnitEpoch, utc, v)
		}),
		sleeper("pg_sleep_until", "Waits until a time.", types.TimestampTZ, func(v types.Value) float64 {
			return (float64(v.N) - float64(time.Now().UnixMicro())) / 1e6
		}),
	}
}

func volatile(f *function.Func) *function.Func {
	f.Volatility = function.Volatile
	return f
}

func timeOfDay(c *function.Call, _ []types.Value) (types.Value, error) {
	now := time.Now()
	period := c.Env.Settings.TimeZone.At(now.UnixMicro())
	local := now.In(time.FixedZone(period.Abbreviation, int(period.Offset)))
	return types.TextValue(local.Format("Mon Jan 02 15:04:05.000000 2006 MST")), nil
}

func sleeper(name, doc string, arg types.Type, seconds func(types.Value) float64) *function.Func {
	const longest = 1 << 32 // seconds: over a century, and within a Duration
	return volatile(documented(doc, define(name, types.Void, []types.Type{arg}, func(c *function.Call, args []types.Value) (types.Value, error) {
		s := seconds(args[0])
		if s <= 0 || math.IsNaN(s) {
			return types.Value{}, nil
		}
		wait := func() error {
			select {
			case <-time.After(time.Duration(min(s, longest) * float64(time.Second))):
			case <-c.Context.Done():
			}
			return context.Cause(c.Context)
		}
		if c.Block != nil {
			return types.Value{}, c.Block(wait)
		}
		return types.Value{}, wait()
	})))
}
