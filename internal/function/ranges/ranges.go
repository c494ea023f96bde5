// Package ranges holds the functions and operators of the range types. Each
// has an overload for each type, where PostgreSQL's take anyrange.
package ranges

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/aggregate"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

func params(all ...types.Type) []types.Type { return all }

// Funcs returns the family's functions.
func Funcs() []*function.Func {
	var funcs []*function.Func
	for _, t := range types.Ranges() {
		f := family{t, t.Subtype()}
		funcs = append(funcs, f.functions()...)
		funcs = append(funcs, f.operators()...)
	}
	return funcs
}

// family is one range type.
type family struct{ t, subtype types.Type }

func (f family) functions() []*function.Func {
	part := func(name, doc string, result types.Type, get func(types.Range) types.Value) *function.Func {
		return &function.Func{
			Name: name, Args: params(f.t), Result: result, Infallible: true, Doc: doc,
			Row: func(_ *function.Call, args []types.Value) (types.Value, error) { return get(args[0].Range()), nil },
		}
	}
	flag := func(name, doc string, holds func(types.Range) bool) *function.Func {
		return part(name, doc, types.Bool, func(r types.Range) types.Value { return types.BoolValue(holds(r)) })
	}
	return []*function.Func{
		{Name: f.t.Name(), Args: params(f.subtype, f.subtype, types.Text), Defaults: []string{"[)"}, Result: f.t,
			Row: f.construct, CalledOnNull: true, Doc: "The range between two bounds, either of which may be NULL."},
		part("lower", "", f.subtype, func(r types.Range) types.Value { return r.Lower.Value }),
		part("upper", "", f.subtype, func(r types.Range) types.Value { return r.Upper.Value }),
		flag("isempty", "Whether a range is empty.", func(r types.Range) bool { return r.Empty }),
		flag("lower_inc", "Whether a range holds its lower bound.",
			func(r types.Range) bool { return r.Lower.Inclusive }),
		flag("upper_inc", "Whether a range holds its upper bound.",
			func(r types.Range) bool { return r.Upper.Inclusive }),
		flag("lower_inf", "Whether a range has no lower bound.",
			func(r types.Range) bool { return r.Lower.Null && !r.Empty }),
		flag("upper_inf", "Whether a range has no upper bound.",
			func(r types.Range) bool { return r.Upper.Null && !r.Empty }),
		{Name: "range_merge", Args: params(f.t, f.t), Result: f.t, Row: f.combining(f.merge), Infallible: true,
			Doc: "The smallest range that holds both."},
		{Name: "range_intersect_agg", Args: params(f.t), Result: f.t, Infallible: true,
			Aggregate: aggregate.Reduce(f.combining(f.intersect)), Doc: "What all the ranges have in common."},
	}
}

func (f family) construct(_ *function.Call, args []types.Value) (types.Value, error) {
	if args[2].Null {
		return types.Null, pgerror.New(pgerror.DataException, "range constructor flags argument must not be null")
	}
	flags := args[2].S
	if flags != "[)" && flags != "[]" && flags != "(]" && flags != "()" {
		return types.Null, pgerror.New(pgerror.SyntaxError, "invalid range bound flags").
			WithHint(`Valid values are "[]", "[)", "(]", and "()".`)
	}
	return types.RangeValue(f.t, types.Range{
		Lower: types.Bound{Value: args[0], Inclusive: flags[0] == '['},
		Upper: types.Bound{Value: args[1], Inclusive: flags[1] == ']'},
	})
}
