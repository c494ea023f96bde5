package export

import (
	"context"
	"fmt"
	"sort"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files/layout"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

// fileBytes is the size at which a file ends.
const fileBytes = 256 << 20

// Target implements [plan.Target]. Its rows have the format's columns, and then the keys.
type Target struct {
	Folder, Job string
	Encoding    Encoding
	// Keys names the columns that become folders.
	Keys []string
	// Extension ends the name of each file.
	Extension string
	// StoreOptions say how to reach Folder.
	StoreOptions map[string]string
}

// NewWriter implements [plan.Target].
func (t Target) NewWriter(ctx context.Context, req plan.WriteRequest) (plan.Writer, error) {
	store, err := req.Stores.Resolve(ctx, objstore.ResolveRequest{Location: t.Folder, Options: t.StoreOptions})
	if err != nil {
		return nil, err
	}
	w := t.newWriter(ctx, req.Env, store)
	w.memory = req.Memory
	// The sign goes up before the claim is checked, and a job that fails gives up its
	// claim before it looks for signs. So it waits for every writer that could still add a file.
	w.sign = objstore.Join(t.Folder, writerPrefix+w.name)
	if err = store.Put(context.WithoutCancel(ctx), objstore.PutRequest{Path: w.sign}); err == nil {
		err = w.claim().check(ctx)
	}
	if err != nil {
		w.Abort()
	}
	return w, err
}

func (t Target) newWriter(ctx context.Context, env *function.Env, store objstore.Store) *writer {
	name := t.Job + "-" + randomName(8)
	return &writer{Target: t, ctx: ctx, env: env, store: store, name: name, key: make([]types.Value, len(t.Keys))}
}

// writer fills one file at a time, and starts another when the keys change.
type writer struct {
	Target
	ctx   context.Context
	env   *function.Env
	store objstore.Store
	// memory, if not nil, is charged for the files' buffers.
	memory *memory.Account
	// name sets this writer's files apart. They sort in the order of their rows.
	name string
	// sign is the path of the marker that says that this writer is at work, if it has one.
	sign string
	// detach keeps a cancellation from reaching the current file. It reports false if it is too late.
	detach func() bool

	file     *File
	path     string
	key      []types.Value
	run      *vector.Batch
	receipts [][]types.Value
}

func (w *writer) claim() claim { return claim{store: w.store, folder: w.Folder, id: w.Job} }

func (w *writer) Write(b *vector.Batch) error {
	stored := &vector.Batch{Rows: b.Rows, Columns: b.Columns[:len(w.Encoding.Columns)]}
	keys := b.Columns[len(stored.Columns):][:len(w.Keys)]
	for from, to := 0, 0; from < b.Rows; from = to {
		if w.file == nil || w.file.written.bytes >= fileBytes || !w.hasKey(keys, from) {
			if err := w.next(keys, from); err != nil {
				return err
			}
		}
		// The rows of a key come together.
		to = from + 1 + sort.Search(b.Rows-from-1, func(i int) bool { return !w.hasKey(keys, from+1+i) })
		run := stored
		if to-from < b.Rows {
			if w.run == nil {
				w.run = stored.Like()
			}
			run = w.run
			run.Slice(stored, from, to)
		}
		if err := w.file.Write(run); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) hasKey(keys []*vector.Vector, row int) bool {
	for i, column := range keys {
		if a, b := column.Value(row), w.key[i]; a.Null != b.Null || !a.Null && types.Compare(column.Type, a, b) != 0 {
			return false
		}
	}
	return true
}

// next starts a file in the folder of a row's keys.
func (w *writer) next(keys []*vector.Vector, row int) error {
	if err := w.end(); err != nil {
		return err
	}
	folder := w.Folder
	for i, column := range keys {
		w.key[i] = column.Value(row).Clone()
		folder = objstore.Join(folder, layout.PartitionFolder(w.Keys[i], column.Type, w.key[i]))
	}
	return w.start(folder)
}

func (w *writer) start(folder string) (err error) {
	name := fmt.Sprintf("%s%s-%05d%s", layout.PartPrefix, w.name, len(w.receipts), w.Extension)
	w.path = objstore.Join(folder, name)
	ctx, cancel := context.WithCancel(context.WithoutCancel(w.ctx))
	w.detach = context.AfterFunc(w.ctx, cancel)
	if w.file, err = w.Encoding.Create(ctx, w.env, w.store, w.path); err != nil {
		return err
	}
	w.file.ChargeTo(w.memory)
	return nil
}

func (w *writer) end() error {
	if w.file == nil {
		return nil
	}
	// A node that was given up for lost must add nothing to a finished folder.
	if err := w.claim().check(w.ctx); err != nil {
		return err
	}
	// A request that was broken off could still take effect, after the job has cleaned up.
	if !w.detach() {
		return context.Cause(w.ctx)
	}
	rows, err := w.file.Commit()
	if err == nil {
		w.file, w.receipts = nil, append(w.receipts, []types.Value{types.TextValue(w.path), types.IntValue(rows)})
	}
	return err
}

func (w *writer) Finish() ([][]types.Value, error) {
	defer w.Abort()
	err := w.end()
	return w.receipts, err
}

func (w *writer) Abort() {
	if w.file != nil {
		w.file.Abort()
	}
	if w.sign != "" {
		// A sign that stays only makes a failed job wait, and then abandon its files.
		_ = w.store.Delete(context.WithoutCancel(w.ctx), objstore.DeleteRequest{Path: w.sign})
	}
}
