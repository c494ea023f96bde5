package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// pushIntoJoin is the part of PushFilters for joins.
func (p pusher) pushIntoJoin(n *plan.Join, conds []plan.Expr) plan.Node {
	if lowered := lowerScalar(n, conds); lowered != nil {
		return p.push(lowered, conds)
	}
	j := strengthen(*n, conds)
	left, right := rule.Outputs(j.Left), rule.Outputs(j.Right)
	notLeft := right.Union(plan.SetOf(j.Mark))
	avoids := func(columns plan.ColumnSet) func(plan.Expr) bool {
		return func(e plan.Expr) bool { return !plan.Reads(e).Intersects(columns) && !plan.IsVolatile(e) }
	}
	var toLeft, toRight []plan.Expr
	switch {
	case j.Kind == plan.FullJoin:
	case j.Lateral:
		toLeft, conds = rule.Split(conds, avoids(notLeft))
	case j.Kind == plan.InnerJoin:
		all := slices.Concat(j.On, conds)
		all = withImplied(all, all)
		toLeft, all = rule.Split(all, avoids(right))
		toRight, j.On = rule.Split(all, avoids(left))
		toLeft, toRight, conds = p.withNarrowed(toLeft, j.On, right), p.withNarrowed(toRight, j.On, left), nil
	default:
		toLeft, conds = rule.Split(conds, avoids(notLeft))
		// The condition of a subquery must not fail on rows that no left row asks for.
		toRight, j.On = rule.Split(j.On, func(e plan.Expr) bool {
			return avoids(left)(e) && (j.Kind == plan.LeftJoin || j.Kind.IsAsOf() || !p.CanFail(e))
		})
		implied, _ := rule.Split(withImplied(slices.Concat(toLeft, j.On), j.On), func(e plan.Expr) bool {
			return plan.Reads(e).Intersects(right) && avoids(left)(e) && !p.CanFail(e) && !rule.HasExpr(toRight, e)
		})
		toRight = append(toRight, implied...)
	}
	if !j.Lateral && (j.Kind == plan.InnerJoin || j.Kind == plan.SemiJoin) {
		j.Left, j.Right = strengthenAll(j.Left, j.On), strengthenAll(j.Right, j.On)
	}
	j.Left, j.Right = p.push(j.Left, toLeft), p.push(j.Right, toRight)
	return rule.Where(&j, conds...)
}

// lowerScalar moves the join with an uncorrelated scalar subquery to the side
// of an inner join that conds compare its value with, so that they can follow.
// It returns nil if there is no such side.
func lowerScalar(j *plan.Join, conds []plan.Expr) plan.Node {
	left, between := j.Left, []plan.Expr(nil)
	if f, ok := left.(*plan.Filter); ok && !slices.ContainsFunc(f.Conds, plan.IsVolatile) {
		left, between = f.Input, f.Conds
	}
	inner, ok := left.(*plan.Join)
	if !ok || j.Kind != plan.SingleJoin || j.Lateral || len(j.On) > 0 || inner.Kind != plan.InnerJoin || inner.Lateral {
		return nil
	}
	value, lowered := rule.Outputs(j.Right), *inner
	for _, side := range []*plan.Node{&lowered.Left, &lowered.Right} {
		available := rule.Outputs(*side).Union(value)
		testsValue := func(e plan.Expr) bool {
			reads := plan.Reads(e)
			return reads.Intersects(value) && reads.SubsetOf(available)
		}
		if slices.ContainsFunc(conds, testsValue) {
			*side = &plan.Join{Kind: plan.SingleJoin, Left: *side, Right: j.Right}
			return rule.Where(&lowered, between...)
		}
	}
	return nil
}

// strengthen stops an outer join from padding rows that conds would drop.
func strengthen(j plan.Join, conds []plan.Expr) plan.Join {
	if j.Lateral || j.Kind != plan.LeftJoin && j.Kind != plan.FullJoin {
		return j
	}
	if j.Kind == plan.FullJoin && rule.RejectsNulls(conds, rule.Outputs(j.Right)) {
		j.Left, j.Right = j.Right, j.Left
	}
	if j.Kind == plan.FullJoin && rule.RejectsNulls(conds, rule.Outputs(j.Left)) {
		j.Kind = plan.LeftJoin
	}
	if j.Kind == plan.LeftJoin && rule.RejectsNulls(conds, rule.Outputs(j.Right)) {
		j.Kind = plan.InnerJoin
	}
	return j
}

// strengthenAll is strengthen for all the joins at the top of n, given the condition of a join above them.
func strengthenAll(n plan.Node, conds []plan.Expr) plan.Node {
	j, ok := n.(*plan.Join)
	if !ok || j.Lateral || j.Kind.IsAsOf() || j.Kind > plan.FullJoin || len(conds) == 0 {
		return n
	}
	if strong := strengthen(*j, conds); strong.Kind != j.Kind {
		j = new(strong)
	}
	return plan.MapInputs(j, func(input plan.Node) plan.Node {
		if j.Kind == plan.InnerJoin || j.Kind == plan.LeftJoin && input == j.Left {
			return strengthenAll(input, conds)
		}
		return input
	})
}

// withImplied adds, for each comparison of a column with constants in conds,
// the same for every column that equalities make equal to it.
func withImplied(conds, equalities []plan.Expr) []plan.Expr {
	all := slices.Clip(conds)
	for _, class := range rule.EqualClasses(equalities) {
		for _, cond := range conds {
			column, ok := restrictedColumn(cond)
			if !ok || plan.IndexOf(class, column.ID) < 0 {
				continue
			}
			for _, other := range class {
				implied := plan.Substitute(cond, map[plan.ColumnID]plan.Expr{column.ID: other.Ref()})
				if !rule.HasExpr(all, implied) {
					all = append(all, implied)
				}
			}
		}
	}
	return all
}

func restrictedColumn(cond plan.Expr) (plan.Column, bool) {
	if in, ok := cond.(*plan.InList); ok {
		if ref, ok := in.Arg.(*plan.Ref); ok {
			return ref.Column, true
		}
	}
	column, _, _, ok := plan.ColumnComparison(cond)
	return column, ok
}

// withNarrowed adds to conds what each OR in on requires of the columns that
// are not in other.
func (p pusher) withNarrowed(conds, on []plan.Expr, other plan.ColumnSet) []plan.Expr {
	conds = slices.Clip(conds)
	for _, cond := range on {
		if narrowed := p.narrowed(cond, other); narrowed != nil && !rule.HasExpr(conds, narrowed) {
			conds = append(conds, conjuncts([]plan.Expr{simplifier{Context: p.Context}.expr(narrowed)})...)
		}
	}
	return conds
}

// narrowed returns a harmless condition that e implies and that reads none of
// other, or nil.
func (p pusher) narrowed(e plan.Expr, other plan.ColumnSet) plan.Expr {
	var parts []plan.Expr
	switch e := e.(type) {
	case *plan.Or:
		for _, arg := range e.Args {
			part := p.narrowed(arg, other)
			if part == nil {
				return nil
			}
			parts = append(parts, part)
		}
		return anyOf(parts)
	case *plan.And:
		for _, arg := range e.Args {
			if part := p.narrowed(arg, other); part != nil {
				parts = append(parts, part)
			}
		}
		if len(parts) > 0 {
			return plan.AllOf(parts)
		}
	default:
		if !plan.Reads(e).Intersects(other) && p.IsHarmless(e) {
			return e
		}
	}
	return nil
}
