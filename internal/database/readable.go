package database

import (
	"context"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/sql"
)

// Readable returns the tables and views that the statement's role may read, or
// none if the catalog cannot be had.
func (s *Statement) Readable(ctx context.Context) (names []sql.RelationName) {
	view, err := s.View(ctx)
	if err != nil {
		return nil
	}
	subject := access.As(view.Catalog, s.req.Role)
	for schema := range view.Catalog.Schemas() {
		if s.mayUse(view.Catalog, schema) != nil {
			continue
		}
		for r := range view.Catalog.Relations(schema.OID) {
			if r.Kind != catalog.KindIndex && r.Kind != catalog.KindSequence && subject.May(catalog.Select, access.Relation(r)) {
				names = append(names, sql.RelationName{Schema: schema.Name, Name: r.Name})
			}
		}
	}
	return names
}
