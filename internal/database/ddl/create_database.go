package ddl

import (
	"cmp"
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// emptyTemplates are PostgreSQL's own templates. Here they are only names for an empty database.
var emptyTemplates = []string{"template0", "template1"}

func (d *definer) createDatabase(st *pg.CreatedbStmt) error {
	options, err := databaseOptionsOf(st.Options, createDatabaseOptions)
	if err != nil {
		return err
	}
	db := &catalog.Database{Name: st.Dbname, Protection: catalog.Protection{Owner: d.req.Role}}
	if name, given := options["owner"]; given {
		if db.Owner, err = d.roles().Holder(&pg.RoleSpec{Rolename: name}); err != nil {
			return err
		}
	}
	if !d.roles().MayCreateDatabases() {
		return access.Denied("to create database")
	}
	if err := d.roles().MayGiveTo(db.Owner); err != nil {
		return err
	}
	if err := cmp.Or(options.applyTo(db), options.checkStorage(), options.checkLocale()); err != nil {
		return err
	}
	template, err := d.template(options["template"])
	if err != nil {
		return err
	}
	if err := d.checkDatabaseName(db.Name); err != nil {
		return err
	}
	if db.OID, err = d.newOID(); err != nil {
		return err
	}
	if template != nil {
		return d.copyDatabase(template, db)
	}
	oid, err := d.newOID()
	if err != nil {
		return err
	}
	if err := d.putDatabase(db); err != nil {
		return err
	}
	return d.did(d.txn.PutSchema(access.PublicSchema(oid, db.OID)))
}

// template returns the database to copy, or nil if the new one is to be empty.
func (d *definer) template(name string) (*catalog.Database, error) {
	if name == "" || slices.Contains(emptyTemplates, name) {
		return nil, nil
	}
	db := d.catalog().DatabaseNamed(name)
	switch {
	case db == nil:
		return nil, pgerror.New(pgerror.InvalidCatalogName, "template database \"%s\" does not exist", name)
	case !db.Template && !d.subject().Owns(access.Database(db)):
		return nil, access.Denied("to copy database \"%s\"", name)
	}
	return db, nil
}

// copyDatabase puts db with a copy of all that template holds. Data files never
// change, so the copies of the tables share them with the originals.
func (d *definer) copyDatabase(template, db *catalog.Database) error {
	if err := d.awaitUnused(template, "source database"); err != nil {
		return err
	}
	db.Defaults = template.Defaults
	if err := d.putDatabase(db); err != nil {
		return err
	}
	schemas, relations := contentsOf(d.catalog().In(template.OID))
	copies, err := d.numberCopies(schemas, relations)
	if err != nil {
		return err
	}
	for _, original := range schemas {
		schema := *original
		schema.OID, schema.Database = copies[original.OID], db.OID
		if err := d.txn.PutSchema(&schema); err != nil {
			return err
		}
	}
	for _, original := range relations {
		if err := d.copyRelation(original, original.Renumbered(copies)); err != nil {
			return err
		}
	}
	return d.did(nil)
}

// contentsOf returns what lasts in the database that c is in.
func contentsOf(c catalog.Snapshot) (schemas []*catalog.Schema, relations []*catalog.Relation) {
	for schema := range c.Schemas() {
		if schema.OID != catalog.TemporarySchema {
			schemas = append(schemas, schema)
			relations = slices.AppendSeq(relations, c.Members(schema.OID))
		}
	}
	return schemas, relations
}

// numberCopies returns a new OID for each old one. Their order is kept, since tools list objects in it.
func (d *definer) numberCopies(schemas []*catalog.Schema, relations []*catalog.Relation) (map[uint32]uint32, error) {
	copies := map[uint32]uint32{}
	for _, schema := range schemas {
		copies[schema.OID] = 0
	}
	for _, r := range relations {
		copies[r.OID] = 0
		for _, c := range r.Constraints {
			copies[c.OID] = 0
		}
		for _, p := range r.RowSecurity.Policies {
			copies[p.OID] = 0
		}
	}
	for _, old := range slices.Sorted(maps.Keys(copies)) {
		oid, err := d.newOID()
		if err != nil {
			return nil, err
		}
		copies[old] = oid
	}
	return copies, nil
}

// copyRelation puts the copy of a relation, with the original's rows or counter.
func (d *definer) copyRelation(original, duplicate *catalog.Relation) error {
	if err := d.txn.Put(duplicate); err != nil {
		return err
	}
	switch {
	case original.Sequence != nil:
		d.txn.Restart(duplicate.OID, d.txn.Counter(original.OID))
	case original.Managed():
		return d.txn.Restore(duplicate, d.view.Data(original.OID))
	}
	return nil
}
