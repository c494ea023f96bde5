package access

import (
	"cmp"
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// Class is a kind of object, as far as privileges tell them apart.
type Class struct {
	// Noun is what errors call it, and Code what pg_default_acl does.
	Noun, Code string
	// All are the privileges that apply to it, and Public those that everybody starts with.
	All, Public catalog.Privileges
}

// The classes.
var (
	Tables = &Class{
		Noun: "relation", Code: "r",
		All: catalog.Insert | catalog.Select | catalog.Update | catalog.Delete | catalog.Truncate |
			catalog.References | catalog.Trigger | catalog.Maintain,
	}
	Sequences = &Class{Noun: "sequence", Code: "S", All: catalog.Select | catalog.Update | catalog.Usage}
	Schemas   = &Class{Noun: "schema", Code: "n", All: catalog.Usage | catalog.Create}
	Databases = &Class{Noun: "database", All: catalog.Create | catalog.Temporary | catalog.Connect, Public: catalog.Temporary | catalog.Connect}
	Functions = &Class{Noun: "function", Code: "f", All: catalog.Execute, Public: catalog.Execute}
	Types     = &Class{Noun: "type", Code: "T", All: catalog.Usage, Public: catalog.Usage}
)

// Object is something that privileges are held on.
type Object struct {
	Class *Class
	// Noun and Name are for errors.
	Noun, Name string
	// Protection's Owner is never zero.
	catalog.Protection
	// oid is that of the object in the catalog that holds its grants. It is zero for what is not stored.
	oid uint32
	// These are set for a column: itself, and its relation.
	column *catalog.Column
	whole  *Object
}

// Object returns an object of the class.
func (c *Class) Object(name string, p catalog.Protection) Object {
	p.Owner = cmp.Or(p.Owner, catalog.FirstSuperuser)
	return Object{Class: c, Noun: c.Noun, Name: name, Protection: p}
}

// stored returns an object of the class that the catalog holds.
func (c *Class) stored(oid uint32, name string, p catalog.Protection) Object {
	o := c.Object(name, p)
	o.oid = oid
	return o
}

var relationNouns = map[catalog.Kind]string{
	catalog.KindView: "view", catalog.KindMaterializedView: "materialized view", catalog.KindIndex: "index",
	catalog.KindExtension: "extension",
}

// Relation returns a relation as an object.
func Relation(r *catalog.Relation) Object {
	if r.Function != nil {
		return Functions.stored(r.OID, r.Name, r.Protection)
	}
	if r.Kind == catalog.KindSequence {
		return Sequences.stored(r.OID, r.Name, r.Protection)
	}
	if r.IsType() {
		return Types.stored(r.OID, r.Name, r.Protection)
	}
	o := Tables.stored(r.OID, r.ExtensionName(), r.Protection)
	o.Noun = cmp.Or(relationNouns[r.Kind], "table")
	return o
}

// Schema returns a schema as an object.
func Schema(s *catalog.Schema) Object { return Schemas.stored(s.OID, s.Name, s.Protection) }

// Database returns a database as an object.
func Database(db *catalog.Database) Object { return Databases.stored(db.OID, db.Name, db.Protection) }

// PublicSchema returns the schema that a database starts with.
func PublicSchema(oid, database uint32) *catalog.Schema {
	return &catalog.Schema{
		OID: oid, Database: database, Name: "public", Comment: "standard public schema",
		Protection: Schemas.Shared(catalog.DatabaseOwner, catalog.Usage),
	}
}

// Grants returns the object's ACL or, if it has none, what its class starts with.
func (o Object) Grants() catalog.ACL {
	if o.ACL != nil || o.whole != nil {
		return o.ACL
	}
	var acl catalog.ACL
	if o.Class.Public != 0 {
		acl = append(acl, catalog.Grant{Grantee: catalog.Public, Grantor: o.Owner, Privileges: o.Class.Public})
	}
	return append(acl, catalog.Grant{Grantee: o.Owner, Grantor: o.Owner, Privileges: o.Class.All})
}

// inForce returns the grants that count for the object, which for a column include its relation's.
func (o Object) inForce() catalog.ACL {
	if o.whole != nil {
		return slices.Concat(o.whole.Grants(), o.ACL)
	}
	return o.Grants()
}

// Shared returns the protection of something that belongs to owner, and on which everybody has a privilege.
func (c *Class) Shared(owner uint32, privilege catalog.Privileges) catalog.Protection {
	o := c.Object("", catalog.Protection{Owner: owner})
	o.ACL = o.Granting(catalog.Grant{Grantee: catalog.Public, Grantor: owner, Privileges: privilege})
	return o.Protection
}

// HoldsVerifiers reports whether one of the system's relations shows passwords'
// verifiers, so that only superusers may read it.
func HoldsVerifiers(relation string) bool { return relation == "pg_authid" || relation == "pg_shadow" }
