package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// logic simplifies AND, or OR if the decisive value is true.
func (s simplifier) logic(args []plan.Expr, decisive bool) plan.Expr {
	var terms []plan.Expr
	for _, arg := range args {
		arg = s.expr(arg)
		switch {
		case isBool(arg, decisive):
			return arg
		case isBool(arg, !decisive):
		case decisive:
			terms = append(terms, disjuncts(arg)...)
		default:
			terms = append(terms, plan.Conjuncts(arg)...)
		}
	}
	if decisive {
		return s.factor(mergeEqualities(terms))
	}
	return plan.AllOf(terms)
}

func disjuncts(e plan.Expr) []plan.Expr {
	if or, ok := e.(*plan.Or); ok {
		return or.Args
	}
	return []plan.Expr{e}
}

func anyOf(terms []plan.Expr) plan.Expr {
	switch len(terms) {
	case 0:
		return plan.Bool(false)
	case 1:
		return terms[0]
	}
	return &plan.Or{Args: terms}
}

// mergeEqualities turns the terms of an OR that equate one column with
// constants into a single IN list.
func mergeEqualities(terms []plan.Expr) []plan.Expr {
	var merged []plan.Expr
	lists, at := map[plan.ColumnID]*plan.InList{}, map[plan.ColumnID]int{}
	for _, term := range terms {
		column, op, value, ok := plan.ColumnComparison(term)
		switch list := lists[column.ID]; {
		case !ok || op != plan.Eq:
			merged = append(merged, term)
		case list == nil:
			lists[column.ID], at[column.ID] = &plan.InList{Arg: column.Ref(), Values: []types.Value{value}}, len(merged)
			merged = append(merged, term)
		default:
			list.Values = append(list.Values, value)
			merged[at[column.ID]] = list
		}
	}
	return merged
}

// factor returns the OR of terms, with what they all require taken out in
// front, where it can become a join key or reach a scan.
func (s simplifier) factor(terms []plan.Expr) plan.Expr {
	if len(terms) < 2 {
		return anyOf(terms)
	}
	common := slices.DeleteFunc(plan.Conjuncts(terms[0]), func(e plan.Expr) bool {
		return !s.IsHarmless(e) ||
			slices.ContainsFunc(terms[1:], func(term plan.Expr) bool { return !rule.HasExpr(plan.Conjuncts(term), e) })
	})
	if len(common) == 0 {
		return anyOf(terms)
	}
	rest := make([]plan.Expr, len(terms))
	for i, term := range terms {
		own := slices.DeleteFunc(plan.Conjuncts(term), func(e plan.Expr) bool { return rule.HasExpr(common, e) })
		if len(own) == 0 {
			return plan.AllOf(common)
		}
		rest[i] = plan.AllOf(own)
	}
	return plan.AllOf(append(common, anyOf(rest)))
}

// negate returns NOT e, with the NOT as far in as it goes.
func negate(e plan.Expr) plan.Expr {
	negateAll := func(args []plan.Expr) []plan.Expr {
		negated := make([]plan.Expr, len(args))
		for i, arg := range args {
			negated[i] = negate(arg)
		}
		return negated
	}
	switch e := e.(type) {
	case *plan.Not:
		return e.Arg
	case *plan.Compare:
		return &plan.Compare{Op: e.Op.Negated(), Left: e.Left, Right: e.Right}
	case *plan.And:
		return &plan.Or{Args: negateAll(e.Args)}
	case *plan.Or:
		return &plan.And{Args: negateAll(e.Args)}
	}
	return &plan.Not{Arg: e}
}
