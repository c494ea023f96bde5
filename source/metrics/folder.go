package metrics

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/objstore"
)

// FolderMetastore is the [Metastore] for which a table's location is a folder
// or a glob, and every Parquet file there is a published split. It keeps an index
// of their footers in memory, and reads each footer once.
//
// The zero value is ready for use.
type FolderMetastore struct {
	openers openers
	mu      sync.Mutex
	folders []*folder // the last used last
}

const (
	// mostFolders is how many tables have an index at once.
	mostFolders = 64
	// A local location with at most so many files is listed for each statement.
	// Of a larger one, at most so many folders are checked for changes instead.
	cheapListing = 500
	// A listing is used so long where no change would show, and so long where
	// only that of a file in place would not.
	blindLifetime, watchedLifetime = 30 * time.Second, 5 * time.Minute
	// A folder can change twice within so long, and keep its time.
	clockGrain = 50 * time.Millisecond
	// footersAtOnce bounds the whole footers that are in memory.
	footersAtOnce = 1024
)

// folder is one table's place in the metastore.
type folder struct {
	key folderKey
	// turn is held while the index is checked or replaced.
	turn  chan struct{}
	index *index
}

type folderKey struct {
	stores            *objstore.Resolver
	location, options string
}

// index is the splits of a table at one moment. It never changes.
type index struct {
	inventory files.Inventory
	listed    time.Time
	footers   []*footer // of each file of the inventory
	tags      tagSet
	summary   Summary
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
	wanted := req.condition()
	for _, f := range x.footers {
		if f.admits(&wanted) {
			splits = append(splits, f.Split)
		}
	}
	return splits, nil
}

func (m *FolderMetastore) folder(t Table) *folder {
	m.mu.Lock()
	defer m.mu.Unlock()
	f := &folder{key: folderKey{t.Stores, t.Location, fmt.Sprintf("%q", t.Options)}}
	if i := slices.IndexFunc(m.folders, func(other *folder) bool { return other.key == f.key }); i >= 0 {
		f = m.folders[i]
		m.folders = slices.Delete(m.folders, i, i+1)
	} else {
		f.turn = make(chan struct{}, 1)
		m.folders = slices.Delete(m.folders, 0, max(0, len(m.folders)+1-mostFolders))
	}
	m.folders = append(m.folders, f)
	return f
}

// index returns a table's index. With check it looks for changes first, and
// with refresh it trusts no earlier listing.
func (m *FolderMetastore) index(ctx context.Context, t Table, refresh, check bool) (*index, error) {
	f := m.folder(t)
	select {
	case f.turn <- struct{}{}:
		defer func() { <-f.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if f.index != nil && !refresh && (!check || objstore.Scheme(t.Location) == "" && f.index.current(ctx)) {
		return f.index, nil
	}
	now := time.Now()
	inventory, err := m.openers.of(t.Stores).List(ctx, files.Spec{Format: "parquet", Location: t.Location, Options: t.Options}, refresh)
	if err != nil {
		return nil, err
	}
	x := &index{inventory: inventory, listed: now}
	if err := x.build(ctx, f.index, refresh); err != nil {
		return nil, err
	}
	f.index = x
	return x, nil
}

// current reports whether a local location is large, and need not be listed again.
func (x *index) current(ctx context.Context) bool {
	folders, age := x.inventory.Folders(), time.Since(x.listed)
	switch {
	case len(x.footers) <= cheapListing:
		return false
	case len(folders) == 0 || len(folders) > cheapListing:
		return age < blindLifetime
	}
	return age < watchedLifetime && !slices.ContainsFunc(folders, func(was objstore.Object) bool {
		is, err := x.inventory.Store().Stat(ctx, objstore.StatRequest{Path: was.Path})
		return err != nil || !is.Modified.Equal(was.Modified) || x.listed.Sub(was.Modified).Abs() < clockGrain
	})
}

// build reads the footers that an older index, which may be nil, lacks.
func (x *index) build(ctx context.Context, old *index, refresh bool) error {
	objects, known := x.inventory.Files(), map[string]*footer{}
	if old != nil && slices.EqualFunc(old.footers, objects, (*footer).describes) {
		x.footers, x.tags, x.summary = old.footers, old.tags, old.summary
		return nil
	}
	// Only starting again drops the tags of splits that are gone.
	if old != nil && !refresh {
		x.tags = slices.Clone(old.tags)
		for _, f := range old.footers {
			known[f.Path] = f
		}
	}
	x.footers = make([]*footer, len(objects))
	var missing []int
	for i, o := range objects {
		if f := known[o.Path]; f != nil && f.describes(o) {
			x.footers[i] = f
		} else {
			missing = append(missing, i)
		}
	}
	for some := range slices.Chunk(missing, footersAtOnce) {
		if err := x.read(ctx, some); err != nil {
			return err
		}
	}
	x.summary = Summary{Tags: sqlarrow.Schema(x.tags.columns()).Fields(), Splits: len(objects)}
	for _, f := range x.footers {
		x.summary.Rows += f.Rows
	}
	return nil
}

func (f *footer) describes(o objstore.Object) bool {
	return f.Path == o.Path && f.Version == o.Version && f.Size == o.Size
}

// read indexes the files at some positions of the inventory.
func (x *index) read(ctx context.Context, positions []int) error {
	objects := make([]objstore.Object, len(positions))
	for i, position := range positions {
		objects[i] = x.inventory.Files()[position]
	}
	descriptions, err := x.inventory.Describe(ctx, objects)
	for i := 0; i < len(objects) && err == nil; i++ {
		o := objects[i]
		x.footers[positions[i]], err = footerOf(Split{Path: o.Path, Version: o.Version, Size: o.Size}, descriptions[i])
		x.tags.add(descriptions[i].Columns)
	}
	return err
}

// tagSet is the tags of some splits, ordered by their names in lower case.
type tagSet []tag

type tag struct {
	types.Field
	folded string
}

func (s *tagSet) add(columns []format.Column) {
	for _, c := range columns {
		folded := strings.ToLower(c.Name)
		switch i, found := slices.BinarySearchFunc(*s, folded, func(t tag, name string) int { return strings.Compare(t.folded, name) }); {
		case found:
			(*s)[i].Type = files.CommonType((*s)[i].Type, c.Type)
		case !slices.ContainsFunc(fixedColumns, func(f types.Field) bool { return f.Name == folded }):
			*s = slices.Insert(*s, i, tag{types.Field{Name: c.Name, Type: c.Type}, folded})
		}
	}
}

func (s tagSet) columns() (columns []types.Field) {
	for _, t := range s {
		if t.Type.Is(types.KindUnknown) || isText(t.Type) {
			t.Type = types.Text
		}
		columns = append(columns, t.Field)
	}
	return columns
}
