package external

import (
	"context"
	"maps"
	"time"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
)

// OpenFiles opens a table that a catalog has located, and that one of the node's formats can read.
// The spec needs only its format, location, options and columns. A zero time means the present.
func (d Definition) OpenFiles(ctx context.Context, req Request, spec table.Spec, at time.Time) (*Table, error) {
	format, err := d.Formats.Named(spec.Format)
	if err != nil {
		return nil, err
	}
	spec.Stores, spec.Pins = d.Stores, req.Pins
	versioned, isVersioned := format.(table.Versioned)
	if !at.IsZero() {
		if !isVersioned {
			return nil, pgerror.Unsupported("FOR SYSTEM_TIME AS OF on table \"%s\", which keeps no history,", req.Name)
		}
		version, err := versioned.VersionAt(ctx, spec, at)
		if err != nil {
			return nil, err
		}
		options := map[string]string{table.VersionOption: version}
		maps.Copy(options, spec.Options)
		spec.Options = options
	}
	fields := spec.Columns
	if fields == nil {
		if fields, err = format.Infer(ctx, spec); err != nil {
			return nil, err
		}
	}
	opened := &Table{Columns: ColumnsOf(fields)}
	if req.ColumnsOnly {
		return opened, nil
	}
	spec.Columns, spec.WithFileColumn = fields, true
	for _, f := range fields {
		spec.WithFileColumn = spec.WithFileColumn && f.Name != table.FileColumn
	}
	if opened.Rows, err = format.Open(ctx, spec); err != nil {
		return nil, err
	}
	opened.Columns = append(opened.Columns, ColumnsOf(opened.Rows.Fields()[len(fields):])...)
	return opened, nil
}
