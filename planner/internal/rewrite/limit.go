package rewrite

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PushLimits moves a limit below projections, so that they run only on the
// rows that are wanted, and tells a sort beneath it how many those are.
func PushLimits(_ *rule.Context, n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		if limit, ok := n.(*plan.Limit); ok {
			return pushLimit(*limit)
		}
		return n
	})
}

func pushLimit(limit plan.Limit) plan.Node {
	switch input := limit.Input.(type) {
	case *plan.Project:
		// The rows that OFFSET skips still have their side effects.
		if limit.Offset == nil || !slices.ContainsFunc(input.Items, func(it plan.Item) bool { return plan.IsVolatile(it.Expr) }) {
			limit.Input = input.Input
			return &plan.Project{Input: pushLimit(limit), Items: input.Items}
		}
	case *plan.Sort:
		count, hasCount := rule.RowCount(limit.Count)
		offset, hasOffset := rule.RowCount(limit.Offset)
		if hasCount && (hasOffset || limit.Offset == nil) && count < math.MaxInt32 && offset < math.MaxInt32 && input.Limit == 0 {
			limit.Input = &plan.Sort{Input: input.Input, Keys: input.Keys, Limit: count + offset}
		}
	}
	return &limit
}
