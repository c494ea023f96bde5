package table

import (
	"context"
	"fmt"
	"slices"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/vector"
)

// memberReader reads a table that has members. Where a file holds one as it is, the
// reader below yields it. Otherwise that yields what holds it, and it is taken out here.
type memberReader struct {
	*reader
	taken   []vector.Vector
	encoder nested.Encoder
}

func (s *Source) newMemberReader(req plan.ReadRequest) (plan.Reader, error) {
	if s.Unnests {
		req.Fields = append(slices.Clip(req.Fields), len(s.Fields)-1)
		req.Types = append(slices.Clip(req.Types), types.Int4)
	}
	rows, err := s.newReader(req)
	if err != nil {
		return nil, err
	}
	members := &memberReader{reader: rows, taken: make([]vector.Vector, len(req.Fields))}
	if !s.Unnests {
		return members, nil
	}
	return &elementReader{memberReader: members, columns: make([]elementColumn, len(req.Fields))}, nil
}

// originOf returns where a requested column comes from in the current piece.
func (r *reader) originOf(i int) origin {
	if r.piece.Inline == nil {
		return r.outputs[i].origin
	}
	if f := &r.source.Fields[r.req.Fields[i]]; f.Kind == Member {
		return origin{held: r.source.Fields[f.Root].Type, rest: f.Path, converts: true}
	}
	return origin{}
}

func (r *memberReader) Column(i int, rows []int32) (*vector.Vector, error) {
	held, err := r.reader.Column(i, rows)
	if err != nil {
		return nil, err
	}
	return r.take(i, held, nil)
}

// take returns column i, given what holds it. For a path that has yet to step into
// a list, positions has the element to take of each row.
func (r *memberReader) take(i int, held *vector.Vector, positions []int64) (*vector.Vector, error) {
	o := r.originOf(i)
	if !o.converts {
		return held, nil
	}
	out := &r.taken[i]
	out.Type = r.req.Types[i]
	out.Reset(held.Len())
	for row := range held.Len() {
		position := 0
		if positions != nil {
			position = int(positions[row])
		}
		v, err := r.takeValue(&o, held.Value(row), position, out.Type)
		if err != nil {
			return nil, fmt.Errorf("column \"%s\": %w", r.source.Fields[r.req.Fields[i]].Name, r.blameFile(err))
		}
		out.Set(row, v)
	}
	return out, nil
}

func (r *memberReader) takeValue(o *origin, held types.Value, position int, t types.Type) (types.Value, error) {
	if held.Null {
		return held, nil
	}
	doc, err := r.encoder.Encode(o.held, held)
	if err != nil {
		return types.Null, err
	}
	return nested.Read(doc, o.rest, position, t)
}

func (r *memberReader) blameFile(err error) error {
	if r.piece.Inline != nil {
		return err
	}
	return fmt.Errorf("file \"%s\": %w; %s", r.binding.file.Path, err, format.RefreshAdvice)
}

// elementReader yields a row for each element of a list. A run of the reader below,
// whose rows are the parents, becomes any number of its own runs.
type elementReader struct {
	*memberReader
	columns []elementColumn

	// lengths has the length of each parent's list, and remaining the parents that are
	// not deleted and have yet to be finished. The first of those has done so many elements.
	lengths   []int32
	remaining []int32
	done      int32
	// The parent at index passed starts at the element next, as the format numbers them.
	passed int32
	next   int64

	// The current run lies among the n elements from first on. Each row has an offset
	// among them, a parent, and a position in its list.
	first            int64
	n                int
	offsets, parents []int32
	positions        []int64

	pickedRows      []int32
	pickedPositions []int64
}

// elementColumn is the state of one requested column.
type elementColumn struct {
	// ofParents has a row for each parent, or is nil until that is needed.
	ofParents *vector.Vector
	out       vector.Vector
}

func (r *elementReader) Open(ctx context.Context, split plan.Split, bounds []plan.Bound) (bool, error) {
	r.remaining = nil
	return r.reader.Open(ctx, split, bounds)
}

