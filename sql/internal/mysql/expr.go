package mysql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	tidb "github.com/pingcap/tidb/pkg/parser/mysql"
	"github.com/pingcap/tidb/pkg/parser/opcode"
	"github.com/pingcap/tidb/pkg/parser/test_driver"
)

func (t *translator) expr(node ast.ExprNode) string {
	if !t.enter() {
		return "NULL"
	}
	defer t.leave()
	switch e := node.(type) {
	case *test_driver.ParamMarkerExpr:
		return "$" + strconv.Itoa(t.params[e.Offset])
	case ast.ValueExpr:
		return t.literal(e)
	case *ast.ColumnNameExpr:
		if o, ok := aliased(e, t.aliases); ok {
			return t.again(o.text)
		}
		return qualified(e.Name.Schema, e.Name.Table, e.Name.Name)
	case *ast.ParenthesesExpr:
		return t.expr(e.Expr)
	case *ast.PositionExpr:
		t.refuse(e.P != nil, "parameter as a position")
		return strconv.Itoa(e.N)
	case *ast.DefaultExpr:
		t.refuse(e.Name != nil, "function DEFAULT")
		return "DEFAULT"
	case *ast.RowExpr:
		return "ROW(" + commas(e.Values, t.expr) + ")"
	case *ast.SubqueryExpr:
		return t.subquery(e)
	case *ast.CaseExpr:
		return t.caseExpr(e)
	case *ast.FuncCastExpr:
		return t.cast(e)
	case *ast.FuncCallExpr:
		return t.call(e)
	case *ast.AggregateFuncExpr:
		return t.aggregate(e)
	case *ast.WindowFuncExpr:
		return t.windowFunction(e)
	case *ast.SetCollationExpr:
		t.refuse(!strings.HasSuffix(e.Collate, "_bin") && e.Collate != "binary", "collation "+e.Collate)
		return t.expr(e.Expr)
	}
	return "(" + t.operation(node) + ")"
}

func (t *translator) operation(node ast.ExprNode) string {
	switch e := node.(type) {
	case *ast.BinaryOperationExpr:
		return t.binary(e)
	case *ast.UnaryOperationExpr:
		return t.unary(e)
	case *ast.IsNullExpr:
		return t.expr(e.Expr) + " IS " + when(e.Not, "NOT ") + "NULL"
	case *ast.IsTruthExpr:
		return t.condition(e.Expr) + " IS " + when(e.Not, "NOT ") + strconv.FormatBool(e.True != 0)
	case *ast.BetweenExpr:
		return t.expr(e.Expr) + when(e.Not, " NOT") + " BETWEEN " + t.expr(e.Left) + " AND " + t.expr(e.Right)
	case *ast.PatternInExpr:
		if e.Sel != nil {
			return t.expr(e.Expr) + when(e.Not, " NOT") + " IN " + t.subquery(e.Sel)
		}
		return t.expr(e.Expr) + when(e.Not, " NOT") + " IN (" + commas(e.List, t.expr) + ")"
	case *ast.PatternLikeOrIlikeExpr:
		escape := when(e.Escape != '\\', " ESCAPE "+quote(string(rune(e.Escape))))
		return t.text(e.Expr) + when(e.Not, " NOT") + " " + when(!e.IsLike, "I") + "LIKE " + t.text(e.Pattern) + escape
	case *ast.PatternRegexpExpr:
		return t.text(e.Expr) + " " + when(e.Not, "!") + "~ " + t.pattern(e.Pattern)
	case *ast.ExistsSubqueryExpr:
		return when(e.Not, "NOT ") + "EXISTS " + t.subquery(e.Sel)
	case *ast.CompareSubqueryExpr:
		t.refuse(e.Op == opcode.NullEQ, "<=> with ANY or ALL")
		return t.expr(e.L) + " " + comparisons[e.Op] + when(e.All, " ALL ") + when(!e.All, " ANY ") + t.subquery(e.R)
	case *ast.VariableExpr:
		return t.unsupported("variable @%s%s", when(e.IsSystem, "@"), e.Name)
	case *ast.MatchAgainst:
		return t.unsupported("MATCH ... AGAINST")
	}
	return t.unsupported("expression %s", nodeName(node))
}

func nodeName(node ast.Node) string { return strings.TrimPrefix(fmt.Sprintf("%T", node), "*ast.") }

