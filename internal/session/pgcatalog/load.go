package pgcatalog

import (
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
)

const (
	informationSchemaOID = 13000
	// firstDerivedOID starts the OIDs of what the catalog does not number itself.
	firstDerivedOID = 1 << 31
)

// load starts the model, which has no relation until one is asked for.
func (c *Catalog) load() (*model, error) {
	stored, err := c.session.Stored()
	if err != nil {
		return nil, err
	}
	m := &model{
		stored: stored, env: c.env, path: stored.Path, version: uint32(stored.Commit) + firstTransactionID,
		roles: access.Directory{Catalog: stored.Catalog, Alias: stored.Alias}, subject: access.As(stored.Catalog, stored.Role),
		procs: sync.OnceValue(func() []proc { return listProcs(c.env.Functions) }),
		made:  &madeRelations{relations: map[uint32]*relation{}, constraints: map[uint32]*constraint{}},
	}
	m.all, m.outside = sync.OnceValue(m.listAll), sync.OnceValue(m.listOutside)
	m.schemasByOID, m.schemasByName = map[uint32]*catalog.Schema{}, map[string]*catalog.Schema{}
	for _, schema := range slices.Concat(systemSchemas(), stored.Names.Schemas()) {
		if schema.OID == 0 {
			schema.OID = m.spareOID(schema.Name, nil)
		}
		if m.schemaNamed(schema.Name) == nil {
			m.schemas = append(m.schemas, schema)
			m.schemasByOID[schema.OID], m.schemasByName[schema.Name] = schema, schema
		}
	}
	return m, nil
}

// firstTransactionID is the least that PostgreSQL gives out. Those below it are infinitely old.
const firstTransactionID = 3
