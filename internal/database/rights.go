package database

// This file asks package access whether the statement's role may do something.

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/sql"
)

// Superuser is the identity of the engine's own work.
var Superuser = access.Identity{
	Role: catalog.FirstSuperuser, Session: catalog.FirstSuperuser, Login: catalog.FirstSuperuser,
}

// Subject returns the statement's role, as its snapshot has it.
func (s *Statement) Subject(ctx context.Context) (access.Subject, error) {
	view, err := s.View(ctx)
	return access.As(view.Catalog, s.req.Role), err
}

// guard returns a relation that is not stored, with the rights that a subject has on it.
func guard(found *namespace.Entry, subject access.Subject, toRead bool) (*sql.Relation, error) {
	switch {
	case found.IsSystem():
	case toRead:
		if err := subject.Demand(catalog.Select, found.Object()); err != nil {
			return nil, err
		}
	default:
		found.Opened.Permit = func(command string, _ int) error {
			return subject.Demand(access.PrivilegeNamed(command), found.Object())
		}
	}
	return found.Opened, nil
}

// permit returns the Permit of r, as it is presented with some columns.
func permit(subject access.Subject, r *catalog.Relation, columns []catalog.Column) func(string, int) error {
	held, _ := subject.Holds(access.Relation(r))
	return func(command string, column int) error {
		switch privilege := access.PrivilegeNamed(command); {
		case held&privilege != 0, column == sql.AnyColumn && subject.MayAnyColumn(privilege, r):
			return nil
		case column == sql.AnyColumn || column >= len(columns): // the latter is hidden, and has no grants
			return subject.Demand(privilege, access.Relation(r))
		default:
			return subject.Demand(privilege, access.Column(r, &columns[column]))
		}
	}
}

// mayCreateIn says why the statement cannot give a relation a name in a schema.
func (d *definer) mayCreateIn(schema uint32) error {
	if schema == catalog.TemporarySchema {
		return nil
	}
	return d.subject().Demand(catalog.Create, access.Schema(d.catalog().Schema(schema)))
}

func (d *definer) subject() access.Subject { return access.As(d.catalog(), d.req.Role) }

func (d *definer) directory() access.Directory {
	return access.Directory{Catalog: d.catalog(), Alias: d.req.Alias}
}

// database returns the session's database as an object.
func (d *definer) database() access.Object { return access.Database(d.catalog().Database()) }

// ownedRelation is like [definer.anyRelation], for a statement that only the owner may run.
func (d *definer) ownedRelation(name *pg.RangeVar, forgiven bool) (*catalog.Relation, error) {
	r, err := d.anyRelation(name, forgiven)
	if r == nil {
		return nil, err
	}
	if err := d.subject().DemandOwner(access.Relation(r)); err != nil {
		return nil, err
	}
	return r, nil
}

// relationFor is like [definer.anyRelation], for a statement that needs a privilege.
func (d *definer) relationFor(privilege catalog.Privileges, name *pg.RangeVar) (*catalog.Relation, error) {
	r, err := d.anyRelation(name, false)
	if err != nil {
		return nil, err
	}
	return r, d.subject().Demand(privilege, access.Relation(r))
}
