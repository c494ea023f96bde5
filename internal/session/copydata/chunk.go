package copydata

import (
	"context"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Chunk holds decoded rows until there are enough to be worth a file. It is a
// [plan.Table] of one split, which only its own node can read.
type Chunk struct {
	plan.BasicTable
	fields  []types.Field
	account *memory.Account
	store   *vector.Store
	limit   int
}

// NewChunk returns an empty chunk whose rows are charged to pool.
func NewChunk(pool *memory.Pool, columns []Column) *Chunk {
	c := &Chunk{account: pool.Open(), limit: int(min(pool.Limit()/32, 32<<20))}
	columnTypes := make([]types.Type, len(columns))
	for i, column := range columns {
		c.fields, columnTypes[i] = append(c.fields, types.Field{Name: column.Name, Type: column.Type}), column.Type
	}
	c.store = vector.NewStore(c.account, columnTypes)
	return c
}

// Append copies the rows of b into the chunk.
func (c *Chunk) Append(b *vector.Batch) error { return c.store.Append(b) }

// Full reports whether it is time to store the rows.
func (c *Chunk) Full() bool { return c.store.Size() >= c.limit }

// Clear drops the rows.
func (c *Chunk) Clear() { c.store.Clear() }

// Close frees the chunk's memory.
func (c *Chunk) Close() { c.account.Close() }

// Fields implements [plan.Table].
func (c *Chunk) Fields() []types.Field { return c.fields }

// Source implements [plan.Table].
func (c *Chunk) Source() plan.Source { return chunkSource{c.store} }

// Rows implements [plan.Table].
func (c *Chunk) Rows() float64 { return float64(c.store.Rows) }

// Splits implements [plan.Table].
func (c *Chunk) Splits(context.Context, plan.SplitRequest) plan.SplitBatches {
	return plan.AllAtOnce(chunkSource{c.store})
}

// chunkSource is both the source of a chunk and its only split.
type chunkSource struct{ store *vector.Store }

func (s chunkSource) Rows() int64 { return int64(s.store.Rows) }

func (s chunkSource) NewReader(req plan.ReadRequest) (plan.Reader, error) {
	all := new(vector.Batch).Pick(&s.store.Batch, req.Fields)
	return &chunkReader{all: all, run: all.Like(), picked: all.Like()}, nil
}

type chunkReader struct {
	all, run, picked *vector.Batch
	done             int
}

func (r *chunkReader) Open(context.Context, plan.Split, []plan.Bound) (bool, error) {
	r.done = 0
	return true, nil
}

func (r *chunkReader) Next() (int, error) {
	r.run.Slice(r.all, r.done, min(r.done+vector.BatchSize, r.all.Rows))
	r.done += r.run.Rows
	return r.run.Rows, nil
}

func (r *chunkReader) Column(i int, rows []int32) (*vector.Vector, error) {
	if rows == nil {
		return r.run.Columns[i], nil
	}
	r.picked.Columns[i].Gather(r.run.Columns[i], rows)
	return r.picked.Columns[i], nil
}

func (r *chunkReader) BytesRead() int64 { return 0 }

func (r *chunkReader) Close() error { return nil }
