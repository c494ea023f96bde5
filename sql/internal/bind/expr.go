package bind

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/function/conditional"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// expr binds an expression. An untyped literal or parameter keeps the unknown
// type, until its surroundings convert it or [binder.typed] makes it text.
func (b *binder) expr(node *pg.Node) plan.Expr {
	if !b.enter() {
		return invalid()
	}
	defer b.leave()
	e := b.exprOf(node)
	b.checkCollations(e)
	if b.err != nil {
		return invalid()
	}
	// The name of an output must not take the place of the syntax by which [binder.same] knows it.
	if node.GetColumnRef() == nil || b.sources[e] == nil || !plan.Contains(e, definesColumns) {
		b.sources[e] = node
	}
	return e
}

func (b *binder) exprs(nodes []*pg.Node) []plan.Expr { return mapSlice(nodes, b.expr) }

func (b *binder) exprOf(node *pg.Node) plan.Expr {
	switch n := node.GetNode().(type) {
	case *pg.Node_AConst:
		return b.literal(n.AConst)
	case *pg.Node_ColumnRef:
		return b.columnRef(n.ColumnRef)
	case *pg.Node_ParamRef:
		return b.param(n.ParamRef)
	case *pg.Node_AExpr:
		return b.operation(n.AExpr)
	case *pg.Node_BoolExpr:
		return b.logic(n.BoolExpr)
	case *pg.Node_FuncCall:
		return b.funcCall(n.FuncCall, func(r resolved) plan.Expr { return b.callValue(r, n.FuncCall) })
	case *pg.Node_TypeCast:
		return b.typeCast(n.TypeCast)
	case *pg.Node_NullTest:
		return b.nullTest(b.expr(n.NullTest.Arg), n.NullTest.Nulltesttype == pg.NullTestType_IS_NULL)
	case *pg.Node_BooleanTest:
		return b.booleanTest(n.BooleanTest)
	case *pg.Node_CaseExpr:
		return b.caseExpr(n.CaseExpr)
	case *pg.Node_CoalesceExpr:
		defer b.refuseSets("COALESCE")()
		args, t := b.unify("COALESCE", b.exprs(n.CoalesceExpr.Args))
		return &plan.Coalesce{Args: args, T: t}
	case *pg.Node_MinMaxExpr:
		return b.greatestOrLeast(n.MinMaxExpr)
	case *pg.Node_SubLink:
		return b.subLink(n.SubLink)
	case *pg.Node_GroupingFunc:
		return b.groupingFunc(n.GroupingFunc)
	case *pg.Node_RowExpr:
		return b.record(b.rowFields(n.RowExpr))
	case *pg.Node_AArrayExpr:
		return b.arrayExpr(n.AArrayExpr, types.Unknown)
	case *pg.Node_AIndirection:
		return b.indirection(n.AIndirection.Arg, n.AIndirection.Indirection)
	case *pg.Node_CollateClause:
		return b.collate(n.CollateClause)
	case *pg.Node_SqlvalueFunction:
		return b.valueFunction(keywordOf(node), n.SqlvalueFunction)
	case *pg.Node_SetToDefault:
		return b.fail(n.SetToDefault.Location, pgerror.SyntaxError, "DEFAULT is not allowed in this context")
	case *pg.Node_MergeSupportFunc:
		if b.mergeAction == nil {
			return b.fail(startOf(node), pgerror.SyntaxError, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command")
		}
		return b.mergeAction
	}
	if e := b.jsonExpr(node); e != nil {
		return e
	}
	return b.unsupported(startOf(node), "%s", syntaxName(node))
}

func integer(n int) *plan.Const { return &plan.Const{T: types.Int4, Value: types.IntValue(n)} }

func text(s string) *plan.Const { return &plan.Const{T: types.Text, Value: types.TextValue(s)} }

func (b *binder) literal(c *pg.A_Const) plan.Expr {
	switch v := c.Val.(type) {
	case *pg.A_Const_Ival:
		return integer(int(v.Ival.Ival))
	case *pg.A_Const_Fval:
		return b.number(v.Fval.Fval, c.Location)
	case *pg.A_Const_Boolval:
		return plan.Bool(v.Boolval.Boolval)
	case *pg.A_Const_Sval:
		return &plan.Const{T: types.Unknown, Value: types.TextValue(v.Sval.Sval)}
	case *pg.A_Const_Bsval:
		return b.bitString(c)
	}
	return plan.Null(types.Unknown)
}

// number binds a numeric literal that the parser could not hold in 32 bits.
func (b *binder) number(digits string, at int32) plan.Expr {
	if !strings.Contains(digits, ".") {
		for _, t := range [...]types.Type{types.Int4, types.Int8} {
			if v, err := types.Parse(t, digits, &b.env.Settings); err == nil {
				return &plan.Const{T: t, Value: v}
			}
		}
	}
	t, v, err := types.NumericLiteral(digits)
	if err != nil {
		return b.report(err, at)
	}
	return &plan.Const{T: t, Value: v}
}

func (b *binder) logic(e *pg.BoolExpr) plan.Expr {
	name := strings.TrimSuffix(e.Boolop.String(), "_EXPR")
	args := mapSlice(e.Args, func(arg *pg.Node) plan.Expr { return b.condition(name, b.expr(arg)) })
	switch e.Boolop {
	case pg.BoolExprType_AND_EXPR:
		return &plan.And{Args: args}
	case pg.BoolExprType_OR_EXPR:
		return &plan.Or{Args: args}
	}
	return not(args[0])
}

func not(e plan.Expr) plan.Expr { return &plan.Not{Arg: e} }

// anyOf returns the disjunction of terms, of which there is at least one.
func anyOf(terms ...plan.Expr) plan.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return &plan.Or{Args: terms}
}

