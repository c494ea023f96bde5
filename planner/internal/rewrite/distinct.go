package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// SplitDistinct turns aggregates that are all over the same DISTINCT arguments
// into plain ones above a grouping by those arguments. Both steps can then be
// shared among threads and nodes, however few the groups are.
func SplitDistinct(_ *rule.Context, n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok || len(a.Calls) == 0 {
			return n
		}
		args := plan.SetOf(a.Calls[0].Args...)
		calls := slices.Clone(a.Calls)
		for i, call := range calls {
			own := plan.SetOf(call.Args...)
			if !call.Distinct || call.Filter.ID != 0 || len(call.OrderBy) > 0 || call.Func.Aggregate.OrderMatters ||
				!own.SubsetOf(args) || !args.SubsetOf(own) {
				return n
			}
			calls[i].Distinct = false
		}
		keys := args.Union(plan.SetOf(a.Keys...)).Pick(a.Input.Columns())
		return &plan.Aggregate{Input: &plan.Aggregate{Input: a.Input, Keys: keys}, Keys: a.Keys, Calls: calls}
	})
}
