package database

import (
	"context"

	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/table/files"
)

// pathTables implements [watch.Tables] in the default database.
type pathTables struct{ db *DB }

func (p pathTables) Discover(ctx context.Context, path string) ([]files.Named, error) {
	return files.Discover(ctx, p.db.extensions.Cache(), p.db.pathStores, path)
}

func (p pathTables) Put(ctx context.Context, path string, t files.Named) error {
	return p.db.transact(ctx, func(ctx context.Context, req ddl.Request) error {
		return ddl.PutPathTable(ctx, req, path, t)
	})
}

func (p pathTables) PutUnreadable(ctx context.Context, path string, t files.Named) error {
	return p.db.transact(ctx, func(ctx context.Context, req ddl.Request) error {
		return ddl.PutUnreadable(ctx, req, path, t)
	})
}
