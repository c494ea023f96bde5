package pgcatalog

import (
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
)

// ruleOID numbers the rule that holds a view's query in PostgreSQL, above the OIDs of defaults.
func (r *relation) ruleOID() uint32 { return firstDerivedOID | 1<<30 | r.OID }

func (m *model) ruleRows(add func(row)) {
	for _, r := range m.relations() {
		if r.View != nil {
			add(row{
				"oid": number(r.ruleOID()), "rulename": str("_RETURN"), "ev_class": number(r.OID), "ev_type": str("1"),
				"ev_enabled": str("O"), "is_instead": yes, "ev_qual": str("<>"), "ev_action": str(ddl.WithoutSecrets(r.View, r.View.Query)),
			})
		}
	}
}

// dependRows says what each object needs. pg_dump orders its output by it, and
// tools draw a table's dependents from it.
func (m *model) dependRows(add func(row)) {
	depend := func(class, oid, on uint32, column int16, kind string) {
		add(row{
			"classid": number(class), "objid": number(oid), "deptype": str(kind),
			"refclassid": number(pgClassOID), "refobjid": number(on), "refobjsubid": number(column),
		})
	}
	for _, r := range m.relations() {
		if r.OID >= catalog.FirstOID && r.Index == nil {
			add(row{
				"classid": number(pgClassOID), "objid": number(r.OID), "deptype": str("n"),
				"refclassid": number(pgNamespaceOID), "refobjid": number(r.schema.OID),
			})
		}
		switch {
		case r.View != nil:
			depend(pgRewriteOID, r.ruleOID(), r.OID, 0, "i")
			for _, read := range r.View.External {
				if table := m.externalTable(read); table != nil {
					depend(pgRewriteOID, r.ruleOID(), table.OID, 0, "n")
				}
			}
			for _, read := range r.View.References {
				for _, column := range either(len(read.Used) > 0, read.Used, []int16{0}) {
					depend(pgRewriteOID, r.ruleOID(), read.OID, column, "n")
				}
				if key := m.groupingKey(read); key != nil {
					add(row{
						"classid": number(pgRewriteOID), "objid": number(r.ruleOID()), "deptype": str("n"),
						"refclassid": number(pgConstraintOID), "refobjid": number(key.OID),
					})
				}
			}
		case r.Sequence != nil && r.table != nil:
			depend(pgClassOID, r.OID, r.table.OID, r.Sequence.Column, either(r.isIdentity(), "i", "a"))
		case r.Index != nil && r.key == nil:
			for _, column := range r.keyColumns() {
				depend(pgClassOID, r.OID, r.table.OID, column, "a")
			}
		}
	}
	m.typeDependRows(add)
	m.functionDependRows(add)
	m.eachConstraint(func(k *constraint) {
		for _, column := range k.Columns {
			depend(pgConstraintOID, k.OID, k.table.OID, column, "a")
		}
	})
	m.eachDefault(func(oid uint32, r *relation, c catalog.Column) {
		depend(pgAttrdefOID, oid, r.OID, c.Number, "a")
		for _, sequence := range c.Sequences() {
			depend(pgAttrdefOID, oid, sequence, 0, "n")
		}
	})
}

// groupingKey returns the primary key that a view's GROUP BY relies on, or nil.
func (m *model) groupingKey(read catalog.Reference) *catalog.Constraint {
	if !read.GroupedByKey {
		return nil
	}
	constraints := m.stored.Catalog.Relation(read.OID).Constraints
	for i := range constraints {
		if constraints[i].Kind == catalog.PrimaryKey {
			return &constraints[i]
		}
	}
	return nil
}

// eachRead visits the relations that each plain view reads.
func (m *model) eachRead(visit func(view, read *relation, columns []int16)) {
	m.each(catalog.KindView, func(view *relation) {
		if view.View == nil {
			return // one of the system's
		}
		for _, ref := range view.View.External {
			if read := m.externalTable(ref); read != nil {
				visit(view, read, nil)
			}
		}
		for _, ref := range view.View.References {
			if read := m.relation(ref.OID); read != nil {
				visit(view, read, ref.Used)
			}
		}
	})
}

func (m *model) standardViewTableRows(add func(row)) {
	m.eachRead(func(view, read *relation, _ []int16) {
		add(m.naming(m.naming(row{}, "view", view.schema, view.Name), "table", read.schema, read.Name))
	})
}

func (m *model) standardViewColumnRows(add func(row)) {
	m.eachRead(func(view, read *relation, columns []int16) {
		for _, column := range columns {
			if c := read.Column(column); c != nil {
				add(m.naming(m.naming(row{"column_name": str(c.Name)}, "view", view.schema, view.Name), "table", read.schema, read.Name))
			}
		}
	})
}
