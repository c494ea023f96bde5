package database

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/sql"
)

// specOf describes an external table with the given columns to its format.
func (s *Statement) specOf(e *catalog.External, columns []catalog.Column) table.Spec {
	db := s.conn.db
	spec := table.Spec{
		Format: e.Format, Location: e.Location, Options: e.Options, Stores: db.namedStores,
		Columns: catalog.Fields(columns), Declared: e.Declared, Refreshes: e.Refreshes, Pins: s.pins,
	}
	for _, c := range columns {
		if c.Number < 0 {
			spec.Unread = append(spec.Unread, c.Name)
		}
	}
	switch {
	case e.Path == "":
	case db.versionedFormat(e) != nil && db.namedStores != nil && db.namedStores.Allowed != nil:
		// Its metadata can name any file, and must not reach the warehouse or another PATH.
		own := *db.namedStores
		own.Allowed = append(slices.Clip(own.Allowed), e.Location)
		spec.Stores = &own
	default:
		spec.Stores = db.pathStores
	}
	return spec
}

// openExternal gives an opened relation the rows of an external table.
func (s *Statement) openExternal(
	ctx context.Context, opened *sql.Relation, r *catalog.Relation, columns []catalog.Column,
) error {
	spec := s.specOf(r.External, columns)
	spec.WithFileColumn = r.ColumnNamed(table.FileColumn) == nil
	rows, err := s.conn.db.extensions.Formats().Open(ctx, spec)
	if err != nil {
		return err
	}
	opened.Table, opened.AnyCase = rows, true
	for _, added := range rows.Fields()[len(columns):] {
		opened.Columns = append(opened.Columns, sql.Column{Name: added.Name, Type: added.Type, Hidden: true})
	}
	return nil
}
