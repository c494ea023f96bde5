package roles

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// membershipChange grants or revokes roles.
type membershipChange struct {
	*Editor
	revokes bool
	// options holds those of "admin", "inherit" and "set" that were given. A
	// revoke that has one takes away just that.
	options   map[string]bool
	grantedBy *pg.RoleSpec
	behavior  pg.DropBehavior
}

func (e *Editor) grantRole(st *pg.GrantRoleStmt) error {
	c := membershipChange{
		Editor: e, revokes: !st.IsGrant, options: map[string]bool{}, grantedBy: st.Grantor, behavior: st.Behavior,
	}
	for _, node := range st.Opt {
		option := node.GetDefElem()
		if optionOf(&catalog.Membership{}, option.Defname) == nil {
			return pgerror.New(pgerror.SyntaxError, "unrecognized role option \"%s\"", option.Defname).
				At(int(option.Location))
		}
		c.options[option.Defname] = option.Arg.GetBoolean().GetBoolval()
	}
	for _, node := range st.GrantedRoles {
		named := node.GetAccessPriv()
		if named.PrivName == "" || len(named.Cols) > 0 {
			return pgerror.New(pgerror.InvalidGrantOperation, "column names cannot be included in GRANT/REVOKE ROLE")
		}
		group, err := e.directory().Find(named.PrivName)
		if err != nil {
			return err
		}
		if err := c.applyToAll(group, st.GranteeRoles); err != nil {
			return err
		}
	}
	return nil
}

// optionOf returns the field that an option's name means, or nil.
func optionOf(m *catalog.Membership, name string) *bool {
	return map[string]*bool{"admin": &m.Admin, "inherit": &m.Inherit, "set": &m.Set}[name]
}

func (c membershipChange) applyToAll(group *catalog.Role, members []*pg.Node) error {
	for _, spec := range members {
		member, err := c.role(spec.GetRoleSpec())
		if err != nil {
			return err
		}
		if err := c.apply(group, member.Clone()); err != nil {
			return err
		}
	}
	return nil
}

// apply changes the membership of member, which is a copy, and puts it.
func (c membershipChange) apply(group, member *catalog.Role) error {
	grantor, err := c.grantor(group)
	if err != nil {
		return err
	}
	isSame := func(m catalog.Membership) bool { return m.Of == group.OID && m.Grantor == grantor }
	i := slices.IndexFunc(member.Memberships, isSame)
	names := []any{c.nameOf(member.OID), c.nameOf(group.OID), c.nameOf(grantor)}
	switch {
	case c.revokes && i < 0:
		c.Warn(pgerror.New(pgerror.Warning,
			"role \"%s\" has not been granted membership in role \"%s\" by role \"%s\"", names...))
		return nil
	case c.revokes && len(c.options) == 0:
		member.Memberships = slices.Delete(member.Memberships, i, i+1)
	case i >= 0:
		before := member.Memberships[i]
		member.Memberships[i] = c.withOptions(before)
		if member.Memberships[i] == before && !c.revokes {
			c.notice("role \"%s\" has already been granted membership in role \"%s\" by role \"%s\"", names...)
		}
	default:
		if err := c.checkNew(group, member); err != nil {
			return err
		}
		added := catalog.Membership{Of: group.OID, Grantor: grantor, Inherit: member.Inherit, Set: true}
		member.Memberships = append(member.Memberships, c.withOptions(added))
	}
	if err := c.putRole(member); err != nil {
		return err
	}
	return c.dropUnfounded(group.OID, c.behavior)
}

func (c membershipChange) withOptions(m catalog.Membership) catalog.Membership {
	for name, value := range c.options {
		*optionOf(&m, name) = value
	}
	return m
}

func (c membershipChange) checkNew(group, member *catalog.Role) error {
	switch {
	case group.OID == catalog.DatabaseOwner:
		return pgerror.New(pgerror.FeatureNotSupported, "role \"%s\" cannot have explicit members", group.Name)
	case member.OID == catalog.DatabaseOwner:
		return pgerror.New(pgerror.FeatureNotSupported, "role \"%s\" cannot be a member of any role", member.Name)
	case access.As(c.Catalog(), group.OID).MemberOf(member.OID):
		return pgerror.New(pgerror.InvalidGrantOperation,
			"role \"%s\" is a member of role \"%s\"", c.nameOf(group.OID), c.nameOf(member.OID))
	}
	return nil
}

// grantor returns the role in whose name membership of group is changed, if the statement may do that.
func (c membershipChange) grantor(group *catalog.Role) (uint32, error) {
	subject, verb := c.subject(), strings.ToLower(grantTag(!c.revokes))
	grantor := subject.Admin(group.OID)
	switch {
	case group.Superuser && !subject.Superuser:
		return 0, access.Denied("to %s role \"%s\"", verb, group.Name).
			WithDetail("Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb)
	case grantor == catalog.Public:
		return 0, access.Denied("to %s role \"%s\"", verb, group.Name).
			WithDetail("Only roles with the ADMIN option on role \"%s\" may %s this role.", group.Name, verb)
	case c.grantedBy == nil:
		return grantor, nil
	}
	grantor, err := c.Holder(c.grantedBy)
	switch name := c.nameOf(grantor); {
	case err != nil:
		return 0, err
	case !subject.ActsAs(grantor):
		return 0, access.Denied("to %s privileges as role \"%s\"", verb, name).
			WithDetail("Only roles with privileges of role \"%s\" may %s privileges as this role.", name, verb)
	case !c.revokes && grantor != catalog.FirstSuperuser && access.As(c.Catalog(), grantor).Admin(group.OID) != grantor:
		return 0, access.Denied("to grant privileges as role \"%s\"", name).
			WithDetail("The grantor must have the ADMIN option on role \"%s\".", group.Name)
	}
	return grantor, nil
}

// dropMemberships takes some of its memberships from a role.
func (e *Editor) dropMemberships(member uint32, behavior pg.DropBehavior, chosen func(catalog.Membership) bool) error {
	before := e.Catalog().Role(member)
	if !slices.ContainsFunc(before.Memberships, chosen) {
		return nil
	}
	r := before.Clone()
	r.Memberships = slices.DeleteFunc(r.Memberships, chosen)
	err := e.putRole(r)
	for _, m := range before.Memberships {
		if err == nil && m.Admin && chosen(m) {
			err = e.dropUnfounded(m.Of, behavior)
		}
	}
	return err
}

// dropUnfounded removes the memberships of a group whose grantors' ADMIN option
// no longer leads back to the first superuser.
func (e *Editor) dropUnfounded(group uint32, behavior pg.DropBehavior) error {
	admins := map[uint32]bool{catalog.FirstSuperuser: true}
	makesAdmin := func(m catalog.Membership) bool { return m.Of == group && m.Admin && admins[m.Grantor] }
	for grown := true; grown; {
		grown = false
		for r := range e.Catalog().Roles() {
			if !admins[r.OID] && slices.ContainsFunc(r.Memberships, makesAdmin) {
				admins[r.OID], grown = true, true
			}
		}
	}
	unfounded := func(m catalog.Membership) bool { return m.Of == group && !admins[m.Grantor] }
	for r := range e.Catalog().Roles() {
		if !slices.ContainsFunc(r.Memberships, unfounded) {
			continue
		}
		if behavior != pg.DropBehavior_DROP_CASCADE {
			return errDependentPrivileges()
		}
		r = r.Clone()
		r.Memberships = slices.DeleteFunc(r.Memberships, unfounded)
		if err := e.putRole(r); err != nil {
			return err
		}
	}
	return nil
}
