package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// compileDescribe compiles DESCRIBE, which lists a query's columns.
func (x *execution) compileDescribe(ctx context.Context, describe *sql.Describe) (*command, error) {
	q, err := x.bind(ctx, describe.Query)
	if err != nil {
		return nil, err
	}
	rows := make([][]string, len(q.Fields))
	for i, f := range q.Fields {
		rows[i] = []string{f.Name, types.FormatType(f.Type)}
	}
	return &command{
		result: textResult("column_name", "column_type"),
		params: q.Params,
		run:    func(_ context.Context, out output) (string, error) { return "DESCRIBE", out.text(rows) },
	}, nil
}

// compileShowTables compiles SHOW TABLES, which lists what a query can read in every schema.
func (x *execution) compileShowTables() *command {
	kinds := map[catalog.Kind]string{
		catalog.KindTable: "table", catalog.KindExternalTable: "external table",
		catalog.KindView: "view", catalog.KindMaterializedView: "materialized view",
	}
	return &command{result: textResult("schema", "name", "kind"), run: func(ctx context.Context, out output) (string, error) {
		names, err := x.stored.Resolver(ctx)
		if err != nil {
			return "", err
		}
		readable, err := names.Readable(ctx)
		if err != nil {
			return "", err
		}
		rows := make([][]string, len(readable))
		for i, entry := range readable {
			kind := catalog.KindExternalTable
			if entry.Stored != nil {
				kind = entry.Stored.Kind
			}
			rows[i] = []string{entry.Schema.Name, entry.Name, kinds[kind]}
		}
		return "SHOW", out.text(rows)
	}}
}
