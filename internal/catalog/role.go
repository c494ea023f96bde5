package catalog

import (
	"iter"
	"slices"
)

// The roles that every warehouse has, with PostgreSQL's OIDs.
const (
	// Public stands for every role, in a [Grant].
	Public uint32 = 0
	// FirstSuperuser is the role dfd.
	FirstSuperuser uint32 = 10

	Monitor         uint32 = 3373
	ReadAllSettings uint32 = 3374
	ReadAllStats    uint32 = 3375
	SignalBackend   uint32 = 4200
	// DatabaseOwner has one member, which is whoever owns the session's [Database].
	DatabaseOwner uint32 = 6171
	ReadAllData   uint32 = 6181
	WriteAllData  uint32 = 6182
	MaintainAll   uint32 = 6337
)

// NoConnectionLimit is the ConnectionLimit of a role that has none.
const NoConnectionLimit = -1

// Role is a user or a group.
type Role struct {
	OID     uint32 `json:"oid"`
	Name    string `json:"name"`
	Comment string `json:"comment,omitempty"`

	Superuser  bool `json:"superuser,omitempty"`
	Login      bool `json:"login,omitempty"`
	CreateRole bool `json:"createRole,omitempty"`
	CreateDB   bool `json:"createDB,omitempty"`
	// Inherit is what the role's new memberships have, unless they say otherwise.
	Inherit bool `json:"inherit,omitempty"`
	// Replication is recorded, and allows nothing.
	Replication bool `json:"replication,omitempty"`
	// BypassRLS exempts the role from every policy.
	BypassRLS bool `json:"bypassRLS,omitempty"`

	// Verifier checks the password, and is in PostgreSQL's form for SCRAM. Empty is no password.
	Verifier string `json:"verifier,omitempty"`
	// ValidUntil, if set, is when the password expires, in microseconds since 1970.
	ValidUntil      *int64 `json:"validUntil,omitempty"`
	ConnectionLimit int32  `json:"connectionLimit"`

	Memberships []Membership `json:"memberships,omitempty"`
	// Settings are what the role's sessions start with.
	Settings []Setting `json:"settings,omitempty"`
}

// Membership makes the role that has it a member of another. A member has one
// for each grantor.
type Membership struct {
	Of      uint32 `json:"of"`
	Grantor uint32 `json:"grantor"`
	// Admin lets the member grant the role to others, Inherit gives it the role's
	// privileges, and Set lets it become the role.
	Admin   bool `json:"admin,omitempty"`
	Inherit bool `json:"inherit,omitempty"`
	Set     bool `json:"set,omitempty"`
}

// Setting is a default for sessions.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Clone returns a copy whose fields, memberships and settings can be assigned to.
func (r *Role) Clone() *Role {
	c := *r
	c.Memberships, c.Settings = slices.Clone(r.Memberships), slices.Clone(r.Settings)
	return &c
}

// builtInRoles are stored only once they are changed. They keep their names.
var builtInRoles = []*Role{
	{
		OID: FirstSuperuser, Name: "dfd", ConnectionLimit: NoConnectionLimit,
		Superuser: true, Login: true, CreateRole: true, Inherit: true, CreateDB: true, Replication: true, BypassRLS: true,
	},
	group(DatabaseOwner, "pg_database_owner"), group(ReadAllData, "pg_read_all_data"), group(WriteAllData, "pg_write_all_data"),
	group(Monitor, "pg_monitor", ReadAllSettings, ReadAllStats), group(ReadAllSettings, "pg_read_all_settings"),
	group(ReadAllStats, "pg_read_all_stats"), group(SignalBackend, "pg_signal_backend"), group(MaintainAll, "pg_maintain"),
}

func group(oid uint32, name string, memberOf ...uint32) *Role {
	r := &Role{OID: oid, Name: name, Inherit: true, ConnectionLimit: NoConnectionLimit}
	for _, of := range memberOf {
		r.Memberships = append(r.Memberships, Membership{Of: of, Grantor: FirstSuperuser, Inherit: true, Set: true})
	}
	return r
}

// Role returns a role, or nil.
func (s Snapshot) Role(oid uint32) *Role {
	if stored := s.objects.Get(oid).Role; stored != nil {
		return stored
	}
	if i := slices.IndexFunc(builtInRoles, func(r *Role) bool { return r.OID == oid }); i >= 0 {
		return builtInRoles[i]
	}
	return nil
}

// RoleNamed returns a role, or nil.
func (s Snapshot) RoleNamed(name string) *Role {
	if i := slices.IndexFunc(builtInRoles, func(r *Role) bool { return r.Name == name }); i >= 0 {
		return s.Role(builtInRoles[i].OID)
	}
	return s.Role(s.names.Get(nameKey(roleNames, name)))
}

// Roles yields the built-in roles, and then the others in the order of their names.
func (s Snapshot) Roles() iter.Seq[*Role] {
	return func(yield func(*Role) bool) {
		for _, r := range builtInRoles {
			if !yield(s.Role(r.OID)) {
				return
			}
		}
		for oid := range s.namesIn(roleNames) {
			if oid >= FirstOID && !yield(s.Role(oid)) {
				return
			}
		}
	}
}

// Mentions returns the roles that the change's object cannot do without.
func (c Change) Mentions() (roles []uint32) {
	var protection Protection
	var defaults []DefaultPrivileges
	var grants ACL
	switch {
	case c.Relation != nil:
		protection = c.Relation.Protection
		for _, column := range c.Relation.Columns {
			grants = append(grants, column.ACL...)
		}
		for _, policy := range c.Relation.RowSecurity.Policies {
			roles = append(roles, policy.Roles...)
		}
	case c.Schema != nil:
		protection, defaults = c.Schema.Protection, c.Schema.Defaults
		for _, acl := range c.Schema.Provided {
			grants = append(grants, acl...)
		}
	case c.Database != nil:
		protection, defaults = c.Database.Protection, c.Database.Defaults
	case c.Role != nil:
		for _, m := range c.Role.Memberships {
			roles = append(roles, m.Of, m.Grantor)
		}
	}
	grants = append(grants, protection.ACL...)
	for _, d := range defaults {
		roles, grants = append(roles, d.Role), append(grants, d.ACL...)
	}
	for _, g := range grants {
		roles = append(roles, g.Grantee, g.Grantor)
	}
	return slices.DeleteFunc(append(roles, protection.Owner), func(role uint32) bool { return role == Public })
}
