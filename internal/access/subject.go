// Package access decides what a role may do, by PostgreSQL's rules.
//
// A [Subject] is a role in one snapshot of the catalog, and an [Object] is
// anything with an owner and grants. Every decision is a pure function of
// those two, so it holds for as long as the snapshot is current. The package
// changes nothing: it is called wherever a name is resolved, and package roles
// stores the lists that [Object.Granting] and [Object.Revoking] return.
//
// Where a snapshot knows of later commits ([catalog.Snapshot.WithLatest]), a
// subject goes by the roles, owners and grants that those left, as in PostgreSQL.
package access

import (
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// Subject is a role that wants to do something. One that does not exist, as
// when it is dropped during its session, has what is granted to PUBLIC.
type Subject struct {
	// Role is a copy of the role's own attributes, which members never inherit.
	catalog.Role
	catalog catalog.Snapshot
}

// As returns the subject that has an OID.
func As(c catalog.Snapshot, role uint32) Subject {
	if r := latestRole(c, role); r != nil {
		return Subject{*r, c}
	}
	return Subject{catalog.Role{OID: role}, c}
}

// reach returns the subject and the roles that it is a member of through the
// memberships that pass, the nearest first.
func (s Subject) reach(passes func(catalog.Membership) bool) []uint32 {
	roles := []uint32{s.OID}
	databaseOwner := s.latest(Database(s.catalog.Database())).Owner
	for i := 0; i < len(roles); i++ {
		for _, m := range As(s.catalog, roles[i]).Memberships {
			if passes(m) && !slices.Contains(roles, m.Of) {
				roles = append(roles, m.Of)
			}
		}
		if roles[i] == databaseOwner && !slices.Contains(roles, catalog.DatabaseOwner) {
			roles = append(roles, catalog.DatabaseOwner)
		}
	}
	return roles
}

func (s Subject) inherited() []uint32 {
	return s.reach(func(m catalog.Membership) bool { return m.Inherit })
}

// Groups returns the subject's role, and all that it is a member of at any depth.
func (s Subject) Groups() []uint32 { return s.reach(func(catalog.Membership) bool { return true }) }

// ActsAs reports whether the subject has a role's privileges without SET ROLE.
func (s Subject) ActsAs(role uint32) bool { return s.Superuser || slices.Contains(s.inherited(), role) }

// MayBecome reports whether the subject may SET ROLE to a role.
func (s Subject) MayBecome(role uint32) bool {
	return s.Superuser || slices.Contains(s.reach(func(m catalog.Membership) bool { return m.Set }), role)
}

// MemberOf reports whether the subject is a role or, however remotely, a member
// of it. Being a superuser does not count.
func (s Subject) MemberOf(role uint32) bool { return slices.Contains(s.Groups(), role) }

// Administers reports whether the subject has the ADMIN option on a role.
func (s Subject) Administers(role uint32) bool {
	return s.Superuser || s.OID != role && s.adminAmong(s.Groups(), role) != catalog.Public
}

// Admin returns the role in whose name the subject grants membership of a role,
// or [catalog.Public] if there is none.
func (s Subject) Admin(role uint32) uint32 {
	if s.Superuser {
		return catalog.FirstSuperuser
	}
	return s.adminAmong(s.inherited(), role)
}

func (s Subject) adminAmong(roles []uint32, of uint32) uint32 {
	for _, role := range roles {
		if slices.ContainsFunc(As(s.catalog, role).Memberships, func(m catalog.Membership) bool { return m.Of == of && m.Admin }) {
			return role
		}
	}
	return catalog.Public
}

// Watches reports whether the subject may see the text of a role's queries.
func (s Subject) Watches(role uint32) bool { return s.ActsAs(role) || s.ActsAs(catalog.ReadAllStats) }

// Watched returns the roles that the subject [Subject.Watches], or else that it watches all.
func (s Subject) Watched() (roles []uint32, all bool) {
	return s.inherited(), s.ActsAs(catalog.ReadAllStats)
}

// blanket is what the built-in groups hold on everything of a class.
var blanket = map[uint32]map[*Class]catalog.Privileges{
	catalog.ReadAllData:  {Tables: catalog.Select, Sequences: catalog.Select, Schemas: catalog.Usage},
	catalog.WriteAllData: {Tables: catalog.Insert | catalog.Update | catalog.Delete, Sequences: catalog.Update, Schemas: catalog.Usage},
	catalog.MaintainAll:  {Tables: catalog.Maintain},
}

// Holds returns the subject's privileges on an object, and those that it may grant.
func (s Subject) Holds(o Object) (held, grantable catalog.Privileges) {
	if s.Superuser {
		return o.Class.All, o.Class.All
	}
	o = s.latest(o)
	roles, class := s.inherited(), o.Class
	if o.whole != nil {
		class = o.whole.Class
	}
	for _, role := range roles {
		held |= blanket[role][class]
		if role == o.Owner {
			grantable = o.Class.All
		}
	}
	for _, g := range o.inForce() {
		if g.Grantee == catalog.Public || slices.Contains(roles, g.Grantee) {
			held, grantable = held|g.Privileges, grantable|g.Grantable
		}
	}
	return held & o.Class.All, grantable & o.Class.All
}

// May reports whether the subject holds any of some privileges on an object.
func (s Subject) May(anyOf catalog.Privileges, o Object) bool {
	held, _ := s.Holds(o)
	return held&anyOf != 0
}

// Demand fails with 42501 unless the subject holds any of some privileges on an object.
func (s Subject) Demand(anyOf catalog.Privileges, o Object) error {
	if s.May(anyOf, o) {
		return nil
	}
	if err := s.checkNotDropped(o); err != nil {
		return err
	}
	return Denied("for %s %s", o.Noun, o.Name)
}

// Owns reports whether the subject counts as an object's owner.
func (s Subject) Owns(o Object) bool { return s.ActsAs(s.latest(o).Owner) }

// DemandOwner fails with 42501 unless the subject counts as an object's owner.
func (s Subject) DemandOwner(o Object) error {
	if s.Owns(o) {
		return nil
	}
	return pgerror.New(pgerror.InsufficientPrivilege, "must be owner of %s %s", o.Noun, o.Name)
}

// DemandFiles fails with 42501 unless the subject may name a path or a URL.
func (s Subject) DemandFiles() error {
	if s.Superuser {
		return nil
	}
	return Denied("to name a file or a URL").WithDetail("Only roles with the SUPERUSER attribute may name one.").
		WithHint("A superuser can grant SELECT on an external table or a view. COPY with STDIN or STDOUT, as in psql's \\copy, names no file.")
}

// Grantor returns the role in whose name the subject grants or revokes
// privileges on an object, and those of them that that role may grant.
func (s Subject) Grantor(wanted catalog.Privileges, o Object) (grantor uint32, grantable catalog.Privileges) {
	o = s.latest(o)
	if s.ActsAs(o.Owner) {
		return o.Owner, wanted
	}
	grantor = s.OID
	for _, role := range s.inherited() {
		var options catalog.Privileges
		for _, g := range o.inForce() {
			if g.Grantee == role {
				options |= g.Grantable & wanted
			}
		}
		if bits.OnesCount(uint(options)) > bits.OnesCount(uint(grantable)) {
			grantor, grantable = role, options
		}
	}
	return grantor, grantable
}

// Denied returns an error with the SQLSTATE 42501 that goes on from "permission denied".
func Denied(format string, args ...any) *pgerror.Error {
	return pgerror.New(pgerror.InsufficientPrivilege, "permission denied "+format, args...)
}
