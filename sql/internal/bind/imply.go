package bind

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// impliesAll reports whether each of some conditions can be seen to follow from one of those given.
func impliesAll(given, wanted []plan.Expr) bool {
	for _, cond := range wanted {
		if !slices.ContainsFunc(given, func(known plan.Expr) bool { return implies(known, cond) }) {
			return false
		}
	}
	return true
}

// implies knows equal conditions, the terms of an OR, and comparisons of one value with constants.
func implies(known, wanted plan.Expr) bool {
	if plan.Equal(known, wanted) {
		return true
	}
	if or, ok := wanted.(*plan.Or); ok {
		return slices.ContainsFunc(or.Args, func(term plan.Expr) bool { return implies(known, term) })
	}
	a, aLimit := comparedWithConstant(known)
	if a == nil {
		return false
	}
	if plan.Equal(isNotNull(a.Left), wanted) {
		return true
	}
	b, bLimit := comparedWithConstant(wanted)
	if b == nil || !plan.Equal(a.Left, b.Left) || !aLimit.T.Interchangeable(bLimit.T) {
		return false
	}
	// The two limits cut the values into at most five ranges. Here the first
	// limit stands at 0 and the second at -2, 0 or 2, so each range has an integer.
	limit := -2 * max(-1, min(1, types.Compare(aLimit.T, aLimit.Value, bLimit.Value)))
	for value := -3; value <= 3; value++ {
		if holds(a.Op, value, 0) && !holds(b.Op, value, limit) {
			return false
		}
	}
	return true
}

func comparedWithConstant(e plan.Expr) (*plan.Compare, *plan.Const) {
	if c, ok := e.(*plan.Compare); ok && c.Op < plan.Distinct {
		if limit, ok := c.Right.(*plan.Const); ok && !limit.Value.Null {
			return c, limit
		}
	}
	return nil, nil
}

func holds(op plan.CompareOp, a, b int) bool {
	return [...]bool{plan.Eq: a == b, plan.Ne: a != b, plan.Lt: a < b, plan.Le: a <= b, plan.Gt: a > b, plan.Ge: a >= b}[op]
}
