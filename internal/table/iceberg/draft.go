package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/cache"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Home is a table's place in a catalog, which decides between rival commits.
type Home interface {
	// Name returns the table's, for messages.
	Name() string
	// Load returns the table's latest version, or nil if there is no such table.
	Load(ctx context.Context) (*Version, error)
	// Commit applies a request whole or not at all. It fails with [ErrConflict] if a
	// requirement does not hold, and with 40003 if it cannot tell what has happened.
	Commit(ctx context.Context, req CommitRequest) error
	// Drop removes the table and, if purge is set, asks for its files to be deleted.
	Drop(ctx context.Context, purge bool) error
	Rename(ctx context.Context, to string) error
}

// Version is a table as its catalog describes it.
type Version struct {
	// Location is that of the metadata file, whose contents Metadata has. It may be empty.
	Location string
	Metadata []byte
	// Options say how to reach the table's files.
	Options map[string]string
}

// Draft is one version of a catalog's table, with a transaction's changes on top.
// It never changes: each method that would returns another, so a savepoint is a pointer.
type Draft struct {
	home Home
	// base is the table as it was loaded, and root has the draft's definition instead.
	base, root *root
	origin     origin

	// added has the new data files, in manifests that are only in memory.
	added []*manifestFile
	// changed has the data files that have lost rows, by their paths.
	changed map[string]*change
	// truncated says that all the files of base go.
	truncated bool
	// writesRows says that the rows differ from those of base, as after a compaction they do not.
	writesRows bool
	// isCompacting says that the next rows to be written are those of the files that have been removed.
	isCompacting bool
	// expired are the snapshots to forget.
	expired []int64
	// replaced says that the table is a new one in the place of base, whose history goes.
	replaced bool
	dropped  bool
	newName  string

	last *step
}

// origin says how a draft's table has come to be.
type origin int

const (
	// loaded is a table that was there before the transaction.
	loaded origin = iota
	// staged is a table that the catalog has prepared, and that the commit will create.
	staged
	// created is a table that the transaction has had to create at once, for want of staging.
	created
)

// change is what a draft has done to one data file.
type change struct {
	entry *entry
	spec  *spec
	// seen is what had been deleted from the file when the draft read it.
	seen deletions
	// deleted has the positions that the draft deletes. If removed is set, the whole file goes instead.
	deleted *roaring.Bitmap
	removed bool
}

// deletions is what a snapshot has deleted from a data file.
type deletions struct {
	positions *roaring.Bitmap
	// keys has the paths of the equality deletes that apply, in order.
	keys []string
}

func (c *change) removes() bool { return c != nil && c.removed }

func (c *change) allDeleted() *roaring.Bitmap { return roaring.Or(c.seen.positions, c.deleted) }

// step is the files that one statement has written for a draft.
type step struct {
	before *step
	paths  []string
	// published says that a commit refers to the files, or may.
	published atomic.Bool
}

// Draft returns a table that a catalog has loaded, without changes.
func (f *Format) Draft(ctx context.Context, home Home, v *Version, stores *objstore.Resolver) (*Draft, error) {
	r, err := f.rootOf(ctx, home, v, stores)
	if err != nil {
		return nil, err
	}
	return &Draft{home: home, base: r, root: r}, nil
}

// NewTable returns the draft of a table that a catalog has just staged or, if it could not, created.
func (f *Format) NewTable(
	ctx context.Context, home Home, v *Version, stores *objstore.Resolver, isStaged bool,
) (*Draft, error) {
	d, err := f.Draft(ctx, home, v, stores)
	if err != nil {
		return nil, err
	}
	d.origin, d.last = created, &step{}
	if isStaged {
		d.origin = staged
	}
	return d, nil
}

func (f *Format) rootOf(ctx context.Context, home Home, v *Version, stores *objstore.Resolver) (*root, error) {
	r := &root{format: f, stores: stores, options: v.Options, path: cmp.Or(table.UsualSpelling(v.Location), home.Name())}
	var key cache.Digest
	key.Strings(string(v.Metadata))
	var err error
	r.metadata, err = f.metadata.Get(ctx, key.Sum(), func(context.Context) (*metadata, error) {
		return parseMetadata(v.Metadata)
	})
	if err != nil {
		return nil, blame(r.path, err)
	}
	r.folder = r.Location
	return r, nil
}

// UUID tells the table from every other.
func (d *Draft) UUID() string { return d.base.UUID }

// Dropped reports whether the table is gone from its name.
func (d *Draft) Dropped() bool { return d.dropped || d.newName != "" }

// Column is a column of a table.
type Column struct {
	Name    string
	Type    types.Type
	NotNull bool
	Comment string
}

// Reading says how to open a draft.
type Reading struct {
	// At, unless it is zero, asks for the table as it was committed by then.
	At time.Time
	// ColumnsOnly leaves the rows out.
	ColumnsOnly bool
	// ForWriting gives the rows two more fields, a NULL origin and an ID for [Draft.Apply].
	// Otherwise they get [table.FileColumn], unless a column has that name.
	ForWriting bool
}

