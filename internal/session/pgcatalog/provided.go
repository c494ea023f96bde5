package pgcatalog

// This file shows the tables of provided schemas. The model has only their
// names. A table is opened when its columns are asked for, and not before.

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
)

// addProvided adds the tables that a schema's provider lists, if it has one.
func (m *model) addProvided(schema *catalog.Schema) error {
	provider := m.stored.Names.Provided[schema.Name]
	if provider == nil {
		return nil
	}
	ctx, err := m.stored.Context()
	if err != nil {
		return err
	}
	names, err := m.stored.Names.ListProvided(ctx, schema)
	for _, name := range names {
		r := &relation{schema: schema, rows: -1, Relation: catalog.Relation{
			OID: m.spareOID(schema.Name + "." + name), Schema: schema.OID, Name: name, Kind: catalog.KindTable,
			External: &catalog.External{}, Protection: access.ProvidedTable(schema, name).Protection,
		}}
		r.opened = sync.OnceValue(func() *relation { return m.open(ctx, r) })
		m.add(r)
	}
	return err
}

// spareOID returns an OID that follows from a name, so that a client finds it again
// in its next query, and lies far above those of stored objects.
func (m *model) spareOID(name string) uint32 {
	const span = 1 << 29
	oid := math.MaxInt32 - span - uint32(xxh3.HashString(name)%span)
	for m.byOID[oid] != nil || m.schemaByOID(oid) != nil {
		oid++
	}
	return oid
}

// open returns a copy of a provided table with its columns. It has none if the role may not
// read it, or if it cannot be opened, since one such table should not hide the rest.
func (m *model) open(ctx context.Context, r *relation) *relation {
	if !m.subject.May(catalog.Select, r.object()) {
		return r
	}
	table, err := m.stored.Names.Provided[r.schema.Name].Open(ctx, r.Name)
	if table == nil || err != nil {
		return r
	}
	opened := *r
	for _, f := range table.Table.Fields() {
		opened.LastColumn++
		column := catalog.Column{Number: opened.LastColumn, Name: f.Name, Type: f.Type.Dynamic()}
		opened.Columns = append(opened.Columns, column)
	}
	return &opened
}

// withColumns returns r with its columns, for which it may have to be opened.
func (r *relation) withColumns() *relation {
	if r == nil || r.opened == nil {
		return r
	}
	return r.opened()
}

// columnTables are the system's tables that have a row for each column of a relation.
var columnTables = []string{"pg_attribute", "columns", "column_privileges", "role_column_grants", "element_types"}

// withColumns returns a copy of m in which the provided tables have their columns.
func (m *model) withColumns() *model {
	described := *m
	described.relations = slices.Clone(m.relations)
	for i, r := range m.relations {
		described.relations[i] = r.withColumns()
	}
	return &described
}
