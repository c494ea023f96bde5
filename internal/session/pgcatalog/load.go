package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
)

const (
	informationSchemaOID = 13000
	// firstDerivedOID starts the OIDs of what the catalog does not number itself.
	firstDerivedOID = 1 << 31
)

// load builds the model.
func (c *Catalog) load() (*model, error) {
	stored, err := c.session.Stored()
	if err != nil {
		return nil, err
	}
	m := &model{
		stored: stored, env: c.env, path: stored.Path, version: uint32(stored.Commit) + firstTransactionID,
		roles: access.Directory{Catalog: stored.Catalog, Alias: stored.Alias}, subject: access.As(stored.Catalog, stored.Role),
		procs: sync.OnceValue(func() []proc { return listProcs(c.env.Functions) }),
		byOID: map[uint32]*relation{}, byName: map[[2]string]*relation{}, constraints: map[uint32]*constraint{},
	}
	m.addSystem()
	for _, schema := range stored.Names.Schemas() {
		if schema.OID == 0 {
			schema.OID = m.spareOID(schema.Name)
		}
		if m.schemaNamed(schema.Name) == nil {
			m.schemas = append(m.schemas, schema)
		}
		for source := range stored.Catalog.Relations(schema.OID) {
			if !source.InClass() {
				continue
			}
			r := &relation{Relation: *m.spelled(source), schema: schema, rows: -1, writable: source.Kind == catalog.KindTable}
			if source.Managed() {
				r.rows, r.bytes = stored.Size(source)
			}
			if m.subject.IsRestricted(source) {
				r.rows, r.bytes = -1, 0
			}
			if r.Kind == catalog.KindExternalTable {
				r.Kind = catalog.KindTable
			}
			m.add(r)
		}
		if err := m.addProvided(schema); err != nil {
			return nil, err
		}
	}
	if err := m.addExternal(); err != nil {
		return nil, err
	}
	m.link()
	return m, nil
}

// firstTransactionID is the least that PostgreSQL gives out. Those below it are infinitely old.
const firstTransactionID = 3

func (m *model) addSystem() {
	shared := access.Schemas.Shared(ownerOID, catalog.Usage)
	m.schemas = []*catalog.Schema{
		{OID: pgCatalogOID, Name: "pg_catalog", Protection: shared}, {OID: informationSchemaOID, Name: "information_schema", Protection: shared},
	}
	for _, t := range slices.SortedFunc(maps.Values(systemTables()), func(a, b *systemTable) int { return cmp.Compare(a.oid, b.oid) }) {
		r := &relation{Relation: catalog.Relation{OID: t.oid, Name: t.name, Kind: t.kind}, schema: m.schemaNamed(t.schema), rows: -1}
		r.Protection = systemProtection(t.name)
		for i, c := range t.declared {
			if !c.Hidden {
				r.Columns = append(r.Columns, catalog.Column{Number: int16(i + 1), Name: c.Name, Type: c.Type, NotNull: c.NotNull})
			}
		}
		m.add(r)
	}
}

// link turns the OIDs by which objects refer to each other into pointers.
func (m *model) link() {
	for _, r := range m.relations {
		switch {
		case r.Sequence != nil:
			r.table = m.byOID[r.Sequence.Table]
		case r.Index != nil:
			r.table = m.byOID[r.Index.Table]
			r.table.indexed, r.Columns, r.rows = true, r.indexColumns(), 0
		}
		for _, source := range r.Constraints {
			k := &constraint{Constraint: source, table: r, index: m.byOID[source.Index]}
			if k.index != nil {
				k.index.key = k
			}
			r.constraints, m.constraints[k.OID] = append(r.constraints, k), k
		}
	}
	m.eachConstraint(func(k *constraint) {
		if k.Foreign == nil {
			return
		}
		k.target = m.byOID[k.Foreign.Table]
		k.table.referenced, k.target.referenced = true, true
		wanted := slices.Sorted(slices.Values(k.Foreign.Columns))
		for _, key := range k.target.constraints {
			if key.Index != 0 && k.index == nil && slices.Equal(slices.Sorted(slices.Values(key.Columns)), wanted) {
				k.index = key.index
			}
		}
	})
}

// indexColumns returns the columns that PostgreSQL would store in the index r.
func (r *relation) indexColumns() []catalog.Column {
	var columns []catalog.Column
	for i, number := range append(r.keyColumns(), r.Index.Include...) {
		c := catalog.Column{Number: int16(i + 1), Name: "expr", Type: types.Unknown}
		if source := r.table.Column(number); source != nil {
			c.Name, c.Type = source.Name, source.Type
		}
		columns = append(columns, c)
	}
	return columns
}
