package randomquery

import (
	"fmt"
	"slices"
)

// scope is what an expression may read.
type scope struct {
	own, outer []column
	// depth is how many more levels of queries may nest.
	depth int
}

// nested returns the scope of a subquery, before its FROM.
func (s scope) nested() scope {
	return scope{outer: slices.DeleteFunc(slices.Concat(s.own, s.outer), func(c column) bool { return c.local }), depth: s.depth - 1}
}

func ofKind(columns []column, k kind) []column {
	return slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.kind != k })
}

func (g *generator) kind() kind { return pick(g, integer, integer, integer, numeric, text, boolean) }

func (g *generator) literal(k kind) string {
	if g.chance(5) {
		return "NULL::" + typeNames[k]
	}
	if k == text {
		return pick(g, literals[k]...) + "::text"
	}
	return pick(g, literals[k]...)
}

func (g *generator) columnOf(columns []column, k kind) string {
	if matching := ofKind(columns, k); len(matching) > 0 {
		return pick(g, matching...).sql
	}
	return g.literal(k)
}

func (g *generator) leaf(s scope, k kind) string {
	switch {
	case g.chance(15):
		return g.literal(k)
	case len(s.outer) > 0 && g.chance(15):
		return g.columnOf(s.outer, k)
	}
	return g.columnOf(s.own, k)
}

// expr returns an expression with at most size levels of operators.
func (g *generator) expr(s scope, k kind, size int) string {
	if k == boolean && size > 0 && g.chance(70) {
		return "(" + g.condition(s, size) + ")"
	}
	if size <= 0 || g.chance(45) {
		return g.leaf(s, k)
	}
	operand := func() string { return g.expr(s, k, size-1) }
	switch choice := g.IntN(10); {
	case choice < 2 && s.depth > 0:
		return "(" + g.scalarQuery(s.nested(), k) + ")"
	case choice < 3:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", g.condition(s, size-1), operand(), operand())
	case choice < 5:
		return fmt.Sprintf("%s(%s, %s)", pick(g, "coalesce", "coalesce", "nullif", "greatest"), operand(), operand())
	case k == integer && choice == 5:
		return g.guardedDivision(s)
	case k == integer:
		return fmt.Sprintf("(%s::bigint %s %s)", operand(), pick(g, "+", "-", "*"), g.leaf(s, k))
	case k == numeric:
		return fmt.Sprintf("(%s %s %s)", operand(), pick(g, "+", "-", "*"), g.leaf(s, pick(g, integer, numeric)))
	case k == text:
		return fmt.Sprintf(pick(g, "(%s || 'b')", "left(%s, 1)", "upper(%s)"), operand())
	}
	return operand()
}

func (g *generator) guardedDivision(s scope) string {
	divisors := slices.DeleteFunc(ofKind(s.own, integer), func(c column) bool { return c.local })
	if len(divisors) == 0 {
		return g.literal(integer)
	}
	divisor := pick(g, divisors...).sql
	quotient := "12 / " + divisor
	if s.depth > 0 && g.chance(50) {
		alias := g.name("q")
		quotient = fmt.Sprintf("(SELECT max(%s.a / %s) FROM t%d %[1]s)", alias, divisor, g.IntN(len(tableSizes)))
	}
	return fmt.Sprintf("CASE WHEN %s <> 0 THEN %s END", divisor, quotient)
}

func (g *generator) comparison() string {
	return pick(g, "=", "=", "=", "<>", "<", "<=", ">", ">=")
}

func (g *generator) condition(s scope, size int) string {
	k := pick(g, integer, integer, integer, numeric, text)
	operand := func() string { return g.expr(s, k, size-1) }
	switch choice := g.IntN(20); {
	case choice < 5 && s.depth > 0:
		return g.subqueryCondition(s, k)
	case choice < 9 && size > 0:
		return fmt.Sprintf("%s(%s %s %s)", pick(g, "", "", "NOT "), g.condition(s, size-1), pick(g, "AND", "OR"), g.condition(s, size-1))
	case choice == 9:
		return operand() + pick(g, " IS NULL", " IS NOT NULL")
	case choice == 10:
		return fmt.Sprintf("%s %s (%s)", operand(), pick(g, "IN", "NOT IN"), list(1+g.IntN(3), func(int) string { return g.literal(k) }))
	case choice == 11:
		return fmt.Sprintf("%s BETWEEN %s AND %s", operand(), g.leaf(s, k), g.leaf(s, k))
	case choice == 12:
		return fmt.Sprintf("%s IS %s FROM %s", operand(), pick(g, "DISTINCT", "NOT DISTINCT"), operand())
	case choice == 13:
		return g.leaf(s, text) + " LIKE " + pick(g, "'a%'", "'%b'", "'%long%'", "'_'")
	case choice == 14:
		return g.leaf(s, boolean)
	}
	return fmt.Sprintf("%s %s %s", operand(), g.comparison(), operand())
}

