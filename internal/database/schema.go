package database

import (
	"cmp"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/catalog"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

func (d *definer) createSchema(st *pg.CreateSchemaStmt) error {
	owner := d.role(st.Authrole)
	name := cmp.Or(st.Schemaname, owner)
	if err := d.checkSchemaName(name); err != nil {
		return d.skipping(st.IfNotExists && err.Code == pgerror.DuplicateSchema, err)
	}
	oid, err := d.newOID()
	if err != nil {
		return err
	}
	if err := d.did(d.conn.txn.PutSchema(&catalog.Schema{OID: oid, Name: name, Owner: owner})); err != nil {
		return err
	}
	d.req.SearchPath = append([]string{name}, d.req.SearchPath...)
	for _, element := range st.SchemaElts {
		_, run := d.change(sql.Statement{Node: element})
		if run == nil {
			return pgerror.Unsupported("a trigger or a grant within CREATE SCHEMA")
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

// role returns the name of a role, which is the session's user unless spelled out.
func (d *definer) role(spec *pg.RoleSpec) string {
	return cmp.Or(spec.GetRolename(), d.req.Scope.Env.User)
}

// schema returns a schema that users may change. If there is none and that is
// forgiven, it says so in a notice and returns nil.
func (d *definer) schema(name string, forgiven bool) (*catalog.Schema, error) {
	if builtIn(name) || name == temporarySchema {
		return nil, errSystemSchema(name)
	}
	if s := d.catalog().SchemaNamed(name); s != nil {
		return s, nil
	}
	return nil, d.skipping(forgiven, errNoSchema(name))
}

func (d *definer) alterSchema(name string, change func(*catalog.Schema)) error {
	s, err := d.schema(name, false)
	if err != nil {
		return err
	}
	changed := *s
	change(&changed)
	return d.did(d.conn.txn.PutSchema(&changed))
}

func (d *definer) setSchemaOwner(st *pg.AlterOwnerStmt) error {
	return d.alterSchema(st.Object.GetString_().GetSval(), func(s *catalog.Schema) { s.Owner = d.role(st.Newowner) })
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
	case ownerOf(r) != 0:
		return pgerror.New(pgerror.FeatureNotSupported, "cannot move an owned sequence into another schema")
	}
	to, err := d.schema(st.Newschema, false)
	if err != nil {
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

// ownerOf returns the table that an index or a sequence is part of, or 0.
func ownerOf(r *catalog.Relation) uint32 {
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
		if ownerOf(r) == table.OID {
			parts = append(parts, r)
		}
	}
	return parts
}
