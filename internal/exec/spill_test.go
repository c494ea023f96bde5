package exec_test

import (
	"cmp"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// checkSpilled runs root with ample memory and with little, and compares the rows.
func checkSpilled(t *testing.T, h *harness, root plan.Node) {
	t.Helper()
	want, err := h.run(root)
	if err != nil {
		t.Fatal(err)
	}
	h.task.Memory, h.task.SpillDir, h.task.Spilled = memory.NewPool(3<<20).Open(), t.TempDir(), new(atomic.Int64)
	got, err := h.run(root)
	if err != nil || h.task.Spilled.Load() == 0 {
		t.Fatalf("spilled %d bytes; error %v", h.task.Spilled.Load(), err)
	}
	if plan.IsOrdered(root) && !slices.EqualFunc(got, want, slices.Equal) || !sameRows(root.Columns(), got, want) {
		t.Errorf("got %d rows that differ from the %d wanted", len(got), len(want))
	}
	if left, _ := os.ReadDir(h.task.SpillDir); len(left) > 0 {
		t.Errorf("%v is left on disk", left)
	}
}

const manyRows = 36_000

func TestJoinsSpill(t *testing.T) {
	for kind := range plan.MarkJoin + 1 {
		for i, name := range []string{"spread keys", "one key", "building the left", "no keys"} {
			if kind.IsAsOf() {
				continue // asof_test.go has those
			}
			if kind == plan.SingleJoin && i != 2 {
				continue // only a few right rows can all differ
			}
			t.Run(kind.String()+" join with "+name, func(t *testing.T) {
				h := newHarness(t, uint64(kind)*4+uint64(i))
				j := &plan.Join{Kind: kind, BuildLeft: i == 2}
				distinct, few := []int{5000, 1, 1 << 30, 5000}[i], []int{1000, 2, 1, 1}[i]
				j.Left, _ = h.input(few, distinct+1, types.Text, types.Int4)
				j.Right, _ = h.input(manyRows, distinct, types.Text, types.Int4)
				if j.BuildLeft {
					j.Left, j.Right = j.Right, j.Left
				}
				left, right := j.Left.Columns()[0], j.Right.Columns()[0]
				if j.Keys = []plan.JoinKey{{Left: left, Right: right}}; i == 3 {
					j.Keys, j.On = nil, []plan.Expr{&plan.Compare{Op: plan.Lt, Left: left.Ref(), Right: right.Ref()}}
				}
				if kind == plan.MarkJoin {
					j.Mark, j.NullAware = h.ids.Column("mark", types.Bool), i < 2
				}
				checkSpilled(t, h, j)
			})
		}
	}
}

func TestJoinsThatKeepAnOrderSpill(t *testing.T) {
	for _, kind := range []plan.JoinKind{plan.SemiJoin, plan.AntiJoin, plan.MarkJoin} {
		h := newHarness(t, uint64(kind))
		left, _ := h.input(5000, 4*manyRows, types.Text)
		right, _ := h.input(4*manyRows, 4*manyRows, types.Text)
		j := &plan.Join{
			Kind: kind, Left: &plan.Sort{Input: left, Keys: []plan.SortKey{{Column: left.Cols[0]}}}, Right: right,
			Keys: []plan.JoinKey{{Left: left.Cols[0], Right: right.Cols[0]}},
		}
		if kind == plan.MarkJoin {
			j.Mark, j.NullAware = h.ids.Column("mark", types.Bool), true
		}
		checkSpilled(t, h, j)
	}
}

func TestAggregatesSpill(t *testing.T) {
	for _, distinct := range []bool{false, true} {
		h := newHarness(t, 1)
		input, _ := h.input(2*manyRows, manyRows, types.Text, types.Int4)
		call := h.count()
		if distinct {
			call = h.count(input.Cols[1])
		}
		checkSpilled(t, h, &plan.Aggregate{Input: input, Keys: input.Cols[:1], Calls: []plan.AggregateCall{call}})
	}
}

func TestSortsSpill(t *testing.T) {
	for _, limit := range []int64{0, manyRows} {
		h := newHarness(t, 1)
		input, _ := h.input(2*manyRows, manyRows, types.Text, types.Int4)
		keys := []plan.SortKey{{Column: input.Cols[0], Descending: true}, {Column: input.Cols[1]}}
		checkSpilled(t, h, &plan.Sort{Input: input, Keys: keys, Limit: limit})
	}
}

func TestNarrowRowsLeaveRoomForTheirSort(t *testing.T) {
	h := newHarness(t, 1)
	input, _ := h.input(3*manyRows, 3*manyRows, types.Int4)
	checkSpilled(t, h, &plan.Sort{Input: input, Keys: []plan.SortKey{{Column: input.Cols[0]}}})
}

func TestOneHugeGroupSpills(t *testing.T) {
	h := newHarness(t, 1)
	input, _ := h.input(4*manyRows, 4*manyRows, types.Text, types.Int4)
	ordered := h.count(input.Cols[1])
	ordered.Distinct, ordered.OrderBy = false, []plan.SortKey{{Column: input.Cols[0]}}
	checkSpilled(t, h, &plan.Aggregate{Input: input, Calls: []plan.AggregateCall{h.count(input.Cols[0]), ordered}})
}

func TestWindowsSpill(t *testing.T) {
	for name, partitions := range map[string]int{"many partitions": 1000, "one partition": 1, "no partitioning": 0} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1)
			input, _ := h.input(3*manyRows, cmp.Or(partitions, manyRows), types.Text, types.Int4)
			call := func(name string) plan.WindowCall {
				return plan.WindowCall{Column: h.ids.Column(name, types.Int8), Func: h.task.Env.Functions.Named(name)[0], Frame: plan.DefaultFrame}
			}
			checkSpilled(t, h, &plan.Window{
				Input: input, PartitionBy: input.Cols[:min(partitions, 1)], OrderBy: []plan.SortKey{{Column: input.Cols[1]}, {Column: input.Cols[0]}},
				Calls: []plan.WindowCall{call("row_number"), call("count")},
			})
		})
	}
}

func TestSharedRowsSpill(t *testing.T) {
	h := newHarness(t, 1)
	input, _ := h.input(2*manyRows, manyRows, types.Text)
	union := &plan.Union{Cols: []plan.Column{h.ids.Column("c", types.Text)}}
	for range 2 {
		reader := &plan.Shared{Key: 1, Cols: []plan.Column{h.ids.Column("c", types.Text)}, From: input.Cols}
		union.Inputs, union.From = append(union.Inputs, reader), append(union.From, reader.Cols)
	}
	checkSpilled(t, h, &plan.With{Key: 1, Def: input, Body: union})
}

func TestRecursionsSpill(t *testing.T) {
	h := newHarness(t, 1)
	input, _ := h.input(3*manyRows, 3*manyRows, types.Text)
	column := func() []plan.Column { return []plan.Column{h.ids.Column("c", types.Text)} }
	again := &plan.Shared{Key: 1, Cols: column(), From: column()}
	checkSpilled(t, h, &plan.Recursive{
		Key: 1, Seed: input, SeedFrom: input.Cols, Step: again, StepFrom: again.Cols, Cols: again.From, Distinct: true,
	})
}
