package exec_test

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

func TestSteadyStateAllocatesNothing(t *testing.T) {
	h := newHarness(t, 1)
	h.task.Scheduler = pipe.NewScheduler(1)
	facts, _ := h.input(3000, 50, types.Text, types.Int4, types.Int4)
	names, _ := h.input(100, 50, types.Text)
	less := &plan.Compare{Op: plan.Lt, Left: facts.Cols[1].Ref(), Right: facts.Cols[2].Ref()}
	smaller := plan.Item{Column: h.ids.Column("smaller", types.Int4), Expr: &plan.Case{
		T: types.Int4, Whens: []plan.When{{Cond: less, Result: less.Left}}, Else: less.Right,
	}}
	var root plan.Node = &plan.Filter{Input: facts, Conds: []plan.Expr{&plan.Not{Arg: &plan.IsNull{Arg: less.Left}}}}
	root = &plan.Join{Left: root, Right: names, Keys: []plan.JoinKey{{Left: facts.Cols[0], Right: names.Cols[0]}}}
	root = &plan.Project{Input: root, Items: append(plan.Keep(names.Cols...), smaller)}
	root = &plan.Aggregate{Input: &plan.Aggregate{Input: root, Keys: root.Columns()}, Calls: []plan.AggregateCall{h.count()}}

	const repeats = 50
	once := h.inputs[0]
	allocations := func(times int) float64 {
		h.inputs[0] = slices.Repeat(once, times)
		return testing.AllocsPerRun(3, func() {
			if _, err := h.run(root); err != nil {
				t.Fatal(err)
			}
		})
	}
	// Recycled blocks come and go with the collector, so the counts vary a little.
	if few, many := allocations(repeats), allocations(2*repeats); many-few >= float64(repeats*len(once))/4 {
		t.Errorf("%d more batches took %.0f more allocations", repeats*len(once), many-few)
	}
}
