package database

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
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

func (d *definer) putRole(r *catalog.Role) error {
	return d.did(d.conn.txn.Edit(catalog.Change{OID: r.OID, Role: r}))
}

func (d *definer) createRole(st *pg.CreateRoleStmt) error {
	options, err := optionsOf(st.Options)
	if err != nil {
		return err
	}
	r := &catalog.Role{Name: st.Role, Inherit: true, Login: st.StmtType == pg.RoleStmtType_ROLESTMT_USER, ConnectionLimit: catalog.NoConnectionLimit}
	if err := d.setRoleOptions(r, options); err != nil {
		return err
	}
	creator := d.subject()
	if !creator.Superuser && !creator.CreateRole {
		return access.Denied("to create role").WithDetail("Only roles with the CREATEROLE attribute may create roles.")
	}
	for _, a := range attributes {
		if *a.of(r) && !a.heldBy(creator) {
			return access.Denied("to create role").WithDetail("Only roles with the %[1]s attribute may create roles with the %[1]s attribute.", a.keyword)
		}
	}
	if err := d.checkRoleName(r.Name); err != nil {
		return err
	}
	if r.OID, err = d.newOID(); err != nil {
		return err
	}
	if err := d.putRole(r); err != nil {
		return err
	}
	if !creator.Superuser {
		// The creator may manage the role, but gains none of its privileges.
		admin := creator.Clone()
		admin.Memberships = append(admin.Memberships, catalog.Membership{Of: r.OID, Grantor: catalog.FirstSuperuser, Admin: true})
		if err := d.putRole(admin); err != nil {
			return err
		}
	}
	return d.addFirstMemberships(r, options)
}

// addFirstMemberships applies CREATE ROLE's IN ROLE, ROLE and ADMIN.
func (d *definer) addFirstMemberships(r *catalog.Role, options optionSet) error {
	plain, admin := membershipChange{definer: d}, membershipChange{definer: d, options: map[string]bool{"admin": true}}
	for _, spec := range options["addroleto"].GetArg().GetList().GetItems() {
		group, err := d.role(spec.GetRoleSpec())
		if err != nil {
			return err
		}
		if err := plain.apply(group, d.catalog().Role(r.OID).Clone()); err != nil {
			return err
		}
	}
	if err := plain.applyToAll(r, options["rolemembers"].GetArg().GetList().GetItems()); err != nil {
		return err
	}
	return admin.applyToAll(r, options["adminmembers"].GetArg().GetList().GetItems())
}

func errReservedRole(name string) *pgerror.Error {
	return pgerror.New(pgerror.ReservedName, "role name \"%s\" is reserved", name).WithDetail("Role names starting with \"pg_\" are reserved.")
}

func (d *definer) checkRoleName(name string) error {
	if strings.HasPrefix(name, "pg_") {
		return errReservedRole(name)
	}
	if _, err := d.directory().Find(name); err == nil {
		return pgerror.New(pgerror.DuplicateObject, "role \"%s\" already exists", name)
	}
	return nil
}

// setRoleOptions applies to r, which is a copy, the options other than its memberships.
func (d *definer) setRoleOptions(r *catalog.Role, options optionSet) (err error) {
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
		if r.ConnectionLimit = option.Arg.GetInteger().GetIval(); r.ConnectionLimit < catalog.NoConnectionLimit {
			return invalidOption("invalid connection limit: %d", r.ConnectionLimit)
		}
	}
	if option := options["validUntil"]; option != nil {
		until, err := types.Parse(types.TimestampTZ, option.Arg.GetString_().GetSval(), &d.req.Scope.Env.Settings)
		if err != nil {
			return err
		}
		r.ValidUntil = &until.N
	}
	if option := options["password"]; option != nil {
		password := option.Arg.GetString_()
		if password != nil && password.Sval == "" {
			d.notice("empty string is not a valid password, clearing password")
		}
		r.Verifier, err = verifierOf(password.GetSval())
	}
	return err
}

// mayManage says why the statement cannot do something to a role, such as "alter" it.
func (d *definer) mayManage(verb string, r *catalog.Role) error {
	switch subject := d.subject(); {
	case subject.Superuser:
	case r.Superuser:
		return access.Denied("to %s role", verb).WithDetail("Only roles with the SUPERUSER attribute may %s roles with the SUPERUSER attribute.", verb)
	case !subject.CreateRole || !subject.Administers(r.OID):
		return access.Denied("to %s role", verb).
			WithDetail("Only roles with the CREATEROLE attribute and the ADMIN option on role \"%s\" may %s this role.", r.Name, verb)
	}
	return nil
}

// alteredRole returns a copy of a role that is not one of the built-in groups.
func (d *definer) alteredRole(spec *pg.RoleSpec) (*catalog.Role, error) {
	r, err := d.role(spec)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(r.Name, "pg_") {
		return nil, errReservedRole(r.Name).WithDetail("Cannot alter reserved roles.")
	}
	return r.Clone(), nil
}

