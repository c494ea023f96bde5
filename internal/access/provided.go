package access

import (
	"maps"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// ProvidedTable returns a table of a provided or an external schema as an object. The name
// [catalog.AnyTable] stands for all those that have no grants of their own.
//
// Its owner is the first superuser, whoever owns the schema: that role has not
// made the table, and may own a database in which it has never been let read it.
// An external schema is different, since only a superuser can have given it away.
func ProvidedTable(schema *catalog.Schema, name string) Object {
	acl, own := schema.Provided[name]
	if !own {
		acl = schema.Provided[catalog.AnyTable]
	}
	protection := catalog.Protection{ACL: acl}
	if schema.External != nil {
		protection.Owner = schema.Owner
	}
	o := Tables.stored(schema.OID, name, protection)
	o.Noun = "table"
	return o
}

// SetProvided gives a table of a provided schema, which is a copy, an ACL of its own.
func SetProvided(schema *catalog.Schema, name string, acl catalog.ACL) {
	acls := map[string]catalog.ACL{}
	maps.Copy(acls, schema.Provided)
	acls[name] = acl
	schema.Provided = acls
}
