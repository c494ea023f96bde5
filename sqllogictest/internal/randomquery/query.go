package randomquery

import (
	"fmt"
	"slices"
)

// Query is a random query.
type Query struct {
	SQL string
	// Ordered says that its rows must come in one order.
	Ordered bool
}

// New returns the query with the given number.
func New(seed uint64) Query {
	g := newGenerator(seed)
	kinds := g.kinds()
	q := Query{SQL: g.query(scope{depth: pick(g, 1, 1, 2, 2, 3)}, kinds), Ordered: g.chance(30)}
	if q.Ordered {
		q.SQL = fmt.Sprintf("SELECT * FROM (%s) q %s", q.SQL, g.totalOrder(len(kinds)))
	}
	return q
}

func (g *generator) kinds() []kind {
	kinds := []kind{integer}
	for range g.IntN(3) {
		kinds = append(kinds, g.kind())
	}
	return kinds
}

func outputs(kinds []kind) []column {
	columns := make([]column, len(kinds))
	for i, k := range kinds {
		columns[i] = column{sql: fmt.Sprint("x", i), kind: k}
	}
	return columns
}

func (g *generator) totalOrder(columns int) string {
	order := g.Perm(columns)
	return "ORDER BY " + list(columns, func(i int) string { return fmt.Sprint(order[i]+1, g.direction()) })
}

// query returns a query whose columns x0, x1... have the given kinds.
func (g *generator) query(s scope, kinds []kind) string {
	inner := scope{outer: s.outer, depth: s.depth - 1}
	switch choice := g.IntN(20); {
	case choice < 2 && s.depth > 0:
		operator := pick(g, "UNION", "INTERSECT", "EXCEPT") + pick(g, "", " ALL")
		return fmt.Sprintf("(%s) %s (%s)", g.query(inner, kinds), operator, g.query(inner, kinds))
	case choice < 4 && s.depth > 0:
		return g.with(s, kinds)
	case choice < 7:
		return fmt.Sprintf("%s %s LIMIT %d%s", g.selectBlock(s, kinds), g.totalOrder(len(kinds)), g.IntN(5), pick(g, "", "", " OFFSET 1"))
	}
	return g.selectBlock(s, kinds)
}

func (g *generator) with(s scope, kinds []kind) string {
	name, own := g.name("w"), g.kinds()
	clause := fmt.Sprintf("%s AS %s(%s)", name, pick(g, "", "", "MATERIALIZED "), g.query(scope{outer: s.outer, depth: s.depth - 1}, own))
	if g.chance(15) {
		own = []kind{integer}
		clause = fmt.Sprintf("RECURSIVE %s(x0) AS (SELECT %s::bigint %s SELECT x0 + 1 FROM %[1]s WHERE x0 BETWEEN -2 AND 3)",
			name, g.columnOf(s.outer, integer), pick(g, "UNION", "UNION ALL"))
	}
	g.ctes = append(g.ctes, relation{name, outputs(own)})
	defer func() { g.ctes = g.ctes[:len(g.ctes)-1] }()
	return "WITH " + clause + " " + g.selectBlock(s, kinds)
}

// scalarQuery returns a query of one column and at most one row.
func (g *generator) scalarQuery(s scope, k kind) string {
	if g.chance(30) {
		return g.selectBlock(s, []kind{k}) + " " + g.totalOrder(1) + " LIMIT 1"
	}
	from, s := g.fromAndWhere(s)
	return fmt.Sprintf("SELECT %s %s", g.aggregate(s.own, k, false), from)
}

func (g *generator) selectBlock(s scope, kinds []kind) string {
	clauses, s := g.fromAndWhere(s)
	if g.chance(25) {
		var grouping string
		grouping, s = g.groupBy(s, kinds)
		clauses += grouping
	} else if g.chance(15) {
		rows := slices.Clone(s.own)
		for _, k := range kinds {
			s.own = append(s.own, column{g.window(rows, k), k, true})
		}
		return "SELECT " + list(len(kinds), func(i int) string {
			return fmt.Sprintf("%s AS x%d", pick(g, s.own[len(rows)+i].sql, g.columnOf(s.own, kinds[i])), i)
		}) + " " + clauses
	}
	return "SELECT " + pick(g, "", "", "", "", "DISTINCT ") + list(len(kinds), func(i int) string {
		return fmt.Sprintf("%s AS x%d", g.expr(s, kinds[i], 2), i)
	}) + " " + clauses
}

