package exec_test

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// The inputs of a test's as-of join have two key columns, an integer, and then the time.
const timeColumn = 3

// asOfJoin returns a join of a random kind and direction. It yields only the time of the right
// row, and the join's keys, which are the same whichever of several equally near rows is taken.
func (h *harness) asOfJoin(left, right *plan.Receive, keys int) (*plan.Join, plan.Node) {
	l, r := left.Cols, right.Cols
	op := plan.Lt + plan.CompareOp(h.IntN(4))
	j := &plan.Join{
		Kind: plan.AsOfJoin + plan.JoinKind(h.IntN(2)), Left: left, Right: right,
		AsOf: plan.Inequality{Op: op, Left: l[timeColumn].Ref(), Right: r[timeColumn].Ref()},
	}
	for i := range keys {
		j.Keys = append(j.Keys, plan.JoinKey{Left: l[i], Right: r[i], NullsEqual: h.IntN(4) == 0})
	}
	return j, &plan.Project{Input: j, Items: plan.Keep(slices.Concat(l, r[:keys], r[timeColumn:])...)}
}

// nearest is the definition of an as-of join's match. It returns nil if there is none.
func nearest(j *plan.Join, l row, right []row) (best row) {
	direction := 1
	if j.AsOf.Op == plan.Lt || j.AsOf.Op == plan.Le {
		direction = -1
	}
	compare := func(a, b row) int { return direction * types.Compare(j.AsOf.Left.Type(), a[timeColumn], b[timeColumn]) }
	for _, r := range right {
		if l[timeColumn].Null || r[timeColumn].Null || !match(j, l, r).Bool() {
			continue
		}
		order := compare(l, r)
		satisfies := order > 0 || order == 0 && (j.AsOf.Op == plan.Le || j.AsOf.Op == plan.Ge)
		if satisfies && (best == nil || compare(r, best) > 0) {
			best = r
		}
	}
	return best
}

func TestAsOfJoinsAgreeWithTheirDefinition(t *testing.T) {
	for seed := range uint64(400) {
		h := newHarness(t, seed)
		columns := []types.Type{h.randomType(), h.randomType(), types.Int4, h.randomType()}
		size := func() int { return []int{0, 1, 5, 70, 150}[h.IntN(5)] }
		distinct := []int{2, 8, 100}[h.IntN(3)]
		leftInput, left := h.input(size(), distinct, columns...)
		rightInput, right := h.input(size(), distinct, columns...)
		j, root := h.asOfJoin(leftInput, rightInput, h.IntN(3))
		if h.IntN(3) == 0 {
			l, r := leftInput.Cols[extra], rightInput.Cols[extra]
			j.On = []plan.Expr{&plan.Compare{Op: plan.Lt, Left: l.Ref(), Right: r.Ref()}}
		}
		var want []row
		for _, l := range left {
			r := nearest(j, l, right)
			if r == nil && j.Kind == plan.LeftAsOfJoin {
				r = slices.Repeat(row{types.Null}, len(columns))
			}
			if r != nil {
				want = append(want, slices.Concat(l, r[:len(j.Keys)], r[timeColumn:]))
			}
		}
		if got, err := h.run(root); err != nil || !sameRows(root.Columns(), got, want) {
			t.Fatalf("seed %d, %s join %+v: got %d rows, want %d; error %v", seed, j.Kind, j, len(got), len(want), err)
		}
	}
}

func TestAsOfJoinsSpill(t *testing.T) {
	for name, key := range map[string]types.Type{"spread keys": types.Text, "few keys": types.Bool, "no keys": {}} {
		t.Run(name, func(t *testing.T) {
			h, keys := newHarness(t, 1), 1
			if name == "no keys" {
				key, keys = types.Bool, 0
			}
			columns := []types.Type{key, types.Text, types.Int4, types.Int8}
			left, _ := h.input(3000, 2000, columns...)
			right, _ := h.input(2*manyRows, 2000, columns...)
			_, root := h.asOfJoin(left, right, keys)
			checkSpilled(t, h, root)
		})
	}
}
