package memory

import (
	"context"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Split carries its rows with it.
type Split struct {
	Values [][]types.Value
	// First is the position in the table of the first row.
	First int
}

// Rows implements plan.Split.
func (s Split) Rows() int64 { return int64(len(s.Values)) }

// Source reads a [Split], on any node.
type Source struct{}

// NewReader implements plan.Source.
func (Source) NewReader(req plan.ReadRequest) (plan.Reader, error) {
	return &reader{fields: req.Fields, columns: vector.NewBatch(req.Types).Columns}, nil
}

// localSource is a Source by another name, which no node registers for travel.
type localSource struct{ Source }

type reader struct {
	fields    []int
	columns   []*vector.Vector
	run, rest [][]types.Value
	end       int // the position in the table of the row after the run
}

func (r *reader) Open(_ context.Context, split plan.Split, _ []plan.Bound) (bool, error) {
	inline, ok := split.(Split)
	if !ok {
		return false, pgerror.Internal("a table in memory cannot read a split of type %T", split)
	}
	r.rest, r.end = inline.Values, inline.First
	return true, nil
}

func (r *reader) Next() (int, error) {
	n := min(len(r.rest), vector.BatchSize)
	r.run, r.rest = r.rest[:n], r.rest[n:]
	r.end += n
	return n, nil
}

// AppendKeys implements [plan.KeyedReader]. A row's key is its position.
func (r *reader) AppendKeys(keys []uint64) ([]uint64, error) {
	for position := r.end - len(r.run); position < r.end; position++ {
		keys = append(keys, uint64(position))
	}
	return keys, nil
}

func (r *reader) Column(i int, rows []int32) (*vector.Vector, error) {
	if rows == nil {
		rows = vector.AllRows(len(r.run))
	}
	column, field := r.columns[i], r.fields[i]
	column.Reset(len(rows))
	for j, row := range rows {
		column.Set(j, r.run[row][field])
	}
	return column, nil
}

func (r *reader) BytesRead() int64 { return 0 }

func (r *reader) Close() error { return nil }
