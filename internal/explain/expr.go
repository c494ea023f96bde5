package explain

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Expr writes e much as SQL would. It writes nothing for nil.
func Expr(e plan.Expr) string {
	switch e := e.(type) {
	case nil:
		return ""
	case *plan.Ref:
		return name(e.Column)
	case *plan.Const:
		return literal(e.T, e.Value)
	case *plan.Param:
		return fmt.Sprintf("$%d", e.Number)
	case *plan.Call:
		return call(e)
	case *plan.Cast:
		return operand(e.Arg) + "::" + e.T.String()
	case *plan.Compare:
		return operand(e.Left) + " " + e.Op.String() + " " + operand(e.Right)
	case *plan.And:
		return conditions(e.Args)
	case *plan.Or:
		return joined(e.Args, " OR ", term)
	case *plan.Not:
		return "NOT " + operand(e.Arg)
	case *plan.IsNull:
		return operand(e.Arg) + " IS NULL"
	case *plan.InList:
		values := list(e.Values, func(v types.Value) string { return literal(e.Arg.Type(), v) })
		return operand(e.Arg) + " IN (" + values + ")"
	case *plan.Case:
		whens := joined(e.Whens, " ", func(w plan.When) string {
			return "WHEN " + Expr(w.Cond) + " THEN " + Expr(w.Result)
		})
		return "CASE " + whens + " ELSE " + Expr(e.Else) + " END"
	case *plan.Coalesce:
		return "COALESCE(" + list(e.Args, Expr) + ")"
	case *plan.Let:
		return "LET " + name(e.Name) + " := " + Expr(e.Value) + " IN " + Expr(e.Body)
	case *plan.AnyElement:
		return "ANY " + name(e.Element) + " OF " + operand(e.Array) + ": " + Expr(e.Test)
	}
	return "(subquery)"
}

func conditions(conds []plan.Expr) string {
	if len(conds) == 1 {
		return Expr(conds[0])
	}
	return joined(conds, " AND ", term)
}

// term writes an argument of AND or OR.
func term(e plan.Expr) string {
	switch e.(type) {
	case *plan.And, *plan.Or, *plan.Let, *plan.AnyElement:
		return "(" + Expr(e) + ")"
	}
	return Expr(e)
}

// operand writes an argument of any other operator.
func operand(e plan.Expr) string {
	switch e := e.(type) {
	case *plan.Ref, *plan.Const, *plan.Param, *plan.Cast, *plan.Case, *plan.Coalesce, *plan.Subquery:
		return Expr(e)
	case *plan.Call:
		if !isOperator(e) {
			return Expr(e)
		}
	}
	return "(" + Expr(e) + ")"
}

func isOperator(e *plan.Call) bool { return !strings.ContainsFunc(e.Func.Name, unicode.IsLetter) }

func call(e *plan.Call) string {
	switch {
	case !isOperator(e):
		return e.Func.Name + "(" + list(e.Args, Expr) + ")"
	case len(e.Args) == 1:
		return e.Func.Name + operand(e.Args[0])
	}
	return joined(e.Args, " "+e.Func.Name+" ", operand)
}

func literal(t types.Type, v types.Value) string {
	switch {
	case v.Null:
		return "NULL"
	case t.Is(types.KindBool):
		return fmt.Sprint(v.Bool())
	case t.Category() == types.CategoryNumeric:
		return types.Format(t, v, &types.Settings{})
	}
	return "'" + strings.ReplaceAll(types.Format(t, v, &types.Settings{}), "'", "''") + "'"
}
