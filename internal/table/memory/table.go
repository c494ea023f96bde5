// Package memory makes a table of rows that are already in memory.
//
// [New] gives one that any node can scan, because its splits carry their rows.
// [Local] and [Lazy] give ones that are scanned only on the node that planned
// the statement, as system views must be.
package memory

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// splitRows is the most rows in a split.
const splitRows = 1 << 16

// Table is a [plan.Table] over rows of values, which nobody may change.
type Table struct {
	plan.BasicTable
	fields   []types.Field
	source   plan.Source
	estimate float64
	load     func(context.Context) ([][]types.Value, error)
}

// New returns a table of rows, each of which has a value for every field.
func New(fields []types.Field, rows [][]types.Value) *Table {
	load := func(context.Context) ([][]types.Value, error) { return rows, nil }
	return &Table{fields: fields, source: Source{}, estimate: float64(len(rows)), load: load}
}

// Local is like [New], but the rows never leave this node.
func Local(fields []types.Field, rows [][]types.Value) *Table {
	t := New(fields, rows)
	t.source = localSource{}
	return t
}

// Lazy is like [Local], but calls load for the rows each time a scan starts.
func Lazy(fields []types.Field, estimate float64, load func(context.Context) ([][]types.Value, error)) *Table {
	return &Table{fields: fields, source: localSource{}, estimate: estimate, load: load}
}

// Fields implements plan.Table.
func (t *Table) Fields() []types.Field { return t.fields }

// Source implements plan.Table.
func (t *Table) Source() plan.Source { return t.source }

// Rows implements plan.Table.
func (t *Table) Rows() float64 { return t.estimate }

// Splits implements plan.Table.
func (t *Table) Splits(ctx context.Context, req plan.SplitRequest) plan.SplitBatches {
	rows, err := t.load(ctx)
	if err != nil {
		return plan.FailedSplits(err)
	}
	return plan.AllAtOnce(Cut(rows, req.AtLeast)...)
}

// Cut returns splits of about one size that hold rows in order. There are at
// least so many of them, as far as there are rows.
func Cut(rows [][]types.Value, atLeast int) []plan.Split {
	n := min(len(rows), max(atLeast, (len(rows)+splitRows-1)/splitRows))
	splits := make([]plan.Split, n)
	for i := range splits {
		first, end := i*len(rows)/n, (i+1)*len(rows)/n
		splits[i] = Split{Values: slices.Clip(rows[first:end]), First: first}
	}
	return splits
}
