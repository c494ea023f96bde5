package exec_test

import (
	"slices"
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

// A partial aggregate gets more keys than a table holds, and then many NULLs.
func TestPartialAggregateMergesOnlyWhereThatShouldPay(t *testing.T) {
	const values, nulls = 300_000, 1000
	// countNulls returns how many rows have the NULL key, and checks the sum of all counts.
	countNulls := func(expectedPerGroup float64, finish bool) int {
		h := newHarness(t, 0)
		h.task.Scheduler = pipe.NewScheduler(1)
		input, _ := h.input(0, 1, types.Int8)
		for first := 0; first < values+nulls; first += nulls {
			keys := vector.New(types.Int8)
			keys.Fill(types.Value{Null: true}, nulls)
			if first < values {
				keys.Reset(nulls)
				for i := range nulls {
					keys.Int64s()[i] = int64(first+i) << 20
				}
			}
			h.inputs[0] = append(h.inputs[0], &vector.Batch{Rows: nulls, Columns: []*vector.Vector{keys}})
		}

		call := h.count()
		call.State = []plan.Column{h.ids.Column("count", types.Int8)}
		root := &plan.Aggregate{Input: input, Keys: input.Cols, Calls: []plan.AggregateCall{call}, Phase: plan.Partial}
		input.Estimate, root.Estimate = values, values/expectedPerGroup
		if finish {
			root = &plan.Aggregate{Input: root, Keys: root.Keys, Calls: root.Calls, Phase: plan.Final}
		}
		rows, err := h.run(root)
		total, nullRows := int64(0), 0
		for _, r := range rows {
			total, nullRows = total+r[1].N, nullRows+vector.Bit(r[0].Null)
		}
		if err != nil || total != values+nulls {
			t.Fatalf("the groups count %d rows, want %d; error %v", total, values+nulls, err)
		}
		return nullRows
	}
	got := []int{countNulls(1, false), countNulls(1, true), countNulls(10, false), countNulls(10, true)}
	if want := []int{nulls, 1, 1, 1}; !slices.Equal(got, want) {
		t.Errorf("rows with the NULL key: %v, want %v", got, want)
	}
}
