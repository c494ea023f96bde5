package rewrite

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// RemoveBarriers drops each [plan.Barrier].
// No later rule may move an expression that can fail below a filter or a join.
func RemoveBarriers(_ *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		if barrier, ok := n.(*plan.Barrier); ok {
			return barrier.Input
		}
		return n
	})
}
