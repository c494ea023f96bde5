package pgcatalog

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/sql"
)

const (
	informationSchemaOID = 13000
	// firstDerivedOID starts the OIDs of what the catalog does not number itself.
	firstDerivedOID = 1 << 31
)

// load builds the model.
func (c *Catalog) load() (m *model, err error) {
	m = &model{
		env: c.env, procs: sync.OnceValue(func() []proc { return listProcs(c.env.Functions) }),
		byOID: map[uint32]*relation{}, byName: map[[2]string]*relation{}, constraints: map[uint32]*constraint{},
	}
	m.path, err = c.session.Schemas(context.Background(), true)
	m.addSystem()
	return m, err
}

func (m *model) addSystem() {
	m.schemas = append(m.schemas, &schema{oid: pgCatalogOID, name: "pg_catalog"}, &schema{oid: informationSchemaOID, name: "information_schema"})
	for _, t := range slices.SortedFunc(maps.Values(systemTables()), func(a, b *systemTable) int { return cmp.Compare(a.oid, b.oid) }) {
		m.add(&relation{oid: t.oid, schema: m.schemaNamed(t.schema), name: t.name, kind: t.kind, rows: -1, columns: columnsOf(t.declared)})
	}
}

func columnsOf(declared []sql.Column) []column {
	var columns []column
	for i, c := range declared {
		if !c.Hidden {
			columns = append(columns, column{name: c.Name, number: int16(i + 1), typ: c.Type, notNull: c.NotNull})
		}
	}
	return columns
}
