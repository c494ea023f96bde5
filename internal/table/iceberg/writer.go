package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

const (
	// parallelUploads is how many finished files of one writer may be on their way to the store.
	parallelUploads = 4
	// cleanUpTime bounds the removal of files that nothing will refer to.
	cleanUpTime = 30 * time.Second
)

// NewWriter implements [plan.Target].
func (t Target) NewWriter(ctx context.Context, req plan.WriteRequest) (plan.Writer, error) {
	folder := table.UsualSpelling(t.Folder)
	store, err := req.Stores.Resolve(ctx, objstore.ResolveRequest{Location: folder, Options: t.Options})
	if err != nil {
		return nil, err
	}
	w := &writer{target: t, store: store, life: ctx, deleted: roaring64.New(), isGrouped: t.Groups() != nil}
	w.memory = req.Memory
	w.uploads, w.failed = errgroup.WithContext(ctx)
	w.uploads.SetLimit(parallelUploads)
	return w, nil
}

// writer turns one thread's rows into data files. It has one open at a time, since its
// caller gives it the rows of a partition together, with their key in a last column.
type writer struct {
	target    Target
	store     objstore.Store
	life      context.Context
	memory    *memory.Account
	isGrouped bool

	count   int64
	deleted *roaring64.Bitmap
	open    *openFile
	// files are those that have ended. They are complete once uploads has been waited for.
	files   []*writtenFile
	uploads *errgroup.Group
	failed  context.Context

	stored   []int32
	ids      []uint64
	gathered *vector.Batch
	run      *vector.Batch
	flat     vector.Vector
}

// openFile is a data file that is being written.
type openFile struct {
	writtenFile
	key     []byte
	object  objstore.Writer
	encoder *parquet.Writer
	meters  []meter
}

func (w *writer) Write(b *vector.Batch) error {
	w.count += int64(b.Rows)
	if w.target.HasActions {
		if b = w.withoutDeletes(b); b == nil {
			return nil
		}
	}
	if !w.isGrouped {
		return w.writeRun(b, nil)
	}
	if w.run == nil {
		w.run = b.Like()
	}
	keys := b.Columns[len(b.Columns)-1].Flat(&vector.Vector{})
	for from, to := 0, 0; from < b.Rows; from = to {
		for to < b.Rows && bytes.Equal(keys.Bytes(to), keys.Bytes(from)) {
			to++
		}
		w.run.Slice(b, from, to)
		if err := w.writeRun(w.run, keys.Bytes(from)); err != nil {
			return err
		}
	}
	return nil
}

// withoutDeletes notes the old rows that a batch replaces, and returns its new ones, or nil.
func (w *writer) withoutDeletes(b *vector.Batch) *vector.Batch {
	last := len(b.Columns) - 1 - vector.Bit(w.isGrouped)
	ids, actions := b.Columns[last-1], b.Columns[last]
	w.stored, w.ids = w.stored[:0], w.ids[:0]
	for i := range b.Rows {
		action := actions.Value(i).N
		if action == plan.UpdateRow || action == plan.DeleteRow {
			w.ids = append(w.ids, uint64(ids.Value(i).N))
		}
		if action == plan.InsertRow || action == plan.UpdateRow {
			w.stored = append(w.stored, int32(i))
		}
		if action == plan.LockRow {
			w.count--
		}
	}
	w.deleted.AddMany(w.ids)
	switch len(w.stored) {
	case 0:
		return nil
	case b.Rows:
		return b
	}
	if w.gathered == nil {
		w.gathered = b.Like()
	}
	w.gathered.Gather(b, w.stored)
	return w.gathered
}

// writeRun writes rows of one partition.
func (w *writer) writeRun(b *vector.Batch, key []byte) error {
	if w.open != nil && (!bytes.Equal(w.open.key, key) || w.open.encoder.Size() >= w.target.FileBytes) {
		w.endFile()
	}
	if w.failed.Err() != nil {
		return context.Cause(w.failed)
	}
	if w.open == nil {
		if err := w.startFile(key); err != nil {
			return err
		}
	}
	values := &vector.Batch{Rows: b.Rows, Columns: slices.Clone(b.Columns[:len(w.target.Columns)])}
	for i, v := range values.Columns {
		c := &w.target.Columns[i]
		if err := w.examine(c, &w.open.meters[i], v); err != nil {
			return err
		}
		if c.Type.IsNested() && v.Type != c.Type { // A query's shape may have narrower members.
			values.Columns[i] = new(*v.Flat(&vector.Vector{}))
			values.Columns[i].Type = c.Type
		}
	}
	w.open.Rows += int64(b.Rows)
	return w.open.encoder.Write(values)
}

// examine measures some values of a column, and fails if the table cannot hold one.
func (w *writer) examine(c *TargetColumn, m *meter, v *vector.Vector) error {
	if len(c.Members) == 0 {
		m.add(c.Type, v.Flat(&w.flat))
		return m.check(c)
	}
	if !c.needsWalk() {
		return nil
	}
	for row := range v.Len() {
		if err := c.checkValue(v.Value(row)); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) startFile(key []byte) (err error) {
	t := &w.target
	f := &openFile{key: slices.Clone(key), meters: make([]meter, len(t.Columns))}
	f.Path, f.Partition, f.Order = newPath(t.Folder, "", ".parquet"), valuesOfKey(key), t.Order
	if f.object, err = w.store.Create(w.life, objstore.CreateRequest{Path: table.UsualSpelling(f.Path)}); err != nil {
		return err
	}
	w.open = f
	fields := parquetFields(t.Columns)
	for _, position := range t.SortedBy {
		fields[position].Sorted = true
	}
	if f.encoder, err = parquet.NewExportWriter(f.object, fields, t.Compression); err != nil {
		return err
	}
	f.encoder.ChargeTo(w.memory)
	return nil
}

// endFile finishes the open file while the next is begun, since a table may have many small partitions.
func (w *writer) endFile() {
	f := w.open
	w.open = nil
	for i := range w.target.Columns {
		if c := &w.target.Columns[i]; len(c.Members) == 0 {
			f.Metrics = append(f.Metrics, f.meters[i].metrics(c))
		}
	}
	done := new(f.writtenFile)
	w.files = append(w.files, done)
	closeErr := f.encoder.Close()
	w.uploads.Go(func() error {
		defer f.object.Abort()
		if closeErr != nil {
			return closeErr
		}
		object, err := f.object.Commit()
		done.Size = object.Size
		return err
	})
}

func (w *writer) Finish() (_ [][]types.Value, err error) {
	if w.open != nil {
		w.endFile()
	}
	if err := w.uploads.Wait(); err != nil {
		w.Abort()
		return nil, err
	}
	r := receipt{Part: w.target.Part, Count: w.count}
	for _, f := range w.files {
		r.Files = append(r.Files, *f)
	}
	if !w.deleted.IsEmpty() {
		w.deleted.RunOptimize()
		if r.DeletedIDs, err = w.deleted.ToBytes(); err != nil {
			return nil, err
		}
	}
	encoded, err := json.Marshal(r)
	return [][]types.Value{{types.BytesValue(encoded)}}, err
}

// Abort removes the writer's files, as far as it can. Nothing will refer to those that stay.
func (w *writer) Abort() {
	if w.open != nil {
		w.open.object.Abort()
	}
	_ = w.uploads.Wait()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(w.life), cleanUpTime)
	defer cancel()
	for _, f := range w.files {
		if w.store.Delete(ctx, objstore.DeleteRequest{Path: table.UsualSpelling(f.Path)}) != nil {
			return
		}
	}
}
