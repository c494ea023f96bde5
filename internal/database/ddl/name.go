package ddl

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/pgerror"
)

// kindOf returns the kind of relation that a statement says, or "" for another object.
func kindOf(object pg.ObjectType) catalog.Kind {
	return map[pg.ObjectType]catalog.Kind{
		pg.ObjectType_OBJECT_TABLE: catalog.KindTable, pg.ObjectType_OBJECT_FOREIGN_TABLE: catalog.KindExternalTable,
		pg.ObjectType_OBJECT_VIEW: catalog.KindView, pg.ObjectType_OBJECT_MATVIEW: catalog.KindMaterializedView,
		pg.ObjectType_OBJECT_SEQUENCE: catalog.KindSequence, pg.ObjectType_OBJECT_INDEX: catalog.KindIndex,
	}[object]
}

func noun(kind catalog.Kind) string {
	return map[catalog.Kind]string{
		catalog.KindTable: "table", catalog.KindExternalTable: "foreign table", catalog.KindView: "view",
		catalog.KindMaterializedView: "materialized view", catalog.KindSequence: "sequence", catalog.KindIndex: "index",
		catalog.KindComposite: "composite type", catalog.KindEnum: "type", catalog.KindDomain: "type",
		catalog.KindExtension: "extension",
		catalog.KindFunction:  "function",
	}[kind]
}

// expect refuses a relation of another kind. An external table passes as a table.
func expect(r *catalog.Relation, kind catalog.Kind) error {
	if r.Kind == kind || kind == catalog.KindTable && r.Kind == catalog.KindExternalTable {
		return nil
	}
	article := "a"
	if kind == catalog.KindIndex {
		article = "an"
	}
	return pgerror.New(pgerror.WrongObjectType, "\"%s\" is not %s %s", r.Name, article, noun(kind))
}

// rangeVarOf returns the relation that a dotted name spells.
func rangeVarOf(parts []string) (*pg.RangeVar, error) {
	if len(parts) == 0 || len(parts) > 3 {
		return nil, pgerror.New(pgerror.SyntaxError,
			"improper relation name (too many dotted names): %s", strings.Join(parts, "."))
	}
	name := &pg.RangeVar{Relname: parts[len(parts)-1], Location: -1}
	if len(parts) > 1 {
		name.Schemaname = parts[len(parts)-2]
	}
	if len(parts) > 2 {
		name.Catalogname = parts[0]
	}
	return name, nil
}

func errSystemSchema(name string) error {
	return pgerror.New(pgerror.InsufficientPrivilege, "permission denied: schema \"%s\" belongs to the system", name)
}

func errRelationExists(name string) *pgerror.Error {
	return pgerror.New(pgerror.DuplicateTable, "relation \"%s\" already exists", name)
}

// FindRelation implements [roles.Statement].
func (d *definer) FindRelation(name *pg.RangeVar) (*namespace.Entry, error) {
	return d.find(name, false, errNoRelation(name))
}

func errNoRelation(name *pg.RangeVar) *pgerror.Error {
	spelled := strings.TrimPrefix(name.Schemaname+"."+name.Relname, ".")
	return pgerror.New(pgerror.UndefinedTable, "relation \"%s\" does not exist", spelled)
}

// find returns what a name means. If that is nothing, it fails with missing or,
// if that is forgiven, says so in a notice and returns nil.
func (d *definer) find(name *pg.RangeVar, forgiven bool, missing *pgerror.Error) (*namespace.Entry, error) {
	if err := d.req.Scope.CheckDatabase(name); err != nil {
		return nil, err
	}
	schema := name.Schemaname
	if found, err := d.Names().Find(d.ctx, schema, name.Relname); found != nil || err != nil {
		return found, err
	}
	if schema != "" && !namespace.IsSystem(schema) && schema != namespace.Temporary && d.Names().Schema(schema) == nil {
		missing = namespace.NoSchema(schema)
	}
	return nil, d.skipping(forgiven, missing)
}

// anyRelation is like lookup, with the usual error for a missing relation.
func (d *definer) anyRelation(name *pg.RangeVar, forgiven bool) (*catalog.Relation, error) {
	return d.lookup(name, forgiven, errNoRelation(name))
}

// lookup is like find, for a statement that takes only stored relations. It
// leaves it to the caller to check the rights on it.
func (d *definer) lookup(name *pg.RangeVar, forgiven bool, missing *pgerror.Error) (*catalog.Relation, error) {
	switch found, err := d.find(name, forgiven, missing); {
	case found == nil:
		return nil, err
	case found.IsSystem():
		return nil, pgerror.New(pgerror.InsufficientPrivilege,
			"permission denied: \"%s\" is a system catalog", found.Name)
	case found.Stored == nil && found.Schema.External != nil:
		return nil, pgerror.Unsupported("this statement on table \"%s\" of external schema \"%s\"",
			found.Name, found.Schema.Name)
	case found.Stored == nil:
		return nil, pgerror.New(pgerror.WrongObjectType,
			"\"%s\" is a table of provided schema \"%s\"", found.Name, found.Schema.Name).
			WithDetail("Such a table can only be read and granted.")
	default:
		return found.Stored, nil
	}
}

