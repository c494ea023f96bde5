package database

// This file asks package access whether the statement's role may do something.

import (
	"context"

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
