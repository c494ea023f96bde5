package pgcatalog

// This file finds the model's relations. Each is made when it is first asked for,
// so a question about one table costs the same however many there are.

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// relationSet is some relations, which nobody changes once it is complete.
type relationSet struct {
	list   []*relation
	byOID  map[uint32]*relation
	byName map[[2]string]*relation
}

func newRelationSet() relationSet {
	return relationSet{byOID: map[uint32]*relation{}, byName: map[[2]string]*relation{}}
}

func (s *relationSet) add(r *relation) {
	s.list = append(s.list, r)
	s.byOID[r.OID], s.byName[[2]string{r.schema.Name, r.Name}] = r, r
}

// outsideTables are those that providers and external schemas list.
type outsideTables struct {
	relationSet
	// warnings tell of the external schemas that could not be listed, and err of a provider.
	warnings []*pgerror.Error
	err      error
}

// madeRelations are the stored relations that a statement has looked at so far, and their constraints.
type madeRelations struct {
	mu          sync.Mutex
	relations   map[uint32]*relation
	constraints map[uint32]*constraint
}

var systemSchemas = sync.OnceValue(func() []*catalog.Schema {
	shared := access.Schemas.Shared(ownerOID, catalog.Usage)
	return []*catalog.Schema{
		{OID: pgCatalogOID, Name: "pg_catalog", Protection: shared},
		{OID: informationSchemaOID, Name: "information_schema", Protection: shared},
	}
})

var systemRelations = sync.OnceValue(func() relationSet {
	all := newRelationSet()
	byOID := func(a, b *systemTable) int { return cmp.Compare(a.oid, b.oid) }
	for _, t := range slices.SortedFunc(maps.Values(systemTables()), byOID) {
		r := &relation{Relation: catalog.Relation{OID: t.oid, Name: t.name, Kind: t.kind}, rows: -1}
		r.schema = systemSchemas()[either(t.schema == "pg_catalog", 0, 1)]
		r.Protection = systemProtection(t.name)
		for i, c := range t.declared {
			if !c.Hidden {
				column := catalog.Column{Number: int16(i + 1), Name: c.Name, Type: c.Type, NotNull: c.NotNull}
				r.Columns = append(r.Columns, column)
			}
		}
		all.add(r)
	}
	return all
})

// relation returns the one that has an OID, or nil.
func (m *model) relation(oid uint32) *relation {
	switch {
	case oid < catalog.FirstOID:
		return systemRelations().byOID[oid]
	case isSpare(oid) && m.stored.Catalog.Relation(oid) == nil:
		return m.outside().byOID[oid]
	}
	m.made.mu.Lock()
	defer m.made.mu.Unlock()
	return m.storedRelation(oid)
}

// relationNamed returns one of a schema's, or nil.
func (m *model) relationNamed(schema *catalog.Schema, name string) *relation {
	if schema == nil {
		return nil
	}
	key := [2]string{schema.Name, name}
	if r := systemRelations().byName[key]; r != nil {
		return r
	}
	if stored := m.stored.Catalog.RelationNamed(schema.OID, name); stored != nil {
		return m.relation(stored.OID)
	}
	if m.hasOutsideTables(schema) {
		return m.outside().byName[key]
	}
	return nil
}

func (m *model) hasOutsideTables(schema *catalog.Schema) bool {
	return schema.External != nil || m.stored.Names.Provided[schema.Name] != nil
}

// relations returns those whose rows a filler must add: all, unless the model has a focus.
func (m *model) relations() []*relation {
	if m.focus != nil {
		return m.focus
	}
	return m.all()
}

func (m *model) listAll() []*relation {
	all := slices.Clone(systemRelations().list)
	for _, schema := range m.schemas {
		for stored := range m.stored.Catalog.Relations(schema.OID) {
			if r := m.relation(stored.OID); r != nil {
				all = append(all, r)
			}
		}
	}
	return append(all, m.outside().list...)
}

func (m *model) listOutside() *outsideTables {
	outside := &outsideTables{relationSet: newRelationSet()}
	for _, schema := range m.schemas {
		outside.err = cmp.Or(outside.err, m.addProvided(outside, schema))
	}
	outside.err = cmp.Or(outside.err, m.addExternal(outside))
	return outside
}

