package managed

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/table/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Split implements [plan.Split]. Its parts are read in order.
type Split struct {
	// Source reads the parts that are in files.
	Source *files.Source
	Parts  []Part
}

// Part is either some of the files or some rows, of which the first segment starts at First.
type Part struct {
	Files *files.Split
	Rows  [][]types.Value
	First uint64
}

// Rows implements [plan.Split].
func (s Split) Rows() (rows int64) {
	for _, p := range s.Parts {
		if rows += int64(len(p.Rows)); p.Files != nil {
			rows += p.Files.Rows()
		}
	}
	return rows
}

// inOrder returns one split with all the rows of splits, as they were inserted.
func inOrder(splits []Split) Split {
	whole := Split{Source: splits[0].Source}
	for _, s := range splits {
		p := s.Parts[0]
		if p.Files == nil {
			whole.Parts = append(whole.Parts, p)
			continue
		}
		for i, piece := range p.Files.Pieces {
			tag := piece.File.Origins[len(piece.File.Origins)-1].Value
			whole.Parts = append(whole.Parts, Part{First: uint64(tag.N), Files: &files.Split{Pieces: p.Files.Pieces[i : i+1]}})
		}
	}
	slices.SortStableFunc(whole.Parts, func(a, b Part) int { return cmp.Compare(a.First, b.First) })
	return whole
}

// Source implements [plan.Source].
type Source struct {
	// Locator is the position of the last field.
	Locator int
	// Remote says that the table has files, in a remote store.
	Remote bool
}

// NewReader implements [plan.Source].
func (s Source) NewReader(req plan.ReadRequest) (plan.Reader, error) {
	inline, err := memory.Source{}.NewReader(req)
	return &reader{req: req, locator: s.Locator, inline: inline, locators: vector.New(types.Int8)}, err
}

// IsRemote implements [plan.Prefetcher].
func (s Source) IsRemote() bool { return s.Remote }

// Prefetch implements [plan.Prefetcher].
func (s Source) Prefetch(ctx context.Context, req plan.PrefetchRequest) error {
	split, _ := req.Split.(Split)
	filed := &files.Split{}
	for _, p := range split.Parts {
		if p.Files != nil {
			filed.Pieces = append(filed.Pieces, p.Files.Pieces...)
		}
	}
	if len(filed.Pieces) == 0 {
		return nil
	}
	req.Split, req.Bounds = filed, withoutField(req.Bounds, s.Locator)
	return split.Source.Prefetch(ctx, req)
}

// reader hands each part of a split to the reader for its kind.
type reader struct {
	req           plan.ReadRequest
	locator       int
	inline, filed plan.Reader
	locators      *vector.Vector

	ctx     context.Context // of the open split
	source  *files.Source
	bounds  []plan.Bound
	rest    []Part
	current plan.Reader
}

func (r *reader) Open(ctx context.Context, split plan.Split, bounds []plan.Bound) (bool, error) {
	s, ok := split.(Split)
	if !ok {
		return false, pgerror.Internal("a managed table cannot read a split of type %T", split)
	}
	r.ctx, r.source, r.bounds, r.rest = ctx, s.Source, withoutField(bounds, r.locator), s.Parts
	return r.advance()
}

// advance opens the next part that the bounds allow, and reports whether there is one.
func (r *reader) advance() (open bool, err error) {
	for !open && err == nil && len(r.rest) > 0 {
		open, err = r.openPart(r.rest[0])
		r.rest = r.rest[1:]
	}
	return open, err
}

func (r *reader) openPart(p Part) (_ bool, err error) {
	if p.Files == nil {
		r.current = r.inline
		return r.inline.Open(r.ctx, memory.Split{Values: p.Rows}, nil)
	}
	if r.filed == nil {
		// Files give a position in place of the locator, and their tag after it.
		req := r.req
		if slices.Contains(req.Fields, r.locator) {
			req.Fields, req.Types = append(slices.Clip(req.Fields), r.locator+1), append(slices.Clip(req.Types), types.Int8)
		}
		if r.filed, err = r.source.NewReader(req); err != nil {
			return false, err
		}
	}
	r.current = r.filed
	return r.filed.Open(r.ctx, p.Files, r.bounds)
}

func (r *reader) Next() (int, error) {
	for {
		if n, err := r.current.Next(); n > 0 || err != nil {
			return n, err
		}
		if open, err := r.advance(); !open || err != nil {
			return 0, err
		}
	}
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	column, err := r.current.Column(i, rows)
	if err != nil || r.req.Fields[i] != r.locator || r.current == r.inline {
		return column, err
	}
	tags, err := r.filed.Column(len(r.req.Fields), rows)
	if err != nil {
		return nil, err
	}
	r.locators.Reset(column.Len())
	locators, firsts := r.locators.Int64s(), tags.Int64s()
	for j, position := range column.Int64s() {
		locators[j] = firsts[j] + position
	}
	return r.locators, nil
}

func (r *reader) BytesRead() int64 {
	if r.filed == nil {
		return 0
	}
	return r.filed.BytesRead()
}

func (r *reader) Close() error {
	if r.filed == nil {
		return r.inline.Close()
	}
	return errors.Join(r.inline.Close(), r.filed.Close())
}
