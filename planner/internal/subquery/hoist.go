package subquery

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// hoister handles the commonest subqueries, which read the outer row only in
// filters near their top. Those filters can simply become the join's condition.
type hoister struct {
	*rule.Context
	outer plan.ColumnSet
}

func readsAny(n plan.Node, columns plan.ColumnSet) bool {
	return plan.SetOf(plan.OuterColumns(n)...).Intersects(columns)
}

// hoist returns n without the conditions that read the outer row, and those.
func (h hoister) hoist(n plan.Node) (rest plan.Node, conds []plan.Expr, ok bool) {
	if !readsAny(n, h.outer) {
		return n, nil, true
	}
	// A condition that can fail might be guarded by a hoisted one, so it goes too.
	mustGo := func(e plan.Expr) bool { return plan.Reads(e).Intersects(h.outer) || h.CanFail(e) }
	switch n := n.(type) {
	case *plan.Filter:
		rest, conds, ok = h.hoist(n.Input)
		hoisted, kept := rule.Split(n.Conds, mustGo)
		return rule.Where(rest, kept...), append(conds, hoisted...), ok
	case *plan.Project:
		if slices.ContainsFunc(n.Items, func(it plan.Item) bool { return mustGo(it.Expr) }) {
			break
		}
		if rest, conds, ok = h.hoist(n.Input); ok {
			hidden := plan.Reads(conds...).Minus(rule.Outputs(n)).Pick(rest.Columns())
			return &plan.Project{Input: rest, Items: append(plan.Keep(hidden...), n.Items...)}, conds, true
		}
	case *plan.Join:
		if !n.Lateral && n.Kind != plan.FullJoin && n.Kind != plan.SingleJoin {
			return h.hoistFromJoin(*n, mustGo)
		}
	}
	return nil, nil, false
}

func (h hoister) hoistFromJoin(j plan.Join, mustGo func(plan.Expr) bool) (_ plan.Node, conds []plan.Expr, ok bool) {
	if j.Left, conds, ok = h.hoist(j.Left); !ok {
		return nil, nil, false
	}
	if j.Kind != plan.InnerJoin {
		return &j, conds, !readsAny(&j, h.outer) && !slices.ContainsFunc(j.On, mustGo)
	}
	var fromRight, fromOn []plan.Expr
	j.Right, fromRight, ok = h.hoist(j.Right)
	fromOn, j.On = rule.Split(j.On, mustGo)
	return &j, slices.Concat(conds, fromRight, fromOn), ok
}