func (d *definer) alterRole(st *pg.AlterRoleStmt) error {
	options, err := optionsOf(st.Options)
	if err != nil {
		return err
	}
	r, err := d.alteredRole(st.Role)
	if err != nil {
		return err
	}
	members := options["rolemembers"].GetArg().GetList().GetItems()
	delete(options, "rolemembers")
	if members == nil || len(options) > 0 {
		if err := d.changeRole(r, options); err != nil {
			return err
		}
	}
	return membershipChange{definer: d, revokes: st.Action < 0}.applyToAll(r, members)
}

func (d *definer) changeRole(r *catalog.Role, options optionSet) error {
	if ownPassword := r.OID == d.req.Role && len(options) == 1 && options["password"] != nil; !ownPassword {
		if err := d.mayManage("alter", r); err != nil {
			return err
		}
	}
	for _, a := range attributes {
		if options[a.option] != nil && !a.heldBy(d.subject()) {
			return access.Denied("to alter role").WithDetail("Only roles with the %[1]s attribute may change the %[1]s attribute.", a.keyword)
		}
	}
	if err := d.setRoleOptions(r, options); err != nil {
		return err
	}
	if r.OID == catalog.FirstSuperuser && !r.Superuser {
		return pgerror.New(pgerror.FeatureNotSupported, "permission denied to alter role").
			WithDetail("The bootstrap superuser must have the SUPERUSER attribute.")
	}
	return d.putRole(r)
}

func (d *definer) renameRole(st *pg.RenameStmt) error {
	r, err := d.directory().Find(st.Subname)
	switch {
	case err != nil:
		return err
	case r.OID == d.req.Session:
		return pgerror.New(pgerror.FeatureNotSupported, "session user cannot be renamed")
	case r.OID == d.req.Role:
		return pgerror.New(pgerror.FeatureNotSupported, "current user cannot be renamed")
	case r.OID == catalog.FirstSuperuser:
		return pgerror.Unsupported("renaming the first superuser")
	case r.OID < catalog.FirstOID:
		return errReservedRole(r.Name)
	}
	if err := cmp.Or(d.checkRoleName(st.Newname), d.mayManage("rename", r)); err != nil {
		return err
	}
	r = r.Clone()
	r.Name = st.Newname
	return d.putRole(r)
}

func (d *definer) commentOnRole(name, comment string) error {
	r, err := d.directory().Find(name)
	if err != nil {
		return err
	}
	if err := d.mayManage("comment on", r); err != nil {
		return err
	}
	r = r.Clone()
	r.Comment = comment
	return d.putRole(r)
}

// alterRoleSet is ALTER ROLE with SET or RESET.
func (d *definer) alterRoleSet(st *pg.AlterRoleSetStmt) error {
	switch {
	case st.Role == nil && st.Database == "":
		return d.alterCommonSettings(st.Setstmt)
	case st.Role == nil:
		return d.alterDatabaseSet(&pg.AlterDatabaseSetStmt{Dbname: st.Database, Setstmt: st.Setstmt})
	}
	r, err := d.alteredRole(st.Role)
	if err != nil {
		return err
	}
	if err := d.mayManage("alter", r); err != nil && r.OID != d.req.Role {
		return err
	}
	if st.Database != "" {
		return d.alterRoleSettingsIn(st.Database, r.OID, st.Setstmt)
	}
	if r.Settings, err = d.withSetting(r.Settings, st.Setstmt); err != nil {
		return err
	}
	return d.putRole(r)
}

// alterCommonSettings is ALTER ROLE ALL, for every database.
func (d *definer) alterCommonSettings(set *pg.VariableSetStmt) error {
	if !d.subject().Superuser {
		return access.Denied("to alter setting").
			WithDetail("Only roles with the SUPERUSER attribute may alter settings globally.")
	}
	settings, err := d.withSetting(d.catalog().Cluster().CommonSettings, set)
	if err != nil {
		return err
	}
	return d.changeCluster(func(c *catalog.Cluster) { c.CommonSettings = settings })
}

// alterRoleSettingsIn changes what a role's sessions start with in one database.
func (d *definer) alterRoleSettingsIn(database string, role uint32, set *pg.VariableSetStmt) error {
	db, err := d.directory().FindDatabase(database)
	if err != nil {
		return err
	}
	settings, err := d.withSetting(db.RoleSettings[role], set)
	if err != nil {
		return err
	}
	return d.changeDatabase(db, func(db *catalog.Database) {
		db.RoleSettings[role] = settings
		if len(settings) == 0 {
			delete(db.RoleSettings, role)
		}
	})
}

// withSetting returns a copy of settings, changed by a SET or a RESET.
func (d *definer) withSetting(settings []catalog.Setting, set *pg.VariableSetStmt) ([]catalog.Setting, error) {
	if set.Kind == pg.VariableSetKind_VAR_RESET_ALL {
		return nil, nil
	}
	settings = slices.Clone(settings)
	named := func(s catalog.Setting) bool { return strings.EqualFold(s.Name, set.Name) }
	if set.Kind == pg.VariableSetKind_VAR_RESET || set.Kind == pg.VariableSetKind_VAR_SET_DEFAULT {
		return slices.DeleteFunc(settings, named), nil
	}
	setting, err := d.req.Setting(d.ctx, set)
	if i := slices.IndexFunc(settings, named); i >= 0 {
		return slices.Replace(settings, i, i+1, setting), err
	}
	return append(settings, setting), err
}
