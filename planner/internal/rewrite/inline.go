package rewrite

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// InlineCTEs puts a CTE that is read once in its reader's place, where filters
// can reach it, and drops one that is never read.
func InlineCTEs(_ *rule.Context, n plan.Node) plan.Node {
	return everywhere(n, func(n plan.Node) plan.Node {
		with, ok := n.(*plan.With)
		if !ok {
			return n
		}
		readers := 0
		plan.Walk(with.Body, func(n plan.Node) {
			if shared, ok := n.(*plan.Shared); ok && shared.Key == with.Key {
				readers++
			}
		})
		if readers == 0 {
			return with.Body
		}
		if readers > 1 || with.Materialize || plan.HasVolatile(with.Def) {
			return n
		}
		return everywhere(with.Body, func(n plan.Node) plan.Node {
			shared, ok := n.(*plan.Shared)
			if !ok || shared.Key != with.Key {
				return n
			}
			items := make([]plan.Item, len(shared.Cols))
			for i, column := range shared.Cols {
				items[i] = plan.Item{Column: column, Expr: shared.From[i].Ref()}
			}
			return &plan.Project{Input: with.Def, Items: items}
		})
	})
}

// everywhere is rule.BottomUp, entering subqueries too.
func everywhere(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		return f(rule.MapSubqueries(n, func(sub *plan.Subquery) plan.Node { return everywhere(sub.Input, f) }))
	})
}
