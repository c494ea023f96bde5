package subquery

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/estimate"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// joinNearest makes an as-of join of a subquery that asks for the last row before the left one,
// or the first after. Any other plan goes through all those rows. It returns nil for other subqueries.
func joinNearest(c *rule.Context, j plan.Join, outer []plan.Column) plan.Node {
	if !j.Kind.YieldsRight() || len(j.On) > 0 || plan.IsOrdered(j.Left) || plan.HasVolatile(j.Right) {
		return nil
	}
	rows, order, items := firstOf(j.Right)
	if rows == nil {
		return nil
	}
	right, conds, ok := hoister{Context: c, outer: plan.SetOf(outer...)}.hoist(rows)
	if !ok || c.PlanCanFail(right) {
		return nil
	}
	nearest := &plan.Join{Kind: plan.LeftAsOfJoin, Left: j.Left, Right: right}
	if j.Kind == plan.InnerJoin && items == nil {
		nearest.Kind = plan.AsOfJoin
	}
	for _, cond := range conds {
		compare, ok := rule.Comparison(cond, rule.Outputs(j.Left), rule.Outputs(right))
		isBound := ok && compare.Op.IsInequality() && plan.Equal(compare.Right, order.Ref()) &&
			order.Descending == (compare.Op == plan.Gt || compare.Op == plan.Ge)
		if isBound && nearest.AsOf.Left == nil && !c.CanFail(cond) {
			nearest.AsOf = plan.Inequality{Op: compare.Op, Left: compare.Left, Right: compare.Right}
		} else {
			nearest.On = append(nearest.On, cond)
		}
	}
	if nearest.AsOf.Left == nil || !isWorthSorting(c, nearest) {
		return nil
	}
	return rule.Extend(nearest, items...)
}

// firstOf recognises a plan that yields the first of some rows in the order of one column. If that is
// a min or a max, which has a row even if they are none, items gives its result.
func firstOf(n plan.Node) (rows plan.Node, order plan.SortKey, items []plan.Item) {
	switch n := n.(type) {
	case *plan.Limit:
		unsorted, keys, ok := exposeOrder(n.Input)
		if count, _ := rule.RowCount(n.Count); ok && count == 1 && n.Offset == nil && len(keys) == 1 {
			return unsorted, keys[0], nil
		}
	case *plan.Aggregate:
		if len(n.Keys) > 0 || len(n.Calls) != 1 {
			break
		}
		call := n.Calls[0]
		if slices.Contains([]string{"min", "max"}, call.Func.Name) && len(call.Args) == 1 && call.Filter.ID == 0 &&
			call.T.Interchangeable(call.Args[0].T) && !rule.HasVariants(call.Args[0]) {
			order = plan.SortKey{Column: call.Args[0], Descending: call.Func.Name == "max"}
			return n.Input, order, []plan.Item{{Column: call.Column, Expr: &plan.Cast{Arg: order.Ref(), T: call.T}}}
		}
	}
	return nil, order, nil
}

// isWorthSorting reports whether the left rows will ask for most of the right side. An
// as-of join sorts all of that, where other plans read only the keys that are asked for.
func isWorthSorting(c *rule.Context, j *plan.Join) bool {
	const fewRows, leftRowsPerKey = 1 << 17, 4
	e, keys := estimate.New(c, j), 1.0
	for _, cond := range j.On {
		if equal, ok := rule.Equality(cond, rule.Outputs(j.Left), rule.Outputs(j.Right)); ok {
			keys *= e.DistinctOf(equal.Right)
		}
	}
	return e.Rows(j.Right) <= fewRows || e.Rows(j.Left) >= leftRowsPerKey*keys
}
