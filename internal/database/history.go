package database

// This file shows what history holds, and lets it go.

import (
	"context"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// RenewLease tells the other nodes what this one no longer needs, sooner than it would by itself.
func (db *DB) RenewLease(ctx context.Context) error { return db.store.Renew(ctx) }

// purgeHistory is PURGE HISTORY.
func (d *definer) purgeHistory(st *sql.PurgeHistory) error {
	if st.Tables == nil && !d.subject().Superuser {
		return access.Denied("to purge the history of the whole warehouse").
			WithHint("The owner of a table can run PURGE HISTORY OF that table.")
	}
	var tables []uint32
	for _, name := range st.Tables {
		named, err := d.tablesToPurge(name)
		if err != nil {
			return err
		}
		tables = append(tables, named...)
	}
	complete, err := d.conn.txn.Purge(d.ctx, tables, d.req.Sessions.RenewLeases)
	if err == nil && !complete {
		d.req.Notice(pgerror.New(success, "some of the space will be freed later").
			WithDetail("An open transaction, or a node that does not answer, may still be reading it."))
	}
	return err
}

// tablesToPurge returns the table that has a name, and the role's dropped tables that had it.
func (d *definer) tablesToPurge(name *pg.RangeVar) (oids []uint32, err error) {
	schemas := d.req.SearchPath
	if name.Schemaname != "" {
		schemas = []string{name.Schemaname}
	}
	table, missing := d.ownedRelation(name, false)
	switch code := pgerror.CodeOf(missing); {
	case table != nil && (!table.Managed() || table.Temporary()):
		return nil, pgerror.New(pgerror.WrongObjectType, "\"%s\" has no history", table.Name)
	case table != nil:
		oids, schemas = []uint32{table.OID}, []string{d.catalog().Schema(table.Schema).Name}
	case code != pgerror.UndefinedTable && code != pgerror.InvalidSchemaName:
		return nil, missing
	}
	dropped, err := d.conn.db.store.DroppedTables(d.ctx)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		for _, t := range dropped {
			switch {
			case t.Database != d.conn.database || t.Schema != schema || t.Name != name.Relname:
			case d.subject().ActsAs(t.Owner):
				oids = append(oids, t.OID)
			default:
				missing = pgerror.New(pgerror.InsufficientPrivilege, "must be owner of dropped table %s", t.Name)
			}
		}
		if oids != nil {
			return oids, nil
		}
	}
	return nil, missing
}

// HistoryView is the name, in schema dfd, of what [Statement.History] returns.
const HistoryView = "table_history"

var historyFields = []types.Field{
	{Name: "schema_name", Type: types.Text},
	{Name: "table_name", Type: types.Text},
	{Name: "table_oid", Type: types.Int8},
	{Name: "dropped", Type: types.Bool},
	{Name: "valid_from", Type: types.TimestampTZ},
	{Name: "valid_until", Type: types.TimestampTZ},
	{Name: "operation", Type: types.Text},
	{Name: "commits", Type: types.Int8},
	{Name: "row_count", Type: types.Int8},
	{Name: "held_bytes", Type: types.Int8},
}

// History returns the versions of the tables whose past the role may read.
func (s *Statement) History() *sql.Relation {
	const estimate = 1000
	rows := memory.Lazy(historyFields, estimate, s.historyRows)
	return &sql.Relation{Schema: namespace.Cluster, Name: HistoryView, Table: rows}
}

func (s *Statement) historyRows(ctx context.Context) (rows [][]types.Value, err error) {
	tables, err := s.tablesWithHistory(ctx)
	if err != nil {
		return nil, err
	}
	versions, err := s.conn.db.store.Versions(ctx, func(oid uint32) bool { return tables[oid].name != "" })
	for _, v := range versions {
		t, operation := tables[v.OID], types.Null
		if v.Operation != "" {
			operation = types.StringValue(v.Operation)
		}
		rows = append(rows, []types.Value{
			types.StringValue(t.schema), types.StringValue(t.name), types.IntValue(int64(v.OID)), types.BoolValue(t.dropped),
			timeValue(v.From), timeValue(v.Until), operation,
			types.IntValue(v.Commits), types.IntValue(v.Rows), types.IntValue(v.HeldBytes),
		})
	}
	return rows, err
}

func timeValue(t time.Time) types.Value {
	if t.IsZero() {
		return types.Null
	}
	return types.IntValue(t.UnixMicro())
}

type listedTable struct {
	schema, name string
	dropped      bool
}

func (s *Statement) tablesWithHistory(ctx context.Context) (map[uint32]listedTable, error) {
	view, err := s.View(ctx)
	if err != nil {
		return nil, err
	}
	subject, names := access.As(view.Catalog, s.req.Role), s.resolverOf(view.Catalog)
	tables := map[uint32]listedTable{}
	for schema := range view.Catalog.Schemas() {
		for r := range view.Catalog.Relations(schema.OID) {
			if r.Managed() && names.MayUse(schema) == nil && subject.MayAnyColumn(catalog.Select, r) {
				tables[r.OID] = listedTable{schema: schema.Name, name: r.Name}
			}
		}
	}
	dropped, err := s.conn.db.store.DroppedTables(ctx)
	for _, t := range dropped {
		if t.Database == s.conn.database && subject.ActsAs(t.Owner) {
			tables[t.OID] = listedTable{schema: t.Schema, name: t.Name, dropped: true}
		}
	}
	return tables, err
}
