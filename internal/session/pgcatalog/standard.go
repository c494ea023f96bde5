package pgcatalog

// This file fills information_schema, the SQL standard's view of the catalog.

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/types"
)

func yesOrNo(b bool) types.Value { return str(either(b, "YES", "NO")) }

// naming adds to r the three columns with which the standard names an object.
func (m *model) naming(r row, prefix string, s *schema, name string) row {
	r[prefix+"_catalog"], r[prefix+"_schema"], r[prefix+"_name"] = str(m.env.Database), str(s.name), str(name)
	return r
}

func (m *model) standardSchemaRows(add func(row)) {
	for _, s := range m.schemas {
		add(row{"catalog_name": str(m.env.Database), "schema_name": str(s.name), "schema_owner": str(m.env.User)})
	}
}

func (r *relation) hasRows() bool { return r.kind == kindTable || r.kind == kindView }

func (m *model) standardTableRows(add func(row)) {
	for _, r := range m.relations {
		if r.hasRows() {
			kind := either(r.temporary, "LOCAL TEMPORARY", either(r.kind == kindView, "VIEW", "BASE TABLE"))
			add(m.naming(row{"table_type": str(kind), "is_insertable_into": yesOrNo(r.writable), "is_typed": str("NO")}, "table", r.schema, r.name))
		}
	}
}

func (m *model) standardViewRows(add func(row)) {
	m.each(kindView, func(r *relation) {
		add(m.naming(row{
			"view_definition": r.viewDefinition(), "check_option": str("NONE"), "is_updatable": str("NO"), "is_insertable_into": str("NO"),
			"is_trigger_updatable": str("NO"), "is_trigger_deletable": str("NO"), "is_trigger_insertable_into": str("NO"),
		}, "table", r.schema, r.name))
	})
}

func (m *model) standardColumnRows(add func(row)) {
	for _, table := range m.relations {
		for _, c := range either(table.hasRows(), table.columns, nil) {
			r := row{
				"column_name": str(c.name), "ordinal_position": number(c.number), "dtd_identifier": str(strconv.Itoa(int(c.number))),
				"data_type": str(either(c.typ.Array, "ARRAY", c.typ.String())), "is_nullable": yesOrNo(!c.notNull),
				"is_generated": str(either(c.generated, "ALWAYS", "NEVER")), "is_updatable": yesOrNo(table.writable),
				"is_identity": yesOrNo(c.identity != ""), "identity_cycle": str("NO"), "is_self_referencing": str("NO"),
				either(c.generated, "generation_expression", "column_default"): unlessEmpty(c.expr),
			}
			maps.Copy(r, precisionOf(c.typ))
			if c.identity != "" {
				m.addIdentity(r, table, c)
			}
			m.naming(r, "udt", m.schemaByOID(pgCatalogOID), internalName(c.typ))
			add(m.naming(r, "table", table.schema, table.name))
		}
	}
}

func digits(n int64) types.Value { return str(strconv.FormatInt(n, 10)) }

func (m *model) addIdentity(r row, table *relation, c column) {
	r["identity_generation"] = str(either(c.identity == "a", "ALWAYS", "BY DEFAULT"))
	if numbering := m.sequenceOf(table, c.number); numbering != nil {
		s := numbering.sequence
		r["identity_start"], r["identity_increment"], r["identity_cycle"] = digits(s.start), digits(s.increment), yesOrNo(s.cycle)
		r["identity_minimum"], r["identity_maximum"] = digits(s.least), digits(s.most)
	}
}

