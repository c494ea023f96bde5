package pgcatalog

import (
	"cmp"
	"fmt"
	"maps"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
)

// maskedPassword is what the views that everybody reads have in place of a verifier.
const maskedPassword = "********"

// roleName returns what pg_get_userbyid does.
func (m *model) roleName(oid uint32) string {
	return cmp.Or(m.roles.Name(oid), fmt.Sprintf("unknown (OID=%d)", oid))
}

func validUntil(r *catalog.Role) types.Value {
	if r.ValidUntil == nil {
		return types.Null
	}
	return number(*r.ValidUntil)
}

func settingList(settings []catalog.Setting) types.Value {
	return arrayOrNull(settings, func(s catalog.Setting) types.Value { return str(s.Name + "=" + s.Value) })
}

// eachRole adds a row for each role, with the columns of pg_authid and some more.
func (m *model) eachRole(add func(row), more func(*catalog.Role) row) {
	for r := range m.stored.Catalog.Roles() {
		all := row{
			"oid": number(r.OID), "rolname": str(m.roleName(r.OID)), "rolsuper": truth(r.Superuser), "rolinherit": truth(r.Inherit),
			"rolcanlogin": truth(r.Login), "rolcreaterole": truth(r.CreateRole), "rolcreatedb": truth(r.CreateDB),
			"rolreplication": truth(r.Replication), "rolbypassrls": truth(r.BypassRLS),
			"rolconnlimit": number(r.ConnectionLimit), "rolvaliduntil": validUntil(r),
		}
		maps.Copy(all, more(r))
		add(all)
	}
}

func (m *model) roleRows(add func(row)) {
	m.eachRole(add, func(r *catalog.Role) row {
		return row{"rolpassword": str(maskedPassword), "rolconfig": settingList(r.Settings)}
	})
}

func (m *model) authRows(add func(row)) {
	m.eachRole(add, func(r *catalog.Role) row { return row{"rolpassword": unlessEmpty(r.Verifier)} })
}

func (m *model) eachUser(add func(row), password func(*catalog.Role) string) {
	for r := range m.stored.Catalog.Roles() {
		if r.Login {
			add(row{
				"usesysid": number(r.OID), "usename": str(m.roleName(r.OID)), "usesuper": truth(r.Superuser), "usecreatedb": truth(r.CreateDB),
				"userepl": truth(r.Replication), "usebypassrls": truth(r.BypassRLS), "passwd": unlessEmpty(password(r)),
				"valuntil": validUntil(r), "useconfig": settingList(r.Settings),
			})
		}
	}
}

func (m *model) userRows(add func(row)) {
	m.eachUser(add, func(*catalog.Role) string { return maskedPassword })
}

func (m *model) shadowRows(add func(row)) {
	m.eachUser(add, func(r *catalog.Role) string { return r.Verifier })
}

func (m *model) eachMembership(visit func(member *catalog.Role, membership catalog.Membership)) {
	for r := range m.stored.Catalog.Roles() {
		for _, membership := range r.Memberships {
			visit(r, membership)
		}
	}
}

func (m *model) memberRows(add func(row)) {
	oid := uint32(firstDerivedOID)
	m.eachMembership(func(member *catalog.Role, g catalog.Membership) {
		oid++
		add(row{
			"oid": number(oid), "roleid": number(g.Of), "member": number(member.OID), "grantor": number(g.Grantor),
			"admin_option": truth(g.Admin), "inherit_option": truth(g.Inherit), "set_option": truth(g.Set),
		})
	})
}

func (m *model) groupRows(add func(row)) {
	members := map[uint32][]types.Value{}
	m.eachMembership(func(member *catalog.Role, g catalog.Membership) {
		members[g.Of] = append(members[g.Of], number(member.OID))
	})
	for r := range m.stored.Catalog.Roles() {
		if !r.Login {
			add(row{"groname": str(m.roleName(r.OID)), "grosysid": number(r.OID), "grolist": array(members[r.OID]...)})
		}
	}
}

func (m *model) roleSettingRows(add func(row)) {
	addAny := func(database, role uint32, settings []catalog.Setting) {
		if len(settings) > 0 {
			add(row{"setdatabase": number(database), "setrole": number(role), "setconfig": settingList(settings)})
		}
	}
	c := m.stored.Catalog
	addAny(0, 0, c.Cluster().CommonSettings)
	for db := range c.Databases() {
		addAny(db.OID, 0, db.Settings)
	}
	for r := range c.Roles() {
		addAny(0, r.OID, r.Settings)
		for db := range c.Databases() {
			addAny(db.OID, r.OID, db.RoleSettings[r.OID])
		}
	}
}

// sharedComment returns the comment on a role or a database.
func (m *model) sharedComment(oid uint32, table string) string {
	if r := m.stored.Catalog.Role(oid); r != nil && table == "pg_authid" {
		return r.Comment
	}
	if db := m.stored.Catalog.DatabaseWithOID(oid); db != nil && table == "pg_database" {
		return db.Comment
	}
	return ""
}

func (m *model) sharedDescriptionRows(add func(row)) {
	describe := func(oid uint32, table string) {
		if comment := m.sharedComment(oid, table); comment != "" {
			add(row{"objoid": number(oid), "classoid": number(m.relationNamed(m.schemaNamed("pg_catalog"), table).OID), "description": str(comment)})
		}
	}
	for db := range m.stored.Catalog.Databases() {
		describe(db.OID, "pg_database")
	}
	for r := range m.stored.Catalog.Roles() {
		describe(r.OID, "pg_authid")
	}
}

func (m *model) standardEnabledRoleRows(add func(row)) {
	for r := range m.stored.Catalog.Roles() {
		if m.subject.ActsAs(r.OID) {
			add(row{"role_name": str(m.roleName(r.OID))})
		}
	}
}

func (m *model) standardApplicableRoleRows(add func(row)) {
	m.eachMembership(func(member *catalog.Role, g catalog.Membership) {
		if m.subject.ActsAs(member.OID) {
			add(row{"grantee": str(m.roleName(member.OID)), "role_name": str(m.roleName(g.Of)), "is_grantable": yesOrNo(g.Admin)})
		}
	})
}
