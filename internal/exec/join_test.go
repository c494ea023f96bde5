package exec_test

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// The inputs of a test join have two key columns, and then an integer.
const extra = 2

func (h *harness) randomJoin() (j *plan.Join, left, right []row) {
	columns := []types.Type{h.randomType(), h.randomType(), types.Int4}
	size := func() int { return []int{0, 1, 5, 70, 150}[h.IntN(5)] }
	distinct := []int{2, 20, 900}[h.IntN(3)]
	j = &plan.Join{Kind: plan.JoinKind(h.IntN(int(plan.MarkJoin) + 1)), BuildLeft: h.IntN(2) == 0}
	j.Left, left = h.input(size(), distinct, columns...)
	j.Right, right = h.input(size(), distinct, columns...)
	l, r := j.Left.Columns(), j.Right.Columns()
	for i := range h.IntN(3) {
		j.Keys = append(j.Keys, plan.JoinKey{Left: l[i], Right: r[i], NullsEqual: h.IntN(4) == 0})
	}
	if j.Kind.IsAsOf() {
		return h.randomJoin() // asof_test.go has those
	}
	less := &plan.Compare{Op: plan.Lt, Left: l[extra].Ref(), Right: r[extra].Ref()}
	if j.Kind == plan.MarkJoin {
		j.Mark = h.ids.Column("mark", types.Bool)
	}
	switch choice := h.IntN(4); {
	case choice == 0:
		j.On = []plan.Expr{less}
	case choice == 1 && j.Kind == plan.MarkJoin:
		j.Test = less
	case choice == 2 && j.Kind == plan.MarkJoin && len(j.Keys) == 1:
		j.NullAware, j.BuildLeft, j.Keys[0].NullsEqual = true, false, false
	}
	return j, left, right
}

// match compares two rows with SQL's three truth values.
func match(j *plan.Join, l, r row) types.Value {
	for i, key := range j.Keys {
		switch null := l[i].Null || r[i].Null; {
		case null && j.NullAware:
			return types.Null
		case null && (!key.NullsEqual || l[i].Null != r[i].Null), !null && types.Compare(key.Left.T, l[i], r[i]) != 0:
			return types.BoolValue(false)
		}
	}
	null := l[extra].Null || r[extra].Null
	if j.Test != nil && null {
		return types.Null
	}
	return types.BoolValue(j.Test == nil && j.On == nil || !null && l[extra].N < r[extra].N)
}

// nestedLoops is the definition of each kind of join. ok is false if a single join must fail.
func nestedLoops(j *plan.Join, left, right []row) (rows []row, ok bool) {
	padding, rightMatched := row{types.Null, types.Null, types.Null}, make([]bool, len(right))
	for _, l := range left {
		var pairs []row
		mark := types.BoolValue(false)
		for i, r := range right {
			if m := match(j, l, r); m.Bool() {
				pairs, rightMatched[i], mark = append(pairs, slices.Concat(l, r)), true, m
			} else if m.Null && !mark.Bool() {
				mark = m
			}
		}
		switch {
		case j.Kind == plan.SingleJoin && len(pairs) > 1:
			return nil, false
		case j.Kind == plan.MarkJoin:
			rows = append(rows, append(slices.Clone(l), mark))
		case j.Kind == plan.SemiJoin && pairs != nil, j.Kind == plan.AntiJoin && pairs == nil:
			rows = append(rows, l)
		case j.Kind.YieldsRight() && j.Kind != plan.InnerJoin && pairs == nil:
			rows = append(rows, slices.Concat(l, padding))
		case j.Kind.YieldsRight():
			rows = append(rows, pairs...)
		}
	}
	for i, r := range right {
		if j.Kind == plan.FullJoin && !rightMatched[i] {
			rows = append(rows, slices.Concat(padding, r))
		}
	}
	return rows, true
}

func TestJoinsAgreeWithNestedLoops(t *testing.T) {
	for seed := range uint64(600) {
		h := newHarness(t, seed)
		j, left, right := h.randomJoin()
		got, err := h.run(j)
		switch want, ok := nestedLoops(j, left, right); {
		case !ok && pgerror.CodeOf(err) != pgerror.CardinalityViolation, ok && err != nil:
			t.Fatalf("seed %d, %s join: error %v", seed, j.Kind, err)
		case ok && !sameRows(j.Columns(), got, want):
			t.Fatalf("seed %d, %s join %+v: got %d rows, want %d", seed, j.Kind, j, len(got), len(want))
		}
	}
}
