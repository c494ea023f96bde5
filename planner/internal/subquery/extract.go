// Package subquery turns subqueries into joins.
//
// [Extract] replaces each subquery in an expression by a column of a join with
// it. Where the subquery reads the outer row, that join is lateral: it would
// have to run its right side once per row. [Decorrelate] then removes that
// need, by the method of Neumann and Kemper's "Unnesting Arbitrary Queries":
// the right side is joined with the domain of distinct outer values, and that
// join is pushed down until nothing below it reads the outer row.
package subquery

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// Extract returns n without subqueries in its expressions.
func Extract(c *rule.Context, n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		found := false
		plan.EachExpr(n, func(e plan.Expr) { found = found || plan.HasSubquery(e) })
		if !found {
			return n
		}
		switch n := n.(type) {
		case *plan.Filter:
			return extractFromFilter(c, n.Input, n.Conds)
		case *plan.Project:
			x := &extractor{Context: c, input: n.Input}
			items := plan.MapExprs(n, func(e plan.Expr) plan.Expr { return x.expr(e, nil) }).(*plan.Project).Items
			return &plan.Project{Input: x.input, Items: items}
		case *plan.Join:
			return extractFromJoin(c, *n)
		case *plan.Values:
			return Extract(c, asUnion(c, n))
		}
		c.Fail(pgerror.Internal("a subquery in %T", n))
		return n
	})
}

// extractor joins subqueries to input, one after another.
type extractor struct {
	*rule.Context
	input plan.Node
}

func extractFromFilter(c *rule.Context, input plan.Node, conds []plan.Expr) plan.Node {
	// As in PostgreSQL, the cheap conditions come first and guard the subqueries.
	later, first := rule.Split(conds, plan.HasSubquery)
	x := &extractor{Context: c, input: rule.Where(input, first...)}
	for _, cond := range later {
		test, kind := cond, plan.SemiJoin
		if not, ok := cond.(*plan.Not); ok {
			test, kind = not.Arg, plan.AntiJoin
		}
		sub, ok := test.(*plan.Subquery)
		switch {
		case ok && sub.Kind == plan.ExistsSubquery:
			x.attach(&plan.Join{Kind: kind}, sub, nil)
		case ok && sub.Kind == plan.AnySubquery && kind == plan.SemiJoin:
			x.attach(&plan.Join{Kind: kind, On: plan.Conjuncts(x.expr(sub.Test, nil))}, sub, nil)
		default:
			cond = x.expr(cond, nil)
			x.input = rule.Where(x.input, cond)
		}
	}
	return x.input
}

func extractFromJoin(c *rule.Context, j plan.Join) plan.Node {
	var conds []plan.Expr
	conds, j.On = rule.Split(j.On, plan.HasSubquery)
	if j.Kind == plan.InnerJoin {
		return extractFromFilter(c, &j, conds)
	}
	left, right := rule.Outputs(j.Left), rule.Outputs(j.Right)
	leftSide, rightSide := &extractor{c, j.Left}, &extractor{c, j.Right}
	var toOneSide func(e plan.Expr) plan.Expr
	toOneSide = func(e plan.Expr) plan.Expr {
		switch reads := plan.Reads(e); {
		case !plan.HasSubquery(e):
			return e
		case !reads.Intersects(left):
			return rightSide.expr(e, nil)
		case !reads.Intersects(right):
			return leftSide.expr(e, nil)
		}
		if _, ok := e.(*plan.Let); ok { // Its subqueries may read its name, which neither side has.
			return e
		}
		return plan.MapArgs(e, toOneSide)
	}
	for _, cond := range conds {
		j.On = append(j.On, toOneSide(cond))
	}
	if j.Kind.IsAsOf() {
		j.AsOf.Left, j.AsOf.Right = leftSide.expr(j.AsOf.Left, nil), rightSide.expr(j.AsOf.Right, nil)
	}
	j.Left, j.Right = leftSide.input, rightSide.input
	if !slices.ContainsFunc(j.On, plan.HasSubquery) {
		return &j
	}
	switch {
	case j.Kind == plan.FullJoin:
		c.Fail(pgerror.Unsupported("a subquery that reads both sides of a FULL JOIN in its condition"))
	case j.Kind.IsAsOf():
		c.Fail(pgerror.Unsupported("a subquery that reads both sides of an ASOF JOIN in its condition"))
	}
	j.Right, j.On, j.Lateral = extractFromFilter(c, j.Right, j.On), nil, true
	return &j
}

// asUnion returns values as a union with a projection for each row.
func asUnion(c *rule.Context, values *plan.Values) plan.Node {
	union := &plan.Union{Cols: values.Cols}
	for _, row := range values.Rows {
		project := &plan.Project{Input: plan.OneRow()}
		for i, e := range row {
			project.Items = append(project.Items, plan.Item{
				Column: c.IDs.Column(values.Cols[i].Name, values.Cols[i].T), Expr: e,
			})
		}
		union.Inputs, union.From = append(union.Inputs, project), append(union.From, project.Columns())
	}
	return union
}

