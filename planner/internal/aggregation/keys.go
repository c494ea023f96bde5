package aggregation

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// NarrowKeys stops grouping by constants, and by expressions of other keys. They
// are computed once for each group instead.
func NarrowKeys(_ *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok {
			return n
		}
		p, ok := a.Input.(*plan.Project)
		if !ok {
			return n
		}
		_, plain := rule.Split(a.Keys, rule.HasVariants)
		determining, keys := plan.SetOf(plain...), plan.SetOf(a.Keys...)
		operands := plan.Operands(&plan.Aggregate{Calls: a.Calls})
		derived, others := rule.Split(p.Items, func(it plan.Item) bool {
			return !it.Kept() && keys.Has(it.ID) && !operands.Has(it.ID) &&
				plan.Reads(it.Expr).SubsetOf(determining) && !plan.IsVolatile(it.Expr)
		})
		below := &plan.Project{Input: p.Input, Items: others}
		narrowed := &plan.Aggregate{Input: below, Keys: rule.Outputs(below).Pick(a.Keys), Calls: a.Calls}
		// With no key left there would be a group even without rows.
		if len(derived) == 0 || len(narrowed.Keys) == 0 {
			return n
		}
		return rule.Extend(narrowed, derived...)
	})
}
