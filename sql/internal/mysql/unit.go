package mysql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/dfd-sql/dfd/pgerror"
)

// unitCall translates a call that has a unit of time among its arguments.
func (t *translator) unitCall(name string, args []ast.ExprNode) (string, bool) {
	i := slices.IndexFunc(args, func(arg ast.ExprNode) bool {
		_, isUnit := arg.(*ast.TimeUnitExpr)
		return isUnit
	})
	if i < 0 {
		return "", false
	}
	switch unit := args[i].(*ast.TimeUnitExpr).Unit; name {
	case "date_add", "adddate":
		return t.shift(args[0], "", args[1], unit), true
	case "date_sub", "subdate":
		return t.shift(args[0], "- ", args[1], unit), true
	case "timestampadd":
		return t.shift(args[2], "", args[1], unit), true
	case "timestampdiff":
		return t.expand("mysql_timestampdiff("+template(quote(unit.String()))+", $1::timestamp, $2::timestamp)", args[1:]), true
	case "extract":
		return t.extract(unit, args[1]), true
	}
	return t.unsupported("function %s with a unit of time", name), true
}

var dateOnly = regexp.MustCompile(`^[0-9/-]+$`)

// shift adds an interval to a moment. A date that moves by whole days stays a date.
func (t *translator) shift(moment ast.ExprNode, sign string, amount ast.ExprNode, unit ast.TimeUnitType) string {
	from := t.expr(moment)
	if literal, ok := valueOf[string](moment); ok && dateOnly.MatchString(literal) {
		from += "::date"
	} else if ok {
		from += "::timestamp"
	}
	by := sign + t.interval(amount, unit)
	if parts := partsOf(unit); slices.Contains([]string{"year", "quarter", "month", "week", "day"}, parts[len(parts)-1]) {
		return "mysql_date_add(" + from + ", " + by + ")"
	}
	return from + " + " + by
}

var timeParts = []string{"year", "month", "day", "hour", "minute", "second", "microsecond"}

// partsOf returns the simple units in one such as DAY_SECOND, largest first.
func partsOf(unit ast.TimeUnitType) []string {
	first, last, compound := strings.Cut(strings.ToLower(unit.String()), "_")
	if !compound {
		return []string{first}
	}
	return timeParts[slices.Index(timeParts, first) : slices.Index(timeParts, last)+1]
}

var digits = regexp.MustCompile(`[0-9]+`)

func (t *translator) interval(amount ast.ExprNode, unit ast.TimeUnitType) string {
	parts := partsOf(unit)
	switch {
	case parts[0] == "quarter":
		return "(round(" + t.number(amount) + "::numeric) * interval '3 months')"
	case unit == ast.TimeUnitSecond:
		return "(" + t.number(amount) + "::float8 * interval '1 second')"
	case len(parts) == 1:
		return "(round(" + t.number(amount) + "::numeric) * interval '1 " + parts[0] + "')"
	}
	literal, ok := valueOf[string](amount)
	if !ok {
		return t.unsupported("INTERVAL ... %s of anything but a string literal", unit)
	}
	// Any punctuation divides the numbers, and those that are missing are the largest.
	numbers := digits.FindAllString(literal, -1)
	if len(numbers) == 0 || len(numbers) > len(parts) {
		return t.fail(pgerror.New(pgerror.InvalidDatetimeFormat, "invalid input syntax for INTERVAL ... %s: \"%s\"", unit, literal))
	}
	for i, part := range parts[len(parts)-len(numbers):] {
		if part == "microsecond" {
			numbers[i] = (numbers[i] + "00000")[:6]
		}
		numbers[i] += " " + part
	}
	return "(" + when(strings.HasPrefix(strings.TrimSpace(literal), "-"), "- ") + "interval " + quote(strings.Join(numbers, " ")) + ")"
}

// extract gives a compound unit as the digits of its parts side by side.
func (t *translator) extract(unit ast.TimeUnitType, moment ast.ExprNode) string {
	parts := partsOf(unit)
	if len(parts) == 1 {
		return t.call(&ast.FuncCallExpr{FnName: ast.NewCIStr(parts[0]), Args: []ast.ExprNode{moment}})
	}
	specifiers := map[string]string{"year": "%Y", "month": "%m", "day": "%d", "hour": "%H", "minute": "%i", "second": "%s", "microsecond": "%f"}
	format := strings.Join(each(parts, func(part string) string { return specifiers[part] }), "")
	return "mysql_date_format(" + t.expr(moment) + "::timestamp, " + quote(format) + ")::bigint"
}
