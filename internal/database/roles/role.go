package roles

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/pgtree"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// attribute is a power of a role, which only a role that has it may give or take.
type attribute struct {
	// option is its name in the tree.
	option, keyword string
	of              func(*catalog.Role) *bool
}

var attributes = []attribute{
	{"superuser", "SUPERUSER", func(r *catalog.Role) *bool { return &r.Superuser }},
	{"createdb", "CREATEDB", func(r *catalog.Role) *bool { return &r.CreateDB }},
	{"createrole", "CREATEROLE", func(r *catalog.Role) *bool { return &r.CreateRole }},
	{"isreplication", "REPLICATION", func(r *catalog.Role) *bool { return &r.Replication }},
	{"bypassrls", "BYPASSRLS", func(r *catalog.Role) *bool { return &r.BypassRLS }},
}

func (a attribute) heldBy(s access.Subject) bool { return s.Superuser || *a.of(&s.Role) }

func (e *Editor) createRole(st *pg.CreateRoleStmt) error {
	options, err := pgtree.OptionsOf(st.Options)
	if err != nil {
		return err
	}
	r := &catalog.Role{Name: st.Role, Inherit: true, ConnectionLimit: catalog.NoConnectionLimit}
	r.Login = st.StmtType == pg.RoleStmtType_ROLESTMT_USER
	if err := e.setRoleOptions(r, options); err != nil {
		return err
	}
	creator := e.subject()
	if !creator.Superuser && !creator.CreateRole {
		return access.Denied("to create role").WithDetail("Only roles with the CREATEROLE attribute may create roles.")
	}
	for _, a := range attributes {
		if *a.of(r) && !a.heldBy(creator) {
			return access.Denied("to create role").
				WithDetail("Only roles with the %[1]s attribute may create roles with the %[1]s attribute.", a.keyword)
		}
	}
	if err := e.checkRoleName(r.Name); err != nil {
		return err
	}
	if r.OID, err = e.NewOID(); err != nil {
		return err
	}
	if err := e.putRole(r); err != nil {
		return err
	}
	if !creator.Superuser {
		// The creator may manage the role, but gains none of its privileges.
		admin := creator.Clone()
		membership := catalog.Membership{Of: r.OID, Grantor: catalog.FirstSuperuser, Admin: true}
		admin.Memberships = append(admin.Memberships, membership)
		if err := e.putRole(admin); err != nil {
			return err
		}
	}
	return e.addFirstMemberships(r, options)
}

// addFirstMemberships applies CREATE ROLE's IN ROLE, ROLE and ADMIN.
func (e *Editor) addFirstMemberships(r *catalog.Role, options pgtree.Options) error {
	plain, admin := membershipChange{Editor: e}, membershipChange{Editor: e, options: map[string]bool{"admin": true}}
	for _, spec := range options.List("addroleto") {
		group, err := e.role(spec.GetRoleSpec())
		if err != nil {
			return err
		}
		if err := plain.apply(group, e.Catalog().Role(r.OID).Clone()); err != nil {
			return err
		}
	}
	if err := plain.applyToAll(r, options.List("rolemembers")); err != nil {
		return err
	}
	return admin.applyToAll(r, options.List("adminmembers"))
}

func errReservedRole(name string) *pgerror.Error {
	return pgerror.New(pgerror.ReservedName, "role name \"%s\" is reserved", name).
		WithDetail("Role names starting with \"pg_\" are reserved.")
}

func (e *Editor) checkRoleName(name string) error {
	if strings.HasPrefix(name, "pg_") {
		return errReservedRole(name)
	}
	if _, err := e.directory().Find(name); err == nil {
		return pgerror.New(pgerror.DuplicateObject, "role \"%s\" already exists", name)
	}
	return nil
}

