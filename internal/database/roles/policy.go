package roles

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// PolicyRoles returns the roles that follow TO in a policy.
func (e *Editor) PolicyRoles(specs []*pg.Node) ([]uint32, error) {
	roles, err := e.grantees(specs)
	if err != nil || len(roles) == 1 || !slices.Contains(roles, catalog.Public) {
		return roles, err
	}
	e.Warn(pgerror.New(pgerror.InvalidParameterValue, "ignoring specified roles other than PUBLIC").
		WithHint("All roles are members of the PUBLIC role."))
	return []uint32{catalog.Public}, nil
}

// policiesWithout takes a role out of some policies, and drops those that were for it alone.
func policiesWithout(policies []catalog.Policy, role uint32) (kept []catalog.Policy) {
	for _, p := range policies {
		p.Roles = slices.DeleteFunc(slices.Clone(p.Roles), func(other uint32) bool { return other == role })
		if len(p.Roles) > 0 {
			kept = append(kept, p)
		}
	}
	return kept
}
