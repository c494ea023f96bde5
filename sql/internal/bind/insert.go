package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// insertion is the columns that an INSERT fills.
type insertion struct {
	*writer
	items   []*pg.ResTarget
	indices []int
	// listed says that the statement names the columns, and so must fill them all.
	listed   bool
	override pg.OverridingKind
}

func (w *writer) insertion(list []*pg.Node, override pg.OverridingKind) *insertion {
	in := &insertion{writer: w, listed: len(list) > 0, override: override}
	if !in.listed {
		for i, c := range w.named().Columns {
			in.items, in.indices = append(in.items, &pg.ResTarget{Name: c.Name, Location: nowhere}), append(in.indices, i)
		}
	}
	for _, node := range list {
		item := node.GetResTarget()
		i := w.columnIndex(item)
		before := slices.IndexFunc(in.items, func(other *pg.ResTarget) bool { return other.Name == item.Name })
		if before >= 0 && (len(item.Indirection) == 0 || len(in.items[before].Indirection) == 0) {
			w.fail(item.Location, pgerror.DuplicateColumn, "column \"%s\" specified more than once", item.Name)
		}
		in.items, in.indices = append(in.items, item), append(in.indices, i)
	}
	return in
}

// given returns a row of the table with values stored in it. The columns that
// they do not fill are nil.
func (in *insertion) given(values []plan.Expr) []plan.Expr {
	row := make([]plan.Expr, len(in.table.Columns))
	switch {
	case len(values) > len(in.items):
		in.fail(in.locate(values[len(in.items)]), pgerror.SyntaxError, "INSERT has more expressions than target columns")
	case len(values) < len(in.items) && in.listed:
		in.fail(in.items[len(values)].Location, pgerror.SyntaxError, "INSERT has more target columns than expressions")
	}
	for j := 0; j < len(values) && in.err == nil; j++ {
		i, value := in.indices[j], values[j]
		if !in.listed {
			i = in.storedIn(i, nowhere)
		}
		if i < 0 {
			break
		}
		if row[i] != nil && len(in.items[j].Indirection) == 0 { // A view can show a column twice.
			in.fail(nowhere, pgerror.SyntaxError, "multiple assignments to same column \"%s\"",
				in.table.Columns[i].Name)
		}
		c := in.table.Columns[i]
		in.demand("INSERT", i)
		switch {
		case value == nil:
		case in.override == pg.OverridingKind_OVERRIDING_USER_VALUE && (c.AlwaysIdentity || c.Identity):
			value = nil
		case c.Generated || c.AlwaysIdentity && in.override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE:
			in.fail(nowhere, pgerror.GeneratedAlways, "cannot insert a non-DEFAULT value into column \"%s\"", c.Name)
		}
		if row[i] == nil && len(in.items[j].Indirection) > 0 {
			row[i] = plan.Null(c.Type)
		}
		row[i] = in.store(i, row[i], in.items[j], value)
	}
	return in.checkAssembled(row)
}

// withDefaults fills in the columns of row that are nil.
func (w *writer) withDefaults(row []plan.Expr) []plan.Expr {
	for i := range row {
		if row[i] == nil {
			row[i] = w.defaultOf(i)
		}
	}
	return row
}

func (w *writer) insert(stmt *pg.InsertStmt) change {
	w.part.Inserts = true
	in := w.insertion(stmt.Cols, stmt.Override)
	c := change{node: plan.OneRow()}
	switch query := stmt.SelectStmt.GetSelectStmt(); {
	case query == nil:
		c.values = in.given(nil)
	case len(query.ValuesLists) == 0 || query.WithClause != nil || len(query.SortClause) > 0 || query.LimitCount != nil || query.LimitOffset != nil:
		rel := w.query(query, queryOptions{keepLiterals: true})
		c.node, c.values = rel.node, in.given(mapSlice(rel.columns, w.valueOf))
	case len(query.ValuesLists) == 1:
		w.level.clause = inInsertedRow
		values := w.valuesOrDefaults(query.ValuesLists[0].GetList().Items)
		c.values = in.given(values)
		c.node = w.expandSets(c.node, slices.DeleteFunc(values, func(e plan.Expr) bool { return e == nil }))
	default:
		c.node, c.values = in.manyRows(query.ValuesLists)
	}
	w.level.visible = w.target.entries
	c.values = w.withDefaults(c.values)
	if stmt.OnConflictClause != nil && w.err == nil {
		return w.onConflict(stmt.OnConflictClause, c)
	}
	return c
}

// manyRows binds VALUES, converting each cell to its column's type directly.
func (in *insertion) manyRows(lists []*pg.Node) (plan.Node, []plan.Expr) {
	in.level.clause = inValues
	rows := mapSlice(in.rows(lists, in.valuesOrDefaults), in.given)
	node := &plan.Values{Rows: rows}
	values := make([]plan.Expr, len(in.table.Columns))
	for i, c := range in.table.Columns {
		if rows[0][i] != nil {
			filled := in.ids.Column(c.Name, c.Type)
			node.Cols, values[i] = append(node.Cols, filled), filled.Ref()
		}
	}
	for i, row := range rows {
		rows[i] = slices.DeleteFunc(row, func(e plan.Expr) bool { return e == nil })
	}
	return node, values
}
