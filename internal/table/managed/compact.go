package managed

import (
	"context"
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

// offsetColumn is the last in the file of a shuffled segment. It holds each row's ID less the segment's first.
//
// Sorted rows could instead have been given new IDs, but then compaction would
// conflict with every transaction that changes one. And the log cannot hold the
// order, which takes several bytes for each row.
var offsetColumn = Column{ID: OriginColumn.ID + 1, Name: "$offset", Type: types.Int4, Unique: true}

// Rows gives batches to take, until they end or that fails.
type Rows func(take func(*vector.Batch) error) error

// Sorter returns some rows sorted by the columns at the given positions.
type Sorter func(rows Rows, columns []types.Type, keys []int) Rows

// Compaction is the rewriting of adjacent segments as one file.
type Compaction struct {
	Files  Files
	Part   Data
	Target Target
	Memory *memory.Account
	// Sort is needed only if the target is sorted.
	Sort Sorter
}

// Run writes the file, and returns its segment for [Data.Replace].
func (c Compaction) Run(ctx context.Context) (*Segment, error) {
	segments := slices.Collect(c.Part.Segments())
	shuffled := len(c.Target.SortedBy) > 0 || slices.ContainsFunc(segments, func(s *Segment) bool { return s.Shuffled })
	source := &partReader{Compaction: c, first: segments[0].First, shuffled: shuffled}
	var rows Rows = func(take func(*vector.Batch) error) error { return source.read(ctx, take) }

	target := c.Target
	target.Columns = append(slices.Clip(target.Columns), OriginColumn)
	if shuffled {
		target.Columns = append(target.Columns, offsetColumn)
	}
	if len(target.SortedBy) > 0 {
		rows = c.Sort(rows, typesOf(target.Columns), target.SortKeys())
	}
	w := target.Writer(ctx, c.Files.Stores)
	w.oneFile, w.memory = true, c.Memory
	defer w.Abort()
	if err := rows(w.Write); err != nil {
		return nil, err
	}
	written, err := w.Segments()
	if err != nil {
		return nil, err
	}
	if len(written) != 1 || written[0].Count != c.Part.rows {
		return nil, pgerror.Internal("compaction did not find the %d rows that the log lists", c.Part.rows)
	}

	merged, offsets := written[0], roaring.New()
	merged.First, merged.Shuffled = source.first, shuffled
	for _, s := range segments {
		offsets.Or(roaring.AddOffset(s.offsetsOf(s.livePositions()), uint32(s.First-merged.First)))
	}
	if int64(offsets.Maximum()) >= merged.Count {
		merged.Offsets = newBitmap(offsets)
	}
	return merged, nil
}

func typesOf(columns []Column) []types.Type {
	list := make([]types.Type, len(columns))
	for i, c := range columns {
		list[i] = c.Type
	}
	return list
}

// partReader reads the rows of a compaction as its file will hold them: with
// their origins and, if that is shuffled, their offsets from first.
type partReader struct {
	Compaction
	first    uint64
	shuffled bool

	ids []uint64
}

func (p *partReader) read(ctx context.Context, take func(*vector.Batch) error) error {
	def := define(p.Files, p.Part, append(slices.Clip(p.Target.Columns), OriginColumn))
	def.ExactTypes = true
	rows, err := table.New(ctx, p.Files.Cache, def)
	if err != nil {
		return err
	}
	req := plan.ReadRequest{Env: &function.Env{}, Memory: p.Memory, Stores: p.Files.Stores}
	for i, f := range rows.Fields() {
		req.Fields, req.Types = append(req.Fields, i), append(req.Types, f.Type)
	}
	r, err := rows.Source().NewReader(req)
	if err != nil {
		return err
	}
	defer r.Close()
	for batch, err := range rows.Splits(ctx, plan.SplitRequest{Keys: p.shuffled}) {
		if err != nil {
			return err
		}
		for _, split := range batch.Splits {
			if err := p.readSplit(ctx, r, split, take); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partReader) readSplit(
	ctx context.Context, r plan.Reader, split plan.Split, take func(*vector.Batch) error,
) error {
	open, err := r.Open(ctx, split, nil)
	if !open || err != nil {
		return err
	}
	// The scan has the locators after the stored origins, and the file gets the origins that follow from both.
	own := len(p.Target.Columns)
	columns := make([]*vector.Vector, own+2)
	origins, offsets := vector.New(types.Int8), vector.New(types.Int4)
	for ctx.Err() == nil {
		rows, err := r.Next()
		if rows == 0 || err != nil {
			return err
		}
		for i := range columns {
			if columns[i], err = r.Column(i, nil); err != nil {
				return err
			}
		}
		fillOrigins(origins, columns[own], columns[own+1])
		b := &vector.Batch{Rows: rows, Columns: append(columns[:own], origins)}
		if p.shuffled {
			if err := p.identify(r.(plan.KeyedReader), origins, offsets); err != nil {
				return err
			}
			b.Columns = append(b.Columns, offsets)
		}
		if err := take(b); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// identify sets the offsets of the current run. In a shuffled segment a row's
// locator is its ID, so an origin that equals that need not be stored.
func (p *partReader) identify(r plan.KeyedReader, origins, offsets *vector.Vector) (err error) {
	if p.ids, err = r.AppendKeys(p.ids[:0]); err != nil {
		return err
	}
	offsets.Reset(len(p.ids))
	numbers, stored := offsets.Int32s(), origins.Int64s()
	for i, id := range p.ids {
		numbers[i] = int32(id - p.first)
		if uint64(stored[i]) == id {
			origins.Set(i, types.Null)
		}
	}
	return nil
}
