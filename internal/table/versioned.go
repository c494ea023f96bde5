package table

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// The formats whose folders are recognised.
const (
	Delta   = "delta"
	Iceberg = "iceberg"
)

// VersionOption names the version of a [Versioned] table to read, in place of the latest.
const VersionOption = "version"

// Versioned is a [Format] whose metadata has a table's columns and its history.
//
// Its columns cannot be declared. Every statement asks Infer for them, so that must
// be as cheap as Open. Both find their version through [Pin], and Open then finds
// its fields through [SelectFields].
type Versioned interface {
	Format
	// VersionAt returns the [VersionOption] that gives a table as it was at a time.
	// For a time before all that is kept, it fails with [NoVersionAt].
	VersionAt(ctx context.Context, spec Spec, at time.Time) (string, error)
	// Snapshots returns the versions that can be read, oldest first.
	Snapshots(ctx context.Context, spec Spec) ([]Snapshot, error)
}

// Snapshot is one version of a [Versioned] table.
type Snapshot struct {
	// Version is a value for [VersionOption].
	Version   int64
	Committed time.Time
	// Operation is the writer's word for what it did, if it left one.
	Operation string
}

// NoVersionAt returns the error for a time at which a table has no version.
func NoVersionAt(location string, at time.Time) error {
	return pgerror.New(pgerror.InvalidParameterValue, "the table at \"%s\" keeps no version as old as %s",
		location, at.UTC().Format("2006-01-02 15:04:05.999999-07")).
		WithHint("table_snapshots lists the versions that it keeps.")
}

// logged starts a file's version that comes from its table's metadata, and not from its store.
const logged = "logged:"

// LoggedVersion returns a version for a file of a [Versioned] table, given what the metadata says
// of its origin. Caches then tell it from an earlier file of the same path and size.
func LoggedVersion(origin ...string) string { return logged + strings.Join(origin, ":") }

// requestFor returns how to open a file. Its store cannot check a [LoggedVersion].
func requestFor(file objstore.Object) objstore.OpenRequest {
	if strings.HasPrefix(file.Version, logged) {
		return objstore.OpenRequest{Path: file.Path, Lineage: file.Version, Size: file.Size}
	}
	return objstore.OpenRequest{Path: file.Path, Version: file.Version, Size: file.Size}
}

// Pins holds the versions that one statement has seen, so that it sees no second
// version of a table that it names twice. The zero value is ready to use.
type Pins struct {
	// Transaction, if set, holds the versions instead, so that later statements see them too.
	Transaction *Pins

	mu     sync.Mutex
	pinned map[cache.Fingerprint]any
}

// Pin returns what load returned when the statement, or its repeatable transaction, first
// asked for a spec's format, location and options. The location must be absolute.
func Pin[T any](spec Spec, load func() (T, error)) (T, error) {
	if spec.Pins != nil && spec.Pins.Transaction != nil {
		spec.Pins = spec.Pins.Transaction
	}
	return PinForStatement(spec, load)
}

// PinForStatement is like [Pin], for what cannot outlast its statement.
func PinForStatement[T any](spec Spec, load func() (T, error)) (T, error) {
	p := spec.Pins
	if p == nil {
		return load()
	}
	var d cache.Digest
	d.Strings(spec.Format, spec.Location)
	d.Map(spec.Options)
	p.mu.Lock()
	earlier, ok := p.pinned[d.Sum()].(T)
	p.mu.Unlock()
	if ok {
		return earlier, nil
	}
	loaded, err := load()
	if err != nil {
		return loaded, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if rival, ok := p.pinned[d.Sum()].(T); ok {
		return rival, nil
	}
	if p.pinned == nil {
		p.pinned = map[cache.Fingerprint]any{}
	}
	p.pinned[d.Sum()] = loaded
	return loaded, nil
}

// SelectFields returns the fields to open a [Versioned] table with, given all that its
// version has. Those that the spec names keep the types that the version gives them.
func SelectFields(spec Spec, all []Field) ([]Field, error) {
	fields := slices.Clone(all)
	if spec.Columns != nil {
		fields = fields[:0]
	}
	for i, c := range spec.Columns {
		switch at := slices.IndexFunc(all, func(f Field) bool { return f.Name == c.Name }); {
		case at >= 0:
			fields = append(fields, all[at])
		case slices.Contains(spec.Unread, c.Name):
			fields = append(fields, Field{Name: c.Name, Type: c.Type, ID: math.MinInt32 + int32(i), Default: types.Null})
		default:
			return nil, pgerror.New(pgerror.UndefinedColumn,
				"the table at \"%s\" no longer has column \"%s\"", spec.Location, c.Name)
		}
	}
	if spec.WithFileColumn {
		fields = append(fields, Field{Name: FileColumn, Type: types.Text, Kind: FilePath})
	}
	return fields, nil
}
