// Package iceberg reads Apache Iceberg tables, of versions 1 to 3, as manifests of package table,
// and writes those of version 2.
//
// A table is a tree of files that never change. A commit writes a new root:
//
//	locate.go    which metadata file is the root, and where the paths in it lead
//	successor.go whether a newer table has taken over its folder
//	metadata.go  the root: schemas, partition specs, snapshots and their names
//	schema.go    a schema as fields, and value.go the values of its types
//	manifest.go  a snapshot's manifest list, and the manifests, which list files
//	scan.go      the data files that may match a condition
//	partition.go what a partition's values say of its rows
//	deletes.go   which delete files apply to a data file, and positions.go their rows
//
// Only the root is looked for on every statement. All below it is parsed once, and cached.
//
// The node that plans a query turns position deletes and deletion vectors into bitmaps,
// for the files that are left after pruning. Equality deletes need the data, so workers apply them.
//
// A table that a catalog keeps can be written. A transaction's changes to it are a [Draft]:
//
//	draft.go     what has been added and deleted, and reading that
//	design.go    a new table, and alter.go changes to its definition
//	target.go    what workers are to write, and writer.go how they do
//	transform.go the partition of a row, and metrics.go the statistics of a file
//	commit.go    publishing a draft, on top of whatever others have committed since
//	request.go   what that asks of the catalog
//	snapshot.go  the manifests of the new snapshot, and avro.go their encoding
//	compact.go   which files to rewrite, and expire.go which snapshots to forget
//
// Workers write only data files, and name the rows that they delete. The node that has the
// transaction writes the position deletes and the manifests when it commits.
package iceberg

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// Of more files, the planner examines only those that a scan's conditions leave.
	mostExamined = 64
	// Of more files, numerics keep their declared digits, since narrowing lists them all.
	mostNarrowed = 1024
)

// Format implements [table.Versioned]. A node has one. It is safe for concurrent use.
type Format struct {
	cache     *table.Cache
	metadata  *cache.Cache[cache.Fingerprint, *metadata]
	stamps    *cache.Cache[cache.Fingerprint, stamp]
	lists     *cache.Cache[cache.Fingerprint, *manifestList]
	manifests *cache.Cache[cache.Fingerprint, *manifest]
	deletes   *cache.Cache[cache.Fingerprint, *deleteIndex]
	positions *cache.Cache[cache.Fingerprint, positions]
}

// NewFormat returns the format for a node that has the given cache.
func NewFormat(c *table.Cache) *Format {
	return &Format{
		cache:     c,
		metadata:  cache.New[cache.Fingerprint](32<<20, func(m *metadata) int { return m.weight }),
		stamps:    cache.New[cache.Fingerprint](4<<20, func(s stamp) int { return 128 + len(s.uuid) }),
		lists:     cache.New[cache.Fingerprint](32<<20, (*manifestList).weight),
		manifests: cache.New[cache.Fingerprint](256<<20, (*manifest).weight),
		deletes:   cache.New[cache.Fingerprint](32<<20, func(x *deleteIndex) int { return x.weight }),
		positions: cache.New[cache.Fingerprint](128<<20, positions.weight),
	}
}

// Locate implements [table.Format].
func (*Format) Locate(_ context.Context, location string) (string, error) {
	return objstore.Absolute(location)
}

// pinned returns a table as the spec's statement sees it.
func (f *Format) pinned(ctx context.Context, spec table.Spec) (*root, error) {
	spec, err := listing.Locate(spec)
	if err != nil {
		return nil, err
	}
	spec.Options = maps.Clone(spec.Options)
	delete(spec.Options, table.VersionOption)
	if unknown := slices.Sorted(maps.Keys(table.FormatOptions(spec.Options))); len(unknown) > 0 {
		return nil, pgerror.New(pgerror.InvalidParameterValue, "an Iceberg table has no option \"%s\"", unknown[0])
	}
	found, err := table.Pin(spec, func() (*root, error) { return f.findRoot(ctx, spec) })
	if err != nil {
		return nil, err
	}
	// Two tables of one location may be allowed different paths.
	own := *found
	own.stores = spec.Stores
	return &own, own.check(ctx, own.path)
}

