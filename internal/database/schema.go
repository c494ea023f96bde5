package database

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createSchema(st *pg.CreateSchemaStmt) error {
	owner := d.req.Role
	if st.Authrole != nil {
		var err error
		if owner, err = d.holder(st.Authrole); err != nil {
			return err
		}
	}
	if err := cmp.Or(d.subject().Demand(catalog.Create, d.database()), d.mayGiveTo(owner)); err != nil {
		return err
	}
	name := cmp.Or(st.Schemaname, d.nameOf(owner))
	if err := d.checkSchemaName(name); err != nil {
		return d.skipping(st.IfNotExists && err.Code == pgerror.DuplicateSchema, err)
	}
	oid, err := d.newOID()
	if err != nil {
		return err
	}
	schema := &catalog.Schema{OID: oid, Database: d.conn.database, Name: name}
	schema.Protection = access.Schemas.New(d.catalog().Database(), nil, owner)
	if err := d.did(d.conn.txn.PutSchema(schema)); err != nil {
		return err
	}
	d.req.Role, d.req.SearchPath = owner, append([]string{name}, d.req.SearchPath...)
	for _, element := range st.SchemaElts {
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

func (d *definer) checkSchemaName(name string) *pgerror.Error {
	switch {
	case strings.HasPrefix(name, "pg_"):
		return pgerror.New(pgerror.ReservedName, "unacceptable schema name \"%s\"", name).WithDetail("The prefix \"pg_\" is reserved for system schemas.")
	case builtIn(name) || d.catalog().SchemaNamed(name) != nil:
		return pgerror.New(pgerror.DuplicateSchema, "schema \"%s\" already exists", name)
	}
	return nil
}

// anySchema returns a schema that users may change. If there is none and that is
// forgiven, it says so in a notice and returns nil.
func (d *definer) anySchema(name string, forgiven bool) (*catalog.Schema, error) {
	if builtIn(name) || name == temporarySchema {
		return nil, errSystemSchema(name)
	}
	if s := d.catalog().SchemaNamed(name); s != nil {
		return s, nil
	}
	return nil, d.skipping(forgiven, errNoSchema(name))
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
	return d.did(d.conn.txn.PutSchema(&changed))
}

// setSchema moves a relation, with its indexes and sequences.
func (d *definer) setSchema(st *pg.AlterObjectSchemaStmt) error {
	r, err := d.alteredRelation(st.Relation, st.ObjectType, st.MissingOk)
	switch {
	case r == nil:
		return err
	case r.Temporary() || st.Newschema == temporarySchema:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	case r.Index != nil:
		return pgerror.New(pgerror.WrongObjectType, "cannot change schema of index \"%s\"", r.Name)
	case partOf(r) != 0:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move an owned sequence into another schema")
	}
	to, err := d.anySchema(st.Newschema, false)
	if err != nil {
		return err
	}
	if err := d.mayCreateIn(to.OID); err != nil {
		return err
	}
	for _, moved := range append(d.partsOf(r), r) {
		moved = moved.Clone()
		moved.Schema = to.OID
		if err := d.put(moved); err != nil {
			return err
		}
	}
	return nil
}

// partOf returns the table that an index or a sequence is part of, or 0.
func partOf(r *catalog.Relation) uint32 {
	switch {
	case r.Index != nil:
		return r.Index.Table
	case r.Sequence != nil:
		return r.Sequence.Table
	}
	return 0
}

// partsOf returns the indexes and sequences that go wherever a table does.
func (d *definer) partsOf(table *catalog.Relation) (parts []*catalog.Relation) {
	for r := range d.catalog().Dependents(table.OID) {
		if partOf(r) == table.OID {
			parts = append(parts, r)
		}
	}
	return parts
}
