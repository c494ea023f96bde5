package datetime

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

func zoneFunctions() []*function.Func {
	var funcs []*function.Func
	for _, pair := range [][2]types.Type{
		{types.Timestamp, types.TimestampTZ}, {types.TimestampTZ, types.Timestamp}, {types.TimeTZ, types.TimeTZ},
	} {
		from, to := pair[0], pair[1]
		named := define("timezone", to, []types.Type{types.Text, from}, nil)
		named.Compile = func(c *function.Call) (function.Kernel, error) {
			var cache zoneCache
			return function.RowKernel(c, func(c *function.Call, args []types.Value) (types.Value, error) {
				if infiniteSign(from, args[1]) != 0 {
					return args[1], nil
				}
				zone, err := cache.lookup(args[0].S)
				if err != nil {
					return types.Null, err
				}
				return atZone(c, from, zone, args[1])
			}), nil
		}
		if from != to {
			named = withShortcut(atNamedZone, named)
		}
		funcs = append(funcs,
			documented("Converts to or from the time in a zone, as AT TIME ZONE does.", stable(named)),
			define("timezone", to, []types.Type{types.Interval, from}, atOffset),
			stable(define("timezone", to, []types.Type{from}, func(c *function.Call, args []types.Value) (types.Value, error) {
				return atZone(c, from, c.Env.Settings.TimeZone, args[0])
			})))
	}
	shifter := func(name, doc string, shift func(calendar.Zone, int64, calendar.Interval) (int64, error)) {
		funcs = append(funcs,
			documented(doc, binary(name, sqlTimestampTZ, sqlInterval, sqlTimestampTZ, shift)),
			withZoneArgument(2, define(name, types.TimestampTZ, []types.Type{types.TimestampTZ, types.Interval, types.Text}, nil),
				func(zone calendar.Zone, args []types.Value) (types.Value, error) {
					ts, err := shift(zone, args[0].N, args[1].Interval())
					return types.IntValue(ts), err
				}))
	}
	shifter("date_add", "Adds an interval to a timestamp, on the clocks of a zone.", calendar.Zone.Add)
	shifter("date_subtract", "Subtracts an interval from a timestamp, on the clocks of a zone.", calendar.Zone.Sub)
	return funcs
}

// zoneCache remembers the last zone that was looked up, since rows mostly name the same.
type zoneCache struct {
	name string
	zone calendar.Zone
}

func (c *zoneCache) lookup(name string) (calendar.Zone, error) {
	if name != c.name || name == "" {
		zone, err := calendar.LookupZone(name)
		if err != nil {
			return utc, err
		}
		c.name, c.zone = strings.Clone(name), zone
	}
	return c.zone, nil
}

// withZoneArgument gives f a body that takes the zone named by one of its arguments.
func withZoneArgument(position int, f *function.Func, body func(calendar.Zone, []types.Value) (types.Value, error)) *function.Func {
	f.Compile = func(c *function.Call) (function.Kernel, error) {
		var cache zoneCache
		return function.RowKernel(c, func(_ *function.Call, args []types.Value) (types.Value, error) {
			zone, err := cache.lookup(args[position].S)
			if err != nil {
				return types.Null, err
			}
			return body(zone, args)
		}), nil
	}
	return f
}

// atNamedZone is the shortcut of AT TIME ZONE for a constant name.
func atNamedZone(z *clocks, args []*vector.Vector, out *vector.Vector) bool {
	name, ok := constant(args[0])
	if !ok {
		return false
	}
	var err error
	if z.Zone, err = z.named.lookup(name.S); err != nil {
		return false
	}
	if isZoned(args[1].Type) {
		return instantsToTimestamps(z, args[1:], out)
	}
	return timestampsToInstants(z, args[1:], out)
}

func atZone(c *function.Call, from types.Type, zone calendar.Zone, v types.Value) (_ types.Value, err error) {
	switch from.Kind {
	case types.KindTimeTZ:
		return moveTimeTZ(v.TimeTZ(), zone.At(c.Env.Settings.Now).Offset), nil
	case types.KindTimestamp:
		v.N, err = toInstant(zone, v.N)
	default:
		v.N, err = toLocal(zone, v.N)
	}
	return v, err
}

func moveTimeTZ(t calendar.TimeTZ, offset int32) types.Value {
	return types.TimeTZValue(calendar.TimeTZ{Micros: calendar.FloorMod(t.UTC()+int64(offset)*calendar.Second, calendar.Day), Offset: offset})
}

func atOffset(c *function.Call, args []types.Value) (types.Value, error) {
	iv, from, v := args[0].Interval(), c.Args[1], args[1]
	if infiniteSign(from, v) != 0 {
		return v, nil
	}
	if iv.Months != 0 || iv.Days != 0 {
		rule := "must not include months or days"
		if iv.Infinite() != 0 {
			rule = "must be finite"
		}
		return types.Null, pgerror.New(pgerror.InvalidParameterValue, "interval time zone \"%s\" %s",
			types.Format(types.Interval, args[0], &c.Env.Settings), rule)
	}
	offset := int32(iv.Micros / calendar.Second)
	switch from.Kind {
	case types.KindTimeTZ:
		return moveTimeTZ(v.TimeTZ(), offset), nil
	case types.KindTimestamp:
		offset = -offset
	}
	ts, err := inRange(v.N + int64(offset)*calendar.Second)
	return types.IntValue(ts), err
}
