package bind

// The parts of a statement read one snapshot, but change a table in their order.
// This file lets a part allow for what the earlier ones have done to its table.

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
)

// upsertsIn returns the parts of a statement that have ON CONFLICT.
func upsertsIn(node *pg.Node) (upserts []*pg.InsertStmt) {
	parts := []*pg.Node{node}
	if stmt, ok := payload(node).Interface().(interface{ GetWithClause() *pg.WithClause }); ok {
		for _, item := range stmt.GetWithClause().GetCtes() {
			parts = append(parts, item.GetCommonTableExpr().Ctequery)
		}
	}
	for _, part := range parts {
		if insert := part.GetInsertStmt(); insert.GetOnConflictClause() != nil {
			upserts = append(upserts, insert)
		}
	}
	return upserts
}

// hasOtherUpsert reports whether a part other than own may have ON CONFLICT on a table.
func (b *binder) hasOtherUpsert(own *pg.Node, table *pg.RangeVar) bool {
	return slices.ContainsFunc(b.upserts, func(insert *pg.InsertStmt) bool {
		return insert != own.GetInsertStmt() && insert.Relation.Relname == table.Relname
	})
}

// traces returns what later parts need to know of each row that this one changes. If
// it shares its rows, that is the new row and whether it is stored. If it removes
// rows, the old row's locator follows. control is the origin, locator and action.
func (w *writer) traces(row []column, control []plan.Column) (traces []plan.Expr) {
	if w.part.sharesRows {
		isStored := plan.AllOf(nil)
		if w.part.Deletes {
			isStored = not(equals(control[2].Ref(), plan.DeleteRow))
		}
		traces = append(refsOf(row), isStored)
	}
	if !w.part.main && w.part.removesRows() {
		traces = append(traces, control[1].Ref())
	}
	return traces
}

// earlierParts returns the effects that have written the same table.
func (w *writer) earlierParts() []*effect {
	return slices.DeleteFunc(slices.Clone(w.effects), func(e *effect) bool {
		return e.part == nil || e.part.Table.OID != w.table.OID
	})
}

// unlessRemoved drops the rows of node that an earlier part has updated or deleted.
// With a failure, which may be nil, it fails on such a row instead.
func (w *writer) unlessRemoved(node plan.Node, locator plan.Expr, failure func() plan.Expr) plan.Node {
	for _, e := range w.earlierParts() {
		if !e.part.removesRows() {
			continue
		}
		earlier := e.rows(w.ids)
		removed := earlier.Columns()[len(earlier.Columns())-1].Ref()
		same := &plan.Compare{Op: plan.Eq, Left: locator, Right: removed}
		node = &plan.Join{Kind: plan.LeftJoin, Left: node, Right: earlier, On: []plan.Expr{same}}
		node = unmatched(node, removed, failure)
	}
	return node
}

// unmatched keeps the rows of a left join in which a marker is NULL. With a failure, it fails on the others.
func unmatched(join plan.Node, marker plan.Expr, failure func() plan.Expr) plan.Node {
	var keeps plan.Expr = &plan.IsNull{Arg: marker}
	if failure != nil {
		keeps = anyOf(keeps, failure())
	}
	return filter(join, keeps)
}

// unlessChangedBefore returns the rows of c that no earlier part has changed.
// As in PostgreSQL, MERGE fails on such a row instead.
func (w *writer) unlessChangedBefore(c change) plan.Node {
	switch {
	case w.command == "INSERT" || !w.part.removesRows():
		return c.node // ON CONFLICT has not looked at those rows.
	case w.command == "MERGE":
		return w.unlessRemoved(c.node, c.rowID, w.secondTime)
	}
	return w.unlessRemoved(c.node, c.rowID, nil)
}

// unlessStored drops the proposed rows whose key an earlier part has stored.
// With a failure, which may be nil, it fails on such a row instead.
func (u *upsert) unlessStored(k Key, row indexedRow, failure func() plan.Expr) {
	for _, e := range u.earlierParts() {
		if !e.part.sharesRows {
			continue
		}
		earlier := e.rows(u.ids)
		traces := earlier.Columns()
		if e.part.removesRows() {
			traces = traces[:len(traces)-1]
		}
		traces = traces[len(traces)-len(u.proposed)-1:]
		stored, isStored := slices.Clone(u.proposed), traces[len(u.proposed)].Ref()
		for i := range stored {
			stored[i].Column = traces[i]
		}
		u.join(k, row, relation{filter(earlier, isStored), stored})
		u.node = unmatched(u.node, isStored, failure)
	}
}