// home returns the schema that a new relation of a name goes in.
func (d *definer) home(name *pg.RangeVar) (uint32, error) {
	if err := d.req.Scope.CheckDatabase(name); err != nil {
		return 0, err
	}
	schema, temporary := name.Schemaname, name.Relpersistence == "t"
	switch {
	case temporary && schema != "" && schema != namespace.Temporary:
		return 0, pgerror.New(pgerror.InvalidTableDefinition,
			"cannot create temporary relation in non-temporary schema").
			At(int(name.Location))
	case temporary:
		schema = namespace.Temporary
	}
	if schema == "" {
		schema = d.firstOnPath()
	}
	switch found := d.Names().Schema(schema); {
	case schema == namespace.Temporary && !d.subject().May(catalog.Temporary, d.database()):
		return 0, access.Denied("to create temporary tables in database \"%s\"", d.database().Name).
			At(int(name.Location))
	case schema == namespace.Temporary && found != nil:
		return found.OID, nil
	case schema == namespace.Temporary:
		created := &catalog.Schema{OID: catalog.TemporarySchema, Database: d.req.Database, Name: schema}
		return created.OID, d.did(d.txn.PutSchema(created))
	case found != nil && d.checkHoldsRelations(found) != nil:
		return 0, d.checkHoldsRelations(found)
	case found != nil:
		return found.OID, d.mayCreateIn(found.OID)
	case schema == "":
		return 0, pgerror.New(pgerror.InvalidSchemaName, "no schema has been selected to create in").
			At(int(name.Location))
	case namespace.IsSystem(schema):
		return 0, errSystemSchema(schema)
	}
	return 0, namespace.NoSchema(schema).At(int(name.Location))
}

// firstOnPath returns the schema that a new relation goes in unless its name says, or "".
func (d *definer) firstOnPath() string {
	names := d.Names()
	for _, name := range d.req.SearchPath {
		if name == namespace.Temporary || namespace.IsSystem(name) {
			return name
		}
		schema := names.Schema(name)
		if schema != nil && names.MayUse(schema) == nil && d.checkNotProvided(schema) == nil {
			return name
		}
	}
	return ""
}

// newRelation returns an empty relation to fill in and put. If the name is
// taken and that is forgiven, it says so in a notice and returns nil.
func (d *definer) newRelation(name *pg.RangeVar, kind catalog.Kind, forgiven bool) (*catalog.Relation, error) {
	schema, err := d.home(name)
	if err != nil {
		return nil, err
	}
	if other := d.catalog().RelationNamed(schema, name.Relname); other != nil {
		return nil, d.skipping(forgiven && other.InClass(), errTaken(&catalog.Relation{Kind: kind}, other))
	}
	r, err := d.newRelationIn(schema, name.Relname, kind, d.req.Role)
	if err == nil {
		r.Unlogged = name.Relpersistence == "u" && (kind == catalog.KindTable || kind == catalog.KindSequence)
	}
	return r, err
}

func (d *definer) newRelationIn(
	schema uint32, name string, kind catalog.Kind, owner uint32,
) (*catalog.Relation, error) {
	oid, err := d.newOID()
	if err != nil {
		return nil, err
	}
	r := &catalog.Relation{OID: oid, Schema: schema, Name: name, Kind: kind, Protection: catalog.Protection{Owner: owner}}
	if kind != catalog.KindIndex {
		r.Protection = access.Relation(r).Class.New(d.catalog().Database(), d.catalog().Schema(schema), owner)
	}
	return r, nil
}

// chooseName returns a name such as orders_id_seq for something that belongs
// to a table, which no relation beside it and none of its constraints has.
func (d *definer) chooseName(table *catalog.Relation, columns []string, label string) string {
	for attempt := 0; ; attempt++ {
		first, second, suffix := table.Name, strings.Join(columns, "_"), "_"+label
		if attempt > 0 {
			suffix += strconv.Itoa(attempt)
		}
		if second != "" {
			second = "_" + second
		}
		for len(first)+len(second)+len(suffix) > catalog.MaxName {
			if len(first) >= len(second) {
				first = first[:len(first)-1]
			} else {
				second = second[:len(second)-1]
			}
		}
		name := strings.ToValidUTF8(first, "") + strings.ToValidUTF8(second, "") + suffix
		if d.catalog().RelationNamed(table.Schema, name) == nil && table.ConstraintNamed(name) == nil {
			return name
		}
	}
}

func columnNumbers(r *catalog.Relation, names []string) (numbers []int16, err error) {
	for _, name := range names {
		c := r.ColumnNamed(name)
		if c == nil {
			return nil, namespace.NoColumn(r, name)
		}
		numbers = append(numbers, c.Number)
	}
	return numbers, nil
}

func columnNames(r *catalog.Relation, numbers []int16) (names []string) {
	for _, number := range numbers {
		names = append(names, r.Column(number).Name)
	}
	return names
}
