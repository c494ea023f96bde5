package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// RemoveAliases replaces each column that only renames another by that other,
// and drops the projections that are then left computing nothing, so that they
// do not stand between joins.
func RemoveAliases(_ *rule.Context, root plan.Node) plan.Node {
	originals := map[plan.ColumnID]plan.Column{}
	plan.Walk(root, func(n plan.Node) {
		p, ok := n.(*plan.Project)
		if !ok {
			return
		}
		inputs := rule.Outputs(p.Input)
		for _, item := range p.Items {
			if ref, ok := item.Expr.(*plan.Ref); ok && !item.Kept() && inputs.Has(ref.ID) {
				originals[item.ID] = ref.Column
			}
		}
	})
	if len(originals) > 0 {
		root = plan.Rename(root, func(c plan.Column) plan.Column {
			for original, ok := originals[c.ID]; ok; original, ok = originals[c.ID] {
				c = original
			}
			return c
		})
	}
	return projected(root.Columns(), rule.BottomUp(root, func(n plan.Node) plan.Node {
		if p, ok := n.(*plan.Project); ok && rule.ComputesNothing(p) {
			return p.Input
		}
		return n
	}))
}

// projected is withColumns for the root, which stays a projection.
func projected(columns []plan.Column, n plan.Node) plan.Node {
	if p, ok := withColumns(columns, n).(*plan.Project); ok {
		return p
	}
	return &plan.Project{Input: n, Items: plan.Keep(columns...)}
}

// withColumns returns n with exactly the given columns, in order.
func withColumns(columns []plan.Column, n plan.Node) plan.Node {
	if slices.EqualFunc(columns, n.Columns(), func(a, b plan.Column) bool { return a.ID == b.ID }) {
		return n
	}
	return &plan.Project{Input: n, Items: plan.Keep(columns...)}
}