// Opened is a table for one statement.
type Opened struct {
	Columns []Column
	Comment string
	Rows    plan.Table
}

// Open returns the table with the draft's changes.
func (d *Draft) Open(ctx context.Context, how Reading) (*Opened, error) {
	version := mainBranch
	if !how.At.IsZero() {
		d = d.Committed().draft
		var err error
		if version, err = d.base.versionAt(how.At); err != nil {
			return nil, err
		}
	}
	s, err := d.scan(version)
	if err != nil {
		return nil, err
	}
	opened := &Opened{Comment: d.root.Properties[commentProperty]}
	for i, f := range s.schema.Fields {
		opened.Columns = append(opened.Columns, Column{f.Name, s.fields[i].Type, f.Required, f.Doc})
	}
	switch {
	case how.ColumnsOnly:
		return opened, nil
	case how.ForWriting:
		s.hasRowIDs = true
		s.fields = append(s.fields,
			table.Field{Name: "origin", Type: types.Int8, ID: math.MinInt32, Default: types.Null},
			table.Field{Name: "row", Type: types.Int8, Kind: table.RowID})
	case s.schema.named(table.FileColumn) == nil:
		s.fields = append(s.fields, table.Field{Name: table.FileColumn, Type: types.Text, Kind: table.FilePath})
	}
	if s.list, err = d.list(ctx, s.snapshot); err != nil {
		return nil, err
	}
	opened.Rows, err = s.table(ctx)
	return opened, err
}

// scan returns a scan of a version that has yet to be given its manifests.
func (d *Draft) scan(version string) (s *scan, err error) {
	s = &scan{root: d.root, changed: d.changed}
	if s.snapshot, s.schema, err = s.resolve(version); err == nil {
		s.fields, err = s.fieldsOf(s.schema.Fields)
	}
	return s, blame(s.path, err)
}

// current returns a scan of the draft's rows.
func (d *Draft) current(ctx context.Context) (*scan, error) {
	s, err := d.scan(mainBranch)
	if err == nil {
		s.list, err = d.list(ctx, s.snapshot)
	}
	return s, err
}

// list returns the manifests of a snapshot of base, and then the draft's own.
func (d *Draft) list(ctx context.Context, of *snapshot) (*manifestList, error) {
	if d.truncated {
		of = nil
	}
	committed, err := d.root.manifestList(ctx, of)
	if err != nil || len(d.added) == 0 {
		return committed, err
	}
	list := *committed
	list.data = slices.Concat(committed.data, d.added)
	list.firstFile = make(map[*manifestFile]int, len(list.data))
	maps.Copy(list.firstFile, committed.firstFile)
	for _, m := range d.added {
		list.firstFile[m] = list.files
		list.files += m.files()
		list.rows += m.AddedRows
	}
	return &list, nil
}

// Apply returns the draft with the work of a statement, whose targets came from this
// draft and whose writers have yielded the given receipts.
func (d *Draft) Apply(ctx context.Context, receipts [][]byte) (*Draft, error) {
	var files []writtenFile
	deleted := roaring64.New()
	for _, encoded := range receipts {
		var r receipt
		if err := json.Unmarshal(encoded, &r); err != nil {
			return nil, err
		}
		files = append(files, r.Files...)
		if r.DeletedIDs != nil {
			ids := roaring64.New()
			if err := ids.UnmarshalBinary(r.DeletedIDs); err != nil {
				return nil, err
			}
			deleted.Or(ids)
		}
	}
	next := *d
	next.writesRows, next.isCompacting = d.writesRows || !d.isCompacting, false
	if err := next.add(files); err != nil {
		return nil, err
	}
	if !deleted.IsEmpty() {
		next.writesRows = true
		if err := next.delete(ctx, deleted); err != nil {
			return nil, err
		}
	}
	return &next, nil
}

// unsequenced is the sequence number of a new file, to which no committed delete applies.
const unsequenced = math.MaxInt64

// add gives d, which is a copy, some files of its default spec.
func (d *Draft) add(files []writtenFile) error {
	if len(files) == 0 {
		return nil
	}
	by, err := d.root.specOf(d.root.DefaultSpec)
	if err != nil {
		return err
	}
	m := &manifestFile{Spec: &by.ID, AddedFiles: int32(len(files)), unwritten: &manifest{spec: by}, written: files}
	d.last = &step{before: d.last}
	for _, f := range files {
		e := f.entry(d.root)
		m.unwritten.entries = append(m.unwritten.entries, e)
		m.AddedRows += f.Rows
		d.last.paths = append(d.last.paths, e.Path)
	}
	d.added = append(slices.Clip(d.added), m)
	return nil
}

