package write

import (
	"cmp"
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

func (k key) keyed() keyed {
	where := "(" + cmp.Or(k.index.Index.Where, "true") + ")"
	if !k.index.Index.NullsNotDistinct {
		where += " AND " + allPresent(k.exprs)
	}
	return keyed{exprs: k.exprs, where: where}
}

func (k key) equals() string {
	if k.index.Index.NullsNotDistinct {
		return "IS NOT DISTINCT FROM"
	}
	return "="
}

// isAssigned reports whether a change's updates may have given rows another key.
func (k key) isAssigned(c *change) bool {
	return overlap(c.assigned, k.columns) || len(c.assigned) > 0 && !k.isPlain()
}

func (s *Statement) checkUniqueKeys(ctx context.Context, c *change) error {
	for _, k := range keysOf(s.Txn.View().Catalog, c.table) {
		if !c.inserts && !k.isAssigned(c) || s.putOff(k.constraint, c.table) {
			continue
		}
		if err := s.checkUnique(ctx, k, c); err != nil {
			return err
		}
	}
	return nil
}

// checkUnique locks the keys that a change has added, and fails if another row has one of them.
func (s *Statement) checkUnique(ctx context.Context, k key, c *change) error {
	view := s.Txn.View()
	hashes, err := s.hashArrivals(ctx, view, k, c)
	defer hashes.release()
	if err != nil || hashes.count == 0 {
		return err
	}
	var latest txn.View
	twin, err := s.findLasting(ctx, c.table, lock.AwaitingKey, func() (_ *offender, err error) {
		if !s.isPrivate(view, c.table) {
			space := lock.Space{Kind: lock.Key, OID: k.index.OID}
			if err := s.lockAll(ctx, space, hashes.numbers, lock.Exclusive, s.Wait); err != nil {
				return nil, err
			}
		}
		if latest, err = s.Txn.Latest(ctx); err != nil {
			return nil, err
		}
		return s.findTwin(ctx, latest, k, c, hashes.repeated)
	})
	if err != nil || twin == nil {
		return err
	}
	// MERGE and ON CONFLICT would have acted otherwise, had they seen that row.
	if isUnseen(view, latest, c.table, twin) && (c.upserts || c.merges && !s.Txn.Repeatable()) {
		return s.Txn.Outdated(c.table)
	}
	e := pgerror.New(pgerror.UniqueViolation, "duplicate key value violates unique constraint \"%s\"", k.index.Name).
		WithDetail("%s already exists.", s.describeKey(view.Catalog, c.table, k.columns, k.exprs, twin))
	return violation(view.Catalog, c.table, k.index.Name, e)
}

func (s *Statement) hashArrivals(ctx context.Context, view txn.View, k key, c *change) (keyHashes, error) {
	rows, assigned := k.keyed(), k.isAssigned(c)
	return s.hashKeys(ctx, view, rows.list("k"), rows.arrivals(c, assigned), c.rowsFor(view, assigned))
}

// isPrivate reports whether no other transaction can be writing to a table.
func (s *Statement) isPrivate(view txn.View, table *catalog.Relation) bool {
	return view.Committed().Relation(table.OID) == nil || s.Txn.Locks().Has(table.OID, lock.AccessExclusive)
}

// isUnseen reports whether a row of the latest view was committed after a snapshot.
func isUnseen(snapshot, latest txn.View, table *catalog.Relation, row *offender) bool {
	if row.locator >= plan.FirstDraftID {
		return false
	}
	id := latest.Data(table.OID).Identify(roaring64.BitmapOf(row.locator)).Minimum()
	return id >= snapshot.CommittedRows(table.OID).Next()
}

// findTwin returns a row that has the same key as one that a change has added, or nil.
func (s *Statement) findTwin(ctx context.Context, view txn.View, k key, c *change, repeated bool) (*offender, error) {
	rows, assigned := k.keyed(), k.isAssigned(c)
	others := view.Data(c.table.OID)
	if c.deleted.IsEmpty() && !repeated {
		others = others.Before(c.firstNew) // The hashes have shown that the new rows differ from each other.
	}
	if others.Rows() == 0 {
		return nil, nil
	}
	named := c.rowsFor(view, assigned)
	named["others"] = rowsOf{c.table, others}
	text := fmt.Sprintf("SELECT t.locator, t.origin, %s FROM %s n JOIN %s t ON %s AND n.locator <> t.locator",
		rows.list("n"), rows.arrivals(c, assigned), rows.from("others"), rows.match("n", k.equals(), "t"))
	return s.findOffender(ctx, view, text, named)
}

// VerifyKey fails unless all the rows of a table, which the transaction has to itself, obey a unique index.
func (s *Statement) VerifyKey(ctx context.Context, table, index *catalog.Relation) error {
	view, k := s.Txn.View(), newKey(table, index)
	c := everyRow(view, table)
	if c.after.Rows() < 2 {
		return nil
	}
	hashes, err := s.hashArrivals(ctx, view, k, c)
	hashes.release()
	if err != nil {
		return err
	}
	twin, err := s.findTwin(ctx, view, k, c, hashes.repeated)
	if err != nil || twin == nil {
		return err
	}
	e := pgerror.New(pgerror.UniqueViolation, "could not create unique index \"%s\"", index.Name).
		WithDetail("%s is duplicated.", s.describeKey(view.Catalog, table, k.columns, k.exprs, twin))
	return violation(view.Catalog, table, index.Name, e)
}