func isNotNull(e plan.Expr) plan.Expr { return not(&plan.IsNull{Arg: e}) }

// orElse returns a boolean with NULL replaced.
func orElse(e plan.Expr, otherwise bool) plan.Expr {
	return &plan.Coalesce{Args: []plan.Expr{e, plan.Bool(otherwise)}, T: types.Bool}
}

func isNotFalse(e plan.Expr) plan.Expr { return orElse(e, true) }

// onlyIf returns e where cond is true, and NULL elsewhere.
func onlyIf(cond, e plan.Expr) plan.Expr {
	return &plan.Case{Whens: []plan.When{{Cond: cond, Result: e}}, Else: plan.Null(e.Type()), T: e.Type()}
}

// nullTest binds IS NULL or IS NOT NULL, both of which look at each field of a record.
func (b *binder) nullTest(e plan.Expr, wantNull bool) plan.Expr {
	if _, isParam := e.(*plan.Param); !isParam {
		e = b.typed(e)
	}
	switch isRecord := e.Type().Is(types.KindRecord); {
	case isRecord && wantNull:
		return b.builtinCall(array.RowIsNull, types.Bool, e)
	case isRecord:
		return b.builtinCall(array.RowIsNotNull, types.Bool, e)
	case wantNull:
		return &plan.IsNull{Arg: e}
	}
	return isNotNull(e)
}

func (b *binder) booleanTest(test *pg.BooleanTest) plan.Expr {
	e := b.condition(strings.ReplaceAll(test.Booltesttype.String(), "_", " "), b.expr(test.Arg))
	switch test.Booltesttype {
	case pg.BoolTestType_IS_TRUE:
		return orElse(e, false)
	case pg.BoolTestType_IS_NOT_TRUE:
		return not(orElse(e, false))
	case pg.BoolTestType_IS_FALSE:
		return not(isNotFalse(e))
	case pg.BoolTestType_IS_NOT_FALSE:
		return isNotFalse(e)
	case pg.BoolTestType_IS_UNKNOWN:
		return &plan.IsNull{Arg: e}
	}
	return isNotNull(e)
}

func (b *binder) caseExpr(syntax *pg.CaseExpr) plan.Expr {
	defer b.refuseSets("CASE")()
	var uses repeater
	var operand plan.Expr
	if syntax.Arg != nil {
		operand = uses.repeat(b, b.typed(b.expr(syntax.Arg)))
	}
	e := &plan.Case{Whens: make([]plan.When, len(syntax.Args))}
	// ELSE comes first in choosing the type.
	results := make([]plan.Expr, 1, len(syntax.Args)+1)
	for i, node := range syntax.Args {
		when := node.GetCaseWhen()
		cond := b.expr(when.Expr)
		if operand != nil {
			cond = b.compare(plan.Eq, operand, cond, when.Location)
		}
		e.Whens[i].Cond = b.condition("CASE/WHEN", cond)
		results = append(results, b.expr(when.Result))
	}
	if results[0] = plan.Null(types.Unknown); syntax.Defresult != nil {
		results[0] = b.expr(syntax.Defresult)
	}
	results, e.T = b.unify("CASE", results)
	for i := range e.Whens {
		e.Whens[i].Result = results[i+1]
	}
	e.Else = results[0]
	return uses.around(e)
}

func (b *binder) greatestOrLeast(syntax *pg.MinMaxExpr) plan.Expr {
	name := conditional.Greatest
	if syntax.Op == pg.MinMaxOp_IS_LEAST {
		name = conditional.Least
	}
	return b.extreme(name, b.exprs(syntax.Args))
}

// extreme calls the function behind GREATEST or LEAST.
func (b *binder) extreme(name string, args []plan.Expr) plan.Expr {
	args, t := b.unify(strings.ToUpper(name), args)
	if !t.Comparable() {
		return b.fail(nowhere, pgerror.UndefinedFunction, "could not identify a comparison function for type %s", t)
	}
	ordered, orderType := b.inOrder(t, args...)
	return b.outOfOrder(b.builtinCall(name, orderType, ordered...), t, args...)
}

// valueFunction binds the functions that SQL writes without brackets.
func (b *binder) valueFunction(name string, syntax *pg.SQLValueFunction) plan.Expr {
	var t types.Type
	switch name {
	case "current_date":
		t = types.Date
	case "current_time":
		t = types.TimeTZ
	case "current_timestamp":
		t = types.TimestampTZ
	case "localtime":
		t = types.Time
	case "localtimestamp":
		t = types.Timestamp
	case "current_role", "user", "current_user":
		if b.definer != "" {
			return b.definerName()
		}
		return b.call("current_user", syntax.Location)
	case "current_catalog":
		return b.call("current_database", syntax.Location)
	default:
		return b.call(name, syntax.Location)
	}
	return b.cast(b.call("now", syntax.Location), t.WithTypmod(min(syntax.Typmod, maxTimePrecision)), syntax.Location)
}
