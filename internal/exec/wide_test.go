package exec_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// TestOneBatchLargerThanMemory gives operators a batch that repeats a long value, as a join may.
func TestOneBatchLargerThanMemory(t *testing.T) {
	const width, limit = 12_000, 16 << 20
	long := strings.Repeat("x", width)
	batch := vector.NewBatch([]types.Type{types.Int4, types.Text})
	batch.Reset(vector.BatchSize)
	copy(batch.Columns[0].Int32s(), vector.AllRows(batch.Rows))
	batch.Columns[1].Fill(types.TextValue(long), batch.Rows)

	var ids plan.IDs
	input := &plan.Receive{Cols: []plan.Column{ids.Column("n", types.Int4), ids.Column("long", types.Text)}}
	copies := func() []plan.Column {
		return []plan.Column{ids.Column("n", types.Int4), ids.Column("long", types.Text)}
	}
	again := &plan.Shared{Key: 1, Cols: copies(), From: copies()}
	for name, root := range map[string]plan.Node{
		"sort":  &plan.Sort{Input: input, Keys: []plan.SortKey{{Column: input.Cols[0], Descending: true}}},
		"group": &plan.Aggregate{Input: input, Keys: input.Cols},
		"recursion": &plan.Recursive{
			Key: 1, Seed: input, SeedFrom: input.Cols, Step: again, StepFrom: again.Cols,
			Cols: again.From, Distinct: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1)
			h.task.Memory, h.task.SpillDir = memory.NewPool(limit).Open(), t.TempDir()
			defer h.task.Memory.Close()
			receive := func(*plan.Receive) pipe.Operator {
				return pipe.OperatorFunc(func(out pipe.Sink) error {
					return h.task.Serial(func(t *pipe.Thread) error { return out(t, batch) })
				})
			}
			var sum atomic.Int64
			err := exec.Run(h.task, exec.Hooks{Receive: receive}, root, func(_ *pipe.Thread, b *vector.Batch) error {
				for i := range b.Rows {
					sum.Add(b.Columns[0].Value(i).N + int64(vector.Bit(b.Columns[1].Value(i).S == long)))
				}
				return nil
			})
			if want := int64(batch.Rows * (batch.Rows + 1) / 2); err != nil || sum.Load() != want {
				t.Errorf("got the sum %d, want %d; error %v", sum.Load(), want, err)
			}
		})
	}
}
