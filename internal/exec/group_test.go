package exec_test

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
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
