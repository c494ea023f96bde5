package pgcatalog

// This file fills information_schema, the SQL standard's view of the catalog. Its
// lists of objects leave out those on which the role has no privilege.

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/collation"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

func yesOrNo(b bool) types.Value { return str(either(b, "YES", "NO")) }

// naming adds to r the three columns with which the standard names an object.
func (m *model) naming(r row, prefix string, s *catalog.Schema, name string) row {
	r[prefix+"_catalog"], r[prefix+"_schema"], r[prefix+"_name"] = str(m.env.Database), str(s.Name), str(name)
	return r
}

func (m *model) standardSchemaRows(add func(row)) {
	for _, s := range m.schemas {
		if o := access.Schema(s); m.concerns(o) {
			add(row{"catalog_name": str(m.env.Database), "schema_name": str(s.Name), "schema_owner": m.ownerName(o)})
		}
	}
}

func (r *relation) hasRows() bool { return r.Kind == catalog.KindTable || r.Kind == catalog.KindView }

func (m *model) standardTableRows(add func(row)) {
	for _, r := range m.relations() {
		if r.hasRows() && m.shows(r) {
			kind := either(r.Temporary(), "LOCAL TEMPORARY", either(r.Kind == catalog.KindView, "VIEW", "BASE TABLE"))
			values := row{
				"table_type": str(kind), "is_insertable_into": yesOrNo(r.writable || m.updatabilityOf(r).inserts()),
				"is_typed": yesOrNo(r.OfType != 0),
			}
			add(m.naming(values, "table", r.schema, r.Name))
		}
	}
}

func (m *model) standardViewRows(add func(row)) {
	m.each(catalog.KindView, func(r *relation) {
		if !m.shows(r) {
			return
		}
		updatable, checkOption := yesOrNo(m.updatabilityOf(r).inserts()), "NONE"
		if r.View != nil && r.View.CheckOption != "" {
			checkOption = strings.ToUpper(r.View.CheckOption)
		}
		add(m.naming(row{
			"view_definition": m.viewDefinition(r), "check_option": str(checkOption),
			"is_updatable": updatable, "is_insertable_into": updatable,
			"is_trigger_updatable": str("NO"), "is_trigger_deletable": str("NO"), "is_trigger_insertable_into": str("NO"),
		}, "table", r.schema, r.Name))
	})
}

func (m *model) standardColumnRows(add func(row)) {
	for _, table := range m.relations() {
		updatable := m.updatabilityOf(table).columns
		for _, c := range either(table.hasRows(), table.Columns, nil) {
			if !m.concerns(access.Column(&table.Relation, &c)) {
				continue
			}
			r := row{
				"column_name": str(c.Name), "ordinal_position": number(c.Number), "dtd_identifier": str(strconv.Itoa(int(c.Number))),
				"is_nullable":  yesOrNo(!c.NotNull),
				"is_generated": str(either(c.Generated, "ALWAYS", "NEVER")), "is_updatable": yesOrNo(slices.Contains(updatable, c.Number)),
				"is_identity": yesOrNo(c.Identity != ""), "identity_cycle": str("NO"), "is_self_referencing": str("NO"),
				either(c.Generated, "generation_expression", "column_default"): unlessEmpty(m.defaultOf(c)),
			}
			m.describeColumnType(r, c.Type)
			if c.Identity != "" {
				m.addIdentity(r, table, c)
			}
			if c.Collation != "" && c.Collation != collation.Default {
				m.naming(r, "collation", m.schemaByOID(pgCatalogOID), string(c.Collation))
			}
			add(m.naming(r, "table", table.schema, table.Name))
		}
	}
}

func digits(n int64) types.Value { return str(strconv.FormatInt(n, 10)) }

func (m *model) addIdentity(r row, table *relation, c catalog.Column) {
	r["identity_generation"] = str(either(c.Identity == "a", "ALWAYS", "BY DEFAULT"))
	if numbering := m.sequenceOf(table, c.Number); numbering != nil {
		s := numbering.Sequence
		r["identity_start"], r["identity_increment"], r["identity_cycle"] = digits(s.Start), digits(s.Increment), yesOrNo(s.Cycle)
		r["identity_minimum"], r["identity_maximum"] = digits(s.Min), digits(s.Max)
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
	case t.Category() == types.CategoryBits && typmod >= 0:
		return row{"character_maximum_length": number(typmod)}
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
	m.each(catalog.KindSequence, func(r *relation) {
		s := r.Sequence
		if r.isIdentity() || !m.concerns(r.object()) {
			return
		}
		values := row{
			"data_type": str(r.sequenceType().String()), "start_value": digits(s.Start), "increment": digits(s.Increment),
			"minimum_value": digits(s.Min), "maximum_value": digits(s.Max), "cycle_option": yesOrNo(s.Cycle),
		}
		maps.Copy(values, precisionOf(r.sequenceType()))
		add(m.naming(values, "sequence", r.schema, r.Name))
	})
}

// constraintOn adds to r the names of a constraint and of a table.
func (m *model) constraintOn(r row, k *constraint, table *relation) row {
	return m.naming(m.naming(r, "constraint", k.table.schema, k.Name), "table", table.schema, table.Name)
}

func (m *model) standardConstraintRows(add func(row)) {
	kinds := map[catalog.ConstraintKind]string{catalog.PrimaryKey: "PRIMARY KEY", catalog.Unique: "UNIQUE", catalog.ForeignKey: "FOREIGN KEY", catalog.Check: "CHECK"}
	m.eachConstraint(func(k *constraint) {
		add(m.constraintOn(row{
			"constraint_type": str(kinds[k.Kind]), "is_deferrable": yesOrNo(k.Deferrable), "initially_deferred": yesOrNo(k.Deferred),
			"enforced": yesOrNo(k.Kind == catalog.Check), "nulls_distinct": either(k.Kind == catalog.Unique, str("YES"), types.Null),
		}, k, k.table))
	})
}

func (m *model) standardKeyRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		for i, column := range either(k.Kind != catalog.Check, k.Columns, nil) {
			r := row{"column_name": str(k.table.Column(column).Name), "ordinal_position": number(i + 1)}
			if k.Kind == catalog.ForeignKey && m.indexOf(k) != nil {
				r["position_in_unique_constraint"] = number(slices.Index(m.indexOf(k).keyColumns(), k.Foreign.Columns[i]) + 1)
			}
			add(m.constraintOn(r, k, k.table))
		}
	})
}

