package files

import (
	"context"
	"fmt"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Source implements [plan.Source].
type Source struct {
	Format  string
	Options map[string]string
	// Types are those of all the table's fields.
	Types  []types.Type
	Remote bool
}

// NewReader implements [plan.Source].
func (s *Source) NewReader(req plan.ReadRequest) (plan.Reader, error) { return s.newReader(req) }

func (s *Source) newReader(req plan.ReadRequest) (*reader, error) {
	f, err := formatNamed(s.Format, s.Options)
	if err != nil {
		return nil, err
	}
	return &reader{source: s, req: req, parts: f.NewReader(req.Memory), outputs: make([]output, len(req.Fields))}, nil
}

// reader runs a format's reader over a split's pieces, and adds what a table
// has and a file lacks: constants, wider types and deleted rows.
type reader struct {
	source  *Source
	req     plan.ReadRequest
	parts   format.Reader
	outputs []output

	ctx     context.Context
	bounds  []plan.Bound
	pending []Piece
	piece   *Piece // nil at the end of the split
	deleted []int64

	// batch holds the split's files, if they are remote.
	batch     *readahead.Batch
	ownsBatch bool

	file    countingFile
	binding *Binding // of the file that is open
	open    format.OpenRequest

	// The current run is n rows of the file from first on. If live is not
	// empty, it lists those of them that are not deleted.
	first        int64
	n            int
	live, picked []int32
}

// output makes one of the requested columns.
type output struct {
	caster
	index int // among the columns that the format reads
	made  vector.Vector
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
	r.ctx, r.pending, r.bounds = ctx, s.Pieces, append(r.bounds[:0], bounds...)
	if err := r.fetchFor(s); err != nil {
		return false, err
	}
	err := r.nextPiece()
	return r.piece != nil, err
}

// nextPiece opens the next piece that the bounds admit, if there is one.
func (r *reader) nextPiece() error {
	for r.piece = nil; r.piece == nil && len(r.pending) > 0; r.pending = r.pending[1:] {
		p := &r.pending[0]
		if !p.File.admits(p.Part, r.source.Types, r.bounds) {
			continue
		}
		if err := r.openFile(p.File); err != nil {
			return err
		}
		r.open.Part, r.open.From, r.open.To = p.Part, p.From, p.To
		r.open.Bounds = p.File.ownBounds(r.open.Bounds[:0], r.source.Types, r.bounds)
		admitted, err := r.parts.Open(r.ctx, r.open)
		if err != nil {
			return err
		}
		if admitted {
			r.piece, r.deleted = p, p.Deleted
		}
	}
	return nil
}

func (r *reader) openFile(b *Binding) error {
	if b == r.binding {
		return nil
	}
	r.closeFile()
	store, err := r.req.Stores.Resolve(r.ctx, objstore.ResolveRequest{Location: b.Path, Options: r.source.Options})
	if err != nil {
		return err
	}
	if r.source.Remote {
		file := r.batch.Open(store, b.object())
		r.file.Reader, r.open.Expect = file, file.Expect
	} else if r.file.Reader, err = store.Open(r.ctx, b.object()); err != nil {
		return err
	}
	r.binding = b
	r.open.File, r.open.Path, r.open.Columns, r.open.Wanted = &r.file, b.Path, b.Columns, r.open.Wanted[:0]
	r.open.Types = r.open.Types[:0]
	for i, field := range r.req.Fields {
		if o := &b.Origins[field]; o.Kind == OriginColumn {
			r.outputs[i].index, r.open.Wanted = len(r.open.Wanted), append(r.open.Wanted, o.Column)
			r.open.Types = append(r.open.Types, r.req.Types[i])
		}
	}
	return nil
}

func (r *reader) closeFile() {
	if r.binding != nil {
		r.file.Close()
		r.binding = nil
	}
}

func (r *reader) Next() (n int, err error) {
	for n == 0 && r.piece != nil && err == nil {
		if r.first, r.n, err = r.parts.Next(); err == nil && r.n == 0 {
			err = r.nextPiece()
		} else if err == nil {
			n = r.dropDeleted()
		}
	}
	return n, err
}

// dropDeleted returns the number of the run's rows that remain.
func (r *reader) dropDeleted() int {
	for len(r.deleted) > 0 && r.deleted[0] < r.first {
		r.deleted = r.deleted[1:]
	}
	r.live = r.live[:0]
	if len(r.deleted) == 0 || r.deleted[0] >= r.first+int64(r.n) {
		return r.n
	}
	for row := range int32(r.n) {
		if len(r.deleted) > 0 && r.deleted[0] == r.first+int64(row) {
			r.deleted = r.deleted[1:]
		} else {
			r.live = append(r.live, row)
		}
	}
	return len(r.live)
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	switch {
	case len(r.live) > 0 && rows == nil:
		rows = r.live
	case len(r.live) > 0:
		r.picked = vector.Sized(r.picked, len(rows))
		vector.Gather(r.picked, r.live, rows)
		rows = r.picked
	case rows == nil:
		rows = vector.AllRows(r.n)
	}
	out, t, origin := &r.outputs[i], r.req.Types[i], &r.binding.Origins[r.req.Fields[i]]
	out.made.Type = t
	switch origin.Kind {
	case OriginColumn:
		v, err := r.parts.Column(out.index, rows)
		if err != nil {
			return nil, err
		}
		if v, err = out.cast(v, t); err != nil {
			return nil, fmt.Errorf("file \"%s\": column \"%s\": %w", r.binding.Path, r.binding.Columns[origin.Column].Name, err)
		}
		return v, nil
	case OriginPosition:
		out.made.Reset(len(rows))
		positions := out.made.Int64s()
		for j, row := range rows {
			positions[j] = r.first + int64(row)
		}
		return &out.made, nil
	default:
		v, err := origin.constant(t)
		out.made.Fill(v, len(rows))
		return &out.made, err
	}
}

func (r *reader) BytesRead() int64 { return r.file.bytes }

func (r *reader) Close() error {
	r.parts.Close()
	r.closeBatch()
	return nil
}
