package memory

import (
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

func TestSplitsHoldEveryRowOnceInOrder(t *testing.T) {
	for _, c := range []struct{ rows, atLeast, splits int }{
		{0, 8, 0}, {3, 8, 3}, {5000, 0, 1}, {5000, 8, 8}, {splitRows + 1, 0, 2},
	} {
		rows := make([][]types.Value, c.rows)
		for i := range rows {
			rows[i] = []types.Value{types.Null, types.IntValue(i)}
		}
		table := New([]types.Field{{Name: "a", Type: types.Text}, {Name: "b", Type: types.Int8}}, rows)
		batch, err := plan.FirstBatch(table.Splits(t.Context(), plan.SplitRequest{AtLeast: c.atLeast}))
		splits := batch.Splits
		if err != nil || len(splits) != c.splits {
			t.Fatalf("%+v: got %d splits, %v", c, len(splits), err)
		}
		r, _ := table.Source().NewReader(plan.ReadRequest{Fields: []int{1}, Types: []types.Type{types.Int8}})
		next := int64(0)
		for _, split := range splits {
			if ok, err := r.Open(t.Context(), split, nil); !ok || err != nil {
				t.Fatalf("%+v: Open gave %v, %v", c, ok, err)
			}
			for n, _ := r.Next(); n > 0; n, _ = r.Next() {
				column, _ := r.Column(0, nil)
				for _, got := range column.Int64s() {
					if got != next {
						t.Fatalf("%+v: got row %d, want %d", c, got, next)
					}
					next++
				}
			}
		}
		if next != int64(c.rows) {
			t.Errorf("%+v: read %d rows", c, next)
		}
	}
}
