package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// in binds IN and NOT IN with a list.
func (b *binder) in(syntax *pg.A_Expr) plan.Expr {
	at := syntax.Location
	value := b.operandOf(syntax.Lexpr)
	var fixed []plan.Expr
	var rest []operand
	for _, node := range syntax.Rexpr.GetList().Items {
		item := b.operandOf(node)
		if _, varies := b.find(b.level, fromInput, item.exprs...); varies || item.isRow || value.isRow {
			rest = append(rest, item)
		} else {
			fixed = append(fixed, item.exprs[0])
		}
	}
	// Items that read no column are first given one type, if they have one.
	if len(fixed) > 1 {
		all := append(slices.Clone(value.exprs), fixed...)
		if kind, misfit := b.commonKind(all); misfit == nil && !slices.ContainsFunc(all, func(e plan.Expr) bool { return !b.convertsTo(e, kind) }) {
			fixed = mapSlice(fixed, func(e plan.Expr) plan.Expr { return b.fit(e, naturalType(e, kind)) })
		}
	}
	var uses repeater
	var list plan.Expr
	var listed bool
	if len(fixed) > 0 {
		list, listed = b.inList(value.exprs[0], fixed)
	}
	if !listed {
		rest = append(mapSlice(fixed, func(e plan.Expr) operand { return operand{exprs: []plan.Expr{e}} }), rest...)
	}
	if len(rest) > 1 || len(rest) == 1 && listed {
		value.exprs = uses.repeatAll(b, value.exprs)
	}
	terms := mapSlice(rest, func(item operand) plan.Expr { return b.applyTo("=", value, item, at) })
	if listed {
		if len(uses.lets) > 0 {
			list, _ = b.inList(value.exprs[0], fixed)
		}
		terms = slices.Insert(terms, 0, list)
	}
	e := uses.around(anyOf(terms...))
	if lastString(syntax.Name) != "=" {
		return not(e)
	}
	return e
}

// inList returns the test of value against items, if they are several constants
// that all compare with it in one kind.
func (b *binder) inList(value plan.Expr, items []plan.Expr) (plan.Expr, bool) {
	if len(items) < 2 {
		return nil, false
	}
	var common types.Type
	for _, item := range items {
		if !isConstant(item) {
			return nil, false
		}
		t, ok := b.comparisonType(value, item)
		switch {
		case !ok:
			return nil, false
		case isNull(item) && !common.Is(types.KindUnknown):
		case common.Is(types.KindUnknown):
			common = t
		case t.Is(types.KindNumeric) && isExact(common):
			common = types.ComparableNumeric(common, t)
		case !t.Interchangeable(common):
			return nil, false
		}
	}
	values := make([]types.Value, len(items))
	for i, item := range items {
		var ok bool
		if values[i], ok = b.evaluate(b.fit(item, common)); !ok {
			return nil, false
		}
	}
	return &plan.InList{Arg: b.fit(value, common), Values: values}, true
}

// isConstant reports whether e is a constant, perhaps cast or put in an array.
func isConstant(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Cast:
		return isConstant(e.Arg)
	case *plan.Call:
		return e.Func.Name == array.Construct && !slices.ContainsFunc(e.Args, func(arg plan.Expr) bool { return !isConstant(arg) })
	}
	_, ok := e.(*plan.Const)
	return ok
}

// evaluate returns the value of a constant expression, unless it fails.
func (b *binder) evaluate(e plan.Expr) (types.Value, bool) {
	if c, ok := e.(*plan.Const); ok || b.err != nil {
		return cmp.Or(c, plan.Null(e.Type())).Value, ok
	}
	value, err := eval.Constant(b.ctx, b.env, e)
	return value, err == nil
}

// quantified binds op ANY (array) and op ALL (array).
func (b *binder) quantified(syntax *pg.A_Expr, all bool) plan.Expr {
	symbol, at := lastString(syntax.Name), syntax.Location
	value, list := b.expr(syntax.Lexpr), b.expr(syntax.Rexpr)
	if isUntyped(list) {
		// The operator that fits an untyped element decides the array's type.
		element := b.rightOperandType(symbol, value, at)
		if element.IsArray() {
			return b.fail(at, pgerror.UndefinedObject, "could not find array type for data type %s", element)
		}
		list = b.fit(list, types.ArrayOf(element))
	}
	if !list.Type().IsArray() {
		return b.fail(at, pgerror.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	elementType := list.Type().Element()
	if (symbol == "=" && !all || symbol == "<>" && all) && isConstant(list) {
		if e, ok := b.inList(value, b.constantElements(list)); ok && all {
			return not(e)
		} else if ok {
			return e
		}
	}
	var uses repeater
	e := &plan.AnyElement{Array: list, Element: b.ids.Column("element", elementType)}
	e.Test = b.operator(symbol, uses.repeat(b, value), b.derived(e.Element.Ref(), b.derive(list)), at)
	if !e.Test.Type().Is(types.KindBool) {
		return b.fail(at, pgerror.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	if all {
		e.Test = not(e.Test)
		return uses.around(not(e))
	}
	return uses.around(e)
}

// constantElements returns the elements of a constant array, or nil if it has no value.
func (b *binder) constantElements(list plan.Expr) []plan.Expr {
	value, ok := b.evaluate(list)
	if !ok || value.Null {
		return nil
	}
	return mapSlice(value.Elements().Values(), func(v types.Value) plan.Expr { return &plan.Const{T: list.Type().Element(), Value: v} })
}

// rightOperandType returns the type that an operator wants to the right of left.
func (b *binder) rightOperandType(symbol string, left plan.Expr, at int32) types.Type {
	if _, ok := comparisonOf(symbol); ok {
		if isUntyped(left) || left.Type().Is(types.KindVarchar) {
			return types.Text
		}
		return bare(left.Type())
	}
	if call, ok := b.operator(symbol, left, plan.Null(types.Unknown), at).(*plan.Call); ok {
		return bare(call.Args[1].Type())
	}
	return types.Text
}