func (m *model) standardUsageRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		table, columns := k.table, k.Columns
		if k.Kind == catalog.ForeignKey {
			table, columns = m.targetOf(k), k.Foreign.Columns
		}
		for _, column := range columns {
			add(m.constraintOn(row{"column_name": str(table.Column(column).Name)}, k, table))
		}
	})
}

func (m *model) standardReferenceRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		if k.Kind != catalog.ForeignKey {
			return
		}
		r := row{
			"match_option": str(either(k.Foreign.Match == "f", "FULL", "NONE")),
			"update_rule":  str(referentialActions[k.Foreign.OnUpdate]), "delete_rule": str(referentialActions[k.Foreign.OnDelete]),
		}
		if m.indexOf(k) != nil && m.indexOf(k).key != nil {
			m.naming(r, "unique_constraint", m.targetOf(k).schema, m.indexOf(k).key.Name)
		}
		add(m.naming(r, "constraint", k.table.schema, k.Name))
	})
}

func (m *model) standardCheckRows(add func(row)) {
	m.standardDomainCheckRows(add)
	m.eachConstraint(func(k *constraint) {
		if k.Kind == catalog.Check {
			add(m.naming(row{"check_clause": str("(" + k.Expr + ")")}, "constraint", k.table.schema, k.Name))
		}
	})
}

func (m *model) standardCharacterSetRows(add func(row)) {
	add(row{
		"character_set_name": str("UTF8"), "character_repertoire": str("UCS"), "form_of_use": str("UTF8"),
		"default_collate_catalog": str(m.env.Database),
	})
}

func (m *model) standardCatalogRows(add func(row)) { add(row{"catalog_name": str(m.env.Database)}) }

func (m *model) standardCollationRows(add func(row)) {
	m.collationRows(func(r row) {
		add(m.naming(row{"pad_attribute": str("NO PAD")}, "collation", m.schemaByOID(pgCatalogOID), r["collname"].S))
	})
}

func (m *model) standardKeyTableRows(add func(row)) {
	m.eachConstraint(func(k *constraint) {
		if k.Kind != catalog.Check {
			add(m.constraintOn(row{}, k, either(k.Kind == catalog.ForeignKey, m.targetOf(k), k.table)))
		}
	})
}

// typed adds to r the columns that name a type. Those of the underlying type start with prefix.
func (m *model) typed(r row, prefix string, t types.Type) row {
	r["data_type"] = str(either(isArray(t), "ARRAY", t.String()))
	return m.naming(r, prefix, m.schemaByOID(pgCatalogOID), internalName(t))
}

func (m *model) standardElementRows(add func(row)) {
	for _, table := range m.relations() {
		for _, c := range either(table.hasRows(), table.Columns, nil) {
			if id := strconv.Itoa(int(c.Number)); isArray(c.Type) {
				r := row{"object_type": str("TABLE"), "collection_type_identifier": str(id), "dtd_identifier": str("a" + id)}
				add(m.naming(m.describeType(r, "udt", c.Type.Element().WithTypmod(-1)), "object", table.schema, table.Name))
			}
		}
	}
}

// specific adds to r the name that tells p from its overloads.
func (m *model) specific(r row, p proc) row {
	return m.naming(r, "specific", m.schemaByOID(pgCatalogOID), p.Name+"_"+strconv.Itoa(int(p.oid)))
}

func (m *model) standardRoutineRows(add func(row)) {
	m.standardFunctionRows(add)
	for _, p := range m.procs() {
		r := row{
			"routine_type": unlessEmpty(either(p.kind() == "f", "FUNCTION", "")), "routine_body": str("EXTERNAL"),
			"external_language": str("INTERNAL"), "is_deterministic": yesOrNo(p.Volatility == function.Immutable),
		}
		add(m.naming(m.specific(m.typed(r, "type_udt", p.Result), p), "routine", m.schemaByOID(pgCatalogOID), p.Name))
	}
}

func (m *model) standardParameterRows(add func(row)) {
	m.standardFunctionParameterRows(add)
	for _, p := range m.procs() {
		for i, t := range p.Args {
			r := row{"ordinal_position": number(i + 1), "parameter_mode": str("IN"), "is_result": str("NO")}
			if i < len(p.ArgNames) {
				r["parameter_name"] = unlessEmpty(p.ArgNames[i])
			}
			add(m.specific(m.typed(r, "udt", t), p))
		}
	}
}
