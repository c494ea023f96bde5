package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// cutAsOf returns the left input of a join, and the call that stands for its ASOF, if any.
func cutAsOf(j *pg.JoinExpr) (left *pg.Node, asOf *pg.FuncCall) {
	if marked := j.Larg.GetJoinExpr(); marked != nil && marked.Quals == nil && marked.Alias == nil {
		if asOf := shorthandInFrom(marked.Rarg, parse.AsOfJoin); asOf != nil {
			return marked.Larg, asOf
		}
	}
	return j.Larg, nil
}

// makeAsOf turns node, the ordinary join that j would be without ASOF, into an as-of join.
func (b *binder) makeAsOf(j *pg.JoinExpr, node *plan.Join, at int32) {
	switch {
	case j.Jointype == pg.JoinType_JOIN_RIGHT || j.Jointype == pg.JoinType_JOIN_FULL:
		b.report(pgerror.Unsupported("a RIGHT or FULL ASOF JOIN").
			WithHint("Use ASOF JOIN or ASOF LEFT JOIN. To call a table asof, write AS asof."), at)
	case node.Lateral:
		b.unsupported(at, "an ASOF JOIN whose right side reads its left")
	}
	if b.err != nil {
		return
	}
	if node.Kind == plan.LeftJoin {
		node.Kind = plan.LeftAsOfJoin
	} else {
		node.Kind = plan.AsOfJoin
	}
	if len(j.UsingClause) > 0 {
		last := len(node.On) - 1
		equal := node.On[last].(*plan.Compare)
		node.AsOf, node.On = plan.Inequality{Op: plan.Ge, Left: equal.Left, Right: equal.Right}, node.On[:last]
		return
	}
	left, right := plan.SetOf(node.Left.Columns()...), plan.SetOf(node.Right.Columns()...)
	node.On = slices.DeleteFunc(slices.Clone(node.On), func(cond plan.Expr) bool {
		found, ok := inequalityOf(cond, left, right)
		if ok && node.AsOf.Left != nil {
			b.report(pgerror.New(pgerror.SyntaxError, "ASOF JOIN has more than one inequality between its two sides").
				WithHint("Keep the one that says which row is nearest, and test the others in WHERE."),
				max(b.locate(cond), at))
		}
		if ok {
			node.AsOf = found
		}
		return ok
	})
	if node.AsOf.Left == nil {
		b.report(pgerror.New(pgerror.SyntaxError, "ASOF JOIN needs an inequality between its two sides").
			WithHint("Add one such as l.time >= r.time. To call a table asof, write AS asof."), at)
	}
}

// inequalityOf recognises a condition that orders a value of the left columns against one of the right.
func inequalityOf(cond plan.Expr, left, right plan.ColumnSet) (plan.Inequality, bool) {
	c, ok := cond.(*plan.Compare)
	if !ok || c.Op < plan.Lt || c.Op > plan.Ge {
		return plan.Inequality{}, false
	}
	readsOnly := func(e plan.Expr, side, other plan.ColumnSet) bool {
		reads := plan.Reads(e)
		return reads.Intersects(side) && !reads.Intersects(other)
	}
	found := plan.Inequality{Op: c.Op, Left: c.Left, Right: c.Right}
	if readsOnly(c.Left, right, left) {
		found = plan.Inequality{Op: c.Op.Flipped(), Left: c.Right, Right: c.Left}
	}
	return found, readsOnly(found.Left, left, right) && readsOnly(found.Right, right, left)
}
