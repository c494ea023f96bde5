package pgcatalog

// This file fills the catalogs' rows for users' types, for the row types of their tables, and for extensions.

import (
	"maps"
	"regexp"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/function/contrib"
	"github.com/dfd-sql/dfd/internal/types"
)

const (
	pgTypeOID      = 1247
	pgExtensionOID = 3079
	plpgsqlOID     = 13600
)

// userTypeRowsOf is [Catalog.rowsOf] for the tables that only this file fills.
func userTypeRowsOf(table string) filler {
	return map[string]filler{
		"pg_enum": (*model).enumRows, "pg_range": (*model).rangeRows,
		"pg_extension": (*model).extensionRows, "pg_available_extensions": (*model).availableExtensionRows,
		"domains": (*model).standardDomainRows, "domain_constraints": (*model).standardDomainConstraintRows,
		"attributes": (*model).standardAttributeRows, "user_defined_types": (*model).standardUserTypeRows,
	}[table]
}

// eachOfKind visits the types or the extensions of one kind, with today's names in their SQL.
func (m *model) eachOfKind(kind catalog.Kind, visit func(r *catalog.Relation, schema *catalog.Schema)) {
	for r := range m.stored.Catalog.Types() {
		if r.Kind == kind {
			visit(m.spelled(r), m.stored.Catalog.Schema(r.Schema))
		}
	}
}

// rowType returns pg_class.reltype.
func (r *relation) rowType() uint32 {
	return either(r.OID >= catalog.FirstOID && r.opened == nil && r.HasType(), r.OID, 0)
}

func (m *model) userTypeRows(add func(row)) {
	for _, r := range m.relations() {
		if r.rowType() != 0 {
			m.addUserType(add, &r.Relation, types.Record, row{
				"typtype": str("c"), "typcategory": str(string(types.CategoryComposite)), "typrelid": number(r.OID),
			})
		}
	}
	m.eachOfKind(catalog.KindEnum, func(r *catalog.Relation, _ *catalog.Schema) {
		m.addUserType(add, r, types.AnyEnum, row{"typtype": str("e"), "typcategory": str(string(types.CategoryEnum))})
	})
	m.eachOfKind(catalog.KindDomain, func(r *catalog.Relation, _ *catalog.Schema) {
		value := r.Columns[0]
		base, expr := value.Type, unlessEmpty(m.defaultOf(value))
		category := either(base.Is(types.KindRecord), types.CategoryComposite, base.Category())
		m.addUserType(add, r, base.Base(), row{
			"typtype": str("d"), "typcategory": str(string(category)), "typnotnull": truth(value.NotNull),
			"typbasetype": number(base.OID()), "typtypmod": number(base.DeclaredTypmod()),
			"typndims": number(either(base.IsArray(), 1, 0)), "typcollation": collationOf(base, value.Collation),
			"typdefaultbin": expr, "typdefault": expr,
		})
	})
}

// addUserType adds a type, whose values are held as those of like, and its array type.
func (m *model) addUserType(add func(row), r *catalog.Relation, like types.Type, own row) {
	arrayOID := r.OID | types.ArrayBit
	common := func(oid uint32, name string, like types.Type) row {
		values := row{
			"oid": number(oid), "typname": str(name), "typnamespace": number(r.Schema),
			"typowner": number(access.Relation(r).Owner), "typisdefined": yes,
			"typdelim": str(","), "typtypmod": number(-1),
			"typlen": number(like.Length()), "typbyval": byValue(like), "typalign": alignmentOf(like),
			"typstorage": storageOf(like),
		}
		m.addIO(values, like)
		return values
	}
	element := common(r.OID, r.Name, like)
	element["typarray"] = number(arrayOID)
	if r.IsType() {
		element["typacl"] = m.aclOf(r.ACL)
	}
	maps.Copy(element, own)
	add(element)
	arrays := common(arrayOID, "_"+r.Name, types.ArrayOf(types.Text))
	arrays["typtype"], arrays["typcategory"] = str("b"), str(string(types.CategoryArray))
	arrays["typelem"] = number(r.OID)
	if collation, ok := own["typcollation"]; ok {
		arrays["typcollation"] = collation
	}
	add(arrays)
}

