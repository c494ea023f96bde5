// Package rewrite holds the rules that make a plan cheaper whatever its tables
// hold. Each is a function from a plan to one with the same rows, in a file of
// its own.
package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// Simplify computes constant expressions, and puts the others in the forms
// that later rules look for. Like PostgreSQL, it reports an error in a constant
// even if no row would reach it, unless other constants rule that part out.
func Simplify(c *rule.Context, n plan.Node) plan.Node {
	return simplifier{Context: c, reportErrors: true}.node(n)
}

type simplifier struct {
	*rule.Context
	reportErrors bool
}

func (s simplifier) node(n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		switch n := plan.MapExprs(n, s.expr).(type) {
		case *plan.Filter:
			return rule.Where(n.Input, conjuncts(n.Conds)...)
		case *plan.Join:
			j := *n
			j.On = conjuncts(n.On)
			return &j
		default:
			return n
		}
	})
}

// conjuncts flattens conditions, and drops those that are simply true.
func conjuncts(conds []plan.Expr) []plan.Expr {
	return slices.DeleteFunc(plan.Conjuncts(&plan.And{Args: conds}), func(e plan.Expr) bool { return isBool(e, true) })
}

func isConst(e plan.Expr) bool {
	_, ok := e.(*plan.Const)
	return ok
}

func isBool(e plan.Expr, want bool) bool {
	c, ok := e.(*plan.Const)
	return ok && !c.Value.Null && c.Value.Bool() == want
}

func isNull(e plan.Expr) bool {
	c, ok := e.(*plan.Const)
	return ok && c.Value.Null
}

func (s simplifier) expr(e plan.Expr) plan.Expr {
	switch e := e.(type) {
	case *plan.Ref, *plan.Const:
		return e
	case *plan.And:
		return s.logic(e.Args, false)
	case *plan.Or:
		return s.logic(e.Args, true)
	case *plan.Case:
		return s.caseExpr(e)
	case *plan.Coalesce:
		return s.coalesce(e)
	case *plan.Let:
		value := s.expr(e.Value)
		if _, isRef := value.(*plan.Ref); isRef || isConst(value) {
			return s.expr(plan.Substitute(e.Body, map[plan.ColumnID]plan.Expr{e.Name.ID: value}))
		}
		return &plan.Let{Name: e.Name, Value: value, Body: s.expr(e.Body)}
	}
	switch e := s.fold(plan.MapArgs(e, s.expr)).(type) {
	case *plan.Subquery:
		return &plan.Subquery{Kind: e.Kind, Input: s.node(e.Input), Result: e.Result, Test: e.Test}
	case *plan.Not:
		if or, ok := negate(e.Arg).(*plan.Or); ok {
			return s.factor(mergeEqualities(or.Args))
		}
		return negate(e.Arg)
	case *plan.Compare:
		return s.compare(e)
	case *plan.InList:
		return s.inList(e)
	case *plan.AnyElement:
		return s.anyElement(e)
	default:
		return e
	}
}

// fold computes e if its operands, which are simplified already, allow it.
func (s simplifier) fold(e plan.Expr) plan.Expr {
	var f *function.Func
	switch e := e.(type) {
	case *plan.Call:
		f = e.Func
	case *plan.Cast:
		cast, _ := s.Env.Functions.Cast(e.Arg.Type(), e.T)
		f = cast.Func
	case *plan.Compare:
		if e.Op < plan.Distinct && (isNull(e.Left) || isNull(e.Right)) {
			return plan.Null(e.Type())
		}
	case *plan.Subquery, *plan.AnyElement:
		return e
	}
	constant, null := true, false
	plan.EachArg(e, func(arg plan.Expr) { constant, null = constant && isConst(arg), null || isNull(arg) })
	switch {
	case f != nil && null && !f.CalledOnNull:
		return plan.Null(e.Type())
	case !constant || f != nil && f.Volatility == function.Volatile:
		return e
	}
	value, err := eval.Constant(s, s.Env, e)
	// No memory limit covers a plan, so a huge value is left for the engine to make.
	const largestFolded = 16 << 20
	if err == nil && len(value.S) <= largestFolded {
		return &plan.Const{T: e.Type(), Value: value}
	}
	if err != nil && s.reportErrors && f != nil && f.Volatility == function.Immutable {
		s.Fail(err)
	}
	return e
}

func (s simplifier) caseExpr(e *plan.Case) plan.Expr {
	simple := &plan.Case{T: e.T}
	otherwise := e.Else
	for _, when := range e.Whens {
		cond := s.expr(when.Cond)
		if isBool(cond, true) {
			otherwise = when.Result
			break
		}
		if !isConst(cond) {
			simple.Whens = append(simple.Whens, plan.When{Cond: cond, Result: s.expr(when.Result)})
		}
	}
	simple.Else = s.expr(otherwise)
	if len(simple.Whens) == 0 {
		return simple.Else
	}
	return simple
}

func (s simplifier) coalesce(e *plan.Coalesce) plan.Expr {
	var args []plan.Expr
	for _, arg := range e.Args {
		arg = s.expr(arg)
		if !isNull(arg) {
			args = append(args, arg)
			if isConst(arg) {
				break
			}
		}
	}
	switch len(args) {
	case 0:
		return plan.Null(e.T)
	case 1:
		return args[0]
	}
	return &plan.Coalesce{Args: args, T: e.T}
}
