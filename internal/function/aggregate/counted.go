package aggregate

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// ofCounts returns the twin of an aggregate that needs some ranks among the values of its last
// argument. The twin takes those values in order, each with one more argument that says how many
// rows it stands for. So a cluster can count equal values where they are, and send only the counts.
func ofCounts(f function.Func, finish func(first types.Value, values ordered) (types.Value, error)) *function.Func {
	value := len(f.Args) - 1
	return &function.Func{
		Name: f.Name + " of counts", Args: append(slices.Clip(f.Args), types.Int8), Result: f.Result,
		Resolve: plannerOnly,
		Aggregate: Collect(func(_ *function.Call, rows Rows) (types.Value, error) {
			first := rows.Value(0, 0)
			rows = rows.withoutNulls(value)
			values := &countedRows{rows: rows, value: value, counts: rows.columns[value+1].Int64s()}
			for row := range rows.Len() {
				values.total += values.countOf(row)
			}
			return finish(first, values)
		}),
	}
}

// countedRows are sorted rows, each of which stands for many.
type countedRows struct {
	rows   Rows
	value  int
	counts []int64
	total  int
	// row is the one last asked for, and rank the first that it stands for. The next is mostly near.
	row, rank int
}

func (r *countedRows) countOf(row int) int { return int(r.counts[r.rows.rows[row]]) }

func (r *countedRows) Len() int         { return r.total }
func (r *countedRows) Type() types.Type { return r.rows.columns[r.value].Type }

func (r *countedRows) At(rank int) types.Value {
	for rank < r.rank {
		r.row--
		r.rank -= r.countOf(r.row)
	}
	for rank >= r.rank+r.countOf(r.row) {
		r.rank += r.countOf(r.row)
		r.row++
	}
	return r.rows.Value(r.row, r.value)
}
