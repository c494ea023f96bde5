package pgcatalog

// This file shows the tables of provided schemas. The model has only their
// names. A table is opened when its columns are asked for, and not before.

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

// addProvided adds the tables that a schema's provider lists, if it has one.
func (m *model) addProvided(outside *outsideTables, schema *catalog.Schema) error {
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
			OID: m.spareOID(schema.Name+"."+name, outside.byOID), Schema: schema.OID, Name: name, Kind: catalog.KindTable,
			External: &catalog.External{}, Protection: access.ProvidedTable(schema, name).Protection,
		}}
		r.opened = sync.OnceValue(func() *relation { return m.open(ctx, r) })
		outside.add(r)
	}
	return err
}

// The spare OIDs lie far above those of stored objects.
const (
	spareOIDs    = 1 << 29
	lastSpareOID = math.MaxInt32 - spareOIDs
)

func isSpare(oid uint32) bool { return oid > lastSpareOID-spareOIDs && oid < firstDerivedOID }

// spareOID returns an OID that follows from a name, so that a client finds it again in its next query.
func (m *model) spareOID(name string, taken map[uint32]*relation) uint32 {
	oid := lastSpareOID - uint32(xxh3.HashString(name)%spareOIDs)
	for taken[oid] != nil || m.schemaByOID(oid) != nil {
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

// withColumns returns the relations of m, of which the provided tables have their columns,
// but for those whose rows in one of the columnTables a condition rules out.
func (m *model) withColumns(table *systemTable, where plan.Condition) []*relation {
	described := slices.Clone(m.relations())
	var describing errgroup.Group
	describing.SetLimit(mostDescribedAtOnce)
	for i, r := range m.relations() {
		if r.opened == nil {
			continue
		}
		known := row{"attrelid": number(r.OID), "table_schema": str(r.schema.Name), "table_name": str(r.Name)}
		switch {
		case !table.mayHold(where, known):
		case r.schema.External == nil:
			described[i] = r.opened()
		default:
			describing.Go(func() error {
				described[i] = r.opened()
				return nil
			})
		}
	}
	_ = describing.Wait() // None fails.
	return described
}

// mayHold reports whether a condition can hold for a row of which some names and OIDs are known.
func (t *systemTable) mayHold(c plan.Condition, known row) bool {
	switch c.Op {
	case source.And:
		return !slices.ContainsFunc(c.Operands, func(operand plan.Condition) bool { return !t.mayHold(operand, known) })
	case source.Or:
		return slices.ContainsFunc(c.Operands, func(operand plan.Condition) bool { return t.mayHold(operand, known) })
	case source.Eq, source.In:
		value, isKnown := known[t.fields[c.Field].Name]
		return !isKnown || slices.ContainsFunc(c.Values, func(v types.Value) bool { return v.N == value.N && v.S == value.S })
	}
	return true
}
