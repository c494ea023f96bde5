package namespace

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// Functions returns the SQL functions of a name. An empty schema means the search path, which for
// functions leaves out pg_temp. stored says that the name is in SQL from the catalog, and needs no USAGE.
func (r Resolver) Functions(schema, name string, stored bool) (found []*catalog.Relation, err error) {
	if oid := catalog.PinnedOID(schema); oid != 0 {
		f := r.Catalog.Relation(oid)
		switch {
		case f == nil || f.Function == nil:
			return nil, nil
		case stored:
			return []*catalog.Relation{f}, nil
		}
		return []*catalog.Relation{f}, r.MayUse(r.Catalog.Schema(f.Schema))
	}
	if schema == "" {
		for _, schema := range r.Path(false) {
			if in := r.Catalog.SchemaNamed(schema); in != nil && schema != Temporary {
				found = slices.AppendSeq(found, r.Catalog.FunctionsNamed(in.OID, name))
			}
		}
		return found, nil
	}
	switch in := r.Schema(schema); {
	case in == nil && (IsSystem(schema) || schema == Temporary):
		return nil, nil
	case in == nil:
		return nil, NoSchema(schema)
	case in.OID == 0:
		return nil, r.MayUse(in)
	default:
		return slices.Collect(r.Catalog.FunctionsNamed(in.OID, name)), r.MayUse(in)
	}
}
