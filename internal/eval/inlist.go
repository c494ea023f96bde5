package eval

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// shortList is the length up to which comparing with every value beats a search.
const shortList = 8

// valueSet holds the values of an IN list in the form that suits their type.
type valueSet struct {
	hasNull bool
	ints    []int64       // sorted
	views   []vector.View // of a short list of short strings
	keys    map[string]struct{}
	key     []byte
}

func (c *compiler) compileInList(e *plan.InList) (node, error) {
	n, err := c.newCall([]plan.Expr{e.Arg}, types.Bool)
	if err != nil {
		return nil, err
	}
	n.kernel, n.strict = newValueSet(e.Arg.Type(), e.Values).kernel, true
	return n, nil
}

func newValueSet(t types.Type, list []types.Value) *valueSet {
	values := slices.DeleteFunc(slices.Clone(list), func(v types.Value) bool { return v.Null })
	s := &valueSet{hasNull: len(values) < len(list)}
	isLong := func(v types.Value) bool { return len(v.S) > vector.MaxInline }
	switch layout := t.Layout(); {
	case layout == types.LayoutInt32 || layout == types.LayoutInt64:
		for _, v := range values {
			s.ints = append(s.ints, v.N)
		}
		slices.Sort(s.ints)
	case layout == types.LayoutBytes && t.EqualAsBytes() && len(values) <= shortList && !slices.ContainsFunc(values, isLong):
		s.views = vector.Of(t, values...).Views()
	default:
		s.keys = make(map[string]struct{}, len(values))
		for _, v := range values {
			s.keys[string(types.AppendKey(nil, t, v))] = struct{}{}
		}
	}
	return s
}

func (s *valueSet) kernel(args []*vector.Vector, result *vector.Vector) error {
	arg, out := args[0], result.Bools()
	clear(out)
	switch layout := arg.Type.Layout(); {
	case s.keys != nil:
		for i := range out {
			if !arg.IsNull(i) {
				s.key = types.AppendKey(s.key[:0], arg.Type, arg.Value(i))
				_, out[i] = s.keys[string(s.key)]
			}
		}
	case layout == types.LayoutInt32:
		markInts(out, arg.Int32s(), s.ints)
	case layout == types.LayoutInt64:
		markInts(out, arg.Int64s(), s.ints)
	default:
		for _, want := range s.views {
			for i, w := range arg.Views()[:len(out)] {
				out[i] = vector.Bit(out[i])|vector.Bit(w.Head^want.Head|(w.Tail^want.Tail) == 0) != 0
			}
		}
	}
	if s.hasNull {
		nulls := result.MakeNulls()
		for i, found := range out {
			nulls[i] = nulls[i] || !found
		}
	}
	return nil
}

func markInts[T int32 | int64](out []bool, values []T, sorted []int64) {
	values = values[:len(out)]
	if len(sorted) <= shortList {
		for _, want := range sorted {
			for i, v := range values {
				out[i] = vector.Bit(out[i])|vector.Bit(int64(v) == want) != 0
			}
		}
		return
	}
	for i, v := range values {
		at := 0
		for n := len(sorted); n > 1; n -= n / 2 {
			at += n / 2 & -vector.Bit(sorted[at+n/2] <= int64(v))
		}
		out[i] = sorted[at] == int64(v)
	}
}