var comparisons = map[opcode.Op]string{
	opcode.EQ: "=", opcode.NE: "<>", opcode.LT: "<", opcode.LE: "<=", opcode.GT: ">", opcode.GE: ">=", opcode.NullEQ: "IS NOT DISTINCT FROM",
}

// arithmetic has a template for each operator on numbers. Dividing by zero gives NULL.
var arithmetic = map[opcode.Op]template{
	opcode.Plus: "$1 + $2", opcode.Minus: "$1 - $2", opcode.Mul: "$1 * $2",
	opcode.Div: "$1 * 1::numeric / nullif($2, 0)", opcode.Mod: "$1 % nullif($2, 0)",
	opcode.IntDiv: "div($1::numeric, nullif($2::numeric, 0))::bigint",
	opcode.And:    "$1::bigint & $2::bigint", opcode.Or: "$1::bigint | $2::bigint", opcode.Xor: "$1::bigint # $2::bigint",
	opcode.LeftShift: "$1::bigint << $2::int", opcode.RightShift: "$1::bigint >> $2::int",
}

func (t *translator) binary(e *ast.BinaryOperationExpr) string {
	if symbol, ok := comparisons[e.Op]; ok {
		return t.comparand(e.L, e.R) + " " + symbol + " " + t.comparand(e.R, e.L)
	}
	switch e.Op {
	case opcode.LogicAnd:
		return strings.Join(each(chain(e), t.condition), " AND ")
	case opcode.LogicOr:
		return strings.Join(each(chain(e), t.condition), " OR ")
	case opcode.LogicXor:
		return t.condition(e.L) + " <> " + t.condition(e.R)
	}
	return t.expand(arithmetic[e.Op], []ast.ExprNode{e.L, e.R})
}

// chain returns the terms of a run of one operator, which would be too deep to recurse over.
func chain(e *ast.BinaryOperationExpr) []ast.ExprNode {
	for terms := []ast.ExprNode{e.R}; ; terms = append(terms, e.R) {
		left, ok := e.L.(*ast.BinaryOperationExpr)
		if !ok || left.Op != e.Op {
			terms = append(terms, e.L)
			slices.Reverse(terms)
			return terms
		}
		e = left
	}
}

func (t *translator) unary(e *ast.UnaryOperationExpr) string {
	switch e.Op {
	case opcode.Not, opcode.Not2:
		return "NOT " + t.condition(e.V)
	case opcode.Minus:
		return "- " + t.number(e.V)
	case opcode.BitNeg:
		return "~ " + t.number(e.V) + "::bigint"
	}
	return t.expr(e.V)
}

func (t *translator) caseExpr(e *ast.CaseExpr) string {
	var text strings.Builder
	text.WriteString("(CASE")
	test := t.condition
	if e.Value != nil {
		text.WriteString(" " + t.expr(e.Value))
		test = func(value ast.ExprNode) string { return t.comparand(value, e.Value) }
	}
	results := []ast.ExprNode{e.ElseClause}
	for _, clause := range e.WhenClauses {
		results = append(results, clause.Result)
	}
	branch := t.branchAmong(results)
	for _, clause := range e.WhenClauses {
		text.WriteString(" WHEN " + test(clause.Expr) + " THEN " + branch(clause.Result))
	}
	if e.ElseClause != nil {
		text.WriteString(" ELSE " + branch(e.ElseClause))
	}
	return text.String() + " END)"
}

// branchAmong returns how to translate the results of a conditional. If one is a
// word, such as 'none' beside a number or a date, all are strings.
func (t *translator) branchAmong(results []ast.ExprNode) func(ast.ExprNode) string {
	for _, result := range results {
		if literal, ok := valueOf[string](result); ok && !digits.MatchString(literal) {
			return t.text
		}
	}
	return t.expr
}

func (t *translator) literal(e ast.ValueExpr) string {
	switch v := e.GetValue().(type) {
	case nil:
		return "NULL"
	case string:
		return quote(v)
	case int64:
		if isBoolean(e) {
			return strconv.FormatBool(v != 0)
		}
		return strconv.FormatInt(v, 10)
	case uint64:
		return strconv.FormatUint(v, 10)
	case float64:
		return "float8 '" + strconv.FormatFloat(v, 'g', -1, 64) + "'"
	case *test_driver.MyDecimal:
		return v.String()
	}
	return t.unsupported("hexadecimal or binary literal")
}

// bare returns e without its brackets.
func bare(e ast.ExprNode) ast.ExprNode {
	for {
		brackets, ok := e.(*ast.ParenthesesExpr)
		if !ok {
			return e
		}
		e = brackets.Expr
	}
}

