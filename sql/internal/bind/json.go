package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/json"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// jsonExpr binds the SQL standard's JSON syntax, and returns nil for any other.
func (b *binder) jsonExpr(node *pg.Node) plan.Expr {
	switch n := node.GetNode().(type) {
	case *pg.Node_JsonValueExpr:
		return b.jsonOperand(n.JsonValueExpr)
	case *pg.Node_JsonArrayConstructor:
		syntax := n.JsonArrayConstructor
		return b.jsonConstructor(json.Array, syntax.Output, syntax.Exprs, syntax.AbsentOnNull)
	case *pg.Node_JsonObjectConstructor:
		syntax := n.JsonObjectConstructor
		var operands []*pg.Node
		for _, member := range syntax.Exprs {
			operands = append(operands, member.GetJsonKeyValue().Key, jsonOperandNode(member.GetJsonKeyValue().Value))
		}
		return b.jsonConstructor(json.Object, syntax.Output, operands, syntax.AbsentOnNull, syntax.Unique)
	case *pg.Node_JsonArrayAgg:
		syntax := n.JsonArrayAgg
		return b.jsonAggregate("_agg", syntax.Constructor, syntax.AbsentOnNull, jsonOperandNode(syntax.Arg))
	case *pg.Node_JsonObjectAgg:
		syntax, name := n.JsonObjectAgg, "_object_agg"
		if syntax.Unique {
			name += "_unique"
		}
		return b.jsonAggregate(name, syntax.Constructor, syntax.AbsentOnNull, syntax.Arg.Key, jsonOperandNode(syntax.Arg.Value))
	case *pg.Node_JsonArrayQueryConstructor:
		return b.jsonArrayOfQuery(n.JsonArrayQueryConstructor)
	case *pg.Node_JsonIsPredicate:
		return b.isJSON(n.JsonIsPredicate)
	case *pg.Node_JsonParseExpr:
		return b.jsonParse(n.JsonParseExpr)
	case *pg.Node_JsonScalarExpr:
		return b.call("to_json", startOf(node), b.typed(b.expr(n.JsonScalarExpr.Expr)))
	case *pg.Node_JsonSerializeExpr:
		return b.jsonSerialize(n.JsonSerializeExpr)
	case *pg.Node_JsonFuncExpr:
		return b.jsonQuery(n.JsonFuncExpr)
	}
	return nil
}

// jsonColumnName returns the name of a column that such syntax computes, or "".
func jsonColumnName(node *pg.Node) string {
	switch n := node.GetNode().(type) {
	case *pg.Node_JsonArrayConstructor, *pg.Node_JsonArrayQueryConstructor:
		return "json_array"
	case *pg.Node_JsonObjectConstructor:
		return "json_object"
	case *pg.Node_JsonArrayAgg:
		return "json_arrayagg"
	case *pg.Node_JsonObjectAgg:
		return "json_objectagg"
	case *pg.Node_JsonParseExpr:
		return "json"
	case *pg.Node_JsonScalarExpr:
		return "json_scalar"
	case *pg.Node_JsonSerializeExpr:
		return "json_serialize"
	case *pg.Node_JsonFuncExpr:
		return strings.ToLower(strings.TrimSuffix(n.JsonFuncExpr.Op.String(), "_OP"))
	}
	return ""
}

func jsonOperandNode(operand *pg.JsonValueExpr) *pg.Node {
	return &pg.Node{Node: &pg.Node_JsonValueExpr{JsonValueExpr: operand}}
}

// jsonOperand binds a value, which FORMAT JSON says is JSON text already.
func (b *binder) jsonOperand(syntax *pg.JsonValueExpr) plan.Expr {
	e := b.typed(b.formatted(syntax))
	if syntax.Format.GetFormatType() != pg.JsonFormatType_JS_FORMAT_JSON || e.Type().Is(types.KindJSONB) {
		return e
	}
	return b.jsonInput(e, types.JSON)
}

// jsonDocument binds a value that is always JSON, whatever its FORMAT.
func (b *binder) jsonDocument(syntax *pg.JsonValueExpr, to types.Type) plan.Expr {
	return b.jsonInput(b.formatted(syntax), to)
}

