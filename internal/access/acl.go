package access

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// Granting returns the object's grants with some more.
func (o Object) Granting(grants ...catalog.Grant) catalog.ACL {
	acl := append(catalog.ACL{}, o.Grants()...)
	for _, g := range grants {
		if i := indexOf(acl, g); i >= 0 {
			acl[i].Privileges |= g.Privileges
			acl[i].Grantable |= g.Grantable
		} else if g.Privileges != 0 {
			acl = append(acl, g)
		}
	}
	return acl
}

func indexOf(acl catalog.ACL, g catalog.Grant) int {
	return slices.IndexFunc(acl, func(other catalog.Grant) bool { return other.Grantee == g.Grantee && other.Grantor == g.Grantor })
}

// Revoking returns the object's grants without some, and without all that was
// granted on the strength of those. It reports whether there was any such.
func (o Object) Revoking(revoked ...catalog.Grant) (acl catalog.ACL, cascaded bool) {
	acl = append(catalog.ACL{}, o.Grants()...)
	for _, g := range revoked {
		if i := indexOf(acl, g); i >= 0 {
			acl[i].Privileges &^= g.Privileges
			acl[i].Grantable &^= g.Privileges | g.Grantable
		}
	}
	// Options are traced from the owner, so a ring of grantors cannot keep each other's alive.
	options := map[uint32]catalog.Privileges{o.Owner: o.Class.All}
	o.ACL = acl
	for grown := true; grown; {
		grown = false
		for _, g := range o.inForce() {
			if passed := g.Grantable & options[g.Grantor] &^ options[g.Grantee]; passed != 0 {
				options[g.Grantee], grown = options[g.Grantee]|passed, true
			}
		}
	}
	for i, g := range acl {
		cascaded = cascaded || g.Privileges&^options[g.Grantor] != 0
		acl[i].Privileges &= options[g.Grantor]
		acl[i].Grantable &= options[g.Grantor]
	}
	return slices.DeleteFunc(acl, func(g catalog.Grant) bool { return g.Privileges == 0 }), cascaded
}

// Without returns the object's ACL with nothing granted to a role or, unless it is the owner, by it.
func (o Object) Without(role uint32) catalog.ACL {
	if o.ACL == nil {
		return nil
	}
	acl, _ := o.Revoking(slices.DeleteFunc(slices.Clone(o.ACL), func(g catalog.Grant) bool { return g.Grantee != role })...)
	return acl
}

// GivenTo returns the object's protection once another role owns it, and stands
// in for the old owner in every grant.
func (o Object) GivenTo(owner uint32) catalog.Protection {
	if o.ACL == nil {
		return catalog.Protection{Owner: owner}
	}
	grants := slices.Clone(o.ACL)
	for i := range grants {
		for _, role := range []*uint32{&grants[i].Grantee, &grants[i].Grantor} {
			if *role == o.Owner {
				*role = owner
			}
		}
	}
	o.ACL = catalog.ACL{}
	return catalog.Protection{Owner: owner, ACL: o.Granting(grants...)}
}

// New returns the protection of an object that owner creates, in a schema or,
// if that is nil, in none.
func (c *Class) New(database *catalog.Database, schema *catalog.Schema, owner uint32) catalog.Protection {
	o := c.Object("", catalog.Protection{Owner: owner, ACL: c.DefaultsIn(database.Defaults, owner)})
	if schema != nil {
		if added := c.DefaultsIn(schema.Defaults, owner); added != nil {
			o.ACL = Sorted(o.Granting(added...))
		}
	}
	return o.Protection
}

// DefaultsIn returns the default privileges that a list has for a role's objects of the class, or nil.
func (c *Class) DefaultsIn(defaults []catalog.DefaultPrivileges, role uint32) catalog.ACL {
	for _, d := range defaults {
		if d.Role == role && d.Class == c.Code {
			return d.ACL
		}
	}
	return nil
}

// Sorted orders a list in place, as PostgreSQL orders default privileges.
func Sorted(acl catalog.ACL) catalog.ACL {
	slices.SortFunc(acl, func(a, b catalog.Grant) int {
		return cmp.Or(cmp.Compare(a.Grantee, b.Grantee), cmp.Compare(a.Grantor, b.Grantor))
	})
	return acl
}
