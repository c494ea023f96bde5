package table

import (
	"context"
	"math"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

// ReadFile visits all the rows of one file, a batch at a time, as the fields of a definition,
// whose manifest is not used. It is for a table format whose metadata is in such files.
func (c *Cache) ReadFile(
	ctx context.Context, def Definition, file objstore.Object, visit func(columns []*vector.Vector) error,
) error {
	account := memory.NewPool(math.MaxInt32).Open()
	defer account.Close()
	req := plan.ReadRequest{Memory: account, Stores: def.Stores}
	for i := range def.Fields {
		req.Fields = append(req.Fields, i)
	}
	return newTable(c, def).source.eachRun(ctx, req, wholeFile(file), func(_ int64, columns []*vector.Vector) error {
		return visit(columns)
	})
}

func wholeFile(file objstore.Object) Piece {
	return Piece{File: &FileHeader{Path: file.Path, Version: file.Version, Size: file.Size}, Shares: 1}
}

// eachRun visits the runs of a piece that has no deleted rows, each with the position of its first.
// The requested fields are read in their own types.
func (s *Source) eachRun(
	ctx context.Context, req plan.ReadRequest, p Piece, visit func(first int64, columns []*vector.Vector) error,
) error {
	req.Types = nil
	for _, field := range req.Fields {
		req.Types = append(req.Types, s.Fields[field].Type)
	}
	rows, err := s.newReader(req)
	if err != nil {
		return err
	}
	defer rows.Close()
	r := memberReader{reader: rows, taken: make([]vector.Vector, len(req.Fields))}
	if _, err := r.Open(ctx, &Split{Pieces: []Piece{p}}, nil); err != nil {
		return err
	}
	columns := make([]*vector.Vector, len(req.Fields))
	for context.Cause(ctx) == nil {
		if n, err := r.Next(); n == 0 || err != nil {
			return err
		}
		for i := range columns {
			if columns[i], err = r.Column(i, nil); err != nil {
				return err
			}
		}
		if err := visit(r.first, columns); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