func (m *model) enumRows(add func(row)) {
	m.eachOfKind(catalog.KindEnum, func(r *catalog.Relation, _ *catalog.Schema) {
		for _, label := range r.Labels {
			add(row{
				"oid": number(label.OID), "enumtypid": number(r.OID), "enumlabel": str(label.Name),
				"enumsortorder": types.FloatValue(float64(label.Order)),
			})
		}
	})
}

func (m *model) rangeRows(add func(row)) {
	for _, t := range types.Ranges() {
		add(row{"rngtypid": number(t.OID()), "rngsubtype": number(t.Subtype().OID())})
	}
}

var quotedOrValue = regexp.MustCompile(`'[^']*'|"[^"]*"|[.\w]*\bvalue\b`)

// domainCondition returns a domain's check with VALUE in capitals, as tools expect.
func domainCondition(c *catalog.Constraint) string {
	if c.Kind == catalog.NotNull {
		return "VALUE IS NOT NULL"
	}
	return quotedOrValue.ReplaceAllStringFunc(c.Expr, func(word string) string {
		return either(word == catalog.DomainValue, strings.ToUpper(word), word)
	})
}

func (m *model) eachDomainConstraint(visit func(*catalog.Constraint, *catalog.Relation, *catalog.Schema)) {
	m.eachOfKind(catalog.KindDomain, func(r *catalog.Relation, schema *catalog.Schema) {
		for i := range r.Constraints {
			visit(&r.Constraints[i], r, schema)
		}
	})
}

func (m *model) domainConstraintRows(add func(row)) {
	m.eachDomainConstraint(func(c *catalog.Constraint, r *catalog.Relation, _ *catalog.Schema) {
		add(row{
			"oid": number(c.OID), "conname": str(c.Name), "connamespace": number(r.Schema), "contype": str(c.Kind),
			"contypid": number(r.OID), "convalidated": truth(c.Valid()), "conislocal": yes,
			"conbin":      either(c.Kind == catalog.Check, str(domainCondition(c)), types.Null),
			"confupdtype": str(" "), "confdeltype": str(" "), "confmatchtype": str(" "),
		})
	})
}

// domainConstraintDefinition is pg_get_constraintdef for a domain's.
func (m *model) domainConstraintDefinition(oid uint32) types.Value {
	definition := types.Null
	m.eachDomainConstraint(func(c *catalog.Constraint, _ *catalog.Relation, _ *catalog.Schema) {
		switch {
		case c.OID != oid:
		case c.Kind == catalog.NotNull:
			definition = str("NOT NULL")
		default:
			definition = str("CHECK (" + domainCondition(c) + ")" + either(c.Valid(), "", " NOT VALID"))
		}
	})
	return definition
}

// eachTypeComment visits the comments on types, extensions and the constraints of domains.
func (m *model) eachTypeComment(visit func(class, oid uint32, comment string)) {
	plpgsql, _ := contrib.Named(contrib.PLpgSQL)
	visit(pgExtensionOID, plpgsqlOID, plpgsql.Comment)
	for r := range m.stored.Catalog.Types() {
		visit(either[uint32](r.IsType(), pgTypeOID, pgExtensionOID), r.OID, r.Comment)
		for _, c := range r.Constraints {
			visit(pgConstraintOID, c.OID, c.Comment)
		}
	}
}

// typeComment is obj_description for those. An empty class means any.
func (m *model) typeComment(wanted uint32, class string) types.Value {
	names := map[uint32]string{pgTypeOID: "pg_type", pgExtensionOID: "pg_extension", pgConstraintOID: "pg_constraint"}
	found := types.Null
	m.eachTypeComment(func(in, oid uint32, comment string) {
		if oid == wanted && (class == "" || class == names[in]) {
			found = unlessEmpty(comment)
		}
	})
	return found
}

