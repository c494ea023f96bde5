package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// ShareAggregates computes an exact average from a sum and a count, and counts
// rows instead of values that are never NULL. Calls that then coincide run once.
func ShareAggregates(c *rule.Context, n plan.Node) plan.Node {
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
		if project := (&plan.Project{Input: s.shared, Items: items}); !computesNothing(project) {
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
	if call.Func.Name != "avg" || call.Distinct || !call.T.Is(types.KindNumeric) {
		return s.add(call)
	}
	sum, count := call, call
	sum.Func, count.Func = s.overload("sum", call.Func.Args...), s.overload("count", types.Any)
	_, sumType, err := sum.Func.Resolve(plan.TypesOf(call.Args))
	if err != nil {
		return s.add(call)
	}
	sum.Column, count.Column = s.IDs.Column("sum", sumType), s.IDs.Column("count", types.Int8)
	// With no values the sum is NULL, so this never divides by zero.
	return &plan.Call{Func: s.overload("/", types.Numeric, types.Numeric), T: call.T, Args: []plan.Expr{
		&plan.Cast{Arg: s.add(sum), T: types.Numeric}, &plan.Cast{Arg: s.add(count), T: types.Numeric},
	}}
}

func (s sharer) add(call plan.AggregateCall) plan.Expr {
	if call.Func.Name == "count" && len(call.Args) == 1 && !call.Distinct && s.NeverNull(s.shared.Input, call.Args[0]) {
		call.Func, call.Args = s.overload("count"), nil
	}
	sameID := func(a, b plan.Column) bool { return a.ID == b.ID }
	for _, other := range s.shared.Calls {
		if other.Func == call.Func && other.Distinct == call.Distinct && other.Filter.ID == call.Filter.ID &&
			len(other.OrderBy)+len(call.OrderBy) == 0 && slices.EqualFunc(other.Args, call.Args, sameID) {
			return other.Ref()
		}
	}
	s.shared.Calls = append(s.shared.Calls, call)
	return call.Ref()
}

func (s sharer) overload(name string, args ...types.Type) *function.Func {
	overloads := s.Env.Functions.Named(name)
	return overloads[slices.IndexFunc(overloads, func(f *function.Func) bool { return slices.EqualFunc(f.Args, args, types.Type.Equal) })]
}
