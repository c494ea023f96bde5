package database

import (
	"context"

	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/sql"
)

// provider is the [namespace.Namespace] of a schema that an extension provides.
type provider struct {
	extensions *extension.Registry
	schema     string
}

func providersOf(extensions *extension.Registry) map[string]namespace.Namespace {
	providers := map[string]namespace.Namespace{}
	for _, schema := range extensions.Schemas() {
		providers[schema] = provider{extensions, schema}
	}
	return providers
}

func (p provider) Tables(ctx context.Context) ([]string, error) {
	return p.extensions.Tables(ctx, p.schema)
}

func (p provider) Open(ctx context.Context, name string) (*sql.Relation, error) {
	table, err := p.extensions.OpenProvided(ctx, p.schema, name)
	if table == nil {
		return nil, err
	}
	return &sql.Relation{Schema: p.schema, Name: name, Table: table, AnyCase: true}, nil
}
