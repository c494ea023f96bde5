// Package files presents a file, a folder or a glob as a table.
//
// An [Opener] lists local files afresh for every statement, and remote ones
// every so often. A read names the version that was listed, so a query never
// sees a changed file through an old footer. All that follows from the listing
// is cached: each file's description by its path, size and version, and the
// table, with its statistics and its sample, by the whole listing.
//
// Files need not agree. A [Binding] says where each of the table's fields comes
// from in one file: a column, perhaps of a narrower type, or a constant, such
// as a key=value folder's value or the NULL of a column that the file lacks.
// Splits carry their bindings and descriptions, so a worker reads only data.
//
// To add a format, implement [format.Format] and name it in formats.go.
package files

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/format"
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
	// Declared says that a user chose the Columns, so values are converted to their
	// types. Other Columns were inferred earlier, and must not alter a value.
	Declared bool
	// WithFileColumn adds FileColumn after the others, for the caller to hide.
	WithFileColumn bool
	// Refreshes counts how often the table was refreshed, on any node. A listing
	// from before the last time is not used.
	Refreshes int64
}

// Opener opens tables, and remembers footers and statistics between
// statements. A node has one. It is safe for concurrent use.
type Opener struct {
	stores       *objstore.Resolver
	descriptions *cache[objectKey, *format.File]
	// refusals are the errors of files that were read and found malformed.
	refusals  *cache[objectKey, error]
	tables    *cache[fingerprint, *table]
	listings  *cache[fingerprint, recentListing]
	forgotten *atomic.Int64 // how often the listings were
	now       func() time.Time

	// wholeListings has, for each location, the last listing that was seen to be one version.
	wholeListings *cache[fingerprint, fingerprint]
}

// NewOpener returns an Opener that finds files through stores, which may be nil.
func NewOpener(stores *objstore.Resolver) *Opener {
	return &Opener{
		stores:       stores,
		descriptions: newCache[objectKey, *format.File](128 << 20),
		refusals:     newCache[objectKey, error](1 << 20),
		tables:       newCache[fingerprint, *table](64 << 20),
		listings:     newCache[fingerprint, recentListing](32 << 20),
		forgotten:    new(atomic.Int64),
		now:          time.Now,

		wholeListings: newCache[fingerprint, fingerprint](1 << 20),
	}
}

// Through returns an Opener that shares o's memory of files, but finds them
// through other stores. Its listings are its own, so each has passed those.
func (o *Opener) Through(stores *objstore.Resolver) *Opener {
	if stores == o.stores {
		return o
	}
	other := *o
	other.stores, other.listings = stores, NewOpener(stores).listings
	return &other
}

// Infer returns the columns to store for a table: the declared ones, once it
// has checked them against the files, or else those that the files have.
func (o *Opener) Infer(ctx context.Context, spec Spec) ([]types.Field, error) {
	spec, err := spec.located()
	if err != nil {
		return nil, err
	}
	found, err := o.listRecent(ctx, spec, true)
	if err != nil {
		return nil, err
	}
	files, err := o.describeTable(ctx, found, spec)
	if err != nil {
		return nil, err
	}
	if spec.Columns == nil {
		return inferColumns(spec.Location, files)
	}
	bindings, err := bindByName(files, spec.Columns)
	if err != nil {
		return nil, err
	}
	for i, c := range spec.Columns {
		if len(files) > 0 && !slices.ContainsFunc(bindings, func(b *Binding) bool { return b.Origins[i].Kind != OriginAbsent }) {
			advice := ""
			if found.format == csvName && !files[0].Unnamed {
				advice = `; to take columns by position, set the option "header" to false, and "skip" to 1 if there is a header`
			}
			return nil, pgerror.New(pgerror.UndefinedColumn, "column \"%s\" is in none of the files at \"%s\"%s", c.Name, spec.Location, advice)
		}
	}
	return spec.Columns, nil
}

// Open returns the files as a table for one statement.
func (o *Opener) Open(ctx context.Context, spec Spec) (plan.Table, error) {
	spec, err := spec.located()
	if err != nil {
		return nil, err
	}
	found, err := o.listRecent(ctx, spec, false)
	if err != nil {
		return nil, err
	}
	key := fingerprintSpec(spec, found)
	if t, ok := o.tables.get(key); ok {
		return t, nil
	}
	files, err := o.describeTable(ctx, found, spec)
	if err != nil {
		return nil, err
	}
	fields := slices.Clone(spec.Columns)
	if len(spec.Columns) == 0 {
		// A table that has no columns may be one whose files disagree.
		inferred, err := inferColumns(spec.Location, files)
		if err != nil {
			return nil, err
		} else if spec.Columns == nil {
			fields = inferred
		}
	}
	bindings, err := bindByName(files, fields)
	if err != nil {
		return nil, err
	}
	if spec.WithFileColumn {
		fields = append(fields, types.Field{Name: FileColumn, Type: types.Text})
		for _, b := range bindings {
			b.Origins = append(b.Origins, Origin{Kind: OriginConstant, Value: types.TextValue(b.Path)})
		}
	}
	t := newTable(o.stores, found, fields, files, bindings)
	for i := range fields {
		t.narrow(i)
	}
	t.gatherRemarks(files, spec.Declared)
	t.remarkOnLeftOut(found)
	if err := t.skipBadRows(ctx, files); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(files, func(f file) bool { return f.Provisional }) {
		o.tables.put(key, t, t.weight())
	}
	return t, nil
}

// PlanTypes returns a value of each type of source and split that a table puts
// in a plan, for the plan's encoding to register.
func PlanTypes() []any { return []any{&Source{}, &Split{}} }