// typeDependRows is the part of pg_depend that orders types before what uses them.
func (m *model) typeDependRows(add func(row)) {
	depend := func(class, oid uint32, column int16, onClass, on uint32, kind string) {
		add(row{
			"classid": number(class), "objid": number(oid), "objsubid": number(column), "deptype": str(kind),
			"refclassid": number(onClass), "refobjid": number(on),
		})
	}
	uses := func(class uint32, r *catalog.Relation) {
		if r.OfType != 0 {
			depend(class, r.OID, 0, pgTypeOID, r.OfType, "n")
		}
		for _, c := range r.Columns {
			if c.Type.UserOID() != 0 {
				depend(class, r.OID, either(class == pgClassOID, c.Number, 0), pgTypeOID, c.Type.OID(), "n")
			}
		}
		for _, text := range r.Texts() {
			for _, oid := range catalog.PinsIn(*text) {
				pinned := m.stored.Catalog.Relation(oid)
				if pinned != nil && oid != r.OID && (pinned.Function == nil || class == pgTypeOID) {
					depend(class, r.OID, 0, either(pinned.HasType(), pgTypeOID, m.classOf(oid)), oid, "n")
				}
			}
		}
	}
	for _, r := range m.relations() {
		if stored := m.stored.Catalog.Relation(r.OID); stored != nil {
			uses(pgClassOID, stored)
		}
		if r.rowType() != 0 && !r.IsType() {
			depend(pgTypeOID, r.OID, 0, pgClassOID, r.OID, "i")
			depend(pgTypeOID, r.OID|types.ArrayBit, 0, pgTypeOID, r.OID, "i")
		}
	}
	for r := range m.stored.Catalog.Types() {
		depend(either[uint32](r.IsType(), pgTypeOID, pgExtensionOID), r.OID, 0, pgNamespaceOID, r.Schema, "n")
		if r.IsType() {
			depend(pgTypeOID, r.OID|types.ArrayBit, 0, pgTypeOID, r.OID, "i")
		}
		switch r.Kind {
		case catalog.KindComposite:
			depend(pgClassOID, r.OID, 0, pgTypeOID, r.OID, "i")
		case catalog.KindDomain:
			uses(pgTypeOID, r)
			for _, sequence := range r.Columns[0].Sequences() {
				depend(pgTypeOID, r.OID, 0, pgClassOID, sequence, "n")
			}
		}
	}
}

func (m *model) extensionRows(add func(row)) {
	add(row{
		"oid": number(plpgsqlOID), "extname": str(contrib.PLpgSQL), "extowner": number(ownerOID),
		"extnamespace": number(pgCatalogOID), "extversion": str("1.0"),
	})
	m.eachOfKind(catalog.KindExtension, func(r *catalog.Relation, _ *catalog.Schema) {
		e, _ := contrib.Named(r.ExtensionName())
		add(row{
			"oid": number(r.OID), "extname": str(e.Name), "extowner": number(access.Relation(r).Owner),
			"extnamespace": number(r.Schema), "extrelocatable": yes, "extversion": str(e.Version),
		})
	})
}

func (m *model) availableExtensionRows(add func(row)) {
	for _, e := range contrib.All() {
		installed := e.Name == contrib.PLpgSQL || m.stored.Catalog.Extension(e.Name) != nil
		add(row{
			"name": str(e.Name), "default_version": str(e.Version), "comment": str(e.Comment),
			"installed_version": either(installed, str(e.Version), types.Null),
		})
	}
}

// typeIsVisible is pg_type_is_visible.
func typeIsVisible(m *model, args []types.Value) (types.Value, error) {
	r := m.stored.Catalog.Relation(uint32(args[0].N) &^ types.ArrayBit)
	return truth(r == nil || m.stored.typeIsVisible(r)), nil
}

