package ddl

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createSchema(st *pg.CreateSchemaStmt) error {
	owner := d.req.Role
	if st.Authrole != nil {
		var err error
		if owner, err = d.roles().Holder(st.Authrole); err != nil {
			return err
		}
	}
	if err := cmp.Or(d.subject().Demand(catalog.Create, d.database()), d.roles().MayGiveTo(owner)); err != nil {
		return err
	}
	name := cmp.Or(st.Schemaname, d.directory().Name(owner))
	if err := d.checkSchemaName(name); err != nil {
		return d.skipping(st.IfNotExists && err.Code == pgerror.DuplicateSchema, err)
	}
	oid, err := d.newOID()
	if err != nil {
		return err
	}
	schema := &catalog.Schema{OID: oid, Database: d.req.Database, Name: name}
	schema.Protection = access.Schemas.New(d.catalog().Database(), nil, owner)
	if err := d.did(d.txn.PutSchema(schema)); err != nil {
		return err
	}
	d.runAs(owner, append([]string{name}, d.req.SearchPath...))
	for _, element := range st.SchemaElts {
		if err := checkElement(element, name); err != nil {
			return err
		}
		_, run := d.change(sql.Statement{Node: element})
		if run == nil {
			return pgerror.Unsupported("a trigger within CREATE SCHEMA")
		}
		if err := run(); err != nil {
			return err
		}
	}
	return nil
}

// checkElement refuses a part of CREATE SCHEMA that would go in another schema.
func checkElement(element *pg.Node, schema string) error {
	name := cmp.Or(element.GetCreateStmt().GetRelation(), element.GetViewStmt().GetView(),
		element.GetCreateSeqStmt().GetSequence(), element.GetIndexStmt().GetRelation())
	switch {
	case cmp.Or(name.GetSchemaname(), schema) != schema:
		const invalidSchemaDefinition = "42P15"
		return pgerror.New(invalidSchemaDefinition,
			"CREATE specifies a schema (%s) different from the one being created (%s)", name.Schemaname, schema)
	case name.GetRelpersistence() == "t":
		return pgerror.New(pgerror.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	}
	return nil
}

func (d *definer) checkSchemaName(name string) *pgerror.Error {
	switch {
	case strings.HasPrefix(name, "pg_"):
		return pgerror.New(pgerror.ReservedName, "unacceptable schema name \"%s\"", name).
			WithDetail("The prefix \"pg_\" is reserved for system schemas.")
	case namespace.IsSystem(name) || d.Names().Schema(name) != nil:
		return pgerror.New(pgerror.DuplicateSchema, "schema \"%s\" already exists", name)
	}
	return nil
}

// anySchema returns a schema that users may change. If there is none and that is
// forgiven, it says so in a notice and returns nil.
func (d *definer) anySchema(name string, forgiven bool) (*catalog.Schema, error) {
	if namespace.IsSystem(name) || name == namespace.Temporary {
		return nil, errSystemSchema(name)
	}
	s := d.Names().Schema(name)
	switch {
	case s == nil:
		return nil, d.skipping(forgiven, namespace.NoSchema(name))
	case s.OID != 0:
		return s, nil
	}
	// It is a provided schema, which has had nothing to store until now.
	oid, err := d.newOID()
	if err != nil {
		return nil, err
	}
	s.OID = oid
	return s, d.Edit(catalog.Change{OID: oid, Schema: s})
}

// FindSchema implements [roles.Statement].
func (d *definer) FindSchema(name string) (*catalog.Schema, error) { return d.anySchema(name, false) }

// checkNotProvided refuses to change a schema, or what it holds, if it is only a provider's.
func (d *definer) checkNotProvided(s *catalog.Schema) error {
	if s.Placeholder && d.Names().Provided[s.Name] != nil {
		return pgerror.New(pgerror.InsufficientPrivilege,
			"permission denied: schema \"%s\" belongs to an extension", s.Name)
	}
	return nil
}

// ownedSchema is like anySchema, for a statement that only the owner may run.
func (d *definer) ownedSchema(name string, forgiven bool) (*catalog.Schema, error) {
	s, err := d.anySchema(name, forgiven)
	if s == nil {
		return nil, err
	}
	if err := d.subject().DemandOwner(access.Schema(s)); err != nil {
		return nil, err
	}
	return s, nil
}

func (d *definer) alterSchema(name string, change func(*catalog.Schema)) error {
	s, err := d.ownedSchema(name, false)
	if err != nil {
		return err
	}
	return d.changeSchema(s, change)
}

// changeSchema puts a changed copy of a schema.
func (d *definer) changeSchema(s *catalog.Schema, change func(*catalog.Schema)) error {
	changed := *s
	change(&changed)
	return d.did(d.txn.PutSchema(&changed))
}

// setSchema moves a relation, with its indexes and sequences.
func (d *definer) setSchema(st *pg.AlterObjectSchemaStmt) error {
	r, err := d.alteredRelation(st.Relation, st.ObjectType, st.MissingOk)
	if r == nil {
		return err
	}
	return d.moveRelation(r, st.Newschema)
}

func (d *definer) moveRelation(r *catalog.Relation, schema string) error {
	switch {
	case r.Temporary() || schema == namespace.Temporary:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	case r.Index != nil:
		return pgerror.New(pgerror.WrongObjectType, "cannot change schema of index \"%s\"", r.Name)
	case r.PartOf() != 0:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move an owned sequence into another schema")
	}
	to, err := d.anySchema(schema, false)
	if err != nil {
		return err
	}
	if err := cmp.Or(d.checkHoldsRelations(to), d.mayCreateIn(to.OID)); err != nil {
		return err
	}
	if other := d.catalog().RelationNamed(to.OID, r.Name); other != nil && other.OID != r.OID && r.IsType() {
		return errTaken(r, other)
	}
	for _, moved := range append(d.catalog().Parts(r), r) {
		moved = moved.Clone()
		moved.Schema = to.OID
		if err := d.put(moved); err != nil {
			return err
		}
	}
	return nil
}
