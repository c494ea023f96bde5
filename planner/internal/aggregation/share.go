package aggregation

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// Share computes an average from a sum and a count, counts rows instead of values
// that are never NULL, and finds percentiles without a sort. Calls that then
// coincide run once.
func Share(c *rule.Context, n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok {
			return n
		}
		s := sharer{Context: c, shared: &plan.Aggregate{Input: a.Input, Keys: a.Keys}}
		items := plan.Keep(a.Keys...)
		for _, call := range a.Calls {
			items = append(items, plan.Item{Column: call.Column, Expr: s.result(call)})
		}
		if project := (&plan.Project{Input: s.shared, Items: items}); !rule.ComputesNothing(project) {
			return project
		}
		return s.shared
	})
}

type sharer struct {
	*rule.Context
	shared *plan.Aggregate
}

// result returns the value of call in terms of the shared calls.
func (s sharer) result(call plan.AggregateCall) plan.Expr {
	if call.Func.Name != "avg" || call.Distinct ||
		!call.T.Is(types.KindNumeric) && !call.Args[0].T.Is(types.KindFloat8) {
		return s.add(s.bySelection(call))
	}
	sum, count := call, call
	sum.Func, count.Func = s.overload("sum", call.Func.Args...), s.overload("count", types.Any)
	if sum.Func == nil || count.Func == nil {
		return s.add(call)
	}
	sumType := sum.Func.Aggregate.State(plan.TypesOf(call.Args))[0]
	sum.Column, count.Column = s.IDs.Column("sum", sumType), s.IDs.Column("count", types.Int8)
	if call.T.Is(types.KindFloat8) {
		mean := s.overload("mean of", types.Float8, types.Int8)
		return &plan.Call{Func: mean, T: call.T, Args: []plan.Expr{s.add(sum), s.add(count)}}
	}
	// With no values the sum is NULL, so this never divides by zero.
	return &plan.Call{Func: s.overload("/", types.Numeric, types.Numeric), T: call.T, Args: []plan.Expr{
		&plan.Cast{Arg: s.add(sum), T: types.Numeric}, &plan.Cast{Arg: s.add(count), T: types.Numeric},
	}}
}

// bySelection replaces an ordered-set aggregate by a twin that needs no sort, if it has one.
func (s sharer) bySelection(call plan.AggregateCall) plan.AggregateCall {
	if len(call.OrderBy) != 1 {
		return call
	}
	layout := call.OrderBy[0].T.Layout()
	name := call.Func.Name + " by selection"
	if call.OrderBy[0].Descending {
		name += ", descending"
	}
	twin := s.overload(name, call.Func.Args...)
	if twin != nil && (layout == types.LayoutInt32 || layout == types.LayoutInt64 || layout == types.LayoutFloat64) {
		call.Func, call.OrderBy = twin, nil
	}
	return call
}

func (s sharer) add(call plan.AggregateCall) plan.Expr {
	if call.Func.Name == "count" && len(call.Args) == 1 && !call.Distinct && s.NeverNull(s.shared.Input, call.Args[0]) {
		call.Func, call.Args = s.overload("count"), nil
	}
	if i := indexOfCall(s.shared.Calls, call); i >= 0 {
		return s.shared.Calls[i].Ref()
	}
	s.shared.Calls = append(s.shared.Calls, call)
	return call.Ref()
}

// overload returns the function that has exactly these parameters, or nil.
func (s sharer) overload(name string, args ...types.Type) *function.Func {
	for _, f := range s.Env.Functions.Named(name) {
		if slices.EqualFunc(f.Args, args, types.Type.Equal) {
			return f
		}
	}
	return nil
}

// indexOfCall returns the position of a call that gives the same result as call, or -1.
func indexOfCall(calls []plan.AggregateCall, call plan.AggregateCall) int {
	sameID := func(a, b plan.Column) bool { return a.ID == b.ID }
	return slices.IndexFunc(calls, func(other plan.AggregateCall) bool {
		return other.Func == call.Func && other.Distinct == call.Distinct && other.Filter.ID == call.Filter.ID &&
			len(other.OrderBy)+len(call.OrderBy) == 0 && slices.EqualFunc(other.Args, call.Args, sameID)
	})
}
