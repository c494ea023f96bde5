package aggregate

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// The directions of an extreme, as the sign of a comparison that a new value wins.
const (
	least    = -1
	greatest = 1
)

func extremeFuncs() []*function.Func {
	var funcs []*function.Func
	for _, t := range []types.Type{
		types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8, types.OID,
		types.Date, types.Time, types.TimeTZ, types.Timestamp, types.TimestampTZ, types.Interval,
		types.Text, types.Bpchar, types.Inet, types.AnyArray, types.AnyEnum,
	} {
		funcs = append(funcs,
			extreme("min", "The least of the values that are not NULL.", t, least),
			extreme("max", "The greatest of the values that are not NULL.", t, greatest))
	}
	return funcs
}

func extreme(name, doc string, t types.Type, direction int) *function.Func {
	f := &function.Func{
		Name: name, Args: []types.Type{t}, Result: t, Infallible: true, Doc: doc,
		Aggregate: &function.Aggregate{
			New:   func(c *function.Call) function.Accumulator { return newExtreme(c, direction) },
			State: slices.Clone[[]types.Type],
		},
	}
	if t.Kind == types.KindNumeric || t.IsArray() {
		f.Resolve = resolveComparable
	}
	return f
}

func newExtreme(c *function.Call, direction int) function.Accumulator {
	// Inverting the bits of integers reverses their order, so one loop finds both extremes.
	invert := int64(-vector.Bit(direction == greatest))
	switch c.Args[0].Layout() {
	case types.LayoutInt32:
		return newFixedExtreme(c, integerExtreme(int32(invert)))
	case types.LayoutInt64:
		return newFixedExtreme(c, integerExtreme(invert))
	case types.LayoutFloat64:
		return newFixedExtreme(c, func(best []candidate[float64], groups []int32, values []float64) {
			for i, g := range groups {
				if b := &best[g]; types.FloatKey(values[i])^invert <= types.FloatKey(b.value)^invert || !b.seen {
					b.value, b.seen = values[i], true
				}
			}
		})
	case types.LayoutInt128:
		return newFixedExtreme(c, func(best []candidate[types.Int128], groups []int32, values []types.Int128) {
			for i, g := range groups {
				if b := &best[g]; values[i].Less(b.value) == (direction == least) || !b.seen {
					b.value, b.seen = values[i], true
				}
			}
		})
	}
	return newPicker(c, direction)
}

type candidate[T any] struct {
	value T
	seen  bool
}

// improver offers each of values, none of them NULL, to its group.
type improver[T any] func(best []candidate[T], groups []int32, values []T)

func integerExtreme[T int32 | int64](invert T) improver[T] {
	return func(best []candidate[T], groups []int32, values []T) {
		if len(best) == 1 && len(values) > 0 {
			winner := values[0] ^ invert
			for _, n := range values {
				winner = min(winner, n^invert)
			}
			if b := &best[0]; winner < b.value^invert || !b.seen {
				b.value, b.seen = winner^invert, true
			}
			return
		}
		values = values[:len(groups)]
		for i, g := range groups {
			b, n := &best[g], values[i]
			held := b.value
			if !b.seen {
				held = n
			}
			b.value, b.seen = min(n^invert, held^invert)^invert, true
		}
	}
}

// fixedExtreme is min or max for a type of fixed size.
type fixedExtreme[T vector.Element] struct {
	perGroup[candidate[T]]
	present present[T]
	improve improver[T]
}

func newFixedExtreme[T vector.Element](c *function.Call, improve improver[T]) *fixedExtreme[T] {
	return &fixedExtreme[T]{perGroup: perGroup[candidate[T]]{account: c.Memory}, improve: improve}
}

func (e *fixedExtreme[T]) Update(groups []int32, args []*vector.Vector) error {
	groups, values := e.present.rows(groups, args[0])
	e.improve(e.states, groups, values)
	return nil
}

func (e *fixedExtreme[T]) Result(first int, out *vector.Vector) error {
	result := vector.Values[T](out)
	for i, b := range e.wanted(first, out) {
		if result[i] = b.value; !b.seen {
			out.MakeNulls()[i] = true
		}
	}
	return nil
}

func (e *fixedExtreme[T]) State(first int, out []*vector.Vector) error {
	return e.Result(first, out[0])
}

func (e *fixedExtreme[T]) Merge(groups []int32, states []*vector.Vector) error {
	return e.Update(groups, states)
}