// groupBy returns the clauses that group a query, and the scope above them.
func (g *generator) groupBy(s scope, kinds []kind) (string, scope) {
	grouped := scope{outer: s.outer, depth: s.depth}
	for range g.IntN(3) {
		grouped.own = append(grouped.own, pick(g, s.own...))
	}
	keys := list(len(grouped.own), func(i int) string { return grouped.own[i].sql })
	clauses := " GROUP BY ()"
	if keys != "" {
		clauses = fmt.Sprintf(pick(g, " GROUP BY %s", " GROUP BY %s", " GROUP BY %s", " GROUP BY ROLLUP (%s)", " GROUP BY CUBE (%s)"), keys)
	}
	for _, k := range append(slices.Clone(kinds), integer) {
		grouped.own = append(grouped.own, column{g.aggregate(s.own, k, false), k, true})
	}
	if g.chance(30) {
		clauses += " HAVING " + g.condition(grouped, 1)
	}
	return clauses, grouped
}

func (g *generator) fromAndWhere(s scope) (string, scope) {
	from, columns := g.fromItem(s, nil)
	for range pick(g, 0, 0, 0, 1, 1, 2) {
		join := pick(g, "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN")
		visible := columns
		if join == "RIGHT JOIN" || join == "FULL JOIN" {
			visible = nil
		}
		right, added := g.fromItem(s, visible)
		from += " " + join + " " + right
		if join != "CROSS JOIN" {
			from += " ON " + g.joinCondition(s, join, columns, added)
		}
		columns = append(columns, added...)
	}
	s.own = columns
	where := ""
	if len(s.outer) > 0 && g.chance(70) {
		where = g.link(s.own, s.outer, g.comparison())
	}
	if g.chance(60) {
		if where != "" {
			where += pick(g, " AND ", " AND ", " AND ", " OR ")
		}
		where += g.condition(s, 2)
	}
	if where != "" {
		from += " WHERE " + where
	}
	return "FROM " + from, s
}

func (g *generator) joinCondition(s scope, join string, left, right []column) string {
	s.own = slices.Concat(left, right)
	operator := pick(g, "=", "=", "=", "IS NOT DISTINCT FROM", g.comparison())
	if join == "FULL JOIN" {
		operator, s.depth = "=", 0 // PostgreSQL insists on an equality here
	}
	on := g.link(left, right, operator)
	switch {
	case g.chance(20):
		return on + " AND " + g.link(left, right, g.comparison())
	case g.chance(35):
		return on + " AND " + g.condition(s, 1)
	case join != "FULL JOIN" && g.chance(15):
		return on + " OR " + g.condition(s, 1)
	}
	return on
}

// fromItem returns a table or subquery, which may read the columns lateral.
func (g *generator) fromItem(s scope, lateral []column) (string, []column) {
	var r relation
	switch {
	case s.depth > 0 && g.chance(25):
		kinds, keyword := g.kinds(), ""
		if len(lateral) > 0 && g.chance(50) {
			s.own, keyword = lateral, "LATERAL "
		}
		r = relation{keyword + "(" + g.query(s.nested(), kinds) + ")", outputs(kinds)}
	case len(g.ctes) > 0 && g.chance(60):
		r = pick(g, g.ctes...)
	default:
		r.sql = fmt.Sprint("t", pick(g, 0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 4))
		for _, c := range tableColumns {
			r.columns = append(r.columns, column{sql: c.name, kind: c.kind})
		}
	}
	alias, columns := g.name("r"), slices.Clone(r.columns)
	for i := range columns {
		columns[i].sql = alias + "." + columns[i].sql
	}
	return r.sql + " " + alias, columns
}
