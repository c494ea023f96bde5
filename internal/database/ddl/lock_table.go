package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/pgerror"
)

// lock waits for the writers of a relation that the statement is about to read or change.
func (d *definer) lock(r *catalog.Relation, mode lock.Mode) error {
	return d.txn.LockRelation(d.ctx, r, mode, d.req.Wait)
}

// lockTables is LOCK TABLE.
func (d *definer) lockTables(st *pg.LockStmt) error {
	mode, wait := lock.Mode(st.Mode), d.req.Wait
	if mode == lock.AccessShare {
		// A snapshot gives a reader all that this lock would, and cannot be lost with the keeper.
		return d.checkNames(st.Relations)
	}
	wait.Never = st.Nowait
	needed := catalog.Update | catalog.Delete | catalog.Truncate | catalog.Maintain
	if mode <= lock.RowExclusive {
		needed |= catalog.Insert
	}
	for _, name := range st.Relations {
		r, err := d.relationFor(needed, name.GetRangeVar())
		if err != nil {
			return err
		}
		if r.Kind != catalog.KindTable && r.Kind != catalog.KindView && r.Kind != catalog.KindExternalTable {
			return pgerror.New(pgerror.WrongObjectType, "cannot lock relation \"%s\"", r.Name)
		}
		for _, each := range d.withSources(r) {
			if err := d.txn.LockRelation(d.ctx, each, mode, wait); err != nil {
				return err
			}
		}
	}
	return nil
}

// withSources returns a relation and, if it is a view, all that it reads and that its owner could lock.
func (d *definer) withSources(r *catalog.Relation) []*catalog.Relation {
	all := []*catalog.Relation{r}
	for i := 0; i < len(all); i++ {
		if all[i].Kind != catalog.KindView {
			continue
		}
		owner := access.As(d.catalog(), access.Relation(all[i]).Owner)
		for _, oid := range all[i].Dependencies() {
			source := d.catalog().Relation(oid)
			mayLock := source != nil && owner.May(catalog.Update|catalog.Delete|catalog.Truncate, access.Relation(source))
			if mayLock && !slices.ContainsFunc(all, func(listed *catalog.Relation) bool { return listed.OID == oid }) {
				all = append(all, source)
			}
		}
	}
	return all
}
