package access

// This file keeps a transaction's old snapshot from preserving rights that have since been taken away.

import (
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// latestRole returns a role as it is now, or nil.
func latestRole(c catalog.Snapshot, oid uint32) *catalog.Role {
	if latest, changed := c.Latest(oid); changed {
		return latest.Role
	}
	return c.Role(oid)
}

// latest returns o with the owner and the grants that it has now. If it has been
// dropped, nothing says what was revoked before that, so it has no grants but its owner's.
func (s Subject) latest(o Object) Object {
	now, changed := s.catalog.Latest(o.oid)
	switch {
	case !changed:
		return o
	case now.Database != nil:
		return Database(now.Database)
	case now.Schema != nil && o.Class == Tables:
		return ProvidedTable(now.Schema, o.Name)
	case now.Schema != nil:
		return Schema(now.Schema)
	case now.Relation != nil && o.column != nil:
		return Column(now.Relation, latestColumn(now.Relation, o.column))
	case now.Relation != nil:
		return Relation(now.Relation)
	}
	o.whole = nil
	o.ACL = catalog.ACL{{Grantee: o.Owner, Grantor: o.Owner, Privileges: o.Class.All}}
	return o
}

// latestColumn returns what has become of a column in a later version of its relation.
func latestColumn(r *catalog.Relation, old *catalog.Column) *catalog.Column {
	now := r.Column(old.Number)
	if r.External != nil { // REFRESH TABLE numbers the columns anew
		now = r.ColumnNamed(old.Name)
	}
	if now == nil {
		return &catalog.Column{}
	}
	return now
}

// checkNotDropped fails with 40001 if another transaction has dropped an object.
func (s Subject) checkNotDropped(o Object) error {
	if now, changed := s.catalog.Latest(o.oid); changed && now.Drops() {
		return pgerror.New(pgerror.SerializationFailure, "could not serialize access due to concurrent update").
			WithDetail("Another transaction has dropped %s %s.", o.Noun, o.Name)
	}
	return nil
}

// ViewReader returns the role with whose rights a view reads: its owner or, if
// the view has security_invoker, the role that invokes it.
func ViewReader(c catalog.Snapshot, view *catalog.Relation, invoker uint32) Subject {
	if now, changed := c.Latest(view.OID); changed && now.Relation != nil {
		view = now.Relation
	}
	if view.View.Invoker {
		return As(c, invoker)
	}
	return As(c, Relation(view).Owner)
}
