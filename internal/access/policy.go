package access

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// Current returns a relation as it is now. Policies and owners count as soon as they are committed, as grants do.
func (s Subject) Current(r *catalog.Relation) *catalog.Relation {
	if now, changed := s.catalog.Latest(r.OID); changed && now.Relation != nil {
		return now.Relation
	}
	return r
}

// IsRestricted reports whether policies decide which rows of a table the subject may use.
func (s Subject) IsRestricted(table *catalog.Relation) bool {
	security := s.Current(table).RowSecurity
	return security.Enabled && !s.Superuser && !s.BypassRLS && (security.Forced || !s.Owns(Relation(table)))
}

// Policies returns those of a table that apply to the subject.
func (s Subject) Policies(table *catalog.Relation) (policies []catalog.Policy) {
	includes := func(role uint32) bool { return role == catalog.Public || s.ActsAs(role) }
	for _, p := range s.Current(table).RowSecurity.Policies {
		if slices.ContainsFunc(p.Roles, includes) {
			policies = append(policies, p)
		}
	}
	return policies
}
