package sort

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func BenchmarkSort(b *testing.B) {
	const rows = 1 << 20
	for _, t := range []types.Type{types.Int8, types.Float8, types.Text} {
		r, column := rand.New(rand.NewPCG(1, 2)), vector.New(t)
		column.Reset(rows)
		for i := range rows {
			n := r.Int64N(1 << 40)
			column.Set(i, types.Value{N: n, S: fmt.Sprint("customer ", n)})
		}
		key := plan.Column{ID: 1, T: t}
		p := problem{[]plan.Column{key}, []plan.SortKey{{Column: key}}, &vector.Batch{Rows: rows, Columns: []*vector.Vector{column}}}
		for _, limit := range []int{0, 100} {
			b.Run(fmt.Sprintf("%s/limit=%d", t.Name(), limit), func(b *testing.B) {
				task := newTask(b.Context(), memory.NewPool(1<<30))
				for b.Loop() {
					if err := p.sort(task, limit).Run(func(*pipe.Thread, *vector.Batch) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
