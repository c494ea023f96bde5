package datetime

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	calendar "github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
)

// shortcut computes a whole batch, and reports whether it could. It may meet any value at all in the slot of a NULL.
type shortcut func(z *clocks, args []*vector.Vector, out *vector.Vector) (done bool)

// withShortcut makes f try s on each batch first.
func withShortcut(s shortcut, f *function.Func) *function.Func {
	plain := *f
	f.Row, f.Compile = nil, func(c *function.Call) (function.Kernel, error) {
		full, err := plain.Kernel(c)
		if err != nil || c.Result.Typmod() >= 0 {
			return full, err
		}
		z := &clocks{Zone: zoneOf(c)}
		return func(args []*vector.Vector, out *vector.Vector) error {
			if out.Len() == 0 || s(z, args, out) {
				return nil
			}
			return full(args, out)
		}, nil
	}
	return f
}

// clocks converts many ordinary timestamps to and from the time in a zone.
type clocks struct {
	calendar.Zone
	shown []int64
	// named serves a function that takes the name of its zone.
	named zoneCache
}

// local returns what the clocks show at some instants. The result lasts until the next call.
func (z *clocks) local(instants []int64) []int64 {
	offset, fixed := z.Fixed()
	if fixed && offset == 0 {
		return instants
	}
	z.shown = vector.Sized(z.shown, len(instants))
	shown := z.shown[:len(instants)]
	for i, instant := range instants {
		if fixed {
			shown[i] = instant + offset
		} else {
			shown[i] = z.Local(instant)
		}
	}
	return shown
}

// makeInstants replaces what the clocks show with when they do.
func (z *clocks) makeInstants(times []int64) {
	offset, fixed := z.Fixed()
	if fixed && offset == 0 {
		return
	}
	for i, local := range times {
		if fixed {
			times[i] = local - offset
		} else {
			times[i] = z.Instant(local)
		}
	}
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
