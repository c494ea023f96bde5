package rewrite

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// RemoveJoins drops each left join that matches no row twice, and whose right
// columns nothing reads. Queries of a wide view have many.
func RemoveJoins(c *rule.Context, root plan.Node) plan.Node {
	hasLeftJoin := false
	plan.Walk(root, func(n plan.Node) {
		j, ok := n.(*plan.Join)
		hasLeftJoin = hasLeftJoin || ok && j.Kind == plan.LeftJoin
	})
	if !hasLeftJoin {
		return root
	}
	removed := false
	p := pruner{sharedUses: map[int32]plan.ColumnSet{}}
	p.isIdle = func(j *plan.Join, needed plan.ColumnSet) bool {
		unread := !needed.Intersects(rule.Outputs(j.Right))
		idle := j.Kind == plan.LeftJoin && unread && rule.MatchesOnce(j) && !hasEffects(j)
		removed = removed || idle
		return idle
	}
	pruned := p.prune(root, rule.Outputs(root))
	if !removed {
		return root
	}
	// Pruning leaves projections between the other joins.
	return RemoveAliases(c, projected(root.Columns(), pruned))
}

// hasEffects reports whether it might be noticed that a join's conditions and right input have not run.
func hasEffects(j *plan.Join) bool {
	effects := false
	plan.Walk(&plan.Filter{Input: j.Right, Conds: j.On}, func(n plan.Node) {
		effects = effects || !n.Traits().Pure
		plan.EachExpr(n, func(e plan.Expr) { effects = effects || plan.IsVolatile(e) })
	})
	return effects
}
