package database

import (
	"context"
	"slices"
	"time"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Evaluate returns the values of a query's one column, which should have one row.
func (s *Statement) Evaluate(ctx context.Context, q plan.Query) (values []types.Value, err error) {
	q.Root = &plan.Limit{Input: q.Root, Count: plan.Int8(2)}
	err = s.req.Runner.RunAtomically(ctx, q, func(b *vector.Batch) error {
		for i := range b.Rows {
			values = append(values, b.Columns[0].Value(i).Clone())
		}
		return nil
	})
	return values, err
}

// pastTable is what a name meant at some time.
type pastTable struct {
	past txn.Past
	// then is the table that had the name or, if none had, today's under its old name.
	then *catalog.Relation
	// today is what has the name now, and live is what has become of then. Either may be nil.
	today, live *catalog.Relation
}

// findPast resolves a name at a time. It fails unless that gives a table whose history is there.
func (s *Statement) findPast(ctx context.Context, schema, name string, at time.Time) (t pastTable, err error) {
	view, err := s.View(ctx)
	if err != nil {
		return t, err
	}
	names := s.resolverOf(view.Catalog)
	found, err := names.Find(ctx, schema, name)
	if err != nil {
		return t, err
	}
	schemas := s.req.SearchPath
	switch {
	case found != nil && (found.Stored == nil || !found.Stored.Managed() || found.Stored.Temporary()):
		return t, pgerror.New(pgerror.FeatureNotSupported, "\"%s\" has no history", name).
			WithDetail("History is kept for managed tables and materialized views that are not temporary.")
	case found != nil:
		t.today, schemas = found.Stored, []string{found.Schema.Name}
	case schema != "":
		schemas = []string{schema}
	}
	if t.past, err = s.conn.db.store.Past(ctx, at, s.zoneAt(at)); err != nil {
		return t, err
	}
	t.past.Catalog = t.past.Catalog.In(s.conn.database)
	for _, schema := range schemas {
		old, now := t.past.Catalog.SchemaNamed(schema), names.Schema(schema)
		if old == nil || now != nil && names.MayUse(now) != nil {
			continue
		}
		if r := t.past.Catalog.RelationNamed(old.OID, name); r != nil && r.Managed() {
			t.then = r
			break
		}
	}
	if t.then == nil && t.today != nil {
		t.then = t.past.Catalog.Relation(t.today.OID)
	}
	if t.then == nil {
		return t, pgerror.New(pgerror.UndefinedTable, "table \"%s\" did not exist at %s",
			name, at.In(s.zoneAt(at)).Format(txn.TimeFormat))
	}
	if t.live = view.Catalog.Relation(t.then.OID); t.live != nil {
		if err := names.MayUse(view.Catalog.Schema(t.live.Schema)); err != nil {
			return t, err
		}
	}
	return t, t.past.Check(t.then, s.zoneAt(at))
}

// zoneAt returns the session's time zone as it was at a time.
func (s *Statement) zoneAt(at time.Time) *time.Location {
	return time.FixedZone("", int(s.req.Scope.Env.Settings.TimeZone.At(at.UnixMicro()).Offset))
}

// demandPastOwner returns how a table of the past is guarded, or was when it
// was dropped, and fails unless the role owns it.
func (s *Statement) demandPastOwner(ctx context.Context, t pastTable) (catalog.Protection, error) {
	subject, err := s.Subject(ctx)
	if err != nil {
		return catalog.Protection{}, err
	}
	if t.live != nil {
		return t.live.Protection, subject.DemandOwner(access.Relation(t.live))
	}
	dropped, err := s.conn.db.store.DroppedTables(ctx)
	if err != nil {
		return catalog.Protection{}, err
	}
	protection := catalog.Protection{Owner: catalog.FirstSuperuser}
	if i := slices.IndexFunc(dropped, func(d txn.DroppedTable) bool { return d.OID == t.then.OID }); i >= 0 {
		protection = dropped[i].Protection
	} else if committed := s.latest.Relation(t.then.OID); committed != nil { // This transaction has dropped it.
		protection = committed.Protection
	}
	if !subject.ActsAs(protection.Owner) {
		return protection, pgerror.New(pgerror.InsufficientPrivilege, "must be owner of dropped table %s", t.then.Name)
	}
	return protection, nil
}

// RelationAsOf implements that method of [sql.PastCatalog]. The rights are
// today's. Nothing can be revoked on a dropped table, so only its owner may read that.
func (s *Statement) RelationAsOf(ctx context.Context, schema, name string, at time.Time) (*sql.Relation, error) {
	t, err := s.findPast(ctx, schema, name, at)
	if err != nil {
		return nil, err
	}
	subject, err := s.Subject(ctx)
	if err == nil && t.live == nil {
		_, err = s.demandPastOwner(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	opened, err := s.open(ctx, t.past.View, t.then, t.then.Columns, s.req.Role)
	if err != nil {
		return nil, err
	}
	if schema != "" {
		opened.Schema = schema
	}
	if t.live != nil {
		opened.Permit = permit(subject, t.live, withGrantsOf(t.live, t.then.Columns))
	}
	return opened, nil
}

// withGrantsOf returns old columns of a table with what is granted on them now.
func withGrantsOf(table *catalog.Relation, old []catalog.Column) []catalog.Column {
	columns := slices.Clone(old)
	for i := range columns {
		columns[i].ACL = nil
		if now := table.Column(columns[i].Number); now != nil {
			columns[i].ACL = now.ACL
		}
	}
	return columns
}
