// Package external is the contract between the engine and another system's
// catalog, whose tables CREATE EXTERNAL SCHEMA presents as a schema.
//
// A [Kind] is what follows STORED AS. It turns a schema's location and options
// into a [Catalog], which lists and opens tables on demand. The engine does the
// rest for every kind alike: the definition, grants, views, the system's
// catalogs, and the bounds of --allow-path on the location.
//
// A kind that needs a heavy library is added by the program, through [Register].
package external

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Kind is a kind of catalog.
type Kind struct {
	// Connect checks a definition, and makes no request. A node calls it once for each
	// definition, and keeps the result. It closes one that is an [io.Closer] when it stops.
	Connect func(Definition) (Catalog, error)
	// NameOption, if set, is an option that defaults to the name with which the schema is created.
	NameOption string
	// PlanTypes has a value of each [plan.Source] and [plan.Split] of the kind's own.
	PlanTypes []any
}

// Definition is what CREATE EXTERNAL SCHEMA has said, with the means to reach files.
type Definition struct {
	// Location has no password. If it is a URL, --allow-path has let it pass.
	Location string
	// Options have their names in lower case.
	Options map[string]string
	// Stores obey --allow-path.
	Stores  *objstore.Resolver
	Formats table.Formats
}

// CheckOptions fails if the definition has an option that is not among the known ones.
func (d Definition) CheckOptions(known ...string) error {
	for _, name := range slices.Sorted(maps.Keys(d.Options)) {
		if !slices.Contains(known, name) {
			return pgerror.New(pgerror.InvalidParameterValue, "this kind of schema has no option \"%s\"", name).
				WithHint("The options are %s.", strings.Join(slices.Sorted(slices.Values(known)), ", "))
		}
	}
	return nil
}

// Catalog is one namespace of another system. It is safe for concurrent use, and its
// methods return when their context ends. Only the node that plans a statement calls them.
type Catalog interface {
	// Tables lists the names of the tables. It fails if the namespace does not exist.
	Tables(ctx context.Context) ([]string, error)
	// Open returns a table for one statement, or nil if there is none of that name.
	Open(ctx context.Context, req Request) (*Table, error)
}

// History is a [Catalog] whose tables can be read FOR SYSTEM_TIME AS OF.
type History interface {
	// OpenAt is like Open, for a table as it was at a time.
	OpenAt(ctx context.Context, req Request, at time.Time) (*Table, error)
}

// Preparer is a [Catalog] that has something to do when a schema is created for it.
type Preparer interface {
	Prepare(ctx context.Context) error
}

// Request asks for a table.
type Request struct {
	// Schema is dfd's name for the catalog, which errors can give.
	Schema string
	Name   string
	// ColumnsOnly says that nothing will be read, so [Table.Rows] may be left out.
	ColumnsOnly bool
	// Pins are the statement's, which may ask for one table several times. See [table.Pin].
	Pins *table.Pins
}

// Table is a table of a [Catalog], as one statement sees it.
type Table struct {
	// Columns describe the first fields of Rows, in order.
	Columns []Column
	Rows    plan.Table
	Comment string
}

// Column is a column of a [Table].
type Column struct {
	Name    string
	Type    types.Type
	NotNull bool
	// Hidden keeps the column out of * and the system's catalogs. Such columns come last.
	Hidden  bool
	Comment string
}

// ColumnsOf returns a column for each field. A last one named [table.FileColumn] is hidden.
func ColumnsOf(fields []types.Field) []Column {
	columns := make([]Column, len(fields))
	for i, f := range fields {
		columns[i] = Column{Name: f.Name, Type: f.Type, Hidden: f.Name == table.FileColumn && i == len(fields)-1}
	}
	return columns
}

var kinds = map[string]Kind{}

// Register adds a kind, under a name in lower case, for all the engines of the process.
// Call it from an init function. Every node of a cluster needs the same kinds.
func Register(name string, kind Kind) { kinds[name] = kind }

// WithDefaults returns the options to store for a new schema of some kind.
func WithDefaults(kind, schema string, given map[string]string) map[string]string {
	options := map[string]string{}
	if name := kinds[kind].NameOption; name != "" {
		options[name] = schema
	}
	maps.Copy(options, given)
	return options
}

// PlanTypes returns those of all kinds, for the plan's encoding to register.
func PlanTypes() (all []any) {
	for _, name := range slices.Sorted(maps.Keys(kinds)) {
		all = append(all, kinds[name].PlanTypes...)
	}
	return all
}
