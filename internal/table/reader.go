package table

import (
	"context"
	"fmt"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/table/evolve"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Source implements [plan.Source]. Its fields are those of a [Definition].
type Source struct {
	Format  string
	Options map[string]string
	Fields  []Field
	ByName  bool
	Remote  bool
	// Unnests says that a row is an element of a list, whose length is the last field.
	Unnests bool

	// cache stays on its node. Another puts its own here with [Cache.Link].
	cache *Cache
}

// NewReader implements [plan.Source].
func (s *Source) NewReader(req plan.ReadRequest) (plan.Reader, error) {
	if n := len(s.Fields); n > 0 && s.Fields[n-1].Kind == Member {
		return s.newMemberReader(req)
	}
	return s.newReader(req)
}

func (s *Source) newReader(req plan.ReadRequest) (*reader, error) {
	footers, err := s.cache.Footers(req.Stores, s.Format, s.Options)
	if err != nil {
		return nil, err
	}
	return &reader{
		source: s, req: req, footers: footers, parts: footers.format.NewReader(req.Memory),
		matcher: NewMatcher(s.Fields, s.ByName), outputs: make([]output, len(req.Fields)),
	}, nil
}

// reader runs a format's reader over a split's pieces, and adds what a table
// has and a file lacks: constants, wider types, row IDs and deleted rows.
type reader struct {
	source  *Source
	req     plan.ReadRequest
	footers *Footers
	parts   format.Reader
	matcher *Matcher
	outputs []output

	ctx    context.Context
	bounds []plan.Bound
	// pending are the split's pieces that have yet to be opened. The parts of one
	// whose footer has just been read wait in expanded, and come first.
	pending, expanded []Piece
	piece             *Piece // nil at the end of the split
	deleted           roaring.IntPeekable
	shuffle           shuffle
	keySets           []*keySet

	// batch holds the split's files, if they are remote.
	batch     *readahead.Batch
	ownsBatch bool

	file    countingFile
	binding binding // of the file that is open, if one is
	open    format.OpenRequest

	// The current run is n rows from position first on. If live is not empty, it
	// lists those of them that are not deleted.
	first        int64
	n            int
	live, picked []int32
}

// output makes one of the requested columns.
type output struct {
	origin origin
	index  int // among the columns that the format reads
	caster evolve.Caster
	made   vector.Vector
}

// countingFile counts the bytes that one thread reads.
type countingFile struct {
	objstore.Reader
	bytes int64
}

func (f *countingFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.Reader.ReadAt(p, offset)
	f.bytes += int64(n)
	return n, err
}

func (r *reader) Open(ctx context.Context, split plan.Split, bounds []plan.Bound) (bool, error) {
	s, ok := split.(*Split)
	if !ok {
		return false, pgerror.Internal("a table of files cannot read a split of type %T", split)
	}
	r.ctx, r.pending, r.expanded = ctx, s.Pieces, nil
	r.bounds = append(r.bounds[:0], bounds...)
	if err := r.fetchFor(s); err != nil {
		return false, err
	}
	err := r.nextPiece()
	return r.piece != nil, err
}

// nextPiece opens the next piece that the bounds admit, if there is one.
func (r *reader) nextPiece() error {
	r.piece = nil
	for r.piece == nil {
		queue := &r.expanded
		if len(*queue) == 0 {
			queue = &r.pending
		}
		if len(*queue) == 0 {
			return nil
		}
		p := &(*queue)[0]
		*queue = (*queue)[1:]
		if err := r.openPiece(p); err != nil {
			return err
		}
	}
	return nil
}

// openPiece makes p the current piece, unless it is ruled out or has to be expanded first.
func (r *reader) openPiece(p *Piece) error {
	if p.Inline != nil {
		r.piece, r.deleted, r.first, r.n = p, nil, 0, 0
		return nil
	}
	b, err := r.matcher.bind(p.File)
	if err != nil || !b.admits(p.Part, r.bounds) {
		return err
	}
	if p.Part == nil {
		return r.expand(*p)
	}
	if err := r.openFile(b); err != nil {
		return err
	}
	r.open.Part, r.open.From, r.open.To = b.withMembers(p.Part), p.From, p.To
	r.open.Bounds = b.ownBounds(r.open.Bounds[:0], r.bounds)
	admitted, err := r.parts.Open(r.ctx, r.open)
	if err != nil || !admitted {
		return err
	}
	r.piece, r.deleted = p, nil
	if p.File.PositionID != 0 {
		return r.shuffle.deleted.reset(r.req.Memory, p.Deleted)
	}
	deleted, err := r.deletedIn(p)
	if deleted != nil {
		r.deleted = deleted.Iterator()
	}
	return err
}

// expand queues the parts of a piece whose footer was left to this node.
func (r *reader) expand(p Piece) error {
	footer, cached := r.footers.Cached(p.File.object())
	if !cached {
		// The load may be another thread's, which could be waiting for this one's slot.
		err := r.wait(func() (err error) {
			if p.File.Size == 0 {
				if p.File, err = r.footers.stat(r.ctx, *p.File); err != nil {
					return err
				}
			}
			footer, err = r.readFooter(p.File)
			return err
		})
		if err != nil {
			return err
		}
	}
	r.expanded = p.appendParts(nil, footer)
	if !r.isRemote(p.File) {
		return nil
	}
	return r.source.Prefetch(r.ctx, r.prefetchRequest(&Split{Pieces: r.expanded}))
}

func (r *reader) wait(work func() error) error {
	if r.req.Wait == nil {
		return work()
	}
	return r.req.Wait(work)
}

func (r *reader) openFile(b binding) error {
	if b.file == r.binding.file {
		return nil
	}
	// The pieces of one file share no header once they have travelled.
	if r.binding.file == nil || r.binding.file.openRequest() != b.file.openRequest() {
		r.closeFile()
		store, err := r.footers.store(r.ctx, b.file.Path)
		if err != nil {
			return err
		}
		r.open.Expect = nil
		if r.isRemote(b.file) {
			file := r.batch.Open(store, b.file.openRequest())
			r.file.Reader, r.open.Expect = file, file.Expect
		} else if r.file.Reader, err = store.Open(r.ctx, b.file.openRequest()); err != nil {
			return err
		}
	}
	r.binding = b
	r.open.File, r.open.Path, r.open.Columns = &r.file, b.file.Path, b.columns()
	r.open.Wanted, r.open.Types = r.open.Wanted[:0], r.open.Types[:0]
	for i, field := range r.req.Fields {
		out := &r.outputs[i]
		out.origin, out.index = b.origin(field), len(r.open.Wanted)
		if out.origin.kind == fromColumn {
			r.open.Wanted = append(r.open.Wanted, out.origin.column)
			r.open.Types = append(r.open.Types, out.origin.heldType(r.req.Types[i]))
		}
	}
	return r.wantPositions()
}

func (r *reader) closeFile() {
	if r.binding.file != nil {
		r.file.Close()
		r.binding = binding{}
	}
}

func (r *reader) Next() (int, error) {
	for r.piece != nil {
		if err := r.nextRun(); err != nil {
			return 0, err
		}
		if r.n == 0 {
			if err := r.nextPiece(); err != nil {
				return 0, err
			}
		} else if n := r.dropDeleted(); n > 0 {
			return n, nil
		}
	}
	return 0, nil
}

func (r *reader) nextRun() (err error) {
	if r.piece.Inline == nil {
		if r.first, r.n, err = r.parts.Next(); r.n == 0 || err != nil {
			return err
		}
		return r.readPositions()
	}
	r.first += int64(r.n)
	r.n = int(min(r.piece.To-r.first, vector.BatchSize))
	return nil
}

// dropDeleted returns the number of the run's rows that remain.
func (r *reader) dropDeleted() int {
	r.live = r.live[:0]
	if r.piece.Deleted != nil && r.piece.File.PositionID != 0 {
		return r.dropShuffled()
	}
	if r.deleted == nil || r.first > math.MaxUint32 {
		return r.n
	}
	r.deleted.AdvanceIfNeeded(uint32(r.first))
	next := int32(0) // the first row that is not dealt with
	for r.deleted.HasNext() && int64(r.deleted.PeekNext()) < r.first+int64(r.n) {
		gone := int32(int64(r.deleted.Next()) - r.first)
		r.live = append(r.live, vector.AllRows(r.n)[next:gone]...)
		next = gone + 1
	}
	if next == 0 {
		return r.n
	}
	r.live = append(r.live, vector.AllRows(r.n)[next:]...)
	return len(r.live)
}

// inRun translates rows among the live ones into rows of the run.
func (r *reader) inRun(rows []int32) []int32 {
	switch {
	case len(r.live) > 0 && rows == nil:
		return r.live
	case len(r.live) > 0:
		r.picked = vector.Sized(r.picked, len(rows))
		vector.Gather(r.picked, r.live, rows)
		return r.picked
	case rows == nil:
		return vector.AllRows(r.n)
	}
	return rows
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	return r.column(i, r.inRun(rows))
}

// column takes rows of the run, deleted or not. For a member it may yield only what holds that.
func (r *reader) column(i int, rows []int32) (*vector.Vector, error) {
	o := r.originOf(i)
	out, t := &r.outputs[i], o.heldType(r.req.Types[i])
	out.made.Type = t
	switch {
	case r.piece.Inline != nil:
		out.made.Reset(len(rows))
		run, field := r.piece.Inline[r.first:], r.req.Fields[i]
		if o.converts {
			field = r.source.Fields[field].Root
		}
		for j, row := range rows {
			out.made.Set(j, run[row][field])
		}
	case out.origin.kind == fromColumn:
		out.caster.Lossless = r.binding.fields[r.req.Fields[i]].Lossless
		return r.readColumn(out, t, rows)
	case out.origin.kind == fromPosition && r.binding.file.PositionID != 0:
		out.made.Reset(len(rows))
		ids := out.made.Int64s()
		for j, row := range rows {
			ids[j] = r.shuffledID(row)
		}
	case out.origin.kind == fromPosition:
		out.made.Reset(len(rows))
		ids, first := out.made.Int64s(), r.binding.file.FirstRowID+r.first
		for j, row := range rows {
			ids[j] = first + int64(row)
		}
	default:
		value, err := out.origin.constant(t)
		if err != nil {
			return nil, err
		}
		out.made.Fill(value, len(rows))
	}
	return &out.made, nil
}

func (r *reader) readColumn(out *output, t types.Type, rows []int32) (*vector.Vector, error) {
	v, err := r.parts.Column(out.index, rows)
	if err != nil {
		return nil, err
	}
	return r.cast(out, v, t)
}

func (r *reader) cast(out *output, v *vector.Vector, t types.Type) (*vector.Vector, error) {
	var err error
	if out.origin.reshape != nil {
		v, err = out.caster.Reshape(v, out.origin.reshape)
	} else {
		v, err = out.caster.Cast(v, t)
	}
	if err != nil {
		column := &r.open.Columns[out.origin.column]
		return nil, fmt.Errorf("file \"%s\": column \"%s%s\": %w", r.open.Path, column.Name, column.Path, err)
	}
	return v, nil
}

func (r *reader) BytesRead() int64 { return r.file.bytes }

func (r *reader) Close() error {
	r.parts.Close()
	r.shuffle.deleted.free(r.req.Memory)
	r.keepKeySets(nil)
	r.closeBatch()
	return nil
}