// formatted binds a value, and checks that its FORMAT suits its type.
func (b *binder) formatted(syntax *pg.JsonValueExpr) plan.Expr {
	e, format := b.expr(syntax.RawExpr), syntax.Format
	switch t := e.Type(); {
	case format.GetFormatType() != pg.JsonFormatType_JS_FORMAT_JSON || t.Is(types.KindBytea):
	case format.Encoding != pg.JsonEncoding_JS_ENC_DEFAULT:
		b.fail(format.Location, pgerror.DatatypeMismatch, "JSON ENCODING clause is only allowed for bytea input type")
	case !isUntyped(e) && t.Category() != types.CategoryString && !t.Is(types.KindJSON) && !t.Is(types.KindJSONB):
		b.fail(format.Location, pgerror.DatatypeMismatch, "cannot use non-string types with explicit FORMAT JSON clause")
	}
	return e
}

// jsonParse binds JSON(...).
func (b *binder) jsonParse(syntax *pg.JsonParseExpr) plan.Expr {
	e := b.formatted(syntax.Expr)
	if !syntax.UniqueKeys {
		return b.jsonInput(e, types.JSON)
	}
	if t := e.Type(); !isUntyped(e) && t.Category() != types.CategoryString && !t.Is(types.KindBytea) {
		return b.fail(syntax.Location, pgerror.DatatypeMismatch, "cannot use non-string types with WITH UNIQUE KEYS clause")
	}
	return b.builtinCall(json.UniqueKeys, types.JSON, b.jsonInput(e, types.JSON))
}

// jsonSerialize binds JSON_SERIALIZE.
func (b *binder) jsonSerialize(syntax *pg.JsonSerializeExpr) plan.Expr {
	to := b.returningType(syntax.Output, types.Text)
	if to.Category() != types.CategoryString && !to.Is(types.KindBytea) {
		return b.fail(syntax.Location, pgerror.DatatypeMismatch, "cannot use type %s in RETURNING clause of JSON_SERIALIZE()", to)
	}
	return b.jsonOutput(b.jsonDocument(syntax.Expr, types.JSON), to)
}

// jsonInput converts JSON that is held as text, as bytes or as either JSON type.
func (b *binder) jsonInput(e plan.Expr, to types.Type) plan.Expr {
	at := b.locate(e)
	if e.Type().Is(types.KindBytea) {
		e = b.call("convert_from", at, e, b.fit(text("UTF8"), types.Name))
	}
	return b.cast(e, to, at)
}

// jsonOutput converts JSON to the type that RETURNING names.
func (b *binder) jsonOutput(e plan.Expr, to types.Type) plan.Expr {
	switch {
	case to.Is(types.KindBytea):
		e = b.call("convert_to", nowhere, b.fit(e, types.Text), b.fit(text("UTF8"), types.Name))
	case to.Category() != types.CategoryString && !to.Is(types.KindJSON) && !to.Is(types.KindJSONB):
		return b.fail(nowhere, pgerror.CannotCoerce, "cannot cast type %s to %s", e.Type(), to)
	}
	return b.fit(e, to)
}

func (b *binder) returningType(output *pg.JsonOutput, otherwise types.Type) types.Type {
	if output == nil {
		return otherwise
	}
	return b.typeName(output.TypeName)
}

// builtJSONTypes returns the type in which to build a value from operands, and the type to return.
func (b *binder) builtJSONTypes(output *pg.JsonOutput, operands []plan.Expr) (built, returned types.Type) {
	returned = types.JSON
	if slices.ContainsFunc(operands, func(e plan.Expr) bool { return e.Type().Is(types.KindJSONB) }) {
		returned = types.JSONB
	}
	if returned = b.returningType(output, returned); returned.Is(types.KindJSONB) {
		return types.JSONB, returned
	}
	return types.JSON, returned
}

func (b *binder) jsonConstructor(name string, output *pg.JsonOutput, nodes []*pg.Node, options ...bool) plan.Expr {
	operands := mapSlice(b.exprs(nodes), b.typed)
	built, returned := b.builtJSONTypes(output, operands)
	args := mapSlice(options, func(option bool) plan.Expr { return plan.Bool(option) })
	return b.jsonOutput(b.builtinCall(name, built, append(args, operands...)...), returned)
}

