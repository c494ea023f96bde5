package eval

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// comparer reduces every comparison to equality or less-than, perhaps with the
// sides swapped and the result negated.
type comparer struct {
	less, swap, negate bool
	nullsEqual         bool

	floatKeys [2][]int64
	keys      [2][]byte
}

func (c *compiler) compileCompare(e *plan.Compare) (node, error) {
	if left, right := e.Left.Type(), e.Right.Type(); left.Layout() != right.Layout() || left.Scale != right.Scale {
		return nil, pgerror.Internal("cannot compare unconverted %s and %s", left, right)
	}
	n, err := c.newCall([]plan.Expr{e.Left, e.Right}, types.Bool)
	if err != nil {
		return nil, err
	}
	cmp := &comparer{
		less:       e.Op >= plan.Lt && e.Op <= plan.Ge,
		swap:       e.Op == plan.Gt || e.Op == plan.Le,
		negate:     e.Op == plan.Ne || e.Op == plan.Le || e.Op == plan.Ge || e.Op == plan.Distinct,
		nullsEqual: e.Op == plan.Distinct || e.Op == plan.NotDistinct,
	}
	n.kernel, n.strict = cmp.kernel, !cmp.nullsEqual
	return n, nil
}

func (c *comparer) kernel(args []*vector.Vector, result *vector.Vector) error {
	a, b, out := args[0], args[1], result.Bools()
	if c.swap {
		a, b = b, a
	}
	switch a.Type.Layout() {
	case types.LayoutBool:
		compareOrdered(out, a.Raw(), b.Raw(), c.less, c.negate)
	case types.LayoutInt32:
		compareOrdered(out, a.Int32s(), b.Int32s(), c.less, c.negate)
	case types.LayoutInt64:
		compareOrdered(out, a.Int64s(), b.Int64s(), c.less, c.negate)
	case types.LayoutFloat64:
		compareOrdered(out, c.floatKeysOf(0, a), c.floatKeysOf(1, b), c.less, c.negate)
	case types.LayoutInt128:
		right := b.Int128s()
		for i, left := range a.Int128s() {
			out[i] = c.holds(left.Compare(right[i]))
		}
	case types.LayoutBytes:
		c.compareStrings(out, a, b)
	}
	if c.nullsEqual && (a.Nulls != nil || b.Nulls != nil) {
		for i := range out {
			if a.IsNull(i) || b.IsNull(i) {
				out[i] = (a.IsNull(i) == b.IsNull(i)) != c.negate
			}
		}
	}
	return nil
}

func (c *comparer) holds(order int) bool {
	if c.less {
		return (order < 0) != c.negate
	}
	return (order == 0) != c.negate
}

func compareOrdered[T byte | int32 | int64](out []bool, a, b []T, less, negate bool) {
	a, b = a[:len(out)], b[:len(out)]
	if less {
		for i := range out {
			out[i] = (a[i] < b[i]) != negate
		}
		return
	}
	for i := range out {
		out[i] = (a[i] == b[i]) != negate
	}
}

func (c *comparer) floatKeysOf(side int, v *vector.Vector) []int64 {
	keys := vector.Sized(c.floatKeys[side], v.Len())
	for i, f := range v.Float64s() {
		keys[i] = types.FloatKey(f)
	}
	c.floatKeys[side] = keys
	return keys
}

func (c *comparer) compareStrings(out []bool, a, b *vector.Vector) {
	left, right := a.Views()[:len(out)], b.Views()[:len(out)]
	switch {
	case a.Type.Is(types.KindNumeric):
		for i := range out {
			out[i] = !a.IsNull(i) && !b.IsNull(i) && c.holds(a.Decimal(i).Compare(b.Decimal(i)))
		}
	case a.Type.Is(types.KindInterval):
		for i := range out {
			out[i] = c.holds(datetime.DecodeInterval(a.String(i)).Compare(datetime.DecodeInterval(b.String(i))))
		}
	case a.Type.NeedsKey() && (c.less || !a.Type.EqualAsBytes()):
		c.compareKeys(out, a, b)
	case c.less:
		for i := range out {
			out[i] = (vector.CompareViews(&left[i], a.Buffers, &right[i], b.Buffers) < 0) != c.negate
		}
	case len(a.Buffers) == 0 || len(b.Buffers) == 0:
		// One side has only short strings, so equal strings have equal views.
		for i := range out {
			out[i] = (left[i].Head^right[i].Head|(left[i].Tail^right[i].Tail) == 0) != c.negate
		}
	default:
		for i := range out {
			out[i] = (left[i].Head == right[i].Head && vector.EqualViews(&left[i], a.Buffers, &right[i], b.Buffers)) != c.negate
		}
	}
}

func (c *comparer) compareKeys(out []bool, a, b *vector.Vector) {
	first := true
	for i := range out {
		if a.IsNull(i) || b.IsNull(i) {
			out[i] = false
			continue
		}
		for side, v := range [2]*vector.Vector{a, b} {
			if first || !v.Const {
				c.keys[side] = types.AppendKey(c.keys[side][:0], v.Type, types.TextValue(v.String(i)))
			}
		}
		first = false
		out[i] = c.holds(bytes.Compare(c.keys[0], c.keys[1]))
	}
}
