package bind

import (
	"fmt"
	"math/bits"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// A plan is finite, so a routine that calls itself is unrolled. Its inner calls are first left as they
// are, and then expanded one by one, wherever constants do not rule their branch out. For constant
// arguments that computes the answer. For others it stops at some depth, with a branch that fails.

const (
	// maxCertainDepth is how deep calls may go that are sure to be reached. PostgreSQL's stack allows about as many.
	maxCertainDepth = 2000
	// maxOpenDepth is how deep they go where only the rows can tell, in a body that has one recursive call.
	maxOpenDepth = 64
	// maxOpenDoublings is the same for a body that has two.
	maxOpenDoublings = 8
)

// activationOf returns the expansion of a routine that is under way, or nil.
func (b *binder) activationOf(routine *Routine) *activation {
	a := b.active
	for a != nil && a.routine.OID != routine.OID {
		a = a.outer
	}
	return a
}

// deferCall returns a recursive call as it is, for the expansion of its ancestor to unroll.
func (b *binder) deferCall(r resolved, ancestor *activation) plan.Expr {
	for a := b.active; a != ancestor.outer; a = a.outer {
		if !isExpression(a.statements) {
			b.refuseRecursion(ancestor)
		}
	}
	ancestor.recursive = true
	f := new(*r.f)
	f.Volatility, f.CalledOnNull = function.Stable, true
	b.routineOf[f] = b.routineOf[r.f]
	return &plan.Call{Func: f, Args: r.args, T: r.result}
}

// isExpression reports whether a body only computes values, without reading rows.
func isExpression(statements []*pg.Node) bool {
	stmt := statements[len(statements)-1].GetSelectStmt()
	return len(stmt.GetTargetList()) > 0 && len(stmt.FromClause) == 0 && stmt.WhereClause == nil
}

// refuseRecursion fails for a cycle of calls that passes through a query.
func (b *binder) refuseRecursion(ancestor *activation) {
	mayEnd := false
	for a := b.active; a != ancestor.outer; a = a.outer {
		mayEnd = mayEnd || slices.ContainsFunc(a.statements, hasCondition)
	}
	if !mayEnd {
		b.report(endlessRecursion(ancestor.routine), nowhere)
	}
	b.report(recursionThroughQuery(ancestor.routine), nowhere)
}

// hasCondition reports whether anything in a statement could keep a call from being reached.
func hasCondition(statement *pg.Node) (found bool) {
	isConditional := func(stmt *pg.SelectStmt) bool {
		return stmt.GetWhereClause() != nil || stmt.GetHavingClause() != nil || stmt.GetLimitCount() != nil ||
			len(stmt.GetFromClause()) > 1 || stmt.GetOp() > pg.SetOperation_SETOP_NONE
	}
	pgtree.EachNode(statement.ProtoReflect(), func(node *pg.Node) {
		switch n := node.Node.(type) {
		case *pg.Node_CaseExpr, *pg.Node_CoalesceExpr, *pg.Node_BoolExpr, *pg.Node_JoinExpr, *pg.Node_RangeVar:
			found = true
		case *pg.Node_SelectStmt:
			found = found || isConditional(n.SelectStmt)
		}
	})
	return found
}

func endlessRecursion(routine *Routine) error {
	return pgerror.New(pgerror.StatementTooComplex, "stack depth limit exceeded").
		WithDetail("Function %s calls itself without end, or more than %d levels deep.", routine.Name, maxCertainDepth)
}

func recursionThroughQuery(routine *Routine) error {
	return pgerror.Unsupported("recursion of function %s through a query", routine.Name).WithHint("Use WITH RECURSIVE.")
}

// unroller expands the recursive calls of one routine.
type unroller struct {
	*binder
	routine   *Routine
	openDepth int
	// known has the results of calls on constants.
	known map[string]plan.Expr
}

// reach says how far down a part of an expression is.
type reach struct {
	depth int
	// open counts the calls since the first that only some rows may reach, and isOpen says that there was one.
	open   int
	isOpen bool
}

func (b *binder) unroll(routine *Routine, e plan.Expr) plan.Expr {
	u := &unroller{binder: b, routine: routine, openDepth: maxOpenDepth, known: map[string]plan.Expr{}}
	calls := 0
	plan.WalkExpr(e, func(e plan.Expr) {
		if u.isRecursive(e) {
			calls++
		}
	})
	if calls > 1 {
		u.openDepth = max(maxOpenDoublings/bits.Len(uint(calls-1)), 1)
	}
	b.isTransient = true // It computes stable functions.
	return u.expr(e, reach{})
}

func (u *unroller) isRecursive(e plan.Expr) bool {
	call, ok := e.(*plan.Call)
	return ok && u.routineOf[call.Func] != nil && u.routineOf[call.Func].OID == u.routine.OID
}

func (u *unroller) expr(e plan.Expr, at reach) plan.Expr {
	if u.err != nil {
		return e
	}
	switch e := e.(type) {
	case *plan.Case:
		return u.caseExpr(e, at)
	case *plan.And:
		args := u.sequence(e.Args, at, func(v types.Value) bool { return !v.Null && !v.Bool() })
		return u.folded(&plan.And{Args: args}, false)
	case *plan.Or:
		args := u.sequence(e.Args, at, func(v types.Value) bool { return !v.Null && v.Bool() })
		return u.folded(&plan.Or{Args: args}, false)
	case *plan.Coalesce:
		args := u.sequence(e.Args, at, func(v types.Value) bool { return !v.Null })
		return u.folded(&plan.Coalesce{Args: args, T: e.T}, false)
	case *plan.Let:
		value := u.expr(e.Value, at)
		if isLiteral(value) {
			return u.expr(plan.Substitute(e.Body, map[plan.ColumnID]plan.Expr{e.Name.ID: value}), at)
		}
		return &plan.Let{Name: e.Name, Value: value, Body: u.expr(e.Body, at)}
	case *plan.Subquery:
		plan.RewriteExprs(e.Input, func(e plan.Expr) plan.Expr {
			if u.isRecursive(e) {
				u.report(recursionThroughQuery(u.routine), nowhere)
			}
			return e
		})
	}
	e = plan.MapArgs(e, func(arg plan.Expr) plan.Expr { return u.expr(arg, at) })
	if u.isRecursive(e) {
		return u.call(e.(*plan.Call), at)
	}
	return u.folded(e, !at.isOpen)
}

// sequence unrolls operands of which each runs only if none before it has decided.
func (u *unroller) sequence(args []plan.Expr, at reach, decides func(types.Value) bool) (unrolled []plan.Expr) {
	for _, arg := range args {
		arg = u.expr(arg, at)
		unrolled = append(unrolled, arg)
		constant, ok := arg.(*plan.Const)
		if ok && decides(constant.Value) {
			break
		}
		at.isOpen = at.isOpen || !ok
	}
	return unrolled
}

func (u *unroller) caseExpr(e *plan.Case, at reach) plan.Expr {
	unrolled, otherwise := &plan.Case{T: e.T}, e.Else
	for _, when := range e.Whens {
		cond := u.expr(when.Cond, at)
		constant, ok := cond.(*plan.Const)
		if ok && !constant.Value.Null && constant.Value.Bool() {
			otherwise = when.Result
			break
		}
		if !ok {
			at.isOpen = true
			unrolled.Whens = append(unrolled.Whens, plan.When{Cond: cond, Result: u.expr(when.Result, at)})
		}
	}
	if unrolled.Else = u.expr(otherwise, at); len(unrolled.Whens) == 0 {
		return u.relabel(unrolled.Else, e.T)
	}
	return unrolled
}

func (u *unroller) call(call *plan.Call, at reach) plan.Expr {
	at.depth++
	if at.isOpen {
		at.open++
	}
	switch {
	case at.open > u.openDepth:
		return u.tooDeep(call.T)
	case at.depth > maxCertainDepth:
		u.report(endlessRecursion(u.routine), nowhere)
		return plan.Null(call.T)
	case u.growth > maxGrowth/2:
		u.unsupported(nowhere, "recursion of function %s with this many calls", u.routine.Name)
		return plan.Null(call.T)
	}
	key := ""
	if !slices.ContainsFunc(call.Args, func(arg plan.Expr) bool { return !isLiteral(arg) }) {
		key = fmt.Sprintf("%#v", mapSlice(call.Args, func(arg plan.Expr) plan.Const { return *arg.(*plan.Const) }))
	}
	if known := u.known[key]; known != nil {
		return known
	}
	// An argument that is written out would grow with each level.
	args := slices.Clone(call.Args)
	var computed []plan.Item
	for i, arg := range args {
		if !isSmall(arg) && !isLiteral(arg) {
			computed = append(computed, plan.Item{Column: u.ids.Column("argument", arg.Type()), Expr: arg})
			args[i] = computed[len(computed)-1].Ref()
		}
	}
	e, _ := u.expandValue(u.routineOf[call.Func], resolved{call.Func, args, call.T}, false)
	if u.err != nil {
		return plan.Null(call.T)
	}
	e = u.expr(u.relabel(u.fit(e, call.T), call.T), at)
	if key != "" && isLiteral(e) {
		u.known[key] = e
	}
	for _, item := range computed {
		e = &plan.Let{Name: item.Column, Value: item.Expr, Body: e}
	}
	return e
}

// tooDeep returns an expression that fails on the rows that reach it.
func (u *unroller) tooDeep(t types.Type) plan.Expr {
	failure := pgerror.Unsupported(
		"recursion of function %s more than %d levels deep, on arguments that are not constant,",
		u.routine.Name, u.openDepth)
	return onlyIf(u.reject(failure, plan.Null(types.Text)), plan.Null(t))
}

// folded is for an expression whose operands have been folded, and so need no second look.
func (u *unroller) folded(e plan.Expr, certain bool) plan.Expr {
	varies := false
	plan.EachArg(e, func(arg plan.Expr) { varies = varies || !isLiteral(arg) })
	if varies {
		return e
	}
	return u.binder.folded(e, certain)
}

// folded computes e if it is constant. It reports an error only if e is certain to be reached.
func (b *binder) folded(e plan.Expr, certain bool) plan.Expr {
	varies := plan.Contains(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Call:
			return b.routineOf[e.Func] != nil || e.Func.Volatility == function.Volatile
		case *plan.Ref, *plan.Param, *plan.Subquery:
			return true
		}
		return false
	})
	if varies || isLiteral(e) || b.err != nil {
		return e
	}
	value, err := eval.Constant(b.ctx, b.env, e)
	switch {
	case err == nil:
		return &plan.Const{T: e.Type(), Value: value}
	case certain:
		b.report(err, nowhere)
	}
	return e
}

// reject returns a condition that fails with an error, which shows the text of a row unless that is NULL.
func (b *binder) reject(e *pgerror.Error, row plan.Expr) plan.Expr {
	return b.builtinCall(conditional.Reject, types.Bool,
		text(string(e.Code)), text(e.Message), row, text(e.Schema), text(e.Table), text(e.Column), text(e.Constraint))
}