func (r *elementReader) Next() (int, error) {
	for {
		if n := r.nextElements(); n > 0 {
			return n, nil
		}
		if n, err := r.reader.Next(); n == 0 || err != nil {
			return 0, err
		}
		if err := r.startParents(); err != nil {
			return 0, err
		}
		if err := context.Cause(r.ctx); err != nil {
			return 0, err
		}
	}
}

func (r *elementReader) startParents() error {
	for i := range r.columns {
		r.columns[i].ofParents = nil
	}
	last := len(r.columns) - 1
	lengths, err := r.column(last, vector.AllRows(r.reader.n))
	if err == nil {
		lengths, err = r.take(last, lengths, nil)
	}
	if err != nil {
		return err
	}
	r.lengths = append(r.lengths[:0], lengths.Int32s()...)
	for i, null := range lengths.Nulls {
		r.lengths[i] *= int32(1 - vector.Bit(null))
	}
	r.remaining, r.done, r.passed, r.next = r.inRun(nil), 0, 0, 0
	if o := r.originOf(last); o.path != nil && len(o.rest) == 0 {
		r.next = r.parts.(format.ListReader).FirstElement(r.outputs[last].index)
	}
	return nil
}

// nextElements moves to the next run within the current parents, and returns its length.
func (r *elementReader) nextElements() int {
	offsets := vector.Sized(r.offsets, vector.BatchSize)
	parents := vector.Sized(r.parents, vector.BatchSize)
	positions := vector.Sized(r.positions, vector.BatchSize)
	rows := 0
	for ; len(r.remaining) > 0; r.remaining, r.done = r.remaining[1:], 0 {
		parent := r.remaining[0]
		for ; r.passed < parent; r.passed++ {
			r.next += int64(r.lengths[r.passed])
		}
		if rows == 0 {
			r.first = r.next + int64(r.done)
		}
		offset, done, length := r.next+int64(r.done)-r.first, r.done, r.lengths[parent]
		for ; done < length && offset < vector.BatchSize; done, offset, rows = done+1, offset+1, rows+1 {
			offsets[rows], parents[rows], positions[rows] = int32(offset), parent, int64(done)
		}
		if done < length {
			r.done = done
			break
		}
	}
	r.offsets, r.parents, r.positions = offsets[:rows], parents[:rows], positions[:rows]
	if rows > 0 {
		r.n = int(offsets[rows-1]) + 1
	}
	return rows
}

func (r *elementReader) Column(i int, rows []int32) (*vector.Vector, error) {
	c := &r.columns[i]
	if r.source.Fields[r.req.Fields[i]].Path.Find(nested.Ordinal) >= 0 {
		c.out.Type = types.Int8
		positions := pick(&r.pickedPositions, r.positions, rows)
		c.out.Reset(len(positions))
		for j, position := range positions {
			c.out.Int64s()[j] = position + 1
		}
		return &c.out, nil
	}
	if r.originOf(i).path.Find(nested.Each) >= 0 {
		return r.readElements(i, pick(&r.pickedRows, r.offsets, rows))
	}
	if c.ofParents == nil {
		var err error
		if c.ofParents, err = r.column(i, vector.AllRows(r.reader.n)); err != nil {
			return nil, err
		}
	}
	c.out.Type = c.ofParents.Type
	c.out.Gather(c.ofParents, pick(&r.pickedRows, r.parents, rows))
	return r.take(i, &c.out, pick(&r.pickedPositions, r.positions, rows))
}

func (r *elementReader) readElements(i int, offsets []int32) (*vector.Vector, error) {
	out := &r.outputs[i]
	held, err := r.parts.(format.ListReader).Elements(out.index, r.first, r.n, offsets)
	if err == nil {
		held, err = r.cast(out, held, out.origin.heldType(r.req.Types[i]))
	}
	if err != nil {
		return nil, err
	}
	return r.take(i, held, nil)
}

// pick returns the given rows of all, where nil means every row.
func pick[T any](scratch *[]T, all []T, rows []int32) []T {
	if rows == nil {
		return all
	}
	*scratch = vector.Sized(*scratch, len(rows))
	vector.Gather(*scratch, all, rows)
	return *scratch
}