// precisionOf returns the columns that say how long or exact a type is.
func precisionOf(t types.Type) row {
	const lengthHeader, microseconds = 4, 6
	switch typmod := t.Typmod(); {
	case t.IsInteger():
		return row{"numeric_precision": number(8 * t.Length()), "numeric_precision_radix": number(2), "numeric_scale": number(0)}
	case t.Is(types.KindFloat4), t.Is(types.KindFloat8):
		return row{"numeric_precision": number(either(t.Is(types.KindFloat4), 24, 53)), "numeric_precision_radix": number(2)}
	case t.Is(types.KindNumeric):
		r := row{"numeric_precision_radix": number(10)}
		if precision, scale, ok := types.NumericPrecision(typmod); ok {
			r["numeric_precision"], r["numeric_scale"] = number(precision), number(scale)
		}
		return r
	case t.Category() == types.CategoryString && typmod >= 0:
		return row{"character_maximum_length": number(typmod - lengthHeader), "character_octet_length": number(4 * (typmod - lengthHeader))}
	case t.Category() == types.CategoryString && t.Kind != types.KindName:
		return row{"character_octet_length": number(1 << 30)}
	case t.Is(types.KindDate):
		return row{"datetime_precision": number(0)}
	case t.Category() == types.CategoryDatetime, t.Category() == types.CategoryTimespan:
		return row{"datetime_precision": number(min(typmod&0xFFFF, microseconds))}
	}
	return nil
}

func (m *model) standardSequenceRows(add func(row)) {
	m.each(kindSequence, func(r *relation) {
		s := r.sequence
		if s.owner != nil && s.owner.column(s.column).identity != "" {
			return
		}
		values := row{
			"data_type": str(s.typ.String()), "start_value": digits(s.start), "increment": digits(s.increment),
			"minimum_value": digits(s.least), "maximum_value": digits(s.most), "cycle_option": yesOrNo(s.cycle),
		}
		maps.Copy(values, precisionOf(s.typ))
		add(m.naming(values, "sequence", r.schema, r.name))
	})
}

// constraintOn adds to r the names of a constraint and of a table.
func (m *model) constraintOn(r row, k *constraint, table *relation) row {
	return m.naming(m.naming(r, "constraint", k.table.schema, k.name), "table", table.schema, table.name)
}

func (m *model) standardConstraintRows(add func(row)) {
	kinds := map[constraintKind]string{primaryKey: "PRIMARY KEY", uniqueKey: "UNIQUE", foreignKey: "FOREIGN KEY", check: "CHECK"}
	m.eachConstraint(func(k *constraint) {
		add(m.constraintOn(row{
			"constraint_type": str(kinds[k.kind]), "is_deferrable": str("NO"), "initially_deferred": str("NO"),
			"enforced": yesOrNo(k.kind == check), "nulls_distinct": either(k.kind == uniqueKey, str("YES"), types.Null),
		}, k, k.table))
	})
}

func (m *model) standardKeyRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		for i, column := range either(k.kind != check, k.columns, nil) {
			r := row{"column_name": str(k.table.column(column).name), "ordinal_position": number(i + 1)}
			if k.kind == foreignKey && k.index != nil {
				r["position_in_unique_constraint"] = number(slices.Index(k.index.index.columns, k.targetColumns[i]) + 1)
			}
			add(m.constraintOn(r, k, k.table))
		}
	})
}

func (m *model) standardUsageRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		table, columns := k.table, k.columns
		if k.kind == foreignKey {
			table, columns = k.target, k.targetColumns
		}
		for _, column := range columns {
			add(m.constraintOn(row{"column_name": str(table.column(column).name)}, k, table))
		}
	})
}

func (m *model) standardReferenceRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		if k.kind != foreignKey {
			return
		}
		r := row{"match_option": str("NONE"), "update_rule": str(referentialActions[k.onUpdate]), "delete_rule": str(referentialActions[k.onDelete])}
		if k.index != nil && k.index.index.key != nil {
			m.naming(r, "unique_constraint", k.target.schema, k.index.index.key.name)
		}
		add(m.naming(r, "constraint", k.table.schema, k.name))
	})
}

func (m *model) standardCheckRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		if k.kind == check {
			add(m.naming(row{"check_clause": str(strings.TrimPrefix(m.definitionOf(k), "CHECK "))}, "constraint", k.table.schema, k.name))
		}
	})
}

func (m *model) standardCharacterSetRows(add func(row)) {
	add(row{
		"character_set_name": str("UTF8"), "character_repertoire": str("UCS"), "form_of_use": str("UTF8"),
		"default_collate_catalog": str(m.env.Database),
	})
}
