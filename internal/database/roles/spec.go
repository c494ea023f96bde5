package roles

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// role returns the role that a statement names.
func (e *Editor) role(spec *pg.RoleSpec) (*catalog.Role, error) {
	switch spec.Roletype {
	case pg.RoleSpecType_ROLESPEC_CURRENT_ROLE, pg.RoleSpecType_ROLESPEC_CURRENT_USER:
		return e.directory().Find(e.nameOf(e.Role))
	case pg.RoleSpecType_ROLESPEC_SESSION_USER:
		return e.directory().Find(e.nameOf(e.Session))
	case pg.RoleSpecType_ROLESPEC_PUBLIC:
		return e.directory().Find("public")
	}
	return e.directory().Find(spec.Rolename)
}

// Holder returns the OID of a role that is to own an object or hold a privilege.
// PostgreSQL's dumps give those to postgres, which unless it exists means the first superuser.
func (e *Editor) Holder(spec *pg.RoleSpec) (uint32, error) {
	switch r, err := e.role(spec); {
	case err == nil:
		return r.OID, nil
	case spec.Rolename == "postgres":
		return catalog.FirstSuperuser, nil
	default:
		return 0, err
	}
}

// grantees returns the OIDs of a list of roles, which may include PUBLIC.
func (e *Editor) grantees(specs []*pg.Node) ([]uint32, error) {
	oids := make([]uint32, len(specs))
	for i, node := range specs {
		if spec := node.GetRoleSpec(); spec.Roletype != pg.RoleSpecType_ROLESPEC_PUBLIC {
			var err error
			if oids[i], err = e.Holder(spec); err != nil {
				return nil, err
			}
		}
	}
	return oids, nil
}
