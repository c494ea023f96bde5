package metrics

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/table/files/listing"
	"github.com/dfd-sql/dfd/objstore"
)

// FolderMetastore is the [Metastore] for which a table's location is a folder
// or a glob, and every Parquet file there is a published split. It keeps an index
// of their footers in memory, and reads each footer once.
//
// The zero value is ready for use.
type FolderMetastore struct {
	start   sync.Once
	lister  *listing.Lister
	folders *cache.Cache[folderKey, *folder]
}

// mostFolders is how many tables have an index at once.
const mostFolders = 64

// folder is one table's place in the metastore.
type folder struct {
	// turn is held while the index is checked or replaced.
	turn  chan struct{}
	index *index
}

type folderKey struct {
	stores            *objstore.Resolver
	location, options string
}

// Locate implements [source.Locator].
func (*FolderMetastore) Locate(location string) (string, error) { return objstore.Absolute(location) }

// Describe implements [Metastore]. It brings the table's index up to date.
func (m *FolderMetastore) Describe(ctx context.Context, req DescribeRequest) (Summary, error) {
	x, err := m.index(ctx, req.Table, req.Refresh, true)
	if err != nil {
		return Summary{}, err
	}
	return x.summary, nil
}

// List implements [Metastore].
func (m *FolderMetastore) List(ctx context.Context, req ListRequest) (splits []Split, _ error) {
	x, err := m.index(ctx, req.Table, false, false)
	if err != nil {
		return nil, err
	}
	q := questionOf(req)
	matcher := table.NewMatcher(table.NumberFields(q.columns), true)
	for _, f := range x.files {
		if matcher.MayMatch(f, q.where) {
			splits = append(splits, Split{Path: f.Object.Path, Version: f.Object.Version, Size: f.Object.Size, Rows: f.Rows})
		}
	}
	return splits, nil
}

func (m *FolderMetastore) folder(ctx context.Context, t Table) (*folder, error) {
	m.start.Do(func() {
		m.lister = listing.NewLister()
		m.folders = cache.New[folderKey](mostFolders, func(*folder) int { return 1 })
	})
	key := folderKey{t.Stores, t.Location, fmt.Sprintf("%q", t.Options)}
	return m.folders.Get(ctx, key, func(context.Context) (*folder, error) {
		return &folder{turn: make(chan struct{}, 1)}, nil
	})
}

// index returns a table's index. With check it looks for changes first, and
// with refresh it trusts no earlier listing.
func (m *FolderMetastore) index(ctx context.Context, t Table, refresh, check bool) (*index, error) {
	f, err := m.folder(ctx, t)
	if err != nil {
		return nil, err
	}
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if f.index != nil && !refresh && (!check || objstore.Scheme(t.Location) == "" && f.index.current(ctx)) {
		return f.index, nil
	}
	spec, err := listing.Locate(table.Spec{Format: table.Parquet, Location: t.Location, Options: t.Options, Stores: t.Stores})
	if err != nil {
		return nil, err
	}
	shared := table.CacheOf(ctx)
	footers, err := shared.Footers(spec.Stores, spec.Format, spec.Options)
	if err != nil {
		return nil, err
	}
	x := &index{listed: time.Now()}
	if x.listing, err = m.lister.List(ctx, spec, shared.ListingEpoch(), refresh); err != nil {
		return nil, err
	}
	if err := x.build(ctx, footers, f.index, refresh); err != nil {
		return nil, err
	}
	f.index = x
	return x, nil
}
