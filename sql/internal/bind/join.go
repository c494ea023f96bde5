package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// joinSide is an input of an outer join that may be padded with NULLs.
type joinSide struct {
	slot   *plan.Node
	tables []*rangeVar
	marker *column
}

// presence returns a column that is true in the side's own rows, and so NULL in
// the padding. Few queries need it, so it is threaded through FROM on demand.
func (s *joinSide) presence(ids *plan.IDs) *column {
	if s.marker != nil {
		return s.marker
	}
	s.marker = &column{Column: ids.Column("present", types.Bool), name: "*"}
	marked := &plan.Project{Input: *s.slot, Items: append(plan.Keep((*s.slot).Columns()...), plan.Item{Column: s.marker.Column, Expr: plan.Bool(true)})}
	*s.slot = marked
	for _, above := range s.tables[0].projects {
		if plan.IndexOf(above.Input.Columns(), s.marker.ID) >= 0 {
			above.Items = append(above.Items, plan.Keep(s.marker.Column)...)
		}
	}
	for _, table := range s.tables {
		table.projects = append(table.projects, marked)
		// Inner nodes define or pass on fewer columns, and must be extended first.
		slices.SortStableFunc(table.projects, func(a, b *plan.Project) int { return len(a.Items) - len(b.Items) })
	}
	return s.marker
}

func pad(slot *plan.Node, tables []*rangeVar) {
	side := &joinSide{slot: slot, tables: slices.Clip(tables)}
	for _, table := range tables {
		table.padded = cmp.Or(table.padded, side)
	}
}

func (b *binder) join(j *pg.JoinExpr, lateral []entry) source {
	lv := b.level
	padsLeft := j.Jointype == pg.JoinType_JOIN_RIGHT || j.Jointype == pg.JoinType_JOIN_FULL
	padsRight := j.Jointype == pg.JoinType_JOIN_LEFT || j.Jointype == pg.JoinType_JOIN_FULL

	first := len(lv.declared)
	restore := b.barRecursion(padsLeft, "an outer join")
	left := b.fromItem(j.Larg, lateral)
	restore()
	lateral = slices.Clip(lateral)
	for _, e := range left.entries {
		e.forbidden = padsLeft
		lateral = append(lateral, e)
	}
	middle, reads := len(lv.declared), lv.reads
	restore = b.barRecursion(padsRight, "an outer join")
	right := b.fromItem(j.Rarg, lateral)
	restore()
	b.checkDistinctNames(left.entries, right.entries)

	node := &plan.Join{Left: left.node, Right: right.node, Lateral: lv.reads != reads && readsFrom(right.node, left.node)}
	entries := slices.Concat(left.entries, right.entries)
	lv.visible = entries
	if j.Quals != nil {
		node.On = plan.Conjuncts(b.condition("JOIN/ON", b.exprIn(inJoin, j.Quals)))
	}
	leftTables, rightTables := lv.declared[first:middle], lv.declared[middle:]
	switch {
	case padsLeft && padsRight:
		node.Kind = plan.FullJoin
		pad(&node.Left, leftTables)
		pad(&node.Right, rightTables)
	case padsLeft:
		node.Kind, node.Left, node.Right = plan.LeftJoin, node.Right, node.Left
		pad(&node.Right, leftTables)
	case padsRight:
		node.Kind = plan.LeftJoin
		pad(&node.Right, rightTables)
	}
	rel, merged := b.mergeColumns(j, node, left.top(), right.top())
	if project, ok := rel.node.(*plan.Project); ok {
		for _, table := range lv.declared[first:] {
			table.projects = append(table.projects, project)
		}
	}
	joined := b.declare(rel, &rangeVar{}, j.Alias)
	if j.Alias != nil {
		return joined
	}
	// The inputs keep their names, but bare column names go through the join.
	entries = slices.DeleteFunc(entries, func(e entry) bool { return e.name == "" })
	if j.JoinUsingAlias != nil {
		alias := b.declare(relation{columns: merged}, &rangeVar{}, j.JoinUsingAlias)
		b.checkDistinctNames(entries, alias.entries)
		entries = append(entries, alias.entries...)
	}
	for i := range entries {
		entries[i].qualifiedOnly = true
	}
	return source{rel.node, append(entries, joined.entries...)}
}

// mergeColumns applies USING or NATURAL to node. It returns the join with its
// columns in SQL's order, and those among them that were merged.
func (b *binder) mergeColumns(j *pg.JoinExpr, node *plan.Join, left, right *rangeVar) (relation, []column) {
	names := stringsOf(j.UsingClause)
	if j.IsNatural {
		for _, l := range left.columns {
			if !l.hidden && slices.ContainsFunc(right.columns, func(r column) bool { return r.name == l.name }) {
				names = append(names, l.name)
			}
		}
	}
	if len(names) == 0 {
		return relation{node, slices.Concat(left.columns, right.columns)}, nil
	}
	var merged []column
	var used plan.ColumnSet
	p := b.project(node)
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			b.fail(nowhere, pgerror.DuplicateColumn, "column name \"%s\" appears more than once in USING clause", name)
		}
		l, r := b.usingColumn(left, name, "left"), b.usingColumn(right, name, "right")
		if b.err != nil {
			break
		}
		used.Add(l.ID)
		used.Add(r.ID)
		sides, t := b.unify("JOIN/USING", []plan.Expr{l.Ref(), r.Ref()})
		node.On = append(node.On, b.compare(plan.Eq, l.Ref(), r.Ref(), nowhere))
		c, value := *l, sides[0]
		switch j.Jointype {
		case pg.JoinType_JOIN_RIGHT:
			c, value = *r, sides[1]
		case pg.JoinType_JOIN_FULL:
			c, value = column{name: l.name, anyCase: l.anyCase}, &plan.Coalesce{Args: sides, T: t}
		}
		c.Column = p.named(name, value)
		merged = append(merged, c)
	}
	rest := slices.DeleteFunc(slices.Concat(left.columns, right.columns), func(c column) bool { return used.Has(c.ID) })
	return relation{p.node(), slices.Concat(merged, rest)}, merged
}

func (b *binder) usingColumn(table *rangeVar, name, side string) *column {
	_, c := b.columnAmong([]entry{{rangeVar: table}}, name, nowhere)
	if c == nil {
		b.fail(nowhere, pgerror.UndefinedColumn, "column \"%s\" specified in USING clause does not exist in %s table", name, side)
	}
	return c
}
