package ddl

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/pgerror"
)

// changeDatabase puts a changed copy of a database.
func (d *definer) changeDatabase(db *catalog.Database, change func(*catalog.Database)) error {
	db = db.Clone()
	change(db)
	return d.putDatabase(db)
}

func (d *definer) putDatabase(db *catalog.Database) error {
	return d.did(d.txn.Edit(catalog.Change{OID: db.OID, Database: db}))
}

// ownedDatabase returns a database for a statement that only its owner may run.
func (d *definer) ownedDatabase(name string) (*catalog.Database, error) {
	db, err := d.directory().FindDatabase(name)
	if err != nil {
		return nil, err
	}
	return db, d.subject().DemandOwner(access.Database(db))
}

// alterDatabase is ALTER DATABASE with options or with SET TABLESPACE.
func (d *definer) alterDatabase(st *pg.AlterDatabaseStmt) error {
	options, err := databaseOptionsOf(st.Options, alterDatabaseOptions)
	if err != nil {
		return err
	}
	db, err := d.ownedDatabase(st.Dbname)
	if err != nil {
		return err
	}
	changed := db.Clone()
	if err := options.applyTo(changed); err != nil {
		return err
	}
	if changed.Closed && db.OID == d.req.Database {
		return invalidOption("cannot disallow connections for current database")
	}
	return d.putDatabase(changed)
}

// refreshCollation is ALTER DATABASE with REFRESH COLLATION VERSION. The order of bytes has only one.
func (d *definer) refreshCollation(name string) error {
	if _, err := d.ownedDatabase(name); err != nil {
		return err
	}
	d.notice("version has not changed")
	return nil
}

func (d *definer) commentOnDatabase(name, comment string) error {
	db, err := d.ownedDatabase(name)
	if pgerror.CodeOf(err) == pgerror.InvalidCatalogName {
		// A dump may be restored into a database of another name, so PostgreSQL only warns.
		d.req.Warn(pgerror.From(err))
		return nil
	}
	if err != nil {
		return err
	}
	return d.changeDatabase(db, func(db *catalog.Database) { db.Comment = comment })
}

func (d *definer) renameDatabase(st *pg.RenameStmt) error {
	db, err := d.ownedDatabase(st.Subname)
	if err != nil {
		return err
	}
	if !d.roles().MayCreateDatabases() {
		return access.Denied("to rename database")
	}
	if err := d.checkDatabaseName(st.Newname); err != nil {
		return err
	}
	switch db.OID {
	case d.req.Database:
		return pgerror.New(pgerror.FeatureNotSupported, "current database cannot be renamed")
	case catalog.DefaultDatabase:
		return errDefaultDatabase("renaming")
	}
	if err := d.awaitUnused(db, "database"); err != nil {
		return err
	}
	return d.changeDatabase(db, func(db *catalog.Database) { db.Name = st.Newname })
}

func errDefaultDatabase(action string) error {
	return pgerror.Unsupported("%s database \"%s\"", action, catalog.DefaultDatabaseName).
		WithDetail("It has the tables of the server's PATHs, and the clients that name no database.")
}

func (d *definer) checkDatabaseName(name string) error {
	if d.catalog().DatabaseNamed(name) != nil || slices.Contains(emptyTemplates, name) {
		return pgerror.New(pgerror.DuplicateDatabase, "database \"%s\" already exists", name)
	}
	return nil
}
