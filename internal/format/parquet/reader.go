package parquet

import (
	"bytes"
	"context"
	"fmt"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// reader implements [format.Reader].
type reader struct {
	source
	path    string
	columns []*column // the first len(req.Wanted) are in use
	origin  int64     // the position in the file of the row group's first row
	bounded column    // the one that prune is looking at

	// The current run is n rows from first on, and the spans are still to come.
	first int64
	n     int
	spans []span
}

// span is the rows of a row group from one position up to another.
type span struct{ from, to int64 }

// column is one of a file's columns, ready to read.
type column struct {
	layout  []byte
	sqlType types.Type
	tree    *tree
	metas   []chunkMeta

	flat   flatColumn
	nested nestedColumn
}

// describe parses the layouts that the footer left, unless the schema is unchanged.
func (c *column) describe(described *format.Column, chunk *format.Chunk) (err error) {
	if c.tree == nil || !bytes.Equal(c.layout, described.Layout) || !c.sqlType.Equal(described.Type) {
		if c.tree, err = parseLayout(described); err != nil {
			return err
		}
		c.layout, c.sqlType = described.Layout, described.Type
	}
	c.metas = c.metas[:0]
	for rest := chunk.Layout; len(c.metas) < len(c.tree.leaves); {
		r := thrift.NewReader(rest)
		if c.metas, rest = append(c.metas, readChunkMeta(&r)), rest[r.Offset():]; r.Err() != nil {
			return r.Err()
		}
	}
	return nil
}

func (c *column) open(s *source, described *format.Column, chunk *format.Chunk, inTable types.Type) error {
	if err := c.describe(described, chunk); err != nil {
		return err
	}
	if c.tree.holdsVariant() {
		return pgerror.Unsupported("Parquet's type VARIANT").WithHint("Leave the column out, or write it as JSON.")
	}
	if c.tree.flat() {
		return c.flat.open(s, c.tree.leaves[0], &c.metas[0], &chunk.Stats, inTable)
	}
	return c.nested.open(s, c.tree, c.metas)
}

func (r *reader) Open(ctx context.Context, req format.OpenRequest) (bool, error) {
	r.ctx, r.file, r.path, r.origin = ctx, req.File, req.Path, req.Part.First
	r.spans = append(r.spans[:0], span{req.From, req.To})
	for i := range req.Bounds {
		if err := r.prune(&req, &req.Bounds[i]); err != nil {
			return false, r.blame(req.Columns[req.Bounds[i].Field].Name, err)
		}
		if len(r.spans) == 0 {
			return false, nil
		}
	}
	for i, position := range req.Wanted {
		if i == len(r.columns) {
			r.columns = append(r.columns, new(column))
		}
		described, chunk := &req.Columns[position], &req.Part.Chunks[position]
		if err := r.columns[i].open(&r.source, described, chunk, req.Types[i]); err != nil {
			return false, r.blame(req.Columns[position].Name, err)
		}
	}
	err := r.prepare(&req)
	return err == nil, err
}

func (r *reader) Next() (first int64, n int, err error) {
	for len(r.spans) > 0 && r.spans[0].from == r.spans[0].to {
		r.spans = r.spans[1:]
	}
	if len(r.spans) == 0 {
		return 0, 0, nil
	}
	s := &r.spans[0]
	r.first, r.n = s.from, int(min(s.to-s.from, vector.BatchSize))
	s.from += int64(r.n)
	return r.origin + r.first, r.n, nil
}

func (r *reader) Column(i int, rows []int32) (v *vector.Vector, err error) {
	c := r.columns[i]
	if c.tree.flat() {
		v, err = c.flat.read(r.first, r.n, rows)
	} else {
		v, err = c.nested.read(r.first, r.n, rows)
	}
	if err != nil {
		return nil, r.blame(c.tree.name, err)
	}
	return v, nil
}

func (r *reader) blame(column string, err error) error {
	return blame(r.path, fmt.Errorf("column \"%s\": %w", column, err))
}

func (r *reader) Close() {
	for _, c := range r.columns {
		c.flat.close()
		c.nested.close()
	}
	r.scratch.free(r.account)
}
