package arrow

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/format"
	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
)

// NewReader implements [format.Format].
func (Format) NewReader(account *memory.Account) format.Reader {
	return &reader{account: account, source: batchSource{allocator: allocator{account: account}}}
}

// reader holds one record batch at a time. No run spans two.
type reader struct {
	account *memory.Account
	ctx     context.Context
	req     format.OpenRequest
	source  batchSource
	columns []*column

	batch arrow.RecordBatch
	// The batch is the part's rows from start up to end, and the run n rows from first on.
	start, end, first int64
	n                 int
}

// column converts one of the wanted columns.
type column struct {
	// read is nil until the column of the current batch is first needed.
	read     valueReader
	nester   nester
	importer sqlarrow.Importer
	whole    vector.Vector
	out      rowwise.Output
}

func (r *reader) Open(ctx context.Context, req format.OpenRequest) (bool, error) {
	if req.Path != r.req.Path {
		r.source.close()
	}
	r.ctx, r.req = ctx, req
	r.start, r.end, r.first, r.n = 0, 0, req.From, 0
	if len(req.Wanted) == 0 {
		r.end = req.To // the rows were counted when the file was described
		return true, nil
	}
	for len(r.columns) < len(req.Wanted) {
		r.columns = append(r.columns, new(column))
	}
	p, err := decodePlace(req.Part.Layout)
	if err == nil {
		err = r.source.seek(req.File, p)
	}
	return err == nil, format.Blame("Arrow", req.Path, err)
}

func (r *reader) Next() (first int64, n int, err error) {
	r.first, r.n = r.first+int64(r.n), 0
	if r.first == r.req.To {
		return 0, 0, nil
	}
	for r.end <= r.first {
		if r.ctx.Err() != nil {
			return 0, 0, context.Cause(r.ctx)
		}
		if r.batch, err = r.source.next(); err != nil {
			return 0, 0, format.Blame("Arrow", r.req.Path, err)
		}
		r.start, r.end = r.end, r.end+r.batch.NumRows()
		for _, c := range r.columns {
			c.read = nil
		}
	}
	r.n = int(min(r.end-r.first, r.req.To-r.first, vector.BatchSize))
	return r.req.Part.First + r.first, r.n, nil
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	position := r.req.Wanted[i]
	described := &r.req.Columns[position]
	v, err := r.convert(r.columns[i], position, described.Type, rows)
	if err != nil {
		return nil, format.Blame("Arrow", r.req.Path, fmt.Errorf("column \"%s\": %w", described.Name, err))
	}
	return v, nil
}

func (r *reader) convert(c *column, position int, t types.Type, rows []int32) (_ *vector.Vector, err error) {
	// An array's methods panic at an offset that lies outside its buffers.
	defer format.CatchDamage(&err)
	a, from := r.batch.Column(position), int(r.first-r.start)
	if importsInBulk(a.DataType(), t) {
		c.whole.Type, c.out.Type = t, t
		if err := c.importer.Read(&c.whole, a, from, from+r.n); err != nil || rows == nil {
			return &c.whole, err
		}
		c.out.Gather(&c.whole, rows)
		return &c.out.Vector, nil
	}
	if c.read == nil {
		c.read = c.nester.valuesOf(a, r.batch.Schema().Field(position))
	}
	if rows == nil {
		rows = vector.AllRows(r.n)
	}
	c.out.Start(t, len(rows))
	for i, row := range rows {
		v, err := c.read(from + int(row))
		if err == nil {
			err = c.out.Put(r.account, i, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return &c.out.Vector, nil
}

// importsInBulk reports whether arrays are copied as they are, or keep their dictionary.
func importsInBulk(dt arrow.DataType, t types.Type) bool {
	if encoded, ok := dt.(*arrow.DictionaryType); ok {
		id := encoded.ValueType.ID()
		return t.Is(types.KindText) && (id == arrow.STRING || id == arrow.LARGE_STRING)
	}
	return dt.ID() == arrow.INT32 || dt.ID() == arrow.INT64 || dt.ID() == arrow.FLOAT64
}

func (r *reader) Close() {
	r.source.close()
	for _, c := range r.columns {
		c.out.Free(r.account)
	}
}
