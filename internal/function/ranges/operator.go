package ranges

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// operatorDocs describe the operators that only ranges have.
var operatorDocs = map[string]string{
	"-|-": "Whether two ranges are adjacent.",
	"&<":  "Whether a range ends no later than another.",
	"&>":  "Whether a range starts no earlier than another.",
}

// operators returns each operator, and the function of PostgreSQL's that is behind it.
func (f family) operators() []*function.Func {
	var funcs []*function.Func
	add := func(symbol, name string, args []types.Type, result types.Type, row function.RowFunc) {
		infallible := result.Is(types.KindBool)
		funcs = append(funcs,
			&function.Func{Name: symbol, Args: args, Result: result, Row: row, Infallible: infallible,
				Doc: operatorDocs[symbol]},
			&function.Func{Name: name, Args: args, Result: result, Row: row, Infallible: infallible,
				Doc: "The same as the operator " + symbol + "."})
	}
	pair := params(f.t, f.t)
	test := func(symbol, name string, holds func(a, b types.Range) bool) {
		add(symbol, name, pair, types.Bool, func(_ *function.Call, args []types.Value) (types.Value, error) {
			return types.BoolValue(holds(args[0].Range(), args[1].Range())), nil
		})
	}
	test("@>", "range_contains", f.contains)
	test("<@", "range_contained_by", func(a, b types.Range) bool { return f.contains(b, a) })
	test("&&", "range_overlaps", f.overlaps)
	test("-|-", "range_adjacent", f.adjacent)
	test("<<", "range_before", func(a, b types.Range) bool { return filled(a, b) && f.less(a.Upper, b.Lower) })
	test(">>", "range_after", func(a, b types.Range) bool { return filled(a, b) && f.less(b.Upper, a.Lower) })
	test("&<", "range_overleft", func(a, b types.Range) bool { return filled(a, b) && !f.less(b.Upper, a.Upper) })
	test("&>", "range_overright", func(a, b types.Range) bool { return filled(a, b) && !f.less(a.Lower, b.Lower) })
	add("@>", "range_contains_elem", params(f.t, f.subtype), types.Bool, f.holdsElement(0))
	add("<@", "elem_contained_by_range", params(f.subtype, f.t), types.Bool, f.holdsElement(1))
	add("+", "range_union", pair, f.t, f.combining(f.union))
	add("*", "range_intersect", pair, f.t, f.combining(f.intersect))
	add("-", "range_minus", pair, f.t, f.combining(f.minus))
	return funcs
}

func filled(a, b types.Range) bool { return !a.Empty && !b.Empty }

func (f family) less(a, b types.Bound) bool { return a.Compare(f.subtype, b) < 0 }

func (f family) contains(a, b types.Range) bool {
	return b.Empty || !a.Empty && !f.less(b.Lower, a.Lower) && !f.less(a.Upper, b.Upper)
}

func (f family) overlaps(a, b types.Range) bool {
	return filled(a, b) && !f.less(a.Upper, b.Lower) && !f.less(b.Upper, a.Lower)
}

func (f family) adjacent(a, b types.Range) bool {
	meets := func(upper, lower types.Bound) bool {
		return !upper.Null && !lower.Null && upper.Inclusive != lower.Inclusive &&
			types.Compare(f.subtype, upper.Value, lower.Value) == 0
	}
	return filled(a, b) && (meets(a.Upper, b.Lower) || meets(b.Upper, a.Lower))
}

// holdsElement tests whether the range at a position among the arguments holds the other argument.
func (f family) holdsElement(position int) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		point := types.Bound{Value: args[1-position], Inclusive: true}
		return types.BoolValue(f.contains(args[position].Range(), types.Range{Lower: point, Upper: point})), nil
	}
}

func (f family) combining(combine func(a, b types.Range) (types.Range, error)) function.RowFunc {
	return func(_ *function.Call, args []types.Value) (types.Value, error) {
		r, err := combine(args[0].Range(), args[1].Range())
		if err != nil {
			return types.Null, err
		}
		return types.RangeValue(f.t, r)
	}
}

func (f family) merge(a, b types.Range) (types.Range, error) {
	if b.Empty {
		return a, nil
	}
	if a.Empty {
		return b, nil
	}
	if f.less(a.Lower, b.Lower) {
		b.Lower = a.Lower
	}
	if f.less(b.Upper, a.Upper) {
		b.Upper = a.Upper
	}
	return b, nil
}

func (f family) union(a, b types.Range) (types.Range, error) {
	if filled(a, b) && !f.overlaps(a, b) && !f.adjacent(a, b) {
		return a, pgerror.New(pgerror.DataException, "result of range union would not be contiguous")
	}
	return f.merge(a, b)
}

func (f family) intersect(a, b types.Range) (types.Range, error) {
	if !f.overlaps(a, b) {
		return types.Range{Empty: true}, nil
	}
	if f.less(a.Lower, b.Lower) {
		a.Lower = b.Lower
	}
	if f.less(b.Upper, a.Upper) {
		a.Upper = b.Upper
	}
	return a, nil
}

func (f family) minus(a, b types.Range) (types.Range, error) {
	switch keepsStart, keepsEnd := f.less(a.Lower, b.Lower), f.less(b.Upper, a.Upper); {
	case !f.overlaps(a, b):
	case keepsStart && keepsEnd:
		return a, pgerror.New(pgerror.DataException, "result of range difference would not be contiguous")
	case keepsStart:
		a.Upper = types.Bound{Value: b.Lower.Value, Inclusive: !b.Lower.Inclusive}
	case keepsEnd:
		a.Lower = types.Bound{Value: b.Upper.Value, Inclusive: !b.Upper.Inclusive}
	default:
		a.Empty = true
	}
	return a, nil
}
