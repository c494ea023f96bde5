// Package physical makes the choices that only the engine cares about: each
// join's keys and build side, the runtime filters, and every node's ID.
package physical

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/estimate"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// Estimate notes on every node how many rows it is expected to yield.
func Estimate(c *rule.Context, root plan.Node) plan.Node {
	e := estimate.New(c, root)
	return annotate(root, func(original, copied plan.Node) { copied.Meta().Estimate = e.Rows(original) })
}

// Number gives every node its ID. Projections made since Estimate ran get
// their input's estimate.
func Number(_ *rule.Context, root plan.Node) plan.Node {
	var last int32
	return annotate(root, func(_, copied plan.Node) {
		last++
		copied.Meta().ID = last
		if p, ok := copied.(*plan.Project); ok {
			p.Estimate = p.Input.Meta().Estimate
		}
	})
}

// annotate copies the tree under n, and lets note change each copy, children first.
func annotate(n plan.Node, note func(original, copied plan.Node)) plan.Node {
	copied := plan.MapInputs(n, func(input plan.Node) plan.Node { return annotate(input, note) })
	if copied == n {
		copied = plan.Copy(n)
	}
	note(n, copied)
	return copied
}

// ChooseBuildSides puts the smaller input of each join in the hash table. It
// runs after Estimate and FindKeys.
func ChooseBuildSides(_ *rule.Context, root plan.Node) plan.Node {
	return mapJoins(root, func(j *plan.Join) {
		// Tracking matches on the build side costs a little, and loses the left rows' order.
		const trackingPenalty = 1.5
		switch left, right := rowsOf(j.Left), rowsOf(j.Right); {
		case j.Kind == plan.InnerJoin || j.Kind == plan.FullJoin:
			if left < right {
				swap(j)
			}
		case j.Kind.IsAsOf(): // It searches among the right rows.
		case j.NullAware || plan.IsOrdered(j):
		case len(j.Keys) > 0 || len(j.Searches) > 0 && j.Kind.YieldsRight():
			j.BuildLeft = left*trackingPenalty < right
		}
	})
}

func rowsOf(n plan.Node) float64 {
	if p, ok := n.(*plan.Project); ok {
		return rowsOf(p.Input)
	}
	return n.Meta().Estimate
}

func swap(j *plan.Join) {
	j.Left, j.Right = j.Right, j.Left
	keys := make([]plan.JoinKey, len(j.Keys))
	for i, k := range j.Keys {
		keys[i] = plan.JoinKey{Left: k.Right, Right: k.Left, NullsEqual: k.NullsEqual}
	}
	j.Keys = keys
}

// mapJoins lets change alter a copy of each join that is not lateral, lowest first.
func mapJoins(root plan.Node, change func(*plan.Join)) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		j, ok := n.(*plan.Join)
		if !ok || j.Lateral {
			return n
		}
		j = new(*j)
		change(j)
		return j
	})
}

// FindKeys makes the equalities in each join's condition its keys.
func FindKeys(c *rule.Context, root plan.Node) plan.Node {
	return mapJoins(root, func(j *plan.Join) {
		left, right := rule.Outputs(j.Left), rule.Outputs(j.Right)
		addKey := func(equal *plan.Compare) {
			var key plan.JoinKey
			j.Left, key.Left = c.Compute(j.Left, "", equal.Left)
			j.Right, key.Right = c.Compute(j.Right, "", equal.Right)
			key.NullsEqual = equal.Op == plan.NotDistinct &&
				!c.NeverNull(j.Left, key.Left) && !c.NeverNull(j.Right, key.Right)
			j.Keys = append(j.Keys, key)
		}
		if j.Test != nil && neverNull(c, j, j.Test) {
			j.On, j.Test = append(plan.Conjuncts(j.Test), j.On...), nil
		}
		_, j.On = rule.Split(j.On, func(cond plan.Expr) bool {
			equal, ok := rule.Equality(cond, left, right)
			if ok {
				addKey(equal)
			}
			return ok
		})
		if equal, ok := rule.Equality(j.Test, left, right); ok && equal.Op == plan.Eq && len(j.Keys)+len(j.On) == 0 {
			addKey(equal)
			j.Test, j.NullAware = nil, true
		}
	})
}

// neverNull reports whether a mark join's test only compares columns that hold no NULL.
func neverNull(c *rule.Context, j *plan.Join, test plan.Expr) bool {
	return !plan.Contains(test, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.And, *plan.Compare:
			return false
		case *plan.Ref:
			return !c.NeverNull(j.Left, e.Column) && !c.NeverNull(j.Right, e.Column)
		}
		return true
	})
}