// setRoleOptions applies to r, which is a copy, the options other than its memberships.
func (e *Editor) setRoleOptions(r *catalog.Role, options pgtree.Options) (err error) {
	flags := map[string]*bool{"inherit": &r.Inherit, "canlogin": &r.Login}
	for _, a := range attributes {
		flags[a.option] = a.of(r)
	}
	for name, flag := range flags {
		if option := options[name]; option != nil {
			*flag = option.Arg.GetBoolean().GetBoolval()
		}
	}
	if option := options["connectionlimit"]; option != nil {
		r.ConnectionLimit = option.Arg.GetInteger().GetIval()
		if r.ConnectionLimit < catalog.NoConnectionLimit {
			return invalidOption("invalid connection limit: %d", r.ConnectionLimit)
		}
	}
	if option := options["validUntil"]; option != nil {
		until, err := types.Parse(types.TimestampTZ, option.Arg.GetString_().GetSval(), e.Formats)
		if err != nil {
			return err
		}
		r.ValidUntil = &until.N
	}
	if option := options["password"]; option != nil {
		password := option.Arg.GetString_()
		if password != nil && password.Sval == "" {
			e.notice("empty string is not a valid password, clearing password")
		}
		r.Verifier, err = verifierOf(password.GetSval())
	}
	return err
}

// mayManage says why the statement cannot do something to a role, such as "alter" it.
func (e *Editor) mayManage(verb string, r *catalog.Role) error {
	switch subject := e.subject(); {
	case subject.Superuser:
	case r.Superuser:
		return access.Denied("to %s role", verb).
			WithDetail("Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb)
	case !subject.CreateRole || !subject.Administers(r.OID):
		return access.Denied("to %s role", verb).
			WithDetail("Only roles with the CREATEROLE attribute and the ADMIN option on role \"%s\" may %s this role.",
				r.Name, verb)
	}
	return nil
}

// alteredRole returns a copy of a role that is not one of the built-in groups.
func (e *Editor) alteredRole(spec *pg.RoleSpec) (*catalog.Role, error) {
	r, err := e.role(spec)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(r.Name, "pg_") {
		return nil, errReservedRole(r.Name).WithDetail("Cannot alter reserved roles.")
	}
	return r.Clone(), nil
}

func (e *Editor) alterRole(st *pg.AlterRoleStmt) error {
	options, err := pgtree.OptionsOf(st.Options)
	if err != nil {
		return err
	}
	r, err := e.alteredRole(st.Role)
	if err != nil {
		return err
	}
	members := options.List("rolemembers")
	delete(options, "rolemembers")
	if members == nil || len(options) > 0 {
		if err := e.changeRole(r, options); err != nil {
			return err
		}
	}
	return membershipChange{Editor: e, revokes: st.Action < 0}.applyToAll(r, members)
}

func (e *Editor) changeRole(r *catalog.Role, options pgtree.Options) error {
	if ownPassword := r.OID == e.Role && len(options) == 1 && options["password"] != nil; !ownPassword {
		if err := e.mayManage("alter", r); err != nil {
			return err
		}
	}
	for _, a := range attributes {
		if options[a.option] != nil && !a.heldBy(e.subject()) {
			return access.Denied("to alter role").
				WithDetail("Only roles with the %[1]s attribute may change the %[1]s attribute.", a.keyword)
		}
	}
	if err := e.setRoleOptions(r, options); err != nil {
		return err
	}
	if r.OID == catalog.FirstSuperuser && !r.Superuser {
		return pgerror.New(pgerror.FeatureNotSupported, "permission denied to alter role").
			WithDetail("The bootstrap superuser must have the SUPERUSER attribute.")
	}
	return e.putRole(r)
}

// RenameRole is ALTER ROLE with RENAME TO.
func (e *Editor) RenameRole(st *pg.RenameStmt) error {
	r, err := e.directory().Find(st.Subname)
	switch {
	case err != nil:
		return err
	case r.OID == e.Session:
		return pgerror.New(pgerror.FeatureNotSupported, "session user cannot be renamed")
	case r.OID == e.Role:
		return pgerror.New(pgerror.FeatureNotSupported, "current user cannot be renamed")
	case r.OID == catalog.FirstSuperuser:
		return pgerror.Unsupported("renaming the first superuser")
	case r.OID < catalog.FirstOID:
		return errReservedRole(r.Name)
	}
	if err := cmp.Or(e.checkRoleName(st.Newname), e.mayManage("rename", r)); err != nil {
		return err
	}
	r = r.Clone()
	r.Name = st.Newname
	return e.putRole(r)
}

// CommentOnRole is COMMENT ON ROLE.
func (e *Editor) CommentOnRole(name, comment string) error {
	r, err := e.directory().Find(name)
	if err != nil {
		return err
	}
	if err := e.mayManage("comment on", r); err != nil {
		return err
	}
	r = r.Clone()
	r.Comment = comment
	return e.putRole(r)
}
