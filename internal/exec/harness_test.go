package exec_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/function/builtin"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/vectortest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type row = []types.Value

// harness feeds operators random rows, in batches of odd sizes and forms and
// from several threads.
type harness struct {
	*rand.Rand
	task   *pipe.Task
	ids    plan.IDs
	inputs [][]*vector.Batch
}

func newHarness(t *testing.T, seed uint64) *harness {
	r := rand.New(rand.NewPCG(seed, 0))
	return &harness{Rand: r, task: &pipe.Task{
		Context: t.Context(), Env: &function.Env{Functions: builtin.Table()},
		Memory: memory.NewPool(math.MaxInt64).Open(), Scheduler: pipe.NewScheduler(1 + r.IntN(3)),
	}}
}

func (h *harness) randomType() types.Type { return vectortest.Types[h.IntN(len(vectortest.Types))] }

// input returns a node of n random rows, and those rows.
func (h *harness) input(n, distinct int, columns ...types.Type) (*plan.Receive, []row) {
	node, rows := &plan.Receive{Stage: len(h.inputs)}, make([]row, n)
	var values [][]types.Value
	for i, t := range columns {
		node.Cols, values = append(node.Cols, h.ids.Column("c", t)), append(values, vectortest.Values(h.Rand, t, n, distinct))
		for r := range rows {
			rows[r] = append(rows[r], values[i][r])
		}
	}
	var batches []*vector.Batch
	for from := 0; from < n; {
		b := &vector.Batch{Rows: min(n-from, []int{1, 7, 100, vector.BatchSize}[h.IntN(4)])}
		for i, t := range columns {
			b.Columns = append(b.Columns, vectortest.Vector(h.Rand, t, values[i][from:from+b.Rows]))
		}
		batches, from = append(batches, b), from+b.Rows
	}
	h.inputs = append(h.inputs, batches)
	return node, rows
}

func (h *harness) run(root plan.Node) ([]row, error) {
	defer h.task.Memory.Close()
	receive := func(n *plan.Receive) pipe.Operator {
		return pipe.OperatorFunc(func(out pipe.Sink) error {
			batches := h.inputs[n.Stage]
			return h.task.Each(len(batches), func(t *pipe.Thread, i int) error { return out(t, batches[i]) })
		})
	}
	var mu sync.Mutex
	var rows []row
	err := exec.Run(h.task, exec.Hooks{Receive: receive}, root, func(_ *pipe.Thread, b *vector.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		for i := range b.Rows {
			var r row
			for _, c := range b.Columns {
				r = append(r, c.Value(i).Clone())
			}
			rows = append(rows, r)
		}
		return nil
	})
	return rows, err
}

func rowKey(columns []plan.Column, r row) string {
	var key strings.Builder
	for i, c := range columns {
		key.WriteString(vectortest.Key(c.T, r[i]))
	}
	return key.String()
}

func sameRows(columns []plan.Column, got, want []row) bool {
	sorted := func(rows []row) []string {
		keys := make([]string, len(rows))
		for i, r := range rows {
			keys[i] = rowKey(columns, r)
		}
		slices.Sort(keys)
		return keys
	}
	return slices.Equal(sorted(got), sorted(want))
}
