package txn

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/immutable"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/pgerror"
)

// View is the database as a transaction sees it at one moment.
type View struct {
	// Catalog includes the transaction's own changes.
	Catalog   catalog.Snapshot
	Deferrals Deferrals
	base      state
	changes
}

// changes is what a transaction has done, by OID.
type changes struct {
	edits  immutable.Map[uint32, catalog.Change]
	drafts immutable.Map[uint32, managed.Draft]
	// counters are those of the sequences that it made or restarted. They alone
	// change in place, since rolling back does not undo nextval.
	counters immutable.Map[uint32, *Counter]
	// firstRows has [tableChange.FirstRow] for the tables that it has restored.
	firstRows immutable.Map[uint32, uint64]

	// It relies on these relations keeping their shape, and these tables their rows.
	shapes, writes immutable.Map[uint32, uint64]

	external *external.Change
}

// Data returns the rows of a managed table.
func (v View) Data(oid uint32) managed.Data {
	if v.drafts.Has(oid) {
		return v.drafts.Get(oid).Data()
	}
	return v.base.tables.Get(oid).data
}

// Commits returns how many commits the view includes.
func (v View) Commits() uint64 { return v.base.commits }

func (v View) temporary(oid uint32) bool {
	r := v.Catalog.Relation(oid)
	return oid == catalog.TemporarySchema || r != nil && r.Temporary()
}

// relyOn notes that a committed relation must keep its shape.
func (v *View) relyOn(oid uint32) {
	if r := v.base.catalog.Relation(oid); r != nil && !v.shapes.Has(oid) {
		v.shapes = v.shapes.With(oid, r.Shape)
	}
}

func (v View) edit(c catalog.Change) (_ View, err error) {
	c.Revision = v.base.catalog.Revision(c.OID) + 1
	if v.Catalog, err = v.Catalog.Apply(c); err != nil {
		return v, err
	}
	v.edits = v.edits.With(c.OID, c)
	if c.Drops() {
		v.drafts, v.counters = v.drafts.Without(c.OID), v.counters.Without(c.OID)
		if c.Revision == 1 { // nobody else ever knew of it
			v.edits = v.edits.Without(c.OID)
		}
	} else if !v.temporary(c.OID) {
		for _, needed := range c.Relation.Dependencies() {
			v.relyOn(needed)
		}
	}
	return v, nil
}

func conflict(format string, args ...any) error {
	return pgerror.New(pgerror.SerializationFailure, "could not serialize access due to concurrent update").WithDetail(format, args...)
}

func (v View) changedMeanwhile(oid uint32) error {
	if r := v.base.catalog.Relation(oid); r != nil {
		return conflict("Another transaction has changed \"%s\" or what depends on it.", r.Name)
	}
	return conflict("Another transaction has changed the same part of the catalog.")
}

// rebase returns v's changes on top of a later state.
func (v View) rebase(head state) (_ View, err error) {
	next := v
	next.base = head
	if head.catalog != v.base.catalog {
		if next.Catalog, err = v.rebaseCatalog(head.catalog); err != nil {
			return v, err
		}
	}
	if head.tables == v.base.tables {
		return next, nil
	}
	for oid, writes := range v.writes.All() {
		if head.tables.Get(oid).writes != writes {
			return v, v.changedMeanwhile(oid)
		}
	}
	for oid, draft := range v.drafts.All() {
		rebased, err := draft.Rebase(head.tables.Get(oid).data)
		if err != nil {
			return v, conflict("Another transaction has changed the same rows of \"%s\".", v.Catalog.Relation(oid).Name)
		}
		if rebased != draft {
			next.drafts = next.drafts.With(oid, rebased)
		}
	}
	return next, nil
}

func (v View) rebaseCatalog(head catalog.Snapshot) (catalog.Snapshot, error) {
	for oid, shape := range v.shapes.All() {
		if r := head.Relation(oid); r == nil || r.Shape != shape {
			return head, v.changedMeanwhile(oid)
		}
	}
	merged, err := head.Apply(slices.Collect(v.edits.Values())...)
	if err != nil {
		return head, conflict("Another transaction has taken the name: %v.", err)
	}
	for oid, c := range v.edits.All() {
		if !v.temporary(oid) && !v.fits(c, head, merged) {
			return head, v.changedMeanwhile(oid)
		}
	}
	return merged, nil
}

// fits reports whether a change means on top of head what it meant in v.
func (v View) fits(c catalog.Change, head, merged catalog.Snapshot) bool {
	if head.Revision(c.OID) != c.Revision-1 || c.Relation != nil && merged.Schema(c.Relation.Schema) == nil {
		return false
	}
	if strandsSchema(c, merged) {
		return false
	}
	if c.Drops() {
		for range merged.Members(c.OID) {
			return false
		}
	}
	if slices.ContainsFunc(c.Mentions(), func(role uint32) bool { return merged.Role(role) == nil }) {
		return false
	}
	if c.Drops() && head.Role(c.OID) != nil {
		for other := range merged.Contents() {
			if slices.Contains(other.Mentions(), c.OID) {
				return false
			}
		}
	}
	if old := head.Relation(c.OID); old != nil && (c.Drops() || c.Relation.Shape != old.Shape) {
		for dependent := range head.Dependents(c.OID) {
			if head.Revision(dependent.OID) != v.base.catalog.Revision(dependent.OID) {
				return false
			}
		}
	}
	return true
}

// lasting returns the commit that publishes v's changes, and those that it leaves out.
func (v View) lasting() (c commit, temporary changes, err error) {
	for oid, edit := range v.edits.All() {
		if v.temporary(oid) {
			temporary.edits = temporary.edits.With(oid, edit)
		} else {
			c.Catalog = append(c.Catalog, edit)
		}
	}
	c.Counters = map[uint32]Counter{}
	for oid, counter := range v.counters.All() {
		if v.temporary(oid) {
			temporary.counters = temporary.counters.With(oid, counter)
		} else {
			c.Counters[oid] = *counter
		}
	}
	for oid, draft := range v.drafts.All() {
		if v.temporary(oid) {
			temporary.drafts = temporary.drafts.With(oid, draft)
			continue
		}
		deleted, added := draft.Changes()
		change := tableChange{OID: oid, Append: added, FirstRow: v.firstRows.Get(oid)}
		if !deleted.IsEmpty() {
			deleted = deleted.Clone()
			deleted.RunOptimize()
			if change.Delete, err = deleted.ToBytes(); err != nil {
				return c, temporary, err
			}
		}
		if change.Delete != nil || added != nil {
			c.Tables = append(c.Tables, change)
		}
	}
	return c, temporary, nil
}
