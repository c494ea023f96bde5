package mysql

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/dfd-sql/dfd/pgerror"
)

// template is an expression in PostgreSQL's syntax, in which $1 to $9 stand for
// the arguments and $* for a list of those after the last that it names. An
// argument that is a boolean becomes 0 or 1, unless it is written ?1, as a
// condition, or =1, as a result of a conditional. ~1 is a regular expression.
type template string

var placeholder = regexp.MustCompile(`[$?=~][1-9]|\$\*(::\w+)?`)

// arity returns how many arguments the template names, and whether it takes more.
func (p template) arity() (named int, variadic bool) {
	for _, found := range placeholder.FindAllString(string(p), -1) {
		if found[1] == '*' {
			variadic = true
		} else {
			named = max(named, int(found[1]-'0'))
		}
	}
	return named, variadic
}

func (t *translator) expand(p template, args []ast.ExprNode) string {
	named, _ := p.arity()
	written := map[string]string{}
	return placeholder.ReplaceAllStringFunc(string(p), func(found string) string {
		if text, ok := written[found]; ok {
			return t.again(text)
		}
		if found[1] == '*' {
			written[found] = commas(args[named:], func(arg ast.ExprNode) string { return t.number(arg) + found[2:] })
		} else {
			translate := map[byte]func(ast.ExprNode) string{'$': t.number, '?': t.condition, '=': t.branchAmong(args), '~': t.pattern}[found[0]]
			written[found] = translate(args[found[1]-'1'])
		}
		return written[found]
	})
}

// call translates a call of a scalar function. One that has no translation is PostgreSQL's.
func (t *translator) call(e *ast.FuncCallExpr) string {
	name := e.FnName.L
	if text, ok := t.specialCall(name, e.Args); ok {
		return "(" + text + ")"
	}
	if alias, ok := synonyms[name]; ok {
		name = alias
	}
	if len(functions[name]) == 0 || e.Schema.L != "" {
		return qualified(e.Schema, ast.NewCIStr(name)) + "(" + commas(e.Args, t.expr) + ")"
	}
	for _, p := range functions[name] {
		if named, variadic := p.arity(); len(e.Args) == named && !variadic || len(e.Args) > named && variadic {
			return "(" + t.expand(p, e.Args) + ")"
		}
	}
	return t.fail(pgerror.New(pgerror.UndefinedFunction, "MySQL's function %s does not take %d arguments here", e.FnName.L, len(e.Args)))
}

// specialCall translates the calls that no template can.
func (t *translator) specialCall(name string, args []ast.ExprNode) (string, bool) {
	if text, ok := t.unitCall(name, args); ok || len(args) == 0 {
		return text, ok
	}
	switch name {
	case "concat":
		return strings.Join(each(args, t.text), " || "), true
	case "coalesce":
		return "coalesce(" + commas(args, t.branchAmong(args)) + ")", true
	case "trim":
		return t.trim(args), true
	case "convert":
		// All text is in one encoding.
		return t.text(args[0]), true
	case "str_to_date":
		// The format decides whether the result has a time of day.
		if format, ok := valueOf[string](args[len(args)-1]); ok && len(args) == 2 && !clockSpecifier.MatchString(format) {
			return t.expand(functions[name][0], args) + "::date", true
		} else if ok && len(args) == 2 && !dateSpecifier.MatchString(format) {
			return t.expand("mysql_str_to_date('1970-1-1 ' || $1::text, '%Y-%c-%e ' || $2)::time", args), true
		}
	case "json_extract":
		if path, _ := valueOf[string](args[len(args)-1]); len(args) > 2 || strings.Contains(path, "*") || strings.Contains(path, " to ") {
			return t.unsupported("json_extract of more than one value"), true
		}
	case "regexp_replace":
		if with, ok := valueOf[string](args[len(args)-1]); ok && len(args) == 3 {
			with = groupReference.ReplaceAllString(strings.ReplaceAll(with, "$0", `\&`), `\$1`)
			return "regexp_replace(" + t.text(args[0]) + ", " + t.pattern(args[1]) + ", " + quote(with) + ", 'g')", true
		}
	}
	return "", false
}

var (
	groupReference = regexp.MustCompile(`\$([1-9])`)
	clockSpecifier = regexp.MustCompile(`%[fHhIiklprSsT]`)
	dateSpecifier  = regexp.MustCompile(`%[bcDdejMmYy]`)
)