// delete takes the rows that have some IDs from d, which is a copy.
func (d *Draft) delete(ctx context.Context, ids *roaring64.Bitmap) error {
	s, err := d.current(ctx)
	if err != nil {
		return err
	}
	var changes []*change
	buffer := make([]uint64, 4096)
	number := -1
	for rows := ids.ManyIterator(); ; {
		n := rows.NextMany(buffer)
		if n == 0 {
			break
		}
		for _, id := range buffer[:n] {
			if int(id/rowsPerFile) != number {
				number = int(id / rowsPerFile)
				c, err := s.changeOf(ctx, number)
				if err != nil {
					return err
				}
				changes = append(changes, c)
			}
			changes[len(changes)-1].deleted.Add(uint32(id))
		}
	}
	if err := s.noteDeletions(ctx, changes); err != nil {
		return err
	}
	for _, c := range changes {
		if earlier := d.changed[c.entry.Path]; earlier != nil {
			c.deleted.Or(earlier.deleted)
		}
		c.deleted.RunOptimize()
		c.removed = c.deleted.OrCardinality(c.seen.positions) == uint64(c.entry.rows)
	}
	d.note(changes)
	return nil
}

// note adds changes to d, which is a copy.
func (d *Draft) note(changes []*change) {
	all := make(map[string]*change, len(d.changed)+len(changes))
	maps.Copy(all, d.changed)
	for _, c := range changes {
		all[c.entry.Path] = c
	}
	d.changed = all
}

// changeOf returns an empty change to the data file that has a number in the scan's list.
func (s *scan) changeOf(ctx context.Context, number int) (*change, error) {
	data := s.list.data
	after := sort.Search(len(data), func(i int) bool { return s.list.firstFile[data[i]] > number })
	if after > 0 {
		m, err := s.manifest(ctx, data[after-1])
		if err != nil {
			return nil, err
		}
		if i := number - s.list.firstFile[data[after-1]]; i < len(m.entries) {
			return &change{entry: m.entries[i], spec: m.spec, deleted: roaring.New()}, nil
		}
	}
	return nil, pgerror.Internal("a deleted row is in file number %d, which the table does not have", number)
}

// noteDeletions gives each change what the scan's snapshot has deleted from its file.
func (s *scan) noteDeletions(ctx context.Context, changes []*change) error {
	d := &deleter{scan: s}
	files := make([]table.DataFile, len(changes))
	for i, c := range changes {
		files[i].Object = c.entry.Object
		if err := d.add(ctx, &files[i], c.spec, c.entry); err != nil {
			return err
		}
	}
	if err := d.loadPositions(ctx); err != nil {
		return err
	}
	for i, c := range changes {
		c.seen = deletions{positions: cmp.Or(files[i].Deleted, roaring.New())}
		for _, group := range files[i].EqualityDeletes {
			for _, object := range group.Files {
				c.seen.keys = append(c.seen.keys, object.Path)
			}
		}
		slices.Sort(c.seen.keys)
	}
	return nil
}

// Truncate returns the draft without any rows.
func (d *Draft) Truncate() (*Draft, error) {
	next := *d
	next.truncated, next.writesRows = true, true
	next.added, next.changed = nil, nil
	return &next, d.checkVersion()
}

// Drop returns a draft whose commit drops the table.
func (d *Draft) Drop() *Draft {
	next := *d
	next.dropped = true
	return &next
}

// Rename returns a draft whose commit gives the table another name in its namespace.
func (d *Draft) Rename(to string) (*Draft, error) {
	if d.origin != loaded || d.root != d.base || d.makesSnapshot() {
		return nil, pgerror.Unsupported("renaming Iceberg table \"%s\" in a transaction that has changed it",
			d.home.Name())
	}
	next := *d
	next.newName = to
	return &next, nil
}

func (d *Draft) makesSnapshot() bool { return d.truncated || len(d.added)+len(d.changed) > 0 }

// Discard removes what the last step of the draft has written, unless a commit may refer to
// it. A transaction calls it, when it has ended, for each draft that it has had. What cannot
// be removed is only wasted space, so there is no error.
func (d *Draft) Discard(ctx context.Context) {
	if d.last == nil || d.last.published.Swap(true) {
		return
	}
	d.root.removeFiles(ctx, d.last.paths)
	if d.origin == created && d.last.before == nil {
		_ = d.home.Drop(ctx, true)
	}
}

// removeFiles deletes files that nothing refers to, and returns how many it could not.
func (r *root) removeFiles(ctx context.Context, paths []string) (left int) {
	removed, _ := inParallel(ctx, paths, func(ctx context.Context, path string) (bool, error) {
		store, err := r.storeOf(ctx, path)
		return err == nil && store.Delete(ctx, objstore.DeleteRequest{Path: path}) == nil, nil
	})
	return len(slices.DeleteFunc(removed, func(ok bool) bool { return ok }))
}
