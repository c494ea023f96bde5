package managed

import (
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// Adjacent segments are worth merging once they have so much inline, or so many files.
	dueSegments = 1024
	dueRows     = 4 * inlineRows
	dueBytes    = 4 * inlineBytes
	dueFiles    = 8
	// Merging stops short of so many rows or bytes.
	mergedRows  = 4 << 20
	mergedBytes = 64 << 20
)

// run is adjacent segments, from the newest back, that could become one file.
type run struct {
	segments                []*Segment
	rows, deleted, bytes    int64
	inlineRows, inlineBytes int64
	files                   int
}

// takes reports whether s is small enough to join. Since a file is merged only
// with about as many newer rows, a row is rewritten a logarithmic number of times.
func (r *run) takes(s *Segment) bool {
	return len(r.segments) == 0 || r.segments[0].end()-s.First <= math.MaxUint32 &&
		r.rows+s.live() <= mergedRows && r.bytes+s.Size <= mergedBytes && s.live() <= max(2*r.rows, dueRows)
}

func (r *run) add(s *Segment) {
	r.segments = append(r.segments, s)
	r.rows, r.deleted, r.bytes = r.rows+s.live(), r.deleted+s.Deleted.size(), r.bytes+s.Size
	if s.Inline == nil {
		r.files++
		return
	}
	r.inlineRows, r.inlineBytes = r.inlineRows+s.Count, r.inlineBytes+int64(s.Inline.size)
	r.bytes += int64(s.Inline.size)
}

func (r *run) due() bool {
	return len(r.segments)-r.files >= dueSegments || r.inlineRows >= dueRows || r.inlineBytes >= dueBytes ||
		r.files >= dueFiles || r.deleted >= max(inlineRows, r.rows/3)
}

// Untidy returns adjacent segments of d that are worth rewriting as one file.
// It has no rows if there are none.
func (d Data) Untidy() (part Data) {
	var r run
	for _, s := range slices.Backward(slices.Collect(d.Segments())) {
		if !r.takes(s) {
			if r.due() {
				break
			}
			r = run{}
		}
		r.add(s)
	}
	if r.due() {
		for _, s := range r.segments {
			part = part.With(s)
		}
	}
	return part
}

// Compact writes the rows of adjacent segments as one file, for [Data.Replace].
func Compact(ctx context.Context, where Files, part Data, target Target, account *memory.Account) (*Segment, error) {
	target.Columns = append(slices.Clip(target.Columns), OriginColumn)
	w := target.Writer(ctx, where.Stores)
	w.oneFile = true
	defer w.Abort()
	if err := copyRows(ctx, where, part, account, w); err != nil {
		return nil, err
	}
	written, err := w.Segments()
	if err != nil {
		return nil, err
	}
	if len(written) != 1 || written[0].Count != part.rows {
		return nil, pgerror.Internal("compaction did not find the %d rows that the log lists", part.rows)
	}
	merged, offsets := written[0], roaring.New()
	for s := range part.Segments() {
		if offsets.IsEmpty() {
			merged.First = s.First
		}
		offsets.Or(roaring.AddOffset(s.offsetsOf(s.livePositions()), uint32(s.First-merged.First)))
	}
	if int64(offsets.Maximum()) >= merged.Count {
		merged.Offsets = newBitmap(offsets)
	}
	return merged, nil
}

// copyRows gives w the rows of part in order.
func copyRows(ctx context.Context, where Files, part Data, account *memory.Account, w *Writer) error {
	def := define(where, part, w.target.Columns)
	def.ExactTypes = true
	rows, err := table.New(ctx, where.Cache, def)
	if err != nil {
		return err
	}
	req := plan.ReadRequest{Env: &function.Env{}, Memory: account, Stores: where.Stores}
	for i, f := range rows.Fields() {
		req.Fields, req.Types = append(req.Fields, i), append(req.Types, f.Type)
	}
	r, err := rows.Source().NewReader(req)
	if err != nil {
		return err
	}
	defer r.Close()
	for batch, err := range rows.Splits(ctx, plan.SplitRequest{}) {
		if err != nil {
			return err
		}
		for _, split := range batch.Splits {
			if err := copySplit(ctx, r, split, w); err != nil {
				return err
			}
		}
	}
	return nil
}

func copySplit(ctx context.Context, r plan.Reader, split plan.Split, w *Writer) error {
	open, err := r.Open(ctx, split, nil)
	if !open || err != nil {
		return err
	}
	// The scan has the locators after the stored origins, and the file gets the origins that follow from both.
	last := len(w.target.Columns) - 1
	b := &vector.Batch{Columns: make([]*vector.Vector, last+2)}
	origins := vector.New(types.Int8)
	for ctx.Err() == nil {
		b.Rows, err = r.Next()
		if b.Rows == 0 || err != nil {
			return err
		}
		for i := range b.Columns {
			if b.Columns[i], err = r.Column(i, nil); err != nil {
				return err
			}
		}
		fillOrigins(origins, b.Columns[last], b.Columns[last+1])
		b.Columns[last] = origins
		if err := w.Write(&vector.Batch{Rows: b.Rows, Columns: b.Columns[:last+1]}); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
