package session

import (
	"cmp"
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Relation implements [sql.Catalog].
func (x *execution) Relation(ctx context.Context, schema, name string) (*sql.Relation, error) {
	x.usedCatalog.Store(true)
	if schema == inputSchema {
		return &sql.Relation{Name: name, Table: x.input}, nil
	}
	if system := x.catalog.Relation(ctx, cmp.Or(schema, "pg_catalog"), name); system != nil {
		return system, nil
	}
	if table := x.session.engine.node.View(name); schema == "dfd" && table != nil {
		return &sql.Relation{Schema: schema, Name: name, Table: table}, nil
	}
	return nil, nil
}

// Files implements [sql.Catalog].
func (x *execution) Files(ctx context.Context, f sql.Files) (plan.Table, error) {
	x.usedCatalog.Store(true)
	return x.session.engine.files.Open(ctx, files.Spec{Format: f.Format, Location: f.Path, Options: f.Options})
}

// Schemas implements [function.Session].
func (x *execution) Schemas(context.Context, bool) ([]string, error) {
	return slices.DeleteFunc(x.searchPath(), func(schema string) bool { return schema != "public" }), nil
}

func (x *execution) write(context.Context, *sql.Query, output) (string, error) {
	return "", pgerror.Unsupported("writing")
}

func (x *execution) define(context.Context) (string, error) {
	return "", pgerror.Unsupported("this statement")
}

func (x *execution) discardStored(context.Context, pg.DiscardMode) error { return nil }

// Stored implements [pgcatalog.Session].
func (x *execution) Stored() (pgcatalog.Stored, error) {
	x.usedCatalog.Store(true)
	return pgcatalog.Stored{Path: append([]string{"pg_catalog"}, x.searchPath()...)}, nil
}
