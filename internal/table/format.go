package table

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Format is a kind of external table: what STORED AS names. It is safe for concurrent use.
type Format interface {
	// Locate returns the location to store for a new table.
	Locate(ctx context.Context, location string) (string, error)
	// Infer returns the columns to store for a table that is being created or
	// refreshed: the spec's, once they are checked, or else those that the data has.
	// No cache answers.
	Infer(ctx context.Context, spec Spec) ([]types.Field, error)
	// Open returns a table for one statement. It has the spec's columns, if any.
	Open(ctx context.Context, spec Spec) (plan.Table, error)
}

// FileColumn names the hidden column that holds the path of each row's file.
const FileColumn = "_file"

// Spec says where an external table is, and how to read it.
type Spec struct {
	// Format is a name such as "parquet". If it is empty, the files' names decide.
	Format   string
	Location string
	Options  map[string]string
	// Stores finds the object stores that the table may reach.
	Stores *objstore.Resolver
	// Columns are the stored or declared columns. If nil, they are inferred.
	Columns []types.Field
	// Declared says that a user chose the Columns, so values are converted to their
	// types. Other Columns were inferred earlier, and must not alter a value.
	Declared bool
	// WithFileColumn lets the format add FileColumn after the others, for the caller to hide.
	WithFileColumn bool
	// Refreshes counts how often the table was refreshed, on any node. A listing
	// from before the last time is not used.
	Refreshes int64

	// Pins, if set, are the statement's. Only a [Versioned] format needs them.
	Pins *Pins
	// Unread names those of the Columns that only keep a place, so the table need not have them.
	Unread []string
}

// Formats is a node's registry of formats, by their names in lower case.
type Formats map[string]Format

// Named returns a format, or fails with 0A000.
func (f Formats) Named(name string) (Format, error) {
	if format := f[name]; format != nil {
		return format, nil
	}
	known := slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return name == "" })
	return nil, pgerror.Unsupported("STORED AS %s", name).WithHint("The formats are %s.", strings.Join(known, ", "))
}

// Open opens a table with the format that its spec names.
func (f Formats) Open(ctx context.Context, spec Spec) (plan.Table, error) {
	format, err := f.Named(spec.Format)
	if err != nil {
		return nil, err
	}
	return format.Open(ctx, spec)
}
