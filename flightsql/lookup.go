package flightsql

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"

	"github.com/dfd-sql/dfd"
)

// row is a row of a small result: the text of each column that is not NULL, by name.
type row map[string]string

// inspect runs work with the caller's rights, in a session that speaks
// PostgreSQL's dialect and cannot fail the caller's transaction.
func inspect(ctx context.Context, work func(*dfd.Session) error) error {
	return clientOf(ctx).useFork(ctx, func(session *dfd.Session) error {
		if _, err := session.Exec(ctx, "SET dfd.dialect = postgres"); err != nil {
			return err
		}
		return work(session)
	})
}

// lookUp returns the rows of a query on the catalogs.
func lookUp(ctx context.Context, query string, args ...any) (found []row, err error) {
	err = inspect(ctx, func(session *dfd.Session) (err error) {
		found, err = collect(ctx, session, query, args...)
		return err
	})
	return found, err
}

func collect(ctx context.Context, session *dfd.Session, query string, args ...any) (found []row, err error) {
	rows, err := session.Query(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		batch := rows.RecordBatch()
		for i := range int(batch.NumRows()) {
			r := row{}
			for j, column := range batch.Columns() {
				if column.IsValid(i) {
					r[batch.ColumnName(j)] = column.ValueStr(i)
				}
			}
			found = append(found, r)
		}
	}
	return found, rows.Err()
}

// answer streams rows in one of the schemas that Flight SQL prescribes.
func (s *service) answer(schema *arrow.Schema, rows []row) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	const rowsPerBatch = 64 // a row may hold the schema of a wide table
	chunks := make(chan flight.StreamChunk, len(rows)/rowsPerBatch+1)
	defer close(chunks)
	builder := array.NewRecordBuilder(s.Alloc, schema)
	defer builder.Release()
	for n, r := range rows {
		for i, field := range schema.Fields() {
			text, found := r[field.Name]
			if !found {
				builder.Field(i).AppendNull()
			} else if strs, ok := builder.Field(i).(*array.StringBuilder); ok {
				strs.Append(text)
			} else if err := builder.Field(i).AppendValueFromString(text); err != nil {
				return nil, nil, err
			}
		}
		if (n+1)%rowsPerBatch == 0 || n+1 == len(rows) {
			chunks <- flight.StreamChunk{Data: builder.NewRecordBatch()}
		}
	}
	return schema, chunks, nil
}

// answerQuery is answer for the rows of a query whose columns have the names of schema's.
func (s *service) answerQuery(ctx context.Context, schema *arrow.Schema, query string, args ...any) (*arrow.Schema, <-chan flight.StreamChunk, error) {
	rows, err := lookUp(ctx, query, args...)
	if err != nil {
		return nil, nil, err
	}
	return s.answer(schema, rows)
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
