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
		volatile := func(it plan.Item) bool { return plan.IsVolatile(it.Expr) }
		if limit.Offset == nil || !slices.ContainsFunc(input.Items, volatile) {
			limit.Input = input.Input
			return &plan.Project{Input: pushLimit(limit), Items: input.Items}
		}
	case *plan.Sort:
		count, hasCount := rule.RowCount(limit.Count)
		offset, hasOffset := rule.RowCount(limit.Offset)
		if hasCount && (hasOffset || limit.Offset == nil) && count < math.MaxInt32 &&
			offset < math.MaxInt32 && input.Limit == 0 {
			top := &plan.Sort{Input: input.Input, Keys: input.Keys, Limit: count + offset}
			limit.Input = top
			if below, late := deferItems(top.Input, plan.Operands(top)); len(late) > 0 && top.Limit <= maxDeferredRows {
				top.Input = below
				var above plan.Node = &limit
				for _, items := range late {
					above = rule.Extend(above, items...)
				}
				return above
			}
		}
	}
	return &limit
}

// maxDeferredRows is how many rows one thread may be left to compute items for.
const maxDeferredRows = 10_000

// deferItems takes from the projections at the top of n the items that the needed
// columns do not depend on. It returns them in the order in which they can run.
func deferItems(n plan.Node, needed plan.ColumnSet) (below plan.Node, late [][]plan.Item) {
	p, ok := n.(*plan.Project)
	if !ok {
		return n, nil
	}
	_, computed := rule.Split(p.Items, plan.Item.Kept)
	early, rest := rule.Split(computed, func(it plan.Item) bool {
		return needed.Has(it.ID) || plan.IsVolatile(it.Expr)
	})
	for _, it := range early {
		needed = needed.Union(plan.Reads(it.Expr))
	}
	below, late = deferItems(p.Input, needed)
	if len(rest) > 0 {
		late = append(late, rest)
	}
	return rule.Extend(below, early...), late
}
