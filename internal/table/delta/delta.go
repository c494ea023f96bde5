// Package delta is the table format of Delta Lake. It only reads.
//
// A table is a folder of Parquet files, and a log in _delta_log that says which of
// them hold its rows. Each commit is a JSON file of actions, named after its version.
// A checkpoint sums up all the commits until its own. To replay the log is to take
// a checkpoint, and apply the commits after it:
//
//	log.go        which files of the log give a version
//	action.go     what commits say, and which features of the protocol are known
//	checkpoint.go the same actions, from Parquet
//	snapshot.go   the replay, which ends in a schema and a list of files
//	schema.go     columns, their types, and their names in the files
//	stats.go      what can be believed of a file's statistics
//	deletion.go   the rows that are deleted from files
//	manifest.go   a snapshot, as package table wants it
//	history.go    when each version was committed
//
// A node keeps its latest snapshot of each table. Every statement lists the log
// from there on, so it sees all that has been committed, and reads only what is new.
package delta

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// The budgets of a node's caches, in bytes.
const (
	snapshotBudget = 256 << 20
	deletionBudget = 64 << 20
)

// A table of at most so many files has its numerics narrowed, which visits every file's statistics.
const mostNarrowed = 1024

// latest stands for the newest version, whichever that is.
const latest = -1

// Format implements [table.Versioned]. A node has one. It is safe for concurrent use.
type Format struct {
	cache     *table.Cache
	snapshots *cache.Cache[snapshotKey, *snapshot]
	deletions *cache.Cache[deletionKey, *roaring.Bitmap]
}

// snapshotKey names a version of a table, which may be latest.
type snapshotKey struct {
	table   cache.Fingerprint
	version int64
}

// NewFormat returns the format for a node that has the given cache.
func NewFormat(c *table.Cache) *Format {
	weighBitmap := func(b *roaring.Bitmap) int { return 256 + int(b.GetSizeInBytes()) }
	return &Format{
		cache:     c,
		snapshots: cache.New[snapshotKey](snapshotBudget, (*snapshot).weight),
		deletions: cache.New[deletionKey](deletionBudget, weighBitmap),
	}
}

// Locate implements [table.Format].
func (*Format) Locate(_ context.Context, location string) (string, error) {
	return objstore.Absolute(location)
}

// Infer implements [table.Format].
func (f *Format) Infer(ctx context.Context, spec table.Spec) ([]types.Field, error) {
	_, s, err := f.pinned(ctx, spec)
	if err != nil {
		return nil, err
	}
	spec.WithFileColumn = false
	fields, err := table.SelectFields(spec, s.schema.fields())
	columns := make([]types.Field, len(fields))
	for i, field := range fields {
		columns[i] = types.Field{Name: field.Name, Type: field.Type}
	}
	return columns, err
}

// Open implements [table.Format].
func (f *Format) Open(ctx context.Context, spec table.Spec) (plan.Table, error) {
	l, s, err := f.pinned(ctx, spec)
	if err != nil {
		return nil, err
	}
	def := table.Definition{
		ByName: s.schema.mode != mapByID,
		Format: table.Parquet, Options: l.options, Stores: l.stores, Remote: table.IsRemote(l.root),
		Files: len(s.files), Rows: s.rows,
		ExactTypes: len(s.files) > mostNarrowed, PruneFirst: len(s.files) > 1,
	}
	if def.Fields, err = table.SelectFields(spec, s.schema.fields()); err != nil {
		return nil, err
	}
	def.Manifest = &manifest{log: l, snapshot: s, fields: def.Fields, deletions: f.deletions}
	return table.New(ctx, f.cache, def)
}

// pinned returns the snapshot that the spec's statement sees.
func (f *Format) pinned(ctx context.Context, spec table.Spec) (*log, *snapshot, error) {
	l, err := f.logOf(ctx, spec)
	if err != nil {
		return nil, nil, err
	}
	version, err := versionOf(spec.Options)
	if err != nil {
		return nil, nil, err
	}
	spec.Location = l.root
	s, err := table.Pin(spec, func() (*snapshot, error) {
		key := snapshotKey{l.identity, version}
		kept, _ := f.snapshots.Lookup(key)
		s, err := l.snapshot(ctx, version, kept)
		if err == nil && s != kept {
			f.snapshots.Put(key, s)
		}
		return s, err
	})
	return l, s, err
}

func (f *Format) logOf(ctx context.Context, spec table.Spec) (*log, error) {
	spec, err := listing.Locate(spec)
	if err != nil {
		return nil, err
	}
	l := &log{
		root: strings.TrimSuffix(spec.Location, "/"), stores: spec.Stores, options: maps.Clone(spec.Options),
		cache: f.cache,
	}
	delete(l.options, table.VersionOption)
	for _, name := range slices.Sorted(maps.Keys(l.options)) {
		if !table.IsStoreOption(name) || name == table.ListingOption {
			return nil, pgerror.New(pgerror.InvalidParameterValue,
				"option \"%s\" does not apply to a Delta Lake table", name)
		}
	}
	var d cache.Digest
	d.Strings(l.root)
	d.Map(l.options)
	l.identity = d.Sum()
	l.store, err = l.storeOf(ctx, l.root)
	return l, err
}

func versionOf(options map[string]string) (int64, error) {
	text, given := options[table.VersionOption]
	if !given {
		return latest, nil
	}
	version, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, pgerror.New(pgerror.InvalidParameterValue,
			"option \"%s\" must be a whole number, not \"%s\"", table.VersionOption, text)
	}
	return int64(version), nil
}