func (q inquiry) aboutType() (types.Value, error) {
	t, found := q.env.Settings.TypeWithOID(uint32(q.object.N))
	if q.byName {
		var err error
		if t, err = parseType(q.env, q.object.S); err != nil {
			return types.Null, err
		}
	} else if !found {
		return types.Null, nil
	}
	if r := q.stored.Catalog.Relation(t.UserOID()); r != nil && r.IsType() {
		return q.about(access.Relation(r), access.Types.All)
	}
	return q.about(access.Types.Object("", catalog.Protection{}), access.Types.All)
}

// describeType adds to r the columns with which the standard gives the type of a column, and its names under a prefix.
func (m *model) describeType(r row, prefix string, t types.Type) row {
	name, schema := internalName(t), m.schemaByOID(pgCatalogOID)
	r["data_type"] = str(either(t.IsArray() && t.Domain() == nil, "ARRAY", t.String()))
	if user := m.stored.Catalog.Relation(t.UserOID()); user != nil {
		schema = m.stored.Catalog.Schema(user.Schema)
		r["data_type"] = str(either(user.OID == t.OID(), "USER-DEFINED", "ARRAY"))
	}
	if t.Domain() == nil {
		maps.Copy(r, precisionOf(t))
	}
	return m.naming(r, prefix, schema, name)
}

// describeColumnType is describeType for a column of a table, where a domain is given beside its base.
func (m *model) describeColumnType(r row, t types.Type) {
	if domain := m.stored.Catalog.Relation(t.OID()); domain != nil && domain.Kind == catalog.KindDomain {
		m.naming(r, "domain", m.stored.Catalog.Schema(domain.Schema), domain.Name)
		t = domain.Columns[0].Type
		if domain.Columns[0].NotNull {
			r["is_nullable"] = yesOrNo(false)
		}
	}
	m.describeType(r, "udt", t)
}

func (m *model) standardDomainRows(add func(row)) {
	m.eachOfKind(catalog.KindDomain, func(r *catalog.Relation, schema *catalog.Schema) {
		if value := r.Columns[0]; m.concerns(access.Relation(r)) {
			values := row{"domain_default": unlessEmpty(m.defaultOf(value)), "dtd_identifier": str("1")}
			add(m.naming(m.describeType(values, "udt", value.Type), "domain", schema, r.Name))
		}
	})
}

func (m *model) standardDomainConstraintRows(add func(row)) {
	m.eachDomainConstraint(func(c *catalog.Constraint, r *catalog.Relation, schema *catalog.Schema) {
		values := row{"is_deferrable": yesOrNo(false), "initially_deferred": yesOrNo(false)}
		add(m.naming(m.naming(values, "constraint", schema, c.Name), "domain", schema, r.Name))
	})
}

func (m *model) standardDomainCheckRows(add func(row)) {
	m.eachDomainConstraint(func(c *catalog.Constraint, _ *catalog.Relation, schema *catalog.Schema) {
		clause := either(c.Kind == catalog.Check, "("+domainCondition(c)+")", domainCondition(c))
		add(m.naming(row{"check_clause": str(clause)}, "constraint", schema, c.Name))
	})
}

func (m *model) standardAttributeRows(add func(row)) {
	m.eachOfKind(catalog.KindComposite, func(r *catalog.Relation, schema *catalog.Schema) {
		for _, c := range either(m.concerns(access.Relation(r)), r.Columns, nil) {
			values := row{
				"attribute_name": str(c.Name), "ordinal_position": number(c.Number), "is_nullable": yesOrNo(true),
				"dtd_identifier": str(strconv.Itoa(int(c.Number))), "is_derived_reference_attribute": yesOrNo(false),
			}
			add(m.naming(m.describeType(values, "attribute_udt", c.Type), "udt", schema, r.Name))
		}
	})
}

func (m *model) standardUserTypeRows(add func(row)) {
	m.eachOfKind(catalog.KindComposite, func(r *catalog.Relation, schema *catalog.Schema) {
		if m.concerns(access.Relation(r)) {
			values := row{"user_defined_type_category": str("STRUCTURED"), "is_instantiable": yesOrNo(true)}
			add(m.naming(values, "user_defined_type", schema, r.Name))
		}
	})
}
