package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// joinSide is an input of an outer join that may be padded with NULLs.
type joinSide struct {
	slot *plan.Node
	// outer is the next such side around this one.
	outer *joinSide
	// marked is the node that adds marker to the side's rows.
	marked *plan.Project
	marker *column
}

// presence returns a column that is true in the side's own rows, and so NULL in
// the padding. Few queries need it, so it is added to the join on demand.
func (s *joinSide) presence(ids *plan.IDs) *column {
	if s.marker != nil {
		return s.marker
	}
	s.marker = &column{Column: ids.Column("present", types.Bool), name: "*"}
	s.marked = &plan.Project{Input: *s.slot, Items: append(plan.Keep((*s.slot).Columns()...), plan.Item{Column: s.marker.Column, Expr: plan.Bool(true)})}
	*s.slot = s.marked
	for outer := s.outer; outer != nil; outer = outer.outer {
		if outer.marked != nil {
			outer.marked.Items = append(outer.marked.Items, plan.Keep(s.marker.Column)...)
		}
	}
	return s.marker
}

// pad notes that the node in slot, which yields tables, may be padded.
func pad(slot *plan.Node, tables []*rangeVar) *joinSide {
	side := &joinSide{slot: slot}
	for _, table := range tables {
		last := &table.padded
		for *last != nil && *last != side {
			last = &(*last).outer
		}
		*last = side
	}
	return side
}

func (b *binder) join(j *pg.JoinExpr, lateral []entry) source {
	lv := b.level
	padsLeft := j.Jointype == pg.JoinType_JOIN_RIGHT || j.Jointype == pg.JoinType_JOIN_FULL
	padsRight := j.Jointype == pg.JoinType_JOIN_LEFT || j.Jointype == pg.JoinType_JOIN_FULL

	first := len(lv.declared)
	restore := b.barRecursion(padsLeft, "an outer join")
	leftItem, asOf := cutAsOf(j)
	left := b.fromItem(leftItem, lateral)
	restore()
	lateral = slices.Clip(lateral)
	for _, e := range left.entries {
		e.forbidden = padsLeft
		lateral = append(lateral, e)
	}
	middle, reads := len(lv.declared), lv.reads
	restore = b.barRecursion(padsRight, "an outer join")
	restoreAsOf := b.barRecursion(asOf != nil, "an ASOF join")
	right := b.fromItem(j.Rarg, lateral)
	restoreAsOf()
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
	if asOf != nil {
		b.makeAsOf(j, node, asOf.Location)
	}
	b.grow(len(rel.columns))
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
	_, asOf := cutAsOf(j)
	var merged, kept []column
	var used []*column
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			b.fail(nowhere, pgerror.DuplicateColumn, "column name \"%s\" appears more than once in USING clause", name)
		}
		l, r := b.usingColumn(left, name, "left"), b.usingColumn(right, name, "right")
		if b.err != nil {
			break
		}
		leftValue, rightValue := b.read(b.level, left, l), b.read(b.level, right, r)
		sides, t := b.unify("JOIN/USING", []plan.Expr{leftValue, rightValue})
		node.On = append(node.On, b.compare(plan.Eq, leftValue, rightValue, nowhere))
		if asOf != nil { // As in DuckDB, the left column stays as it is and where it is.
			used, kept = append(used, r), append(kept, *l)
			continue
		}
		used = append(used, l, r)
		switch leftAsIs := sides[0] == leftValue; {
		case j.Jointype == pg.JoinType_JOIN_FULL:
			merged = append(merged, standingFor(*l, &plan.Coalesce{Args: sides, T: t}))
		case j.Jointype == pg.JoinType_JOIN_RIGHT, j.Jointype == pg.JoinType_JOIN_INNER && !leftAsIs && sides[1] == rightValue:
			merged = append(merged, standingFor(*r, b.relabel(sides[1], t)))
		default:
			merged = append(merged, standingFor(*l, b.relabel(sides[0], t)))
		}
	}
	columns := slices.Clip(merged)
	for _, table := range []*rangeVar{left, right} {
		for i := range table.columns {
			if !slices.Contains(used, &table.columns[i]) {
				columns = append(columns, table.columns[i])
			}
		}
	}
	return relation{node, columns}, append(kept, merged...)
}

// standingFor returns the column with the name of c and the given value, which may be c's own.
func standingFor(c column, value plan.Expr) column {
	if _, asIs := value.(*plan.Ref); asIs {
		return c
	}
	return column{name: c.name, anyCase: c.anyCase, merged: value}
}

func (b *binder) usingColumn(table *rangeVar, name, side string) *column {
	_, c := b.columnAmong([]entry{{rangeVar: table}}, name, nowhere)
	if c == nil {
		b.fail(nowhere, pgerror.UndefinedColumn, "column \"%s\" specified in USING clause does not exist in %s table", name, side)
	}
	return c
}
