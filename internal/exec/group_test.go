package exec_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func (h *harness) count(args ...plan.Column) plan.AggregateCall {
	overloads := h.task.Env.Functions.Named("count")
	f := overloads[slices.IndexFunc(overloads, func(f *function.Func) bool { return len(f.Args) == len(args) })]
	return plan.AggregateCall{Column: h.ids.Column("count", types.Int8), Func: f, Args: args, Distinct: len(args) > 0}
}

// checkCounts groups by all columns but the last, and counts rows and perhaps
// the last column's distinct values.
func checkCounts(t *testing.T, h *harness, rows, distinct int, countDistinct bool, columns ...types.Type) {
	t.Helper()
	input, data := h.input(rows, distinct, append(columns, types.Int4)...)
	keys := len(columns)
	a := &plan.Aggregate{Input: input, Keys: input.Cols[:keys], Calls: []plan.AggregateCall{h.count()}}
	if countDistinct {
		a.Calls = append(a.Calls, h.count(input.Cols[keys]))
	}
	var want []row
	groups, seen := map[string]row{}, map[string]bool{}
	group := func(r row) row {
		key := rowKey(a.Keys, r)
		if groups[key] == nil {
			groups[key] = slices.Concat(r[:keys], make(row, 2))
			want = append(want, groups[key])
		}
		return groups[key]
	}
	if keys == 0 {
		group(nil)
	}
	for _, r := range data {
		g := group(r)
		g[keys].N++
		if key := rowKey(input.Cols, r); countDistinct && !r[keys].Null && !seen[key] {
			seen[key] = true
			g[keys+1].N++
		}
	}
	if got, err := h.run(a); err != nil || !sameRows(a.Columns(), got, want) {
		t.Fatalf("%d rows by %v: got %d groups, want %d; error %v", rows, columns, len(got), len(want), err)
	}
}

func TestGroupsAgreeWithAMap(t *testing.T) {
	for seed := range uint64(200) {
		h := newHarness(t, seed)
		var columns []types.Type
		for range h.IntN(4) {
			columns = append(columns, h.randomType())
		}
		checkCounts(t, h, []int{0, 1, 50, 3000}[h.IntN(4)], []int{2, 30, 1000}[h.IntN(3)], h.IntN(3) == 0, columns...)
	}
}

func TestManyGroupsGoThroughPartitions(t *testing.T) {
	checkCounts(t, newHarness(t, 1), 40_000, 300, true, types.Text, types.Int4)
	for seed := uint64(0); ; seed++ {
		// One thread's table fills, and does not reduce the rows.
		if h := newHarness(t, seed); h.task.Threads() == 1 {
			checkCounts(t, h, 300_000, 1<<30, false, types.Fixed(30, 2))
			return
		}
	}
}

// partialRows returns how many rows a partial count of keys yields on one thread, and checks the sum of
// their counts. The planner expects so many rows in each group.
func partialRows(t *testing.T, rows int, key func(row int) int, expectedPerGroup float64, frugal bool) int {
	t.Helper()
	const perBatch = 1000
	h := newHarness(t, 0)
	h.task.Scheduler = pipe.NewScheduler(1)
	input, _ := h.input(0, 1, types.Int8)
	for first := 0; first < rows; first += perBatch {
		keys := vector.New(types.Int8)
		keys.Reset(perBatch)
		for i := range perBatch {
			keys.Int64s()[i] = int64(key(first+i)) << 20
		}
		h.inputs[0] = append(h.inputs[0], &vector.Batch{Rows: perBatch, Columns: []*vector.Vector{keys}})
	}
	call := h.count()
	call.State = []plan.Column{h.ids.Column("count", types.Int8)}
	root := &plan.Aggregate{
		Input: input, Keys: input.Cols, Calls: []plan.AggregateCall{call}, Phase: plan.Partial, Frugal: frugal,
	}
	input.Estimate, root.Estimate = float64(rows), float64(rows)/expectedPerGroup
	yielded, err := h.run(root)
	var total int64
	for _, r := range yielded {
		total += r[1].N
	}
	if err != nil || total != int64(rows) {
		t.Fatalf("the groups count %d rows, want %d; error %v", total, rows, err)
	}
	return len(yielded)
}

func TestPartialAggregateMergesOnlyWhereThatShouldPay(t *testing.T) {
	cycle := func(length int) func(int) int { return func(row int) int { return row % length } }
	// A fifth of the rows repeat the one before, and all the keys come round again.
	stutter := func(row int) int { return row % 400_000 * 4 / 5 }
	for _, test := range []struct {
		name        string
		rows        int
		key         func(int) int
		expected    float64
		frugal      bool
		least, most int
	}{
		{"expected to repeat", 600_000, cycle(300_000), 10, false, 300_000, 300_000},
		{"no repeat in the first rows", 200_000, cycle(50_000), 1, true, 200_000, 200_000},
		{"a long cycle gets a second chance", 900_000, cycle(50_000), 1, false, 550_000, 600_000},
		{"few repeats, on a fast link", 800_000, stutter, 1, false, 700_000, 750_000},
		{"few repeats, on a slow link", 800_000, stutter, 1, true, 320_000, 320_000},
	} {
		if got := partialRows(t, test.rows, test.key, test.expected, test.frugal); got < test.least || got > test.most {
			t.Errorf("%s: got %d rows, want %d to %d", test.name, got, test.least, test.most)
		}
	}
}

// Wide batches are taken in pieces, so the aggregate gives up on its table in the middle of one.
func TestPartialAggregateKeepsEachGroupsStateWhenWideRowsStartToPass(t *testing.T) {
	const rows, perBatch = 20_000, 1000
	h := newHarness(t, 0)
	h.task.Scheduler = pipe.NewScheduler(1)
	input, _ := h.input(0, 1, types.Int8, types.Text)
	// Every third key has a text to count.
	counted := func(key int64) int64 { return int64(vector.Bit(key%3 == 0)) }
	wide := types.TextValue(strings.Repeat("x", 4*pipe.PieceBytes/perBatch))
	for first := 0; first < rows; first += perBatch {
		keys, texts := vector.New(types.Int8), vector.New(types.Text)
		keys.Reset(perBatch)
		texts.Reset(perBatch)
		for i := range perBatch {
			keys.Int64s()[i] = int64(first + i)
			if counted(keys.Int64s()[i]) == 1 {
				texts.Set(i, wide)
			} else {
				texts.Set(i, types.Value{Null: true})
			}
		}
		h.inputs[0] = append(h.inputs[0], &vector.Batch{Rows: perBatch, Columns: []*vector.Vector{keys, texts}})
	}
	call := h.count(input.Cols[1])
	call.Distinct, call.State = false, []plan.Column{h.ids.Column("count", types.Int8)}
	root := &plan.Aggregate{Input: input, Keys: input.Cols[:1], Calls: []plan.AggregateCall{call}, Phase: plan.Partial}
	yielded, err := h.run(root)
	if err != nil || len(yielded) != rows {
		t.Fatalf("got %d groups, want %d; error %v", len(yielded), rows, err)
	}
	for _, r := range yielded {
		if want := counted(r[0].N); r[1].N != want {
			t.Fatalf("the key %d has the count %d, want %d", r[0].N, r[1].N, want)
		}
	}
}
