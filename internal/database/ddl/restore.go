package ddl

import (
	"bytes"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/history"
	"github.com/dfd-sql/dfd/internal/database/lock"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/table/managed"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// restoration is one table of a RESTORE TABLE.
type restoration struct {
	history.Table
	name string
	// protection is that of then, for a table that has to be made anew.
	protection catalog.Protection
	// oid is that of the restored table: today's, if there is one.
	oid uint32
	// redefined says that it has got its old definition back, and not only its rows.
	redefined bool
	// replaced are the rows that today's table had.
	replaced managed.Data
}

// restoreTables is RESTORE TABLE. It checks constraints last, so that tables
// which refer to each other can go back together.
func (d *definer) restoreTables(st *sql.RestoreTable) error {
	at, err := d.timeOf("RESTORE TABLE", st.Time)
	if err != nil {
		return err
	}
	var all []*restoration
	for _, name := range st.Tables {
		r, err := d.findRestoration(name, at)
		if err != nil {
			return err
		}
		sameTarget := func(other *restoration) bool { return other.Then.OID == r.Then.OID && other.Today == r.Today }
		if !slices.ContainsFunc(all, sameTarget) {
			all = append(all, r)
		}
	}
	attachForeignKeys := func(r *restoration) error { return d.restoreForeignKeys(r, all) }
	verify := func(r *restoration) error { return d.verifyRestored(r, all) }
	for _, step := range []func(*restoration) error{d.restore, d.checkDependents, attachForeignKeys, verify} {
		for _, r := range all {
			if err := step(r); err != nil {
				return err
			}
		}
	}
	return nil
}

// timeOf returns the time that a query gives a command.
func (d *definer) timeOf(command string, query *pg.Node) (time.Time, error) {
	q, err := sql.BindQuery(d.ctx, query, d.req.Scope)
	if err != nil {
		return time.Time{}, err
	}
	if len(q.Writes) > 0 {
		return time.Time{}, pgerror.Unsupported("locking rows for the time of %s", command)
	}
	values, err := d.Evaluate(d.ctx, q.Plan)
	if err != nil {
		return time.Time{}, err
	}
	return sql.TimeOf(command, values)
}

// findRestoration also checks the role's rights, and locks the table that is there.
func (d *definer) findRestoration(name *pg.RangeVar, at time.Time) (*restoration, error) {
	if err := d.req.Scope.CheckDatabase(name); err != nil {
		return nil, err
	}
	t, err := d.history().Find(d.ctx, name.Schemaname, name.Relname, at)
	if err != nil {
		return nil, err
	}
	r := &restoration{Table: t, name: name.Relname}
	if r.protection, err = d.history().DemandOwner(d.ctx, t); err != nil {
		return nil, err
	}
	if err := expect(t.Then, catalog.KindTable); err != nil || t.Today == nil {
		return r, err
	}
	if err := expect(t.Today, catalog.KindTable); err != nil {
		return nil, err
	}
	if err := d.subject().DemandOwner(access.Relation(t.Today)); err != nil {
		return nil, err
	}
	r.replaced = d.view.Data(t.Today.OID)
	return r, d.lock(t.Today, lock.AccessExclusive)
}

// restore gives a table its old rows, and its old definition if they need that.
func (d *definer) restore(r *restoration) error {
	r.redefined = r.Today == nil || r.Today.OID != r.Then.OID ||
		!slices.EqualFunc(r.Today.Columns, r.Then.Columns, holdsSameValues)
	define := d.keepDefinition
	if r.redefined {
		define = d.redefine
	}
	if err := define(r); err != nil {
		return err
	}
	return d.did(d.txn.Restore(d.catalog().Relation(r.oid), r.Past.Data(r.Then.OID)))
}

func sameType(a, b *catalog.Column) bool {
	isUsers := a.Type.UserOID() != 0 && a.Type.OID() == b.Type.OID() // ALTER TYPE leaves it the same type.
	return (isUsers || a.Type.Equal(b.Type)) && a.Type.Typmod() == b.Type.Typmod() && a.Collation == b.Collation
}

func holdsSameValues(a, b catalog.Column) bool {
	return a.Number == b.Number && a.Name == b.Name && sameType(&a, &b) &&
		a.Generated == b.Generated && (!a.Generated || a.Default == b.Default)
}

// keepDefinition readies a table whose columns are as they were.
func (d *definer) keepDefinition(r *restoration) error {
	table := r.Today.Clone()
	for i := range table.Columns {
		// The old files may lack a column that a rewrite has since filled in.
		table.Columns[i].Missing = bytes.Clone(r.Then.Columns[i].Missing)
	}
	r.oid = table.OID
	for _, part := range d.catalog().Parts(table) {
		d.catchUp(part, r)
	}
	return d.reshape(table)
}

// catchUp moves a sequence that has been restarted since past the values in the restored rows.
func (d *definer) catchUp(part *catalog.Relation, r *restoration) {
	if part.Sequence == nil || r.Past.Catalog.Relation(part.OID) == nil {
		return
	}
	then, now := r.Past.Counter(part.OID), d.txn.Counter(part.OID)
	ahead := then.Last > now.Last
	if part.Sequence.Increment < 0 {
		ahead = then.Last < now.Last
	}
	if ahead || then.Last == now.Last && then.Called && !now.Called {
		d.txn.Restart(part.OID, then)
	}
}

// verifyRestored checks the restored rows against the table's constraints, and the rows that refer to them.
func (d *definer) verifyRestored(r *restoration, all []*restoration) error {
	table := d.catalog().Relation(r.oid)
	var checks []func() error
	for i, c := range table.Columns {
		if c.NotNull && !r.Then.Columns[i].NotNull {
			checks = append(checks, func() error { return d.verifyNotNull(table, &c) })
		}
	}
	for _, c := range table.Constraints {
		switch {
		case c.Kind == catalog.Check && c.Valid() && !r.redefined:
			checks = append(checks, func() error { return d.verifyCheck(table, &c) })
		case c.Foreign != nil:
			checks = append(checks, func() error { return d.verifyRestoredChild(r, table, &c) })
		}
	}
	for dependent := range d.catalog().Dependents(table.OID) {
		if dependent.Index != nil && dependent.Index.Verified && !r.redefined {
			checks = append(checks, func() error { return d.verifyKey(table, dependent) })
		}
		if slices.ContainsFunc(all, func(other *restoration) bool { return other.oid == dependent.OID }) {
			continue // It has checks of its own.
		}
		for _, c := range dependent.Constraints {
			if c.Foreign != nil && c.Foreign.Table == table.OID {
				checks = append(checks, func() error { return d.verifyChild(r, dependent, &c) })
			}
		}
	}
	for _, check := range checks {
		err := check()
		if pgerror.CodeOf(err) == pgerror.ForeignKeyViolation {
			return pgerror.From(err).WithHint("Restore both tables in one statement: RESTORE TABLE a, b TO ...")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// verifyRestoredChild checks a foreign key of a restored table. One that is not
// valid protects the rows that obeyed it then, and lets the others come back.
func (d *definer) verifyRestoredChild(r *restoration, table *catalog.Relation, c *catalog.Constraint) error {
	if c.Valid() {
		return d.verifyForeignKey(table, c)
	}
	old := likeForeignKey(r.Then, c)
	if old == nil {
		return nil
	}
	parent := old.Foreign.Table
	return d.verifyReferences(table, c, &write.FormerParent{
		Table: r.Past.Catalog.Relation(parent), Columns: old.Foreign.Columns, Rows: r.Past.Data(parent),
	})
}

// likeForeignKey returns the foreign key of a table that is c, or has its name and columns. It may be nil.
func likeForeignKey(table *catalog.Relation, c *catalog.Constraint) *catalog.Constraint {
	for i, other := range table.Constraints {
		isSame := other.OID == c.OID || other.Name == c.Name
		if isSame && other.Foreign != nil && slices.Equal(other.Columns, c.Columns) {
			return &table.Constraints[i]
		}
	}
	return nil
}

// verifyChild checks a foreign key that refers to a restored table.
// One that is not valid protects the rows that obey it.
func (d *definer) verifyChild(r *restoration, child *catalog.Relation, c *catalog.Constraint) error {
	if err := d.lock(child, lock.ShareRowExclusive); err != nil {
		return err
	}
	if c.Valid() {
		return d.verifyForeignKey(child, c)
	}
	former := &write.FormerParent{Table: r.Today, Columns: c.Foreign.Columns, Rows: r.replaced}
	return d.verifyReferences(child, c, former)
}
