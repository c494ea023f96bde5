// Package history says what a table's name meant at an earlier time, and who
// may see that. FOR SYSTEM_TIME AS OF, RESTORE TABLE and the view
// dfd.table_history all go through it. Package txn keeps the past itself.
//
// Rights are always today's, so a REVOKE also closes a table's past. Nothing
// can be revoked on a dropped table, so only its owner may use that.
package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Reader is one statement's way into the past.
type Reader struct {
	Store *txn.Store
	// Names finds today's names, in the statement's snapshot and for its role.
	Names namespace.Resolver
	// Database is the OID of the session's.
	Database uint32
	// Committed is the catalog without the transaction's own changes.
	Committed catalog.Snapshot
	// Formats has the time zone in which errors give a time.
	Formats *types.Settings
}

func (r Reader) subject() access.Subject { return access.As(r.Names.Catalog, r.Names.Role) }

// Table is what a name meant at some time.
type Table struct {
	Past txn.Past
	// Then is the table that had the name or, if none had, today's under its old name.
	Then *catalog.Relation
	// Today is what has the name now, and Live is what has become of Then. Either may be nil.
	Today, Live *catalog.Relation
}

// Find resolves a name at a time. It fails unless that gives a table whose history is there.
func (r Reader) Find(ctx context.Context, schema, name string, at time.Time) (t Table, err error) {
	names := r.Names
	found, err := names.Find(ctx, schema, name)
	if err != nil {
		return t, err
	}
	schemas := names.SearchPath
	switch {
	case found != nil && (found.Stored == nil || !found.Stored.Managed() || found.Stored.Temporary()):
		return t, pgerror.New(pgerror.FeatureNotSupported, "\"%s\" has no history", name).
			WithDetail("History is kept for managed tables and materialized views that are not temporary.")
	case found != nil:
		t.Today, schemas = found.Stored, []string{found.Schema.Name}
	case schema != "":
		schemas = []string{schema}
	}
	if t.Past, err = r.Store.Past(ctx, at, r.zoneAt(at)); err != nil {
		return t, err
	}
	t.Past.Catalog = t.Past.Catalog.In(r.Database)
	for _, schema := range schemas {
		old, now := t.Past.Catalog.SchemaNamed(schema), names.Schema(schema)
		if old == nil || now != nil && names.MayUse(now) != nil {
			continue
		}
		if named := t.Past.Catalog.RelationNamed(old.OID, name); named != nil && named.Managed() {
			t.Then = named
			break
		}
	}
	if t.Then == nil && t.Today != nil {
		t.Then = t.Past.Catalog.Relation(t.Today.OID)
	}
	if t.Then == nil {
		return t, pgerror.New(pgerror.UndefinedTable, "table \"%s\" did not exist at %s",
			name, at.In(r.zoneAt(at)).Format(txn.TimeFormat))
	}
	t.Live = names.Catalog.Relation(t.Then.OID)
	if t.Live != nil {
		if err := names.MayUse(names.Catalog.Schema(t.Live.Schema)); err != nil {
			return t, err
		}
	}
	return t, t.Past.Check(t.Then, r.zoneAt(at))
}

// zoneAt returns the session's time zone as it was at a time.
func (r Reader) zoneAt(at time.Time) *time.Location {
	return time.FixedZone("", int(r.Formats.TimeZone.At(at.UnixMicro()).Offset))
}

// DemandOwner returns how a table of the past is guarded, or was when it
// was dropped, and fails unless the role owns it.
func (r Reader) DemandOwner(ctx context.Context, t Table) (catalog.Protection, error) {
	subject := r.subject()
	if t.Live != nil {
		return t.Live.Protection, subject.DemandOwner(access.Relation(t.Live))
	}
	dropped, err := r.Store.DroppedTables(ctx)
	if err != nil {
		return catalog.Protection{}, err
	}
	protection := catalog.Protection{Owner: catalog.FirstSuperuser}
	if i := slices.IndexFunc(dropped, func(d txn.DroppedTable) bool { return d.OID == t.Then.OID }); i >= 0 {
		protection = dropped[i].Protection
	} else if committed := r.Committed.Relation(t.Then.OID); committed != nil { // This transaction has dropped it.
		protection = committed.Protection
	}
	if !subject.ActsAs(protection.Owner) {
		return protection, pgerror.New(pgerror.InsufficientPrivilege, "must be owner of dropped table %s", t.Then.Name)
	}
	return protection, nil
}

// RowSecurity returns the policies that a table of the past has, or had when it was dropped.
func (r Reader) RowSecurity(ctx context.Context, t Table) (catalog.RowSecurity, error) {
	if last := cmp.Or(t.Live, r.Committed.Relation(t.Then.OID)); last != nil {
		return last.RowSecurity, nil
	}
	dropped, err := r.Store.DroppedTables(ctx)
	if i := slices.IndexFunc(dropped, func(d txn.DroppedTable) bool { return d.OID == t.Then.OID }); i >= 0 {
		return dropped[i].RowSecurity, nil
	}
	return t.Then.RowSecurity, err
}

// WithGrantsOf returns old columns of a table with what is granted on them now.
func WithGrantsOf(table *catalog.Relation, old []catalog.Column) []catalog.Column {
	columns := slices.Clone(old)
	for i := range columns {
		columns[i].ACL = nil
		if now := table.Column(columns[i].Number); now != nil {
			columns[i].ACL = now.ACL
		}
	}
	return columns
}
