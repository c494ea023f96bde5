package managed

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

const (
	// A writer that gets no more than this keeps the rows inline.
	inlineRows  = vector.BatchSize
	inlineBytes = 256 << 10
	// A file ends once it has this much.
	fileRows  = 16 << 20
	fileBytes = 256 << 20
)

// Target is a [plan.Target] whose writers make segments. Each receipt is one
// bytea, for [ReadReceipt].
type Target struct {
	// The files go in Folder, and their names start with Prefix.
	Folder, Prefix string
	Columns        []Column
	// SortedBy has the IDs of the columns by which a writer's caller has sorted its rows.
	SortedBy []int32
	// Part tells the target from the others of its statement.
	Part int
	// HasActions says that a row's last three columns are the origin and the
	// locator of an old row, and an action. Otherwise every row is inserted.
	HasActions bool
}

// SortKeys returns the positions of the columns of SortedBy.
func (t Target) SortKeys() (positions []int) {
	for _, id := range t.SortedBy {
		positions = append(positions, slices.IndexFunc(t.Columns, func(c Column) bool { return c.ID == id }))
	}
	return positions
}

// Writer turns batches into segments. Either Segments or Abort ends it.
type Writer struct {
	ctx    context.Context
	target Target
	stores *objstore.Resolver
	// memory, if not nil, is charged for the file's buffers.
	memory *memory.Account
	// oneFile asks for just that, however few or many rows there are.
	oneFile bool
	done    []*Segment

	inline  Inline
	file    *Segment // being written, through these:
	object  objstore.Writer
	encoder *parquet.Writer
	stats   collector
}

// Writer returns a writer for this node.
func (t Target) Writer(ctx context.Context, stores *objstore.Resolver) *Writer {
	return &Writer{ctx: ctx, target: t, stores: stores, inline: Inline{columns: t.Columns}}
}

// Write adds rows that have just the target's columns.
func (w *Writer) Write(b *vector.Batch) error {
	if w.file == nil {
		if !w.oneFile && len(w.inline.rows)+b.Rows <= inlineRows && w.inline.size+sizeOf(b) <= inlineBytes {
			return w.keep(b)
		}
		if err := w.startFile(b); err != nil {
			return err
		}
	}
	if err := w.encode(b); err != nil || w.oneFile || w.file.Count < fileRows && w.encoder.Size() < fileBytes {
		return err
	}
	return w.endFile()
}

func sizeOf(b *vector.Batch) (size int) {
	for _, column := range b.Columns {
		size += 4 * b.Rows
		for i := 0; i < b.Rows && column.Type.Layout() == types.LayoutBytes; i++ {
			size += len(column.Value(i).S)
		}
	}
	return size
}

func (w *Writer) keep(b *vector.Batch) error {
	var encoder nested.Encoder
	w.inline.size += sizeOf(b)
	for i := range b.Rows {
		row := make([]types.Value, len(b.Columns))
		for j, column := range b.Columns {
			v := column.Value(i)
			// A nested value must not change when it later moves to a file, which has all its fields.
			if c := &w.target.Columns[j]; c.Type.IsNested() && !v.Null {
				var err error
				if v, err = encoder.Conform(c.Type, jsonb.Value(v.S), &types.Settings{}); err != nil {
					return fmt.Errorf("column \"%s\": %w", c.Name, err)
				}
			}
			row[j] = v.Clone()
		}
		w.inline.rows = append(w.inline.rows, row)
	}
	return nil
}

// startFile starts a file for batches like b, with the rows kept so far.
func (w *Writer) startFile(b *vector.Batch) error {
	name := w.target.Prefix + rand.Text()[:12] + ".parquet"
	location := objstore.Join(w.target.Folder, name)
	store, err := w.stores.Resolve(w.ctx, objstore.ResolveRequest{Location: location})
	if err != nil {
		return err
	}
	if w.object, err = store.Create(w.ctx, objstore.CreateRequest{Path: location, Private: true}); err != nil {
		return err
	}
	fields := make([]parquet.Field, len(w.target.Columns))
	for i, c := range w.target.Columns {
		fields[i] = parquet.Field{Name: c.Name, ID: c.ID, Type: c.Type, Unique: c.Unique, Sought: c.Sought}
		fields[i].Sorted = slices.Contains(w.target.SortedBy, c.ID)
	}
	if len(fields) == 0 {
		fields = append(fields, parquet.Field{Name: placeholder, Type: types.Bool})
	}
	if w.encoder, err = parquet.NewWriter(w.object, fields); err != nil {
		return err
	}
	w.encoder.ChargeTo(w.memory)
	w.stats = newCollector(w.target.Columns)
	kept := w.inline.rows
	w.file, w.inline = &Segment{File: name, SortedBy: w.target.SortedBy}, Inline{columns: w.target.Columns}
	if len(kept) == 0 {
		return nil
	}
	first := b.Like()
	first.Reset(len(kept))
	for i, row := range kept {
		for j, value := range row {
			first.Columns[j].Set(i, value)
		}
	}
	return w.encode(first)
}

// A Parquet file must have a column, so a table of none gets this one, of NULLs.
const placeholder = "placeholder"

func (w *Writer) encode(b *vector.Batch) error {
	if len(b.Columns) == 0 {
		nulls := vector.New(types.Bool)
		nulls.Fill(types.Null, b.Rows)
		b = &vector.Batch{Rows: b.Rows, Columns: []*vector.Vector{nulls}}
	}
	w.file.Count += int64(b.Rows)
	w.stats.add(b)
	return w.encoder.Write(b)
}

func (w *Writer) endFile() error {
	if err := w.encoder.Close(); err != nil {
		return err
	}
	object, err := w.object.Commit()
	if err != nil {
		return err
	}
	w.file.Size = object.Size
	w.file.Stats, err = w.stats.finish(w.ctx, w.stores, object)
	w.done, w.file = append(w.done, w.file), nil
	return err
}

// Segments makes the rows durable, and returns them in order.
func (w *Writer) Segments() ([]*Segment, error) {
	defer w.Abort()
	if w.file != nil {
		if err := w.endFile(); err != nil {
			return nil, err
		}
	}
	if len(w.inline.rows) > 0 {
		return append(w.done, &Segment{Count: int64(len(w.inline.rows)), Inline: new(w.inline)}), nil
	}
	return w.done, nil
}

// Abort discards the file being written. Clean-up finds those that were finished.
func (w *Writer) Abort() {
	if w.object != nil {
		w.object.Abort()
	}
}
