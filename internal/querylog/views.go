package querylog

import (
	"context"
	"fmt"
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// The names of the views.
const (
	HistoryView    = "query_history"
	StatisticsView = "pg_stat_statements"
)

// viewQueries read the table "entries". Their argument is the condition for those whose text the reader may see.
var viewQueries = map[string]string{
	HistoryView: `
		SELECT started_at, node, pid, user_name, role_name, database_name, client, application_name,
			CASE WHEN %[1]s THEN sql ELSE '<insufficient privilege>' END AS sql,
			CASE sqlstate WHEN '00000' THEN 'finished' WHEN '57014' THEN 'canceled' ELSE 'failed' END AS state,
			sqlstate, CASE WHEN %[1]s THEN error END AS error, rows, elapsed_ms, cpu_ms,
			peak_memory_bytes, scanned_bytes, exchanged_bytes, spilled_bytes, CASE WHEN %[1]s THEN queryid END AS queryid
		FROM entries`,

	// A block is PostgreSQL's 8 kB. What dfd does not measure is zero, as where PostgreSQL does not track it.
	StatisticsView: `
		SELECT role_oid::oid AS userid, database_oid::oid AS dbid, true AS toplevel,
			CASE WHEN visible THEN queryid END AS queryid,
			CASE WHEN visible THEN min(normalized_sql) ELSE '<insufficient privilege>' END AS query,
			0::int8 AS plans, 0::float8 AS total_plan_time, 0::float8 AS min_plan_time, 0::float8 AS max_plan_time,
			0::float8 AS mean_plan_time, 0::float8 AS stddev_plan_time,
			count(*) AS calls, sum(elapsed_ms) AS total_exec_time, min(elapsed_ms) AS min_exec_time,
			max(elapsed_ms) AS max_exec_time, avg(elapsed_ms) AS mean_exec_time, stddev_pop(elapsed_ms) AS stddev_exec_time,
			sum(rows)::int8 AS rows,
			0::int8 AS shared_blks_hit, sum((scanned_bytes + 8191) / 8192)::int8 AS shared_blks_read,
			0::int8 AS shared_blks_dirtied, 0::int8 AS shared_blks_written,
			0::int8 AS local_blks_hit, 0::int8 AS local_blks_read, 0::int8 AS local_blks_dirtied,
			0::int8 AS local_blks_written,
			0::int8 AS temp_blks_read, sum((spilled_bytes + 8191) / 8192)::int8 AS temp_blks_written,
			0::float8 AS shared_blk_read_time, 0::float8 AS shared_blk_write_time,
			0::float8 AS local_blk_read_time, 0::float8 AS local_blk_write_time,
			0::float8 AS temp_blk_read_time, 0::float8 AS temp_blk_write_time,
			0::int8 AS wal_records, 0::int8 AS wal_fpi, 0::numeric AS wal_bytes,
			min(started_at) AS stats_since, min(started_at) AS minmax_stats_since
		FROM (SELECT *, %[1]s AS visible FROM entries) e
		WHERE sqlstate = '00000'
		GROUP BY role_oid, database_oid, e.queryid, visible`,
}

// Reader is whose statements somebody may see the text of.
type Reader struct {
	Everybody bool
	// Roles are OIDs. A statement is theirs if they logged in, or if their rights counted.
	Roles []uint32
}

func (r Reader) condition() string {
	if r.Everybody {
		return "true"
	}
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(r.Roles), "[]"), " ", ", ")
	return fmt.Sprintf("(user_oid IN (%[1]s) OR role_oid IN (%[1]s))", list)
}

// View returns one of the views. Each statement that reads it first calls refresh.
func (l *Log) View(schema, name string, reader Reader, refresh func(context.Context)) *sql.Relation {
	return &sql.Relation{
		Schema: schema, Name: name, View: fmt.Sprintf(viewQueries[name], reader.condition()),
		ViewCatalog: entries{l, refresh},
	}
}

// entries is the [sql.Catalog] of the views, which has one table.
type entries struct {
	log     *Log
	refresh func(context.Context)
}

func (e entries) Relation(ctx context.Context, _, _ string) (*sql.Relation, error) {
	e.refresh(ctx)
	t, err := e.log.open(ctx)
	if err != nil {
		return nil, err
	}
	return &sql.Relation{Name: HistoryView, Table: t}, nil
}

func (e entries) Target(ctx context.Context, schema, name string) (*sql.Relation, error) {
	return e.Relation(ctx, schema, name)
}

func (entries) Files(context.Context, sql.Files) (plan.Table, error) {
	return nil, pgerror.Internal("the query history names no files")
}

// open returns the entries that are stored now.
func (l *Log) open(ctx context.Context) (plan.Table, error) {
	current, _, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	var files table.FileList
	for _, f := range current {
		files = append(files, &table.DataFile{Object: f.object, Rows: f.end - f.first})
	}
	return table.New(ctx, l.config.Cache, table.Definition{
		Fields: table.NumberFields(fields), ByName: true, Manifest: files, Format: table.Parquet,
		Stores: l.config.Stores, Remote: table.IsRemote(l.folder),
		Files: len(files), Rows: files.Rows(), ExactTypes: true,
		// An estimate from a sample could tell what the views conceal.
		Opaque: true,
	})
}
