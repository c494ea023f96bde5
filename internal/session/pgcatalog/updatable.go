package pgcatalog

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/sql"
)

// updatability says what of a table or a view can be written.
type updatability struct {
	// deletes says that its rows can be deleted.
	deletes bool
	// columns are the numbers of those that can be given values.
	columns []int16
}

func (u updatability) inserts() bool { return len(u.columns) > 0 }

// events returns PostgreSQL's bits for UPDATE, INSERT and DELETE.
func (u updatability) events() int {
	return either(u.inserts(), 0b01100, 0) | either(u.deletes, 0b10000, 0)
}

func (m *model) updatabilityOf(r *relation) updatability {
	if r.writable {
		return updatability{true, columnNumbers(&r.Relation)}
	}
	return m.viewUpdatability(m.stored.Catalog.Relation(r.OID), nil)
}

func columnNumbers(r *catalog.Relation) []int16 {
	return each(r.Columns, func(c catalog.Column) int16 { return c.Number })
}

// viewUpdatability follows a relation, which may be nil, down to its table. above are the views that lead to it.
func (m *model) viewUpdatability(r *catalog.Relation, above []*catalog.Relation) (u updatability) {
	switch {
	case r != nil && r.Kind == catalog.KindTable:
		return updatability{true, columnNumbers(r)}
	case r == nil || r.Kind != catalog.KindView || slices.Contains(above, r):
		return u
	}
	statements, err := sql.Parse(ddl.StoredQuery(r.View))
	if err != nil || sql.NotUpdatable(statements[0].Node.GetSelectStmt(), m.env.Functions) != "" {
		return u
	}
	query := statements[0].Node.GetSelectStmt()
	from := query.FromClause[0].GetRangeVar()
	ref := r.View.ReferenceTo(from.Schemaname, from.Relname)
	if ref == nil {
		return u
	}
	below := m.viewUpdatability(m.stored.Catalog.Relation(ref.OID), append(above, r))
	for i, shown := range shownColumns(query, ref.Columns) {
		if slices.Contains(below.columns, shown) {
			u.columns = append(u.columns, int16(i+1))
		}
	}
	u.deletes = below.deletes
	return u
}

// shownColumns returns, for each output of a query on one table, the number of the column that it is, or 0.
func shownColumns(query *pg.SelectStmt, columns []catalog.Column) (shown []int16) {
	columns = slices.Clone(columns)
	for i, alias := range query.FromClause[0].GetRangeVar().Alias.GetColnames() {
		columns[i].Name = alias.GetString_().GetSval()
	}
	table := &catalog.Relation{Columns: columns}
	for _, target := range query.TargetList {
		var last *pg.Node
		if fields := target.GetResTarget().Val.GetColumnRef().GetFields(); fields != nil {
			last = fields[len(fields)-1]
		}
		switch c := table.ColumnNamed(last.GetString_().GetSval()); {
		case last.GetAStar() != nil:
			shown = append(shown, columnNumbers(table)...)
		case c != nil:
			shown = append(shown, c.Number)
		default:
			shown = append(shown, 0)
		}
	}
	return shown
}
