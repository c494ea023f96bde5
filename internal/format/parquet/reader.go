package parquet

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/parquet/internal/thrift"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// reader implements [format.Reader] and [format.ListReader].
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
	// longestRun is the most rows in a run.
	longestRun int64
}

// span is the rows of a row group from one position up to another.
type span struct{ from, to int64 }

// column is one of a file's columns, or a part of one, ready to read.
type column struct {
	layout  []byte
	sqlType types.Type // of the whole
	tree    *tree
	selection
	// metas has one for each leaf of the selection.
	metas []chunkMeta

	flat    flatColumn
	nested  nestedColumn
	lengths lengthColumn
}

// describe parses the layouts that the footer left, unless the schema is unchanged.
func (c *column) describe(described *format.Column, chunk *format.Chunk) (err error) {
	whole := cmp.Or(described.Whole, described.Type)
	if c.tree == nil || !bytes.Equal(c.layout, described.Layout) || !c.sqlType.Equal(whole) {
		if c.tree, err = parseLayout(described); err != nil {
			return err
		}
		c.layout, c.sqlType = described.Layout, whole
	}
	c.metas = c.metas[:0]
	for rest := chunk.Layout; len(c.metas) < len(c.tree.leaves); {
		r := thrift.NewReader(rest)
		if c.metas, rest = append(c.metas, readChunkMeta(&r)), rest[r.Offset():]; r.Err() != nil {
			return r.Err()
		}
	}
	if c.selection, err = c.tree.selectPath(described.Path, c.metas); err != nil {
		return err
	}
	for i, position := range c.leaves {
		c.metas[i] = c.metas[position]
	}
	c.metas = c.metas[:len(c.leaves)]
	return nil
}

// isFlat reports whether the column is one leaf that has a slot for each row.
func (c *column) isFlat() bool { return c.kind == selectsLeaf && c.elements == levels{} }

func (c *column) firstLeaf() *leaf { return c.tree.leaves[c.leaves[0]] }

func (c *column) open(s *source, described *format.Column, chunk *format.Chunk, inTable types.Type) error {
	if err := c.describe(described, chunk); err != nil {
		return err
	}
	switch c.kind {
	case selectsLeaf:
		err := c.flat.open(s, c.firstLeaf(), &c.metas[0], &chunk.Stats, inTable)
		c.flat.leastLevel = c.elements.definition
		return err
	case selectsLengths:
		return c.lengths.open(s, c.firstLeaf(), &c.metas[0], &c.selection)
	}
	return c.nested.open(s, c.tree, &c.selection, c.metas, described.Type)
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
	r.longestRun = longestRun(r.columns[:len(req.Wanted)], req.Part.Rows)
	err := r.prepare(&req)
	return err == nil, err
}

// longestRun shortens the runs of wide rows, since a run holds on to all the pages that it touches.
func longestRun(columns []*column, rows int64) int64 {
	const runBytes = 8 << 20
	width := 1.0
	for _, c := range columns {
		for i := range c.metas {
			width += float64(max(c.metas[i].uncompressed, 0)) / float64(max(rows, 1))
		}
	}
	return int64(max(1, min(runBytes/width, vector.BatchSize)))
}

func (r *reader) Next() (first int64, n int, err error) {
	for len(r.spans) > 0 && r.spans[0].from == r.spans[0].to {
		r.spans = r.spans[1:]
	}
	if len(r.spans) == 0 {
		return 0, 0, nil
	}
	s := &r.spans[0]
	r.first, r.n = s.from, int(min(s.to-s.from, r.longestRun))
	s.from += int64(r.n)
	return r.origin + r.first, r.n, nil
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	return r.Elements(i, r.first, r.n, rows)
}

func (r *reader) FirstElement(i int) int64 { return r.columns[i].lengths.firstElement }

func (r *reader) Elements(i int, first int64, n int, rows []int32) (v *vector.Vector, err error) {
	c := r.columns[i]
	switch c.kind {
	case selectsLeaf:
		v, err = c.flat.read(first, n, rows)
	case selectsLengths:
		v, err = c.lengths.read(first, n, rows)
	default:
		v, err = c.nested.read(first, n, rows)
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
		c.lengths.close()
	}
	r.scratch.free(r.account)
}
