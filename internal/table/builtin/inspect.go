package builtin

import (
	"context"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// inspection is a format whose rows describe the [table.Versioned] table at a location.
// The function of its name reads it.
type inspection struct {
	formats table.Formats
	columns []types.Field
	rows    func(context.Context, Inspected, table.Spec) ([][]types.Value, error)
}

// Inspected is what a [table.Versioned] format can say of a table.
type Inspected interface {
	Open(context.Context, table.Spec) (plan.Table, error)
	Snapshots(context.Context, table.Spec) ([]table.Snapshot, error)
}

// InspectedName returns the schema and the name that an inspection is given in place of a folder, if it is.
func InspectedName(format, location string) (schema, name string, ok bool) {
	_, inspects := inspections[format]
	parts, ok := text.SplitNames(location, '.')
	if !inspects || !ok || len(parts) != 2 || strings.Contains(parts[0], "/") {
		return "", "", false
	}
	return parts[0], parts[1], true
}

// Inspect returns the rows of the inspection that a spec names, for a table that has been found by other means.
func Inspect(ctx context.Context, of Inspected, spec table.Spec) (plan.Table, error) {
	return inspections[spec.Format].describe(ctx, of, spec)
}

// inspections has them by name, without their formats.
var inspections = map[string]inspection{
	"table_snapshots": {columns: snapshotColumns, rows: snapshotRows},
	"table_files":     {columns: fileColumns, rows: fileRows},
}

var snapshotColumns = []types.Field{
	{Name: "version", Type: types.Int8}, {Name: "committed_at", Type: types.TimestampTZ},
	{Name: "operation", Type: types.Text},
}

func snapshotRows(ctx context.Context, format Inspected, spec table.Spec) (rows [][]types.Value, _ error) {
	snapshots, err := format.Snapshots(ctx, spec)
	for _, s := range snapshots {
		operation := types.Null
		if s.Operation != "" && types.CheckText(s.Operation) == nil {
			operation = types.TextValue(s.Operation)
		}
		rows = append(rows, []types.Value{types.IntValue(s.Version), types.IntValue(s.Committed.UnixMicro()), operation})
	}
	return rows, err
}

var fileColumns = []types.Field{
	{Name: "path", Type: types.Text}, {Name: "bytes", Type: types.Int8},
	{Name: "records", Type: types.Int8}, {Name: "deleted_records", Type: types.Int8},
}

func fileRows(ctx context.Context, format Inspected, spec table.Spec) (rows [][]types.Value, _ error) {
	opened, err := format.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	files, ok := opened.(*table.Table)
	if !ok {
		return nil, pgerror.Unsupported("listing the files of a table that is stored as %s", spec.Format)
	}
	for file, err := range files.Manifest().Files(ctx, plan.Condition{}) {
		if err == nil {
			err = types.CheckText(file.Object.Path)
		}
		if err != nil {
			return nil, err
		}
		records, deleted := types.Null, types.IntValue(0)
		if file.Rows > 0 {
			records = types.IntValue(file.Rows)
		}
		if file.Deleted != nil {
			deleted = types.IntValue(int64(file.Deleted.GetCardinality()))
		}
		path, size := types.TextValue(file.Object.Path), types.IntValue(file.Object.Size)
		rows = append(rows, []types.Value{path, size, records, deleted})
	}
	return rows, nil
}

// Locate implements [table.Format].
func (inspection) Locate(_ context.Context, location string) (string, error) {
	return objstore.Absolute(location)
}

// Infer implements [table.Format].
func (in inspection) Infer(ctx context.Context, spec table.Spec) ([]types.Field, error) {
	_, err := in.Open(ctx, spec)
	return in.columns, err
}

// Open implements [table.Format].
func (in inspection) Open(ctx context.Context, spec table.Spec) (plan.Table, error) {
	same := func(a, b types.Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }
	if spec.Columns != nil && !slices.EqualFunc(spec.Columns, in.columns, same) {
		return nil, pgerror.Unsupported("declaring the columns of %s", spec.Format)
	}
	name, err := listing.TableFormatAt(ctx, spec)
	if err != nil {
		return nil, err
	}
	format, ok := in.formats[name].(table.Versioned)
	if !ok {
		return nil, pgerror.New(pgerror.WrongObjectType,
			"\"%s\" is not the folder of a Delta Lake or Iceberg table", objstore.Redact(spec.Location))
	}
	spec.Format, spec.Columns, spec.WithFileColumn = name, nil, false
	return in.describe(ctx, format, spec)
}

func (in inspection) describe(ctx context.Context, of Inspected, spec table.Spec) (plan.Table, error) {
	rows, err := in.rows(ctx, of, spec)
	if err != nil {
		return nil, err
	}
	return memory.Local(in.columns, rows), nil
}
