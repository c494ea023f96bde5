package database

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
)

// changeDatabase puts a changed copy of the database.
func (d *definer) changeDatabase(change func(*catalog.Database)) error {
	changed := *d.catalog().Database()
	change(&changed)
	return d.did(d.conn.txn.Edit(catalog.Change{OID: catalog.DatabaseOID, Database: &changed}))
}

// alterDatabase is changeDatabase, for a statement that only the owner may run.
func (d *definer) alterDatabase(change func(*catalog.Database)) error {
	if err := d.subject().DemandOwner(d.database()); err != nil {
		return err
	}
	return d.changeDatabase(change)
}

func (d *definer) alterDatabaseSet(set *pg.VariableSetStmt) error {
	settings, err := d.withSetting(d.catalog().Database().Settings, set)
	if err != nil {
		return err
	}
	return d.alterDatabase(func(db *catalog.Database) { db.Settings = settings })
}