// constraint returns the one of a relation that has an OID, or nil. A query has mostly met its relation before.
func (m *model) constraint(oid uint32) *constraint {
	find := func() *constraint {
		m.made.mu.Lock()
		defer m.made.mu.Unlock()
		return m.made.constraints[oid]
	}
	if k := find(); k != nil || oid < catalog.FirstOID || !m.stored.Catalog.Object(oid).Drops() {
		return k
	}
	m.all()
	return find()
}

// storedRelation makes a relation of the catalog, unless that is done. The caller holds the lock.
func (m *model) storedRelation(oid uint32) *relation {
	if r := m.made.relations[oid]; r != nil {
		return r
	}
	source := m.stored.Catalog.Relation(oid)
	if source == nil || !source.InClass() {
		return nil
	}
	r := &relation{
		Relation: *m.spelled(source), schema: m.schemaByOID(source.Schema),
		rows: -1, writable: source.Kind == catalog.KindTable,
	}
	m.made.relations[oid] = r
	if source.Managed() && !m.subject.IsRestricted(source) {
		r.rows, r.bytes = m.stored.Size(source)
	}
	switch {
	case r.Kind == catalog.KindExternalTable:
		r.Kind = catalog.KindTable
	case r.Sequence != nil:
		r.table = m.storedRelation(r.Sequence.Table)
	case r.Index != nil:
		r.table = m.storedRelation(r.Index.Table)
		r.Columns, r.rows = r.indexColumns(), 0
		if i := slices.IndexFunc(r.table.constraints, func(k *constraint) bool { return k.Index == oid }); i >= 0 {
			r.key = r.table.constraints[i]
		}
	}
	for _, c := range r.Constraints {
		k := &constraint{Constraint: c, table: r}
		r.constraints, m.made.constraints[k.OID] = append(r.constraints, k), k
	}
	return r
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

// targetOf returns the table that a foreign key refers to, and nil for any other constraint.
func (m *model) targetOf(k *constraint) *relation {
	if k.Foreign == nil {
		return nil
	}
	return m.relation(k.Foreign.Table)
}

// indexOf returns the index that stands for a key or, for a foreign key, for the key that it refers to.
func (m *model) indexOf(k *constraint) *relation {
	if k.Foreign == nil {
		return m.relation(k.Index)
	}
	wanted := slices.Sorted(slices.Values(k.Foreign.Columns))
	for _, key := range m.targetOf(k).constraints {
		if key.Index != 0 && slices.Equal(slices.Sorted(slices.Values(key.Columns)), wanted) {
			return m.relation(key.Index)
		}
	}
	return nil
}

// hasDependent reports whether some relation that depends on r passes a test.
func (m *model) hasDependent(r *relation, passes func(*catalog.Relation) bool) bool {
	if r.OID < catalog.FirstOID {
		return false
	}
	for dependent := range m.stored.Catalog.Dependents(r.OID) {
		if dependent != nil && passes(dependent) {
			return true
		}
	}
	return false
}

func (m *model) isIndexed(r *relation) bool {
	return m.hasDependent(r, func(d *catalog.Relation) bool { return d.Index != nil && d.Index.Table == r.OID })
}

// inForeignKey reports whether r is at either end of one.
func (m *model) inForeignKey(r *relation) bool {
	refersTo := func(c catalog.Constraint) bool { return c.Foreign != nil && c.Foreign.Table == r.OID }
	return slices.ContainsFunc(r.Constraints, func(c catalog.Constraint) bool { return c.Foreign != nil }) ||
		m.hasDependent(r, func(d *catalog.Relation) bool { return slices.ContainsFunc(d.Constraints, refersTo) })
}

// sequenceOf returns the sequence that numbers a column, or nil.
func (m *model) sequenceOf(table *relation, column int16) *relation {
	for _, part := range m.stored.Catalog.Parts(&table.Relation) {
		if part.Sequence != nil && part.Sequence.Column == column {
			return m.relation(part.OID)
		}
	}
	return nil
}
