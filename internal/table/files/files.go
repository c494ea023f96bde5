// Package files presents a file, a folder or a glob as a table.
package files

import (
	"context"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// FileColumn names the hidden column that holds the path of each row's file.
const FileColumn = "_file"

// Spec says which files make a table, and how to read them.
type Spec struct {
	// Format is a name such as "parquet". If it is empty, the files' names decide.
	Format string
	// Location is a file, a folder or a glob. One that is stored should be
	// absolute: see [objstore.Absolute].
	Location string
	Options  map[string]string
	// Columns are the stored or declared columns. If nil, they are inferred.
	Columns []types.Field
	// WithFileColumn adds FileColumn after the others, for the caller to hide.
	WithFileColumn bool
}

// Named is a table that a server's PATH gives. Its Spec has no Columns.
type Named struct {
	Name string
	Spec Spec
}

// Opener opens tables, and remembers footers and statistics between
// statements. A node has one. It is safe for concurrent use.
type Opener struct {
	stores *objstore.Resolver
}

// NewOpener returns an Opener that finds files through stores, which may be nil.
func NewOpener(stores *objstore.Resolver) *Opener { return &Opener{stores: stores} }

// Infer returns the columns to store for a table: the declared ones, once it
// has checked them against the files, or else those that the files have.
func (o *Opener) Infer(ctx context.Context, spec Spec) ([]types.Field, error) {
	return nil, pgerror.Unsupported("the format \"%s\"", spec.Format)
}

// Open lists the files afresh, and returns them as a table for one statement.
func (o *Opener) Open(ctx context.Context, spec Spec) (plan.Table, error) {
	return nil, pgerror.Unsupported("the format \"%s\"", spec.Format)
}

// Discover returns the tables that a server's PATH gives.
func (o *Opener) Discover(ctx context.Context, path string) ([]Named, error) {
	return nil, pgerror.Unsupported("the path \"%s\"", path)
}

// PlanTypes returns a value of each type of source and split that a table puts
// in a plan, for the plan's encoding to register.
func PlanTypes() []any { return nil }
