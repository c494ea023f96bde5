package history

import (
	"context"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/sql"
)

// ViewName is the name, in schema dfd, of what [View] returns.
const ViewName = "table_history"

var viewFields = []types.Field{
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

// View returns the versions of the tables whose past a role may read. It calls open each time that it is scanned.
func View(open func(context.Context) (Reader, error)) *sql.Relation {
	const estimate = 1000
	rows := memory.Lazy(viewFields, estimate, func(ctx context.Context) ([][]types.Value, error) {
		r, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return r.viewRows(ctx)
	})
	return &sql.Relation{Schema: namespace.Cluster, Name: ViewName, Table: rows}
}

func (r Reader) viewRows(ctx context.Context) (rows [][]types.Value, err error) {
	tables, err := r.tablesWithHistory(ctx)
	if err != nil {
		return nil, err
	}
	versions, err := r.Store.Versions(ctx, func(oid uint32) bool { return tables[oid].name != "" })
	for _, v := range versions {
		t, operation := tables[v.OID], types.Null
		if v.Operation != "" {
			operation = types.TextValue(v.Operation)
		}
		rows = append(rows, []types.Value{
			types.TextValue(t.schema), types.TextValue(t.name), types.IntValue(int64(v.OID)), types.BoolValue(t.dropped),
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

func (r Reader) tablesWithHistory(ctx context.Context) (map[uint32]listedTable, error) {
	subject, names := r.subject(), r.Names
	tables := map[uint32]listedTable{}
	for schema := range names.Catalog.Schemas() {
		for t := range names.Catalog.Relations(schema.OID) {
			// The counts are of all rows.
			mayRead := subject.MayAnyColumn(catalog.Select, t) && !subject.IsRestricted(t)
			if t.Managed() && names.MayUse(schema) == nil && mayRead {
				tables[t.OID] = listedTable{schema: schema.Name, name: t.Name}
			}
		}
	}
	dropped, err := r.Store.DroppedTables(ctx)
	for _, t := range dropped {
		if t.Database == r.Database && subject.ActsAs(t.Owner) {
			tables[t.OID] = listedTable{schema: t.Schema, name: t.Name, dropped: true}
		}
	}
	return tables, err
}