// version returns the snapshot that a spec names, which is nil if the table has none, and its fields.
func (f *Format) version(ctx context.Context, spec table.Spec) (*scan, error) {
	r, err := f.pinned(ctx, spec)
	if err != nil {
		return nil, err
	}
	s := &scan{root: r}
	name, named := spec.Options[table.VersionOption]
	if !named {
		name = mainBranch
	}
	if s.snapshot, s.schema, err = r.resolve(name); err == nil {
		s.fields, err = r.fieldsOf(s.schema.Fields)
	}
	return s, blame(r.path, err)
}

// Infer implements [table.Format].
func (f *Format) Infer(ctx context.Context, spec table.Spec) ([]types.Field, error) {
	s, err := f.version(ctx, spec)
	if err != nil {
		return nil, err
	}
	columns := make([]types.Field, len(s.fields))
	for i, field := range s.fields {
		columns[i] = types.Field{Name: field.Name, Type: field.Type}
	}
	return columns, nil
}

// Open implements [table.Format].
func (f *Format) Open(ctx context.Context, spec table.Spec) (plan.Table, error) {
	s, err := f.version(ctx, spec)
	if err != nil {
		return nil, err
	}
	if s.fields, err = table.SelectFields(spec, s.fields); err != nil {
		return nil, err
	}
	if s.list, err = s.manifestList(ctx, s.snapshot); err != nil {
		return nil, err
	}
	return s.table(ctx)
}

// table returns the table of a scan that has its fields and its manifests.
func (s *scan) table(ctx context.Context) (plan.Table, error) {
	s.bindColumns()
	opened, err := table.New(ctx, s.format.cache, table.Definition{
		Fields: s.fields, Manifest: s, Format: table.Parquet,
		Stores: s.stores, Options: s.options, Remote: table.IsRemote(cmp.Or(s.folder, s.path)),
		Files: s.list.files, Rows: s.list.rows,
		PruneFirst: s.list.files > mostExamined, ExactTypes: s.list.files > mostNarrowed,
	})
	if err != nil {
		return nil, err
	}
	// Conditions come in the types that narrowing has left.
	s.fields = slices.Clone(s.fields)
	for i, field := range opened.Fields() {
		s.fields[i].Type = field.Type
	}
	return opened, nil
}

// VersionAt implements [table.Versioned]. It goes by the log of the main branch, since
// a snapshot may have been made on another, or have been rolled back.
func (f *Format) VersionAt(ctx context.Context, spec table.Spec, at time.Time) (string, error) {
	r, err := f.pinned(ctx, spec)
	if err != nil {
		return "", err
	}
	return r.versionAt(at)
}

func (r *root) versionAt(at time.Time) (string, error) {
	for _, change := range slices.Backward(r.SnapshotLog) {
		if time.UnixMilli(change.Millis).After(at) {
			continue
		}
		if r.snapshotOf(change.ID) == nil {
			break
		}
		return strconv.FormatInt(change.ID, 10), nil
	}
	return "", table.NoVersionAt(r.path, at)
}

// Snapshots implements [table.Versioned].
func (f *Format) Snapshots(ctx context.Context, spec table.Spec) ([]table.Snapshot, error) {
	r, err := f.pinned(ctx, spec)
	if err != nil {
		return nil, err
	}
	return r.history(), nil
}

func (m *metadata) history() []table.Snapshot {
	all := make([]table.Snapshot, len(m.Snapshots))
	for i, s := range m.Snapshots {
		all[i] = table.Snapshot{Version: s.ID, Committed: time.UnixMilli(s.Millis), Operation: s.Summary["operation"]}
	}
	slices.SortStableFunc(all, func(a, b table.Snapshot) int { return a.Committed.Compare(b.Committed) })
	return all
}
