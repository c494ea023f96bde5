package write

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/managed"
)

// change is what has happened to the rows of one table, as its keys need to know it.
type change struct {
	table *catalog.Relation
	// before and after are all its rows.
	before, after managed.Data
	// deleted has the IDs of the old rows, and the new ones start at firstNew.
	deleted  *roaring64.Bitmap
	firstNew uint64

	inserts, deletes bool
	// assigned are the columns in which an updated row may differ.
	assigned []int16
	// merges says that what was inserted depended on which keys there were, and
	// upserts that ON CONFLICT was to deal with every such key.
	merges, upserts bool
}

func newChange(before txn.View, table *catalog.Relation) *change {
	return &change{table: table, before: before.Data(table.OID), deleted: roaring64.New(), firstNew: before.NextRow(table.OID)}
}

func (c *change) add(p *part, deleted *roaring64.Bitmap) {
	c.deleted.Or(deleted)
	c.inserts = c.inserts || p.Inserts
	c.deletes = c.deletes || p.Deletes
	c.merges = c.merges || p.Inserts && p.HasActions
	c.upserts = c.upserts || p.Command == "INSERT" && p.HasActions
	if !deleted.IsEmpty() {
		c.assigned = append(c.assigned, assignedBy(p)...)
	}
}

// wholeTransaction returns all that a transaction has done to a table.
func wholeTransaction(view txn.View, table *catalog.Relation) *change {
	if isRewritten(view, table) {
		return everyRow(view, table)
	}
	c := &change{
		table: table, before: view.CommittedRows(table.OID), after: view.Data(table.OID),
		deleted: view.Deleted(table.OID), firstNew: plan.FirstDraftID, inserts: true, deletes: true,
	}
	for _, column := range table.Columns {
		c.assigned = append(c.assigned, column.Number)
	}
	return c
}

// isRewritten reports whether a transaction has redefined a table and replaced
// all its rows. The committed ones may then not fit its columns.
func isRewritten(view txn.View, table *catalog.Relation) bool {
	committed, rows := view.Committed().Relation(table.OID), view.CommittedRows(table.OID).Rows()
	return committed != nil && committed.Shape != table.Shape &&
		rows > 0 && uint64(rows) == view.Deleted(table.OID).GetCardinality()
}

// everyRow returns a change that has inserted all the rows of a table.
func everyRow(view txn.View, table *catalog.Relation) *change {
	return &change{table: table, after: view.Data(table.OID), deleted: roaring64.New(), inserts: true}
}

func (c *change) oldRows() managed.Data { return c.before.Only(c.deleted) }

// assignedBy returns the numbers of the columns that a part's updates may change.
func assignedBy(p *part) (numbers []int16) {
	for i, column := range p.table.Columns {
		if slices.Contains(p.Assigned, i) || column.Generated && len(p.Assigned) > 0 {
			numbers = append(numbers, column.Number)
		}
	}
	return numbers
}

func overlap(a, b []int16) bool {
	return slices.ContainsFunc(a, func(number int16) bool { return slices.Contains(b, number) })
}

// note queues a change. The chunks of a COPY become one.
func (s *Statement) note(c *change) {
	if n := len(s.changes); n > 0 && s.changes[n-1].table.OID == c.table.OID && s.changes[n-1].onlyInserts() && c.onlyInserts() {
		s.changes[n-1].after = c.after
		return
	}
	s.changes = append(s.changes, c)
}

func (c *change) onlyInserts() bool { return c.deleted.IsEmpty() && !c.merges }

// Finish enforces the keys of all that the statement has written.
func (s *Statement) Finish(ctx context.Context) error {
	defer func() { s.changes = nil }()
	if err := s.enforce(ctx); err != nil {
		return err
	}
	for _, c := range s.changes {
		if err := s.Txn.Compact(ctx, c.table); err != nil {
			return err
		}
	}
	return nil
}

func (s *Statement) enforce(ctx context.Context) error {
	for _, c := range s.changes {
		if err := s.checkUniqueKeys(ctx, c); err != nil {
			return err
		}
	}
	if s.Replica {
		return nil
	}
	// Actions append changes of their own. Only once they have all run is a reference known to dangle.
	for i := 0; i < len(s.changes); i++ {
		if err := s.runActions(ctx, s.changes[i]); err != nil {
			return err
		}
	}
	for i, c := range s.changes {
		if err := s.checkRemovedKeys(ctx, c); err != nil {
			return err
		}
		if err := s.checkReferences(ctx, i); err != nil {
			return err
		}
	}
	return nil
}