// expr returns e without subqueries. guards are the conditions under which e runs.
func (x *extractor) expr(e plan.Expr, guards []plan.Expr) plan.Expr {
	if !plan.HasSubquery(e) {
		return e
	}
	isNot := func(value bool) func(plan.Expr) plan.Expr {
		return func(e plan.Expr) plan.Expr { return &plan.Compare{Op: plan.Distinct, Left: e, Right: plan.Bool(value)} }
	}
	switch e := e.(type) {
	case *plan.And:
		return &plan.And{Args: x.sequence(e.Args, guards, isNot(false))}
	case *plan.Or:
		return &plan.Or{Args: x.sequence(e.Args, guards, isNot(true))}
	case *plan.Coalesce:
		isNull := func(e plan.Expr) plan.Expr { return &plan.IsNull{Arg: e} }
		return &plan.Coalesce{T: e.T, Args: x.sequence(e.Args, guards, isNull)}
	case *plan.Case:
		result := &plan.Case{T: e.T}
		for _, when := range e.Whens {
			cond := x.expr(when.Cond, guards)
			result.Whens = append(result.Whens, plan.When{
				Cond: cond, Result: x.expr(when.Result, append(slices.Clip(guards), cond)),
			})
			guards = append(slices.Clip(guards), isNot(true)(cond))
		}
		result.Else = x.expr(e.Else, guards)
		return result
	case *plan.Let:
		value := x.expr(e.Value, guards)
		if !plan.HasSubquery(e.Body) {
			return &plan.Let{Name: e.Name, Value: value, Body: e.Body}
		}
		// The guards within the body may read the name, so it becomes a real column.
		guarded := &plan.Case{
			T: e.Name.T, Whens: []plan.When{{Cond: plan.AllOf(guards), Result: value}}, Else: plan.Null(e.Name.T),
		}
		name := x.IDs.Column(e.Name.Name, e.Name.T)
		x.input = rule.Extend(x.input, plan.Item{Column: name, Expr: guarded})
		return x.expr(plan.Substitute(e.Body, map[plan.ColumnID]plan.Expr{e.Name.ID: name.Ref()}), guards)
	case *plan.Subquery:
		return x.subquery(e, guards)
	}
	return plan.MapArgs(e, func(arg plan.Expr) plan.Expr { return x.expr(arg, guards) })
}

// sequence extracts from operands of which each runs only if goesOn holds for those before.
func (x *extractor) sequence(args, guards []plan.Expr, goesOn func(plan.Expr) plan.Expr) []plan.Expr {
	extracted := make([]plan.Expr, len(args))
	guards = slices.Clip(guards)
	for i, arg := range args {
		extracted[i] = x.expr(arg, guards)
		guards = append(guards, goesOn(extracted[i]))
	}
	return extracted
}

func (x *extractor) subquery(sub *plan.Subquery, guards []plan.Expr) plan.Expr {
	if sub.Kind == plan.ScalarSubquery {
		x.attach(&plan.Join{Kind: plan.SingleJoin}, sub, guards)
		return sub.Result.Ref()
	}
	j := &plan.Join{Kind: plan.MarkJoin, Mark: x.IDs.Column("found", types.Bool)}
	if sub.Kind == plan.AnySubquery {
		j.Test = x.expr(sub.Test, guards)
	}
	x.attach(j, sub, guards)
	return j.Mark.Ref()
}

// attach completes j as the join of the input with a subquery.
func (x *extractor) attach(j *plan.Join, sub *plan.Subquery, guards []plan.Expr) {
	j.Left, j.Right = x.input, Extract(x.Context, sub.Input)
	canFail := x.PlanCanFail(j.Right) || plan.HasVolatile(j.Right) ||
		j.Kind == plan.SingleJoin && !rule.AtMostOneRow(j.Right) || j.Test != nil && x.CanFail(j.Test)
	// A volatile guard would not give the same answer here as in its own place.
	if guard := plan.AllOf(slices.Clone(guards)); canFail && len(guards) > 0 && !plan.IsVolatile(guard) {
		j.Guard = guard
	}
	j.Lateral = j.Guard != nil || len(dependencies(j)) > 0
	x.input = j
	if j.Kind == plan.SingleJoin && !j.Lateral && rule.ExactlyOneRow(j.Right) && !canFail && !plan.IsOrdered(j.Left) {
		j.Kind = plan.InnerJoin
	}
}

// dependencies returns the columns of a join's left side that its right side reads.
func dependencies(j *plan.Join) []plan.Column {
	return rule.Outputs(j.Left).Pick(plan.OuterColumns(j.Right))
}