// jsonAggregate binds a call of the aggregate whose name is a JSON type's and then suffix.
func (b *binder) jsonAggregate(suffix string, syntax *pg.JsonAggConstructor, skipNulls bool, nodes ...*pg.Node) plan.Expr {
	operands := mapSlice(b.exprs(nodes), b.typed)
	built, returned := b.builtJSONTypes(syntax.Output, operands)
	if skipNulls {
		suffix += "_strict"
	}
	call := &pg.FuncCall{Funcname: []*pg.Node{pg.MakeStrNode(built.Name() + suffix)}, Args: nodes,
		AggOrder: syntax.AggOrder, AggFilter: syntax.AggFilter, Over: syntax.Over, Location: syntax.Location}
	r := b.resolve(built.Name()+suffix, operands, nil, call.Location)
	switch b.checkCallForm(r.f, call); {
	case b.err != nil:
		return invalid()
	case call.Over != nil:
		return b.jsonOutput(b.windowFunc(r, call), returned)
	}
	return b.jsonOutput(b.aggregateFunc(r, call), returned)
}

// jsonArrayOfQuery binds JSON_ARRAY(query) as (SELECT JSON_ARRAYAGG(a) FROM (query) q(a)).
func (b *binder) jsonArrayOfQuery(syntax *pg.JsonArrayQueryConstructor) plan.Expr {
	at, name := syntax.Location, []*pg.Node{pg.MakeStrNode("a")}
	if len(b.subquery(syntax.Query, at).columns) != 1 {
		return b.fail(at, pgerror.SyntaxError, "subquery must return only one column")
	}
	gather := &pg.Node{Node: &pg.Node_JsonArrayAgg{JsonArrayAgg: &pg.JsonArrayAgg{
		Constructor:  &pg.JsonAggConstructor{Output: syntax.Output, Location: at},
		Arg:          &pg.JsonValueExpr{RawExpr: pg.MakeColumnRefNode(name, at), Format: syntax.Format},
		AbsentOnNull: syntax.AbsentOnNull,
	}}}
	from := &pg.RangeSubselect{Subquery: syntax.Query, Alias: &pg.Alias{Aliasname: "q", Colnames: name}}
	query := &pg.SelectStmt{Op: pg.SetOperation_SETOP_NONE, TargetList: []*pg.Node{pg.MakeResTargetNodeWithVal(gather, at)},
		FromClause: []*pg.Node{{Node: &pg.Node_RangeSubselect{RangeSubselect: from}}}}
	return b.subLink(&pg.SubLink{SubLinkType: pg.SubLinkType_EXPR_SUBLINK, Location: at,
		Subselect: &pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: query}}})
}

func (b *binder) isJSON(syntax *pg.JsonIsPredicate) plan.Expr {
	e := b.typed(b.expr(syntax.Expr))
	if t := e.Type(); t.Category() != types.CategoryString && !t.Is(types.KindBytea) && !t.Is(types.KindJSON) && !t.Is(types.KindJSONB) {
		return b.fail(syntax.Location, pgerror.DatatypeMismatch, "cannot use type %s in IS JSON predicate", t)
	}
	shape := map[pg.JsonValueType]string{
		pg.JsonValueType_JS_TYPE_ANY: json.AnyShape, pg.JsonValueType_JS_TYPE_SCALAR: json.ScalarShape,
		pg.JsonValueType_JS_TYPE_ARRAY: "array", pg.JsonValueType_JS_TYPE_OBJECT: "object",
	}[syntax.ItemType]
	return b.builtinCall(json.Is, types.Bool, b.jsonInput(e, types.Text), text(shape), plan.Bool(syntax.UniqueKeys))
}

// jsonQuery binds JSON_EXISTS, JSON_VALUE and JSON_QUERY.
func (b *binder) jsonQuery(syntax *pg.JsonFuncExpr) plan.Expr {
	document := b.jsonDocument(syntax.ContextItem, types.JSONB)
	return b.jsonQueryOf(syntax, document, b.jsonVariables(syntax.Passing, syntax.Location))
}

// jsonVariables binds PASSING as one object.
func (b *binder) jsonVariables(passing []*pg.Node, at int32) plan.Expr {
	var variables []plan.Expr
	for _, node := range passing {
		variables = append(variables, text(node.GetJsonArgument().Name), b.jsonOperand(node.GetJsonArgument().Val))
	}
	return b.call("jsonb_build_object", at, variables...)
}

