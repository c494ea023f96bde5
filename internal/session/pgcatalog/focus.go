package pgcatalog

// This file narrows a scan of a system table to the relations that its conditions
// and its joins can want. The scan still tests every row, so too many do no harm.

import (
	"context"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	vectors "github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/source"
)

// A key is a column of a system table that says which relation a row is about. The row
// comes from that relation itself, or from one that depends on it, such as its index.
type key uint8

const (
	relationName key = iota + 1
	relationOID
	// objectOID may also be that of something else, which any relation could have rows about.
	objectOID
	// typeOID and rowTypeName are those of a relation's row type, or of the array of that.
	typeOID
	rowTypeName
)

// keys has them by the names of their columns. One that is qualified is a key of that table alone.
var keys = map[string]key{
	"relname": relationName, "table_name": relationName, "tablename": relationName, "viewname": relationName,

	"pg_class.oid": relationOID, "attrelid": relationOID, "adrelid": relationOID, "conrelid": relationOID,
	"confrelid": relationOID, "indexrelid": relationOID, "indrelid": relationOID, "seqrelid": relationOID,
	"typrelid": relationOID, "polrelid": relationOID, "ev_class": relationOID, "relid": relationOID,

	"pg_description.objoid": objectOID, "pg_depend.objid": objectOID, "pg_depend.refobjid": objectOID,
	"pg_type.oid": typeOID, "typname": rowTypeName,
}

func (t *systemTable) keyAt(field int) key {
	name := t.fields[field].Name
	return max(keys[name], keys[t.name+"."+name])
}

// focusByName returns the relations whose names pass a scan's conditions, and whether any is on a name.
func (m *model) focusByName(ctx context.Context, table *systemTable, scan *plan.Scan) ([]*relation, bool) {
	for i, column := range scan.Cols {
		if table.keyAt(scan.Fields[i]) != relationName {
			continue
		}
		testsOthers := func(cond plan.Expr) bool { return !testsOnly(cond, column) }
		conds := slices.DeleteFunc(slices.Clone(scan.Conds), testsOthers)
		if len(conds) == 0 {
			continue
		}
		if names, err := m.namesThatPass(ctx, column, conds, m.candidateNames(scan, conds)); err == nil {
			return m.withDependents(m.named(names)), true
		}
	}
	return nil, false
}

// testsOnly reports whether a condition reads one column alone, and can be tried without any effect.
func testsOnly(cond plan.Expr, column plan.Column) bool {
	own, others := false, false
	plan.EachRef(cond, func(c plan.Column) {
		own = own || c.ID == column.ID
		others = others || c.ID != column.ID
	})
	return own && !others && !plan.IsVolatile(cond)
}

// candidateNames returns those that an equality allows or, without one, those of all relations.
func (m *model) candidateNames(scan *plan.Scan, conds []plan.Expr) (names []string) {
	for _, cond := range conds {
		if c, ok := scan.ConditionOf(cond); ok && (c.Op == source.Eq || c.Op == source.In) {
			return each(c.Values, func(v types.Value) string { return v.S })
		}
	}
	for _, schema := range m.schemas {
		names = slices.AppendSeq(names, m.stored.Catalog.NamesIn(schema.OID))
	}
	for _, r := range slices.Concat(systemRelations().list, m.outside().list) {
		names = append(names, r.Name)
	}
	return names
}

func (m *model) namesThatPass(
	ctx context.Context, column plan.Column, conds []plan.Expr, names []string,
) ([]string, error) {
	predicate, err := eval.NewPredicate(eval.Scope{Context: ctx, Env: m.env, Input: []plan.Column{column}}, conds)
	if err != nil {
		return nil, err
	}
	var passed []string
	b := vectors.NewBatch([]types.Type{column.T})
	for chunk := range slices.Chunk(names, vectors.BatchSize) {
		b.Reset(len(chunk))
		for i, name := range chunk {
			b.Columns[0].SetString(i, name)
		}
		rows, err := predicate.Select(b)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			passed = append(passed, chunk[row])
		}
	}
	return passed, nil
}

// named returns the relations of any schema that have one of some names.
func (m *model) named(names []string) (found []*relation) {
	wanted := map[string]bool{}
	for _, name := range names {
		wanted[name] = true
	}
	if len(wanted)*len(m.schemas) > m.stored.Catalog.Len() {
		return slices.DeleteFunc(slices.Clone(m.all()), func(r *relation) bool { return !wanted[r.Name] })
	}
	for _, schema := range m.schemas {
		for _, name := range names {
			found = append(found, m.relationNamed(schema, name))
		}
	}
	return found
}

// focusByBound returns the relations that a bound on a key allows, and whether it allows few enough to list.
func (m *model) focusByBound(k key, b plan.Bound) ([]*relation, bool) {
	if k == relationName || k == rowTypeName {
		var names []string
		for _, v := range b.Values {
			names = append(names, v.S, either(k == rowTypeName, strings.TrimPrefix(v.S, "_"), v.S))
		}
		return m.withDependents(m.named(names)), len(names) > 0
	}
	oids, ok := oidsWithin(b)
	if !ok || slices.Contains(oids, 0) { // A row of any relation may have zero, for "none".
		return nil, false
	}
	var found []*relation
	for _, oid := range oids {
		if k == typeOID {
			oid &^= types.ArrayBit
		}
		r := m.relation(oid)
		if r == nil && k == objectOID && (oid >= catalog.FirstOID || m.schemaByOID(oid) != nil) {
			return nil, false
		}
		found = append(found, r)
	}
	return m.withDependents(found), true
}

// oidsWithin lists those that a bound allows, unless they are many.
func oidsWithin(b plan.Bound) (oids []uint32, ok bool) {
	const maxRange = catalog.FirstOID
	if len(b.Values) > 0 {
		return each(b.Values, func(v types.Value) uint32 { return uint32(v.N) }), true
	}
	if b.Min.Null || b.Max.Null || b.Min.N < 0 || b.Max.N-b.Min.N > int64(maxRange) {
		return nil, false
	}
	for oid := b.Min.N; oid <= b.Max.N; oid++ {
		oids = append(oids, uint32(oid))
	}
	return oids, true
}

// withDependents returns some relations and all that depend on them, each once. The result is not nil, and holds none.
func (m *model) withDependents(relations []*relation) []*relation {
	focus, seen := []*relation{}, map[*relation]bool{nil: true}
	add := func(r *relation) {
		if !seen[r] {
			focus, seen[r] = append(focus, r), true
		}
	}
	for _, r := range relations {
		add(r)
	}
	for _, r := range slices.Clone(focus) {
		// A view of an external schema's table depends on the schema.
		for dependent := range m.stored.Catalog.Dependents(either(r.opened == nil, r.OID, r.schema.OID)) {
			if dependent != nil {
				add(m.relation(dependent.OID))
			}
		}
	}
	return focus
}
