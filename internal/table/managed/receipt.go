package managed

import (
	"context"
	"encoding/json"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Receipt says what one thread has done for a [Target]. Nothing of it counts
// until the node that has the transaction adds it to a draft.
type Receipt struct {
	// Part is the target's.
	Part int
	// Count is the rows that were inserted, updated or deleted.
	Count int64
	Added []*Segment
	// Deleted has the old rows of updates too. Locked has rows that are only to be locked.
	Deleted, Locked RowSet
}

// RowSet names rows of a table in both ways.
type RowSet struct {
	// Locators are for [Data.Identify], and Origins for locks.
	Locators, Origins *RowNumbers `json:",omitempty"`
}

// RowNumbers is a set of 64-bit numbers, whose JSON form is the portable Roaring format.
type RowNumbers struct{ roaring64.Bitmap }

// MarshalText implements [encoding.TextMarshaler].
func (n *RowNumbers) MarshalText() ([]byte, error) {
	n.RunOptimize()
	text, err := n.ToBase64()
	return []byte(text), err
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (n *RowNumbers) UnmarshalText(text []byte) error {
	_, err := n.FromBase64(string(text))
	return err
}

// Empty reports whether the set has no rows.
func (s RowSet) Empty() bool { return s.Locators == nil }

func (s *RowSet) add(locators, origins []uint64) {
	if len(locators) == 0 {
		return
	}
	if s.Empty() {
		*s = RowSet{Locators: &RowNumbers{}, Origins: &RowNumbers{}}
	}
	s.Locators.AddMany(locators)
	s.Origins.AddMany(origins)
}

func (s *RowSet) merge(other RowSet) {
	switch {
	case other.Empty():
	case s.Empty():
		*s = other
	default:
		s.Locators.Or(&other.Locators.Bitmap)
		s.Origins.Or(&other.Origins.Bitmap)
	}
}

// Merge adds to r what another thread has done for the same target.
func (r *Receipt) Merge(other Receipt) {
	r.Count += other.Count
	r.Added = append(r.Added, other.Added...)
	r.Deleted.merge(other.Deleted)
	r.Locked.merge(other.Locked)
}

// ReadReceipt decodes what a writer of a [Target] yielded.
func ReadReceipt(encoded types.Value) (r Receipt, err error) {
	err = json.Unmarshal([]byte(encoded.S), &r)
	return r, err
}

// NewWriter implements [plan.Target].
func (t Target) NewWriter(ctx context.Context, req plan.WriteRequest) (plan.Writer, error) {
	rows := t.Writer(ctx, req.Stores)
	rows.memory = req.Memory
	return &changeWriter{rows: rows, receipt: Receipt{Part: t.Part}}, nil
}

// changeWriter sorts rows by their actions.
type changeWriter struct {
	rows    *Writer
	receipt Receipt

	written           []int32
	values            *vector.Batch
	locators, origins []uint64
}

func (w *changeWriter) Write(b *vector.Batch) error {
	if !w.rows.target.HasActions {
		w.receipt.Count += int64(b.Rows)
		return w.rows.Write(b)
	}
	w.note(&w.receipt.Deleted, b, 1<<plan.UpdateRow|1<<plan.DeleteRow)
	w.note(&w.receipt.Locked, b, 1<<plan.LockRow)

	w.written = w.written[:0]
	for i, action := range b.Columns[len(b.Columns)-1].Int32s() {
		if action != plan.LockRow {
			w.receipt.Count++
		}
		if action == plan.InsertRow || action == plan.UpdateRow {
			w.written = append(w.written, int32(i))
		}
	}
	if len(w.written) == 0 {
		return nil
	}
	values := &vector.Batch{Rows: b.Rows, Columns: b.Columns[:len(w.rows.target.Columns)]}
	if len(w.written) == b.Rows {
		return w.rows.Write(values)
	}
	if w.values == nil {
		w.values = values.Like()
	}
	w.values.Gather(values, w.written)
	return w.rows.Write(w.values)
}

// note adds to a set the rows whose actions have their bits set in wanted.
func (w *changeWriter) note(set *RowSet, b *vector.Batch, wanted int) {
	last := b.Columns[len(b.Columns)-3:]
	origins, locators, actions := last[0].Int64s(), last[1].Int64s(), last[2].Int32s()
	w.locators, w.origins = w.locators[:0], w.origins[:0]
	for i, action := range actions {
		if wanted>>action&1 == 1 && !last[1].IsNull(i) {
			w.locators = append(w.locators, uint64(locators[i]))
			w.origins = append(w.origins, uint64(origins[i]))
		}
	}
	set.add(w.locators, w.origins)
}

func (w *changeWriter) Finish() (_ [][]types.Value, err error) {
	if w.receipt.Added, err = w.rows.Segments(); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(w.receipt)
	return [][]types.Value{{types.BytesValue(encoded)}}, err
}

func (w *changeWriter) Abort() { w.rows.Abort() }
