package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/dfd-sql/dfd/internal/external"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// readableKinds are tables, partitioned and foreign tables, views and materialized views.
const readableKinds = `('r', 'p', 'f', 'v', 'm')`

const listTables = `
	SELECT c.relname::text FROM pg_catalog.pg_namespace n
	LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND c.relkind IN ` + readableKinds + `
	WHERE n.nspname = $1`

// Tables implements [external.Catalog].
func (c *catalog) Tables(ctx context.Context) (names []string, err error) {
	rows, _ := c.pool.Query(ctx, listTables, c.schema) // The rows repeat the error.
	listed, err := pgx.CollectRows(rows, pgx.RowTo[*string])
	if err != nil {
		return nil, c.blame(ctx, "", err)
	}
	if len(listed) == 0 {
		return nil, pgerror.New(pgerror.InvalidSchemaName, "%s has no schema \"%s\"", c.location, c.schema)
	}
	for _, name := range listed {
		if name != nil {
			names = append(names, *name)
		}
	}
	return names, nil
}

// describeTable counts pages only where a range of them can be read quickly, which came with release 14.
const describeTable = `
	SELECT c.oid::int8, c.reltuples::float8, coalesce(pg_catalog.obj_description(c.oid, 'pg_class'), ''),
		CASE WHEN c.relkind IN ('r', 'm') AND NOT c.relhassubclass
			AND pg_catalog.current_setting('server_version_num')::int >= 140000
			AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
			AND EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attname = 'ctid')
		THEN pg_catalog.pg_relation_size(c.oid) / pg_catalog.current_setting('block_size')::int ELSE 0 END,
		c.relkind IN ('r', 'p'), pg_catalog.current_setting('server_encoding') = 'UTF8'
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	WHERE n.nspname = $1 AND c.relname = $2 AND c.relkind IN ` + readableKinds

// describeColumns sees through domains, and leaves out what the role may not read.
const describeColumns = `
	WITH RECURSIVE typed (attnum, typid, typmod) AS (
		SELECT attnum, atttypid, atttypmod FROM pg_catalog.pg_attribute WHERE attrelid = $1::int8::oid
		UNION ALL
		SELECT attnum, d.typbasetype, d.typtypmod
		FROM typed JOIN pg_catalog.pg_type d ON d.oid = typid AND d.typtype = 'd')
	SELECT a.attname::text, t.oid::int8, typed.typmod,
		t.typcategory = 'A', a.attnotnull, coalesce(k.collisdeterministic, true),
		coalesce(pg_catalog.col_description(a.attrelid, a.attnum), '')
	FROM pg_catalog.pg_attribute a JOIN typed ON typed.attnum = a.attnum
	JOIN pg_catalog.pg_type t ON t.oid = typed.typid AND t.typtype <> 'd'
	LEFT JOIN pg_catalog.pg_collation k ON k.oid = a.attcollation
	WHERE a.attrelid = $1::int8::oid AND a.attnum > 0 AND NOT a.attisdropped
		AND (pg_catalog.has_column_privilege(a.attrelid, a.attnum, 'SELECT')
			OR NOT pg_catalog.has_any_column_privilege(a.attrelid, 'SELECT'))
	ORDER BY a.attnum`

// remoteColumn is a row of describeColumns.
type remoteColumn struct {
	Name                            string
	Type                            int64
	Typmod                          int32
	IsArray, NotNull, Deterministic bool
	Comment                         string
}

// Open implements [external.Catalog].
func (c *catalog) Open(ctx context.Context, req external.Request) (*external.Table, error) {
	t := &remoteTable{catalog: c, schema: req.Schema, name: pgx.Identifier{c.schema, req.Name}.Sanitize()}
	opened := &external.Table{Rows: t}
	var oid int64
	var enforces, isUTF8 bool
	rows, _ := c.pool.Query(ctx, describeTable, c.schema, req.Name) // The rows repeat the error.
	targets := []any{&oid, &t.rows, &opened.Comment, &t.pages, &enforces, &isUTF8}
	found, err := pgx.ForEachRow(rows, targets, func() error { return nil })
	if err != nil || found.RowsAffected() == 0 {
		return nil, c.blame(ctx, req.Schema, err)
	}
	rows, _ = c.pool.Query(ctx, describeColumns, oid)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[remoteColumn])
	if err != nil {
		return nil, c.blame(ctx, req.Schema, err)
	}
	for _, remote := range columns {
		col := columnOf(remote, isUTF8)
		t.columns = append(t.columns, col)
		opened.Columns = append(opened.Columns, external.Column{
			Name: col.Name, Type: col.Type, NotNull: remote.NotNull && enforces, Comment: remote.Comment,
		})
	}
	// All the schemas of one database share the statement's snapshot.
	t.snapshot, err = table.PinForStatement(table.Spec{Format: "postgres", Location: c.location, Pins: req.Pins},
		func() (*snapshot, error) { return &snapshot{pool: c.pool}, nil })
	return opened, err
}

// column is one of a remote table's.
type column struct {
	types.Field
	// expr reads it.
	expr string
	// comparable says that the server compares its values as dfd does, given the collation "C".
	comparable bool
}

func columnOf(remote remoteColumn, isUTF8 bool) column {
	const firstUnpinnedOID = 10000 // From here on, an OID means something else in every database.
	c := column{Field: types.Field{Name: remote.Name}, expr: pgx.Identifier{remote.Name}.Sanitize()}
	t, known := types.ByOID(uint32(remote.Type))
	switch {
	case known && remote.Type < firstUnpinnedOID && travelsAsBinary(t.Element()):
		c.Type = t.WithTypmod(remote.Typmod)
		c.comparable = isOrdered(c.Type) || isText(c.Type) && isUTF8 && remote.Deterministic
	case remote.IsArray:
		c.Type, c.expr = types.ArrayOf(types.Text), c.expr+"::pg_catalog.text[]"
	default:
		c.Type, c.expr = types.Text, c.expr+"::pg_catalog.text"
	}
	return c
}

// travelsAsBinary reports whether a type's binary form exists, and means the same in every database.
func travelsAsBinary(t types.Type) bool { return !t.IsObjectName() && !t.Is(types.KindACLItem) }
