package database

// This file asks package access whether the statement's role may do something.

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/sql"
)

// Identity says whose statement it is. The zero value may do only what PUBLIC may.
type Identity struct {
	// Role is the OID of the current role, Session that of session_user, and
	// Login that of the role that connected.
	Role, Session, Login uint32
	// Alias is as in [access.Directory].
	Alias string
}

// Superuser is the identity of the engine's own work.
var Superuser = Identity{Role: catalog.FirstSuperuser, Session: catalog.FirstSuperuser, Login: catalog.FirstSuperuser}

// Subject returns the statement's role, as its snapshot has it.
func (s *Statement) Subject(ctx context.Context) (access.Subject, error) {
	view, err := s.View(ctx)
	return access.As(view.Catalog, s.req.Role), err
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

// mayUse says why the statement cannot look for names in a schema.
func (s *Statement) mayUse(c catalog.Snapshot, schema *catalog.Schema) error {
	if schema.OID == catalog.TemporarySchema {
		return nil
	}
	return access.As(c, s.req.Role).Demand(catalog.Usage, access.Schema(schema))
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

func (d *definer) nameOf(role uint32) string { return d.directory().Name(role) }

// database returns the session's database as an object.
func (d *definer) database() access.Object { return access.Database(d.catalog().Database()) }

// role returns the role that a statement names.
func (d *definer) role(spec *pg.RoleSpec) (*catalog.Role, error) {
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CURRENT_ROLE, pg.RoleSpecType_ROLESPEC_CURRENT_USER:
		return d.directory().Find(d.nameOf(d.req.Role))
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		return d.directory().Find(d.nameOf(d.req.Session))
	case pg.RoleSpecType_ROLESPEC_PUBLIC:
		return d.directory().Find("public")
	}
	return d.directory().Find(spec.Rolename)
}

// holder returns the OID of a role that is to own an object or hold a privilege.
// PostgreSQL's dumps give those to postgres, which unless it exists means the first superuser.
func (d *definer) holder(spec *pg.RoleSpec) (uint32, error) {
	switch r, err := d.role(spec); {
	case err == nil:
		return r.OID, nil
	case spec.Rolename == "postgres":
		return catalog.FirstSuperuser, nil
	default:
		return 0, err
	}
}

// grantees returns the OIDs of a list of roles, which may include PUBLIC.
func (d *definer) grantees(specs []*pg.Node) ([]uint32, error) {
	oids := make([]uint32, len(specs))
	for i, node := range specs {
		if spec := node.GetRoleSpec(); spec.Roletype != pg.RoleSpecType_ROLESPEC_PUBLIC {
			var err error
			if oids[i], err = d.holder(spec); err != nil {
				return nil, err
			}
		}
	}
	return oids, nil
}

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
