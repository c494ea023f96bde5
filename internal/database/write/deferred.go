package write

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/immutable"
)

// isDeferred reports whether a constraint, which may be nil, is to be checked at the commit.
func isDeferred(d txn.Deferrals, c *catalog.Constraint) bool {
	switch {
	case c == nil || !c.Deferrable:
		return false
	case d.Timing.Has(c.OID):
		return d.Timing.Get(c.OID)
	case d.Timing.Has(txn.AllConstraints):
		return d.Timing.Get(txn.AllConstraints)
	}
	return c.Deferred
}

// putOff reports whether a constraint of a table is deferred, and if so notes that it is to be checked.
func (s *Statement) putOff(c *catalog.Constraint, table *catalog.Relation) bool {
	d := s.Txn.View().Deferrals
	if !isDeferred(d, c) {
		return false
	}
	d.Pending = d.Pending.With(c.OID, table.OID)
	s.Txn.Defer(d)
	return true
}

// SetConstraints is SET CONSTRAINTS, for the given ones or else for all.
func (s *Statement) SetConstraints(ctx context.Context, oids []uint32, deferred bool) error {
	d := s.Txn.View().Deferrals
	if len(oids) == 0 {
		d.Timing, oids = immutable.Map[uint32, bool]{}, []uint32{txn.AllConstraints}
	}
	for _, oid := range oids {
		d.Timing = d.Timing.With(oid, deferred)
	}
	s.Txn.Defer(d)

	view := s.Txn.View()
	for oid, tableOID := range view.Deferrals.Pending.All() {
		// A constraint that has been dropped since needs no check.
		if table := view.Catalog.Relation(tableOID); table != nil {
			i := slices.IndexFunc(table.Constraints, func(c catalog.Constraint) bool { return c.OID == oid })
			if i >= 0 && isDeferred(d, &table.Constraints[i]) {
				continue
			}
			if i >= 0 {
				if err := s.checkLate(ctx, view, table, &table.Constraints[i]); err != nil {
					return err
				}
			}
		}
		d.Pending = d.Pending.Without(oid)
	}
	s.Txn.Defer(d)
	return nil
}

// checkLate checks a constraint against all that the transaction has done. Going
// by single statements would miss a row that one added and another moved.
func (s *Statement) checkLate(ctx context.Context, view txn.View, table *catalog.Relation, c *catalog.Constraint) error {
	if c.Foreign == nil {
		return s.checkUnique(ctx, newKey(table, view.Catalog.Relation(c.Index)), wholeTransaction(view, table))
	}
	fk := foreignKey{c, table, view.Catalog.Relation(c.Foreign.Table)}
	if isRewritten(view, fk.parent) || c.Valid() && !wasValid(view, table, c) {
		// The keys that the parent has lost cannot be told from its committed rows.
		return s.checkReferencesOf(ctx, fk, everyRow(view, table), false)
	}
	if parent := wholeTransaction(view, fk.parent); !parent.deleted.IsEmpty() {
		if err := s.checkRemoval(ctx, removal{fk, parent, onDelete | onUpdate, catalog.NoAction}); err != nil {
			return err
		}
	}
	return s.checkReferencesOf(ctx, fk, wholeTransaction(view, table), true)
}

// wasValid reports whether a constraint held for all the committed rows of its table.
func wasValid(view txn.View, table *catalog.Relation, c *catalog.Constraint) bool {
	committed := view.Committed().Relation(table.OID)
	holds := func(old catalog.Constraint) bool { return old.OID == c.OID && old.Valid() }
	return committed != nil && slices.ContainsFunc(committed.Constraints, holds)
}
