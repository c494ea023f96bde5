package database

import (
	"context"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/sql"
)

// specOf describes an external table with the given columns to its format.
func (db *DB) specOf(e *catalog.External, columns []catalog.Column) table.Spec {
	spec := table.Spec{
		Format: e.Format, Location: e.Location, Options: e.Options, Stores: db.namedStores,
		Columns: catalog.Fields(columns), Declared: e.Declared, Refreshes: e.Refreshes,
	}
	if e.Path != "" {
		spec.Stores = db.pathStores
	}
	return spec
}

// openExternal gives an opened relation the rows of an external table.
func (db *DB) openExternal(ctx context.Context, opened *sql.Relation, r *catalog.Relation, columns []catalog.Column) error {
	spec := db.specOf(r.External, columns)
	spec.WithFileColumn = r.ColumnNamed(table.FileColumn) == nil
	rows, err := db.extensions.Formats().Open(ctx, spec)
	if err != nil {
		return err
	}
	opened.Table, opened.AnyCase = rows, true
	for _, added := range rows.Fields()[len(columns):] {
		opened.Columns = append(opened.Columns, sql.Column{Name: added.Name, Type: added.Type, Hidden: true})
	}
	return nil
}
