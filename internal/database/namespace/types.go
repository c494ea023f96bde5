package namespace

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
)

// schemasFor returns the catalog's schemas in which a name is looked for. An empty schema means the search path.
func (r Resolver) schemasFor(schema string) (schemas []*catalog.Schema, err error) {
	if schema == "" {
		for _, name := range r.Path(true) {
			if in := r.Catalog.SchemaNamed(name); in != nil {
				schemas = append(schemas, in)
			}
		}
		return schemas, nil
	}
	in := r.Catalog.SchemaNamed(schema)
	switch {
	case in != nil:
		return []*catalog.Schema{in}, r.MayUse(in)
	case IsSystem(schema) || schema == Temporary || r.Provided[schema] != nil:
		return nil, nil
	}
	return nil, NoSchema(schema)
}

// FindType returns the user's type that pg_type calls name. An empty schema means the search path.
func (r Resolver) FindType(schema, name string) (t types.Type, found bool, err error) {
	if oid := catalog.PinnedOID(schema); oid != 0 {
		t, found = r.Catalog.Type(oid)
		return t, found, nil
	}
	schemas, err := r.schemasFor(schema)
	if err != nil {
		return t, false, err
	}
	for _, in := range schemas {
		if stored := r.Catalog.RelationNamed(in.OID, name); stored != nil && stored.HasType() {
			return stored.AsType(), true, nil
		}
		element, isArray := strings.CutPrefix(name, "_")
		if stored := r.Catalog.RelationNamed(in.OID, element); isArray && stored != nil && stored.HasType() {
			return types.ArrayOf(stored.AsType()), true, nil
		}
	}
	return t, false, nil
}

// FindExtension returns an extension if it is in a schema, or on the search path if that is empty. Otherwise it is nil.
func (r Resolver) FindExtension(schema, name string) *catalog.Relation {
	if pinned := r.Catalog.Relation(catalog.PinnedOID(schema)); pinned != nil {
		return r.Catalog.RelationNamed(pinned.Schema, catalog.ExtensionKey(name))
	}
	schemas, err := r.schemasFor(schema)
	for _, in := range schemas {
		if stored := r.Catalog.RelationNamed(in.OID, catalog.ExtensionKey(name)); stored != nil && err == nil {
			return stored
		}
	}
	return nil
}
