package subquery

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// Decorrelate replaces lateral joins by ordinary ones wherever it can. What
// remains is volatile, recursive, or tells equal outer values apart.
func Decorrelate(c *rule.Context, n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		if j, ok := n.(*plan.Join); ok && j.Lateral {
			return decorrelate(c, *j)
		}
		return n
	})
}

func decorrelate(c *rule.Context, j plan.Join) plan.Node {
	outer := dependencies(&j)
	if j.Guard == nil {
		if len(outer) == 0 {
			j.Lateral = false
			if j.Kind == plan.InnerJoin && len(j.Right.Columns()) == 0 && isOneRow(j.Right) {
				return rule.Where(j.Left, j.On...)
			}
			return &j
		}
		if nearest := joinNearest(c, j, outer); nearest != nil {
			return nearest
		}
		if peeled := peel(c, j); peeled != nil {
			return peeled
		}
	}
	if len(outer) == 0 || plan.HasVolatile(j.Right) ||
		plan.IsOrdered(j.Right) && j.Kind <= plan.LeftJoin && rule.AtMostOneRow(j.Left) {
		return &j
	}
	if j.Guard == nil {
		h := hoister{Context: c, outer: plan.SetOf(outer...)}
		if right, conds, ok := h.hoist(j.Right); ok {
			j.Right, j.On, j.Lateral = right, slices.Concat(conds, j.On), false
			return &j
		}
	}
	if joined := joinThroughDomain(c, j, outer); joined != nil {
		return joined
	}
	return &j
}

func isOneRow(n plan.Node) bool {
	values, ok := n.(*plan.Values)
	return ok && len(values.Rows) == 1
}

// peel moves the top of the right side above the join, where it can read the
// left row as it is. It returns nil if that would change the result.
func peel(c *rule.Context, j plan.Join) plan.Node {
	on := j.On
	unpadded := j.Kind.YieldsRight() && len(on) == 0 && rule.ExactlyOneRow(j.Right)
	if j.Kind != plan.InnerJoin && !unpadded {
		return nil
	}
	rest := func(right plan.Node) plan.Node {
		kind := plan.InnerJoin
		if !isOneRow(right) {
			kind = j.Kind
		}
		return decorrelate(c, plan.Join{Kind: kind, Left: j.Left, Right: right, Lateral: true})
	}
	switch right := j.Right.(type) {
	case *plan.Project:
		items := append(plan.Keep(j.Left.Columns()...), right.Items...)
		return rule.Where(&plan.Project{Input: rest(right.Input), Items: items}, on...)
	case *plan.Filter:
		return rule.Where(rest(right.Input), slices.Concat(right.Conds, on)...)
	case *plan.Unnest:
		unnest := &plan.Unnest{Input: rest(right.Input), Calls: right.Calls, Ordinality: right.Ordinality}
		return rule.Where(unnest, on...)
	case *plan.Aggregate:
		if len(right.Keys) == 0 && !plan.HasVolatile(right) {
			return joinAggregate(c, j, right)
		}
	}
	return nil
}

// joinAggregate joins each left row with its group of an aggregate that has no
// keys. A left row that has no group gets what the functions make of no rows.
func joinAggregate(c *rule.Context, j plan.Join, a *plan.Aggregate) plan.Node {
	d := newDependent(c, j, dependencies(&j))
	if d == nil {
		return nil
	}
	grouped, copies, items := d.groupByDomain(a)
	if d.stuck {
		return nil
	}
	kind := plan.LeftJoin
	if plan.IsOrdered(j.Left) {
		kind = plan.SingleJoin
	}
	joined := &plan.Join{Kind: kind, Left: j.Left, Right: grouped, On: sameValues(d.outer, copies)}
	return rule.Where(&plan.Project{Input: joined, Items: append(plan.Keep(j.Left.Columns()...), items...)}, j.On...)
}

func joinThroughDomain(c *rule.Context, j plan.Join, outer []plan.Column) plan.Node {
	d := newDependent(c, j, outer)
	if d == nil {
		return nil
	}
	right, copies := d.push(j.Right)
	if d.stuck {
		return nil
	}
	on := sameValues(outer, copies)
	if j.Guard != nil {
		var guard plan.Column
		j.Left, guard = c.Compute(j.Left, "guard", j.Guard)
		on = append(on, guard.Ref())
	}
	j.Right, j.On, j.Lateral, j.Guard = right, append(on, j.On...), false, nil
	return &j
}

func sameValues(left, right []plan.Column) []plan.Expr {
	conds := make([]plan.Expr, len(left))
	for i := range left {
		conds[i] = &plan.Compare{Op: plan.NotDistinct, Left: left[i].Ref(), Right: right[i].Ref()}
	}
	return conds
}

// PrepareLateral puts the lateral joins that remain in the form that the engine
// runs: with the whole condition within the right side, which yields no more
// rows than are needed.
func PrepareLateral(c *rule.Context, n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		original, ok := n.(*plan.Join)
		if !ok || !original.Lateral || original.IsBatched() {
			return n
		}
		j := withConditionOnRight(c, *original)
		switch {
		case j.Test != nil:
		case j.Kind == plan.SingleJoin:
			j.Right = &plan.Limit{Input: j.Right, Count: plan.Int8(2)}
		case !j.Kind.YieldsRight():
			j.Right = &plan.Limit{Input: j.Right, Count: plan.Int8(1)}
		}
		return &j
	})
}

// withConditionOnRight moves a lateral join's condition into its right side, and makes its test a column of that.
func withConditionOnRight(c *rule.Context, j plan.Join) plan.Join {
	j.Right, j.On = rule.Where(j.Right, j.On...), nil
	if j.Test != nil {
		var test plan.Column
		j.Right, test = c.Compute(j.Right, "test", j.Test)
		j.Test = test.Ref()
	}
	return j
}
