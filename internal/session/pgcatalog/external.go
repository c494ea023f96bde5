package pgcatalog

// This file shows the tables of external schemas, much as provided.go does those of providers.

import (
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
)

// mostDescribedAtOnce bounds the requests that one statement has under way.
const mostDescribedAtOnce = 16

// addExternal adds the tables that the catalogs of the external schemas list.
func (m *model) addExternal(outside *outsideTables) error {
	if !slices.ContainsFunc(m.schemas, func(s *catalog.Schema) bool { return s.External != nil }) {
		return nil
	}
	ctx, err := m.stored.Context()
	if err != nil {
		return err
	}
	listings := m.stored.Names.ListExternal(ctx)
	for _, schema := range m.schemas {
		listing := listings[schema.OID]
		if listing == nil {
			continue
		}
		if listing.Warning != nil {
			outside.warnings = append(outside.warnings, listing.Warning)
		}
		isWritable := namespace.External{Externals: m.stored.Names.Externals, Schema: schema}.IsWritable()
		for _, name := range listing.Names {
			r := &relation{schema: schema, rows: -1, Relation: catalog.Relation{
				OID: m.spareOID(strconv.Itoa(int(schema.OID))+"."+name, outside.byOID), Schema: schema.OID, Name: name,
				Kind: catalog.KindTable, External: schema.External,
				Protection: access.ProvidedTable(schema, name).Protection,
			}}
			r.writable = isWritable
			r.opened = sync.OnceValue(func() *relation { return m.describeExternal(ctx, r) })
			outside.add(r)
		}
	}
	return nil
}

// describeExternal is [model.open] for a table of an external schema.
func (m *model) describeExternal(ctx context.Context, r *relation) *relation {
	if !m.subject.May(access.Tables.All, r.object()) {
		return r
	}
	table, err := namespace.External{Externals: m.stored.Names.Externals, Schema: r.schema}.Describe(ctx, r.Name)
	if table == nil || err != nil {
		return r
	}
	described := *r
	described.Comment = table.Comment
	for _, c := range table.Columns {
		if c.Hidden {
			continue
		}
		described.LastColumn++
		described.Columns = append(described.Columns, catalog.Column{
			Number: described.LastColumn, Name: c.Name, Type: c.Type.Dynamic(), NotNull: c.NotNull, Comment: c.Comment,
		})
	}
	return &described
}

// withComments returns r with its comments, which only opening a table of an external schema shows.
func (r *relation) withComments() *relation {
	if r.schema.External == nil {
		return r
	}
	return r.withColumns()
}

// externalTable returns what a view reads in an external schema, or nil if that is not listed.
func (m *model) externalTable(ref catalog.Reference) *relation {
	return m.relationNamed(m.schemaByOID(ref.OID), ref.Name)
}

// reportUnlisted tells whoever asks for a list of tables that some are missing.
func (m *model) reportUnlisted(table *systemTable) error {
	if len(m.focus) > 0 || !slices.Contains([]string{"pg_class", "pg_tables", "tables", "columns"}, table.name) {
		return nil
	}
	for _, warning := range m.outside().warnings {
		m.stored.Warn(warning)
	}
	return m.outside().err
}