func (g *generator) subqueryCondition(s scope, k kind) string {
	switch g.IntN(7) {
	case 0, 1:
		return fmt.Sprintf("%sEXISTS (%s)", pick(g, "", "NOT "), g.query(s.nested(), []kind{k}))
	case 2, 3:
		return fmt.Sprintf("%s %s (%s)", g.expr(s, k, 1), pick(g, "IN", "NOT IN"), g.query(s.nested(), []kind{k}))
	case 4:
		return fmt.Sprintf("(%s, %s) %s (%s)", g.leaf(s, k), g.leaf(s, integer), pick(g, "IN", "NOT IN"), g.query(s.nested(), []kind{k, integer}))
	case 5:
		return fmt.Sprintf("%s %s %s (%s)", g.leaf(s, k), g.comparison(), pick(g, "ANY", "ALL"), g.query(s.nested(), []kind{k}))
	}
	return fmt.Sprintf("%s %s (%s)", g.leaf(s, k), g.comparison(), g.scalarQuery(s.nested(), k))
}

// link returns a comparison of a column of left with one of right.
func (g *generator) link(left, right []column, operator string) string {
	k := pick(g, integer, integer, integer, numeric, text)
	return fmt.Sprintf("%s %s %s", g.columnOf(left, k), operator, g.columnOf(right, k))
}

// aggregate returns a call over the scope's own columns. Over a window it has
// neither DISTINCT nor ORDER BY.
func (g *generator) aggregate(own []column, k kind, overWindow bool) string {
	s := scope{own: own}
	arg, distinct := g.expr(s, k, 1), ""
	if !overWindow && g.chance(20) {
		distinct = "DISTINCT "
	}
	call := fmt.Sprintf("%s(%s%s)", pick(g, "min", "max", "sum"), distinct, arg)
	switch {
	case k == integer && g.chance(40):
		call = pick(g, "count(*)", "count("+distinct+g.leaf(s, g.kind())+")")
	case k == integer:
		call = fmt.Sprintf("%s(%s%s::int)", pick(g, "min", "max", "sum"), distinct, arg)
	case k == boolean:
		call = fmt.Sprintf("%s(%s)", pick(g, "bool_and", "bool_or"), arg)
	case k == text && !overWindow && g.chance(40):
		call = fmt.Sprintf("string_agg(%s%s, ',' ORDER BY %[2]s)", distinct, g.columnOf(own, text))
	case k == text:
		call = fmt.Sprintf("%s(%s)", pick(g, "min", "max"), arg)
	}
	if g.chance(15) {
		call += " FILTER (WHERE " + g.condition(s, 1) + ")"
	}
	return call
}

// window returns a window function whose result does not depend on how ties break.
func (g *generator) window(own []column, k kind) string {
	over := ""
	if g.chance(60) {
		over = "PARTITION BY " + pick(g, own...).sql
	}
	if g.chance(25) {
		return fmt.Sprintf("%s OVER (%s)", g.aggregate(own, k, true), over)
	}
	over += " ORDER BY " + g.columnOf(own, integer) + g.direction()
	if k == integer && g.chance(30) {
		return fmt.Sprintf("%s() OVER (%s)", pick(g, "rank", "dense_rank"), over)
	}
	if g.chance(60) {
		over += fmt.Sprintf(" %s BETWEEN %s AND %s%s", pick(g, "RANGE", "GROUPS"),
			pick(g, "UNBOUNDED PRECEDING", "1 PRECEDING", "CURRENT ROW"), pick(g, "CURRENT ROW", "2 FOLLOWING", "UNBOUNDED FOLLOWING"),
			pick(g, "", "", " EXCLUDE GROUP", " EXCLUDE TIES", " EXCLUDE CURRENT ROW"))
	}
	return fmt.Sprintf("%s OVER (%s)", g.aggregate(own, k, true), over)
}

func (g *generator) direction() string {
	return pick(g, "", "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
}