// trim removes a whole string again and again, where PostgreSQL's removes any of its characters.
func (t *translator) trim(args []ast.ExprNode) string {
	if len(args) == 1 {
		return "btrim(" + t.text(args[0]) + ")"
	}
	side := ast.TrimBoth
	if direction, ok := args[len(args)-1].(*ast.TrimDirectionExpr); ok {
		side = direction.Direction
	}
	return "mysql_trim(" + t.text(args[0]) + ", " + t.text(args[1]) + ", " +
		strconv.FormatBool(side != ast.TrimTrailing) + ", " + strconv.FormatBool(side != ast.TrimLeading) + ")"
}

func (t *translator) aggregate(e *ast.AggregateFuncExpr) string {
	// The arguments read the rows, not the outputs.
	defer t.withAliases(nil)()
	name, distinct := strings.ToLower(e.F), when(e.Distinct, "DISTINCT ")
	switch {
	case name == ast.AggFuncGroupConcat:
		return t.groupConcat(e)
	case name == ast.AggFuncCount && len(e.Args) > 1:
		row := "ROW(" + commas(e.Args, t.expr) + ")"
		return "count(" + distinct + row + ") FILTER (WHERE " + t.again(row) + " IS NOT NULL)"
	case name == ast.AggFuncCount && !e.Distinct:
		if _, ok := valueOf[int64](e.Args[0]); ok {
			return "count(*)"
		}
	}
	return aggregateName(name) + "(" + distinct + commas(e.Args, t.number) + ")"
}

func aggregateName(name string) string {
	if renamed, ok := aggregateNames[name]; ok {
		return renamed
	}
	return identifier(name)
}

// groupConcat has the separator as its last argument.
func (t *translator) groupConcat(e *ast.AggregateFuncExpr) string {
	values, separator := e.Args[:len(e.Args)-1], t.expr(e.Args[len(e.Args)-1])
	if e.Order != nil {
		for _, by := range e.Order.Items {
			_, isPosition := by.Expr.(*ast.PositionExpr)
			t.refuse(isPosition, "position in the ORDER BY of GROUP_CONCAT")
		}
	}
	order := t.orderBy(e.Order, nil)
	if !e.Distinct || len(values) > 1 {
		return "string_agg(" + when(e.Distinct, "DISTINCT ") + strings.Join(each(values, t.text), " || ") + ", " + separator + order + ")"
	}
	// The order of distinct values must be by the argument, which string_agg would have as text.
	value := t.number(values[0])
	return "array_to_string(array_agg(DISTINCT " + value + order + ") FILTER (WHERE " + t.again(value) + " IS NOT NULL), " + separator + ")"
}

func (t *translator) windowFunction(e *ast.WindowFuncExpr) string {
	defer t.withAliases(nil)()
	name := strings.ToLower(e.Name)
	t.refuse(e.Distinct || e.IgnoreNull || e.FromLast, "window function with DISTINCT, IGNORE NULLS or FROM LAST")
	t.refuse(name == ast.AggFuncGroupConcat, "GROUP_CONCAT over a window")
	over := qualified(e.Spec.Name)
	if over == "" {
		over = t.window(&e.Spec)
	}
	return aggregateName(name) + "(" + commas(e.Args, t.number) + ") OVER " + over
}

func (t *translator) window(w *ast.WindowSpec) string {
	text := qualified(w.Ref)
	if w.PartitionBy != nil {
		text += " PARTITION BY " + commas(w.PartitionBy.Items, func(by *ast.ByItem) string { return t.expr(by.Expr) })
	}
	text += t.orderBy(w.OrderBy, nil)
	if f := w.Frame; f != nil {
		unit := map[ast.FrameType]string{ast.Rows: "ROWS", ast.Ranges: "RANGE", ast.Groups: "GROUPS"}[f.Type]
		text += " " + unit + " BETWEEN " + t.frameBound(&f.Extent.Start) + " AND " + t.frameBound(&f.Extent.End)
	}
	return "(" + text + ")"
}

func (t *translator) frameBound(b *ast.FrameBound) string {
	side := " FOLLOWING"
	if b.Type == ast.Preceding {
		side = " PRECEDING"
	}
	switch {
	case b.Type == ast.CurrentRow:
		return "CURRENT ROW"
	case b.UnBounded:
		return "UNBOUNDED" + side
	case b.Unit != ast.TimeUnitInvalid:
		return t.interval(b.Expr, b.Unit) + side
	}
	return t.expr(b.Expr) + side
}