// literalOf returns e if it is a literal, and else nil.
func literalOf(e ast.ExprNode) *test_driver.ValueExpr {
	literal, _ := bare(e).(*test_driver.ValueExpr)
	return literal
}

// valueOf returns the value of e, if it is a literal of type T.
func valueOf[T string | int64 | uint64](e ast.ExprNode) (value T, ok bool) {
	if literal := literalOf(e); literal != nil {
		value, ok = literal.GetValue().(T)
	}
	return value, ok
}

// isBoolean reports whether the syntax of e shows it to be a boolean in
// PostgreSQL. In MySQL it is a number, and any number is a condition.
func isBoolean(e ast.ExprNode) bool {
	switch e := bare(e).(type) {
	case *test_driver.ValueExpr:
		return e.Type.GetFlag()&tidb.IsBooleanFlag != 0
	case *ast.BinaryOperationExpr:
		return arithmetic[e.Op] == ""
	case *ast.UnaryOperationExpr:
		return e.Op == opcode.Not || e.Op == opcode.Not2
	case *ast.FuncCallExpr:
		return e.FnName.L == "isnull" || e.FnName.L == "regexp_like"
	case *ast.IsNullExpr, *ast.IsTruthExpr, *ast.BetweenExpr, *ast.PatternInExpr, *ast.PatternLikeOrIlikeExpr,
		*ast.PatternRegexpExpr, *ast.ExistsSubqueryExpr, *ast.CompareSubqueryExpr:
		return true
	}
	return false
}

// condition translates e where its truth is wanted.
func (t *translator) condition(e ast.ExprNode) string {
	if n, ok := valueOf[int64](e); ok {
		return strconv.FormatBool(n != 0)
	}
	if isBoolean(e) {
		return t.expr(e)
	}
	return "mysql_truth(" + t.expr(e) + ")"
}

// number translates e where a boolean is to be 0 or 1.
func (t *translator) number(e ast.ExprNode) string { return t.expr(e) + when(isBoolean(e), "::int") }

// text translates e where a string is wanted.
func (t *translator) text(e ast.ExprNode) string { return t.number(e) + "::text" }

// flag translates e, leaving 0, 1, FALSE and TRUE untyped, so that they suit a boolean and a number alike.
func (t *translator) flag(e ast.ExprNode) string {
	if n, ok := valueOf[int64](e); ok && (n == 0 || n == 1) {
		return quote(strconv.FormatInt(n, 10))
	}
	return t.expr(e)
}

// comparand translates e, which is compared with other.
func (t *translator) comparand(e, other ast.ExprNode) string {
	if _, isColumn := bare(other).(*ast.ColumnNameExpr); isColumn || isBoolean(other) {
		return t.flag(e)
	}
	return t.expr(e)
}

// pattern translates a regular expression, in which MySQL's \b is PostgreSQL's \y.
func (t *translator) pattern(e ast.ExprNode) string {
	if literal, ok := valueOf[string](e); ok {
		return quote(strings.NewReplacer(`\\`, `\\`, `\b`, `\y`, `\B`, `\Y`).Replace(literal))
	}
	return t.text(e)
}

func (t *translator) cast(e *ast.FuncCastExpr) string {
	to, length, scale := e.Tp.GetType(), e.Tp.GetFlen(), max(e.Tp.GetDecimal(), 0)
	name := map[byte]string{
		tidb.TypeLonglong: "bigint", tidb.TypeYear: "int", tidb.TypeDouble: "float8", tidb.TypeFloat: "float4", tidb.TypeDate: "date",
		tidb.TypeJSON: "jsonb", tidb.TypeString: "text", tidb.TypeVarString: "text",
	}[to]
	switch {
	case e.Tp.IsArray():
		name = ""
	case to == tidb.TypeNewDecimal && length > 0:
		name = fmt.Sprintf("numeric(%d, %d)", length, scale)
	case to == tidb.TypeNewDecimal:
		name = "numeric(10, 0)"
	case to == tidb.TypeDatetime:
		name = fmt.Sprintf("timestamp(%d)", scale)
	case to == tidb.TypeDuration:
		name = fmt.Sprintf("time(%d)", scale)
	case name == "text" && length >= 0:
		return fmt.Sprintf("left(%s, %d)", t.text(e.Expr), length)
	}
	t.refuse(name == "", "cast to "+e.Tp.String())
	return t.number(e.Expr) + "::" + name
}
