package physical

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PrepareAsOf makes both sides of each as-of join's inequality columns, which
// the engine sorts and searches by.
func PrepareAsOf(c *rule.Context, root plan.Node) plan.Node {
	return mapJoins(root, func(j *plan.Join) {
		if !j.Kind.IsAsOf() {
			return
		}
		// A left row that fails a condition of its own would try every right row.
		// With NULL to search for, it tries none.
		right := rule.Outputs(j.Right)
		var own []plan.Expr
		own, j.On = rule.Split(j.On, func(e plan.Expr) bool {
			return !plan.Reads(e).Intersects(right) && !plan.IsVolatile(e)
		})
		if len(own) > 0 {
			when, t := plan.When{Cond: plan.AllOf(own), Result: j.AsOf.Left}, j.AsOf.Left.Type()
			j.AsOf.Left = &plan.Case{Whens: []plan.When{when}, Else: plan.Null(t), T: t}
		}
		var sought, sorted plan.Column
		j.Left, sought = c.Compute(j.Left, "", j.AsOf.Left)
		j.Right, sorted = c.Compute(j.Right, "", j.AsOf.Right)
		j.AsOf.Left, j.AsOf.Right = sought.Ref(), sorted.Ref()
	})
}