func (b *binder) jsonQueryOf(syntax *pg.JsonFuncExpr, document, variables plan.Expr) plan.Expr {
	answer, result := b.jsonAnswer(syntax)
	declared := b.returningType(syntax.Output, result).Dynamic()
	result = declared.Unchecked()
	path := b.cast(b.expr(syntax.Pathspec), types.JSONPath, syntax.Location)
	args := []plan.Expr{document, path, variables, integer(int(answer))}
	onEmpty := []plan.Expr{plan.Bool(false), plan.Null(result)}
	if answer != json.Exists {
		onEmpty = b.jsonBehaviour(syntax.OnEmpty, answer, result)
	}
	onError := b.jsonBehaviour(syntax.OnError, answer, result)
	value := b.builtinCall(json.Query, result, slices.Concat(args, onEmpty, onError)...)
	if declared != result && syntax.OnError.GetBtype() != pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR {
		failure := onlyIf(b.reject(errFallback(), plan.Null(types.Text)), plan.Null(result))
		value = b.ifInDomains(value, declared, b.ifInDomains(onError[1], declared, failure))
	}
	return b.fit(value, declared)
}

// jsonAnswer returns what a query function makes of its items, and its type without RETURNING.
func (b *binder) jsonAnswer(syntax *pg.JsonFuncExpr) (json.Answer, types.Type) {
	answer := json.Item
	switch {
	case syntax.Op == pg.JsonExprOp_JSON_EXISTS_OP:
		return json.Exists, types.Bool
	case syntax.Op == pg.JsonExprOp_JSON_VALUE_OP:
		return json.Scalar, types.Text
	case syntax.Wrapper == pg.JsonWrapper_JSW_UNCONDITIONAL:
		answer = json.Wrapped
	case syntax.Wrapper == pg.JsonWrapper_JSW_CONDITIONAL:
		answer = json.WrappedIfMany
	}
	if syntax.Quotes != pg.JsonQuotes_JS_QUOTES_OMIT {
		return answer, types.JSONB
	}
	if answer != json.Item {
		b.fail(syntax.Location, pgerror.SyntaxError, "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used")
	}
	return json.Unquoted, types.JSONB
}

// jsonBehaviour binds ON EMPTY or ON ERROR as whether to fail, and what to give otherwise.
func (b *binder) jsonBehaviour(syntax *pg.JsonBehavior, answer json.Answer, result types.Type) []plan.Expr {
	var value plan.Expr = plan.Null(result)
	kind, allowed := syntax.GetBtype(), answer != json.Exists
	switch kind {
	case pg.JsonBehaviorType_JSON_BEHAVIOR_TYPE_UNDEFINED, pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR:
		if allowed = true; answer == json.Exists && syntax == nil {
			value = plan.Bool(false)
		}
	case pg.JsonBehaviorType_JSON_BEHAVIOR_TRUE, pg.JsonBehaviorType_JSON_BEHAVIOR_FALSE:
		value, allowed = plan.Bool(kind == pg.JsonBehaviorType_JSON_BEHAVIOR_TRUE), !allowed
	case pg.JsonBehaviorType_JSON_BEHAVIOR_UNKNOWN:
		allowed = !allowed
	case pg.JsonBehaviorType_JSON_BEHAVIOR_EMPTY_ARRAY:
		value, allowed = text("[]"), answer >= json.Item
	case pg.JsonBehaviorType_JSON_BEHAVIOR_EMPTY_OBJECT:
		value, allowed = text("{}"), answer >= json.Item
	case pg.JsonBehaviorType_JSON_BEHAVIOR_DEFAULT:
		value = b.expr(syntax.Expr)
		if !plan.Reads(value).Empty() || plan.HasSubquery(value) {
			b.fail(syntax.Location, pgerror.DatatypeMismatch, "DEFAULT expression must not contain column references or subqueries")
		}
	}
	if !allowed {
		b.fail(syntax.Location, pgerror.SyntaxError, "invalid ON EMPTY or ON ERROR behavior")
	}
	return []plan.Expr{plan.Bool(kind == pg.JsonBehaviorType_JSON_BEHAVIOR_ERROR), b.jsonFallback(value, result)}
}

func errFallback() *pgerror.Error {
	return pgerror.New(pgerror.DatatypeMismatch,
		"could not coerce ON EMPTY or ON ERROR expression to the RETURNING type")
}

// jsonFallback converts what ON EMPTY or ON ERROR gives. A constant must fit even if it is never needed.
func (b *binder) jsonFallback(value plan.Expr, result types.Type) plan.Expr {
	if value.Type().Is(types.KindBool) && !result.Is(types.KindBool) && !result.Is(types.KindInt4) {
		value = b.cast(value, types.Text, nowhere)
	}
	value = b.fit(b.cast(value, bare(result), nowhere), result)
	if b.err != nil || !plan.IsImmutable(value) {
		return value
	}
	if value = b.folded(value, true); b.err != nil {
		b.err = errFallback().WithDetail("%s", pgerror.From(b.err).Message)
	}
	return value
}
