package exec_test

import (
	"math"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// searchedJoin returns a join of a random kind, in which each of two inputs' columns after the first
// is compared by a random operator. With either, those are the alternatives of an OR.
func (h *harness) searchedJoin(left, right *plan.Receive, either bool) *plan.Join {
	kinds := []plan.JoinKind{
		plan.InnerJoin, plan.LeftJoin, plan.FullJoin, plan.SemiJoin, plan.AntiJoin, plan.SingleJoin, plan.MarkJoin,
	}
	j := &plan.Join{Kind: kinds[h.IntN(len(kinds))], Left: left, Right: right, BuildLeft: h.IntN(2) == 0}
	if j.Kind == plan.MarkJoin {
		j.Mark = h.ids.Column("mark", types.Bool)
	}
	if h.IntN(2) == 0 {
		j.Keys = []plan.JoinKey{{Left: left.Cols[0], Right: right.Cols[0], NullsEqual: h.IntN(2) == 0}}
	}
	ops := []plan.CompareOp{plan.Lt, plan.Le, plan.Gt, plan.Ge, plan.Eq, plan.NotDistinct}
	var earlier []plan.Expr
	for i := 1; i < len(left.Cols); i++ {
		c := &plan.Compare{Op: ops[h.IntN(len(ops))], Left: left.Cols[i].Ref(), Right: right.Cols[i].Ref()}
		if h.IntN(2) == 0 {
			c.Left, c.Right = c.Right, c.Left
		}
		j.On = append(j.On, c)
		j.Searches = append(j.Searches, plan.Search{Conds: append([]plan.Expr{c}, earlier...), Terms: []int{0}})
		earlier = append(earlier, &plan.Compare{Op: plan.Distinct, Left: c, Right: plan.Bool(true)})
	}
	if either {
		j.On = []plan.Expr{&plan.Or{Args: j.On}}
	} else {
		j.Searches = []plan.Search{{Conds: j.On, Terms: []int{0, 1}[:1+h.IntN(2)]}}
	}
	return j
}

// TestSearchesFindWhatTryingEveryPairDoes relies on TestJoinsAgreeWithNestedLoops.
func TestSearchesFindWhatTryingEveryPairDoes(t *testing.T) {
	for seed := range uint64(300) {
		h := newHarness(t, seed)
		columns := []types.Type{types.Bool, h.randomType(), h.randomType()}
		size := func() int { return []int{1, 20, 40, 120}[h.IntN(4)] }
		distinct := []int{3, 20, 900}[h.IntN(3)]
		left, _ := h.input(size(), distinct, columns...)
		right, _ := h.input(size(), distinct, columns...)
		j := h.searchedJoin(left, right, h.IntN(3) == 0)
		got, err := h.run(j)
		plain := *j
		plain.Searches = nil
		want, wantErr := h.run(&plain)
		if pgerror.CodeOf(err) != pgerror.CodeOf(wantErr) || err == nil && !sameRows(j.Columns(), got, want) {
			t.Fatalf("seed %d, %s join %+v: got %d rows and %v, want %d and %v",
				seed, j.Kind, j, len(got), err, len(want), wantErr)
		}
	}
}

func TestSearchesAtTheEndsOfTheIntegers(t *testing.T) {
	values := func(ids *plan.IDs) *plan.Values {
		node := &plan.Values{Cols: []plan.Column{ids.Column("n", types.Int8)}}
		for _, n := range slices.Repeat([]int64{math.MinInt64, 0, math.MaxInt64}, 10) {
			node.Rows = append(node.Rows, []plan.Expr{plan.Int8(n)})
		}
		return node
	}
	for op, want := range map[plan.CompareOp]int{plan.Lt: 300, plan.Le: 600, plan.Gt: 300, plan.Ge: 600} {
		h := newHarness(t, 1)
		left, right := values(&h.ids), values(&h.ids)
		c := &plan.Compare{Op: op, Left: left.Cols[0].Ref(), Right: right.Cols[0].Ref()}
		search := plan.Search{Conds: []plan.Expr{c, c}, Terms: []int{0, 1}}
		got, err := h.run(&plan.Join{Left: left, Right: right, On: search.Conds, Searches: []plan.Search{search}})
		if err != nil || len(got) != want {
			t.Errorf("%s: got %d rows, want %d; error %v", op, len(got), want, err)
		}
	}
}

func TestSearchesSpill(t *testing.T) {
	for seed := range uint64(8) {
		h := newHarness(t, seed)
		columns := []types.Type{types.Bool, types.Int8, types.Float8}
		left, _ := h.input(manyRows/2, 1000, columns...)
		right, _ := h.input(3, 1000, columns...)
		j := h.searchedJoin(left, right, seed%3 == 0)
		if j.Kind == plan.SingleJoin {
			j.Kind = plan.LeftJoin
		}
		if !j.BuildLeft {
			j.Left, j.Right = j.Right, j.Left
			for i, key := range j.Keys {
				j.Keys[i].Left, j.Keys[i].Right = key.Right, key.Left
			}
		}
		checkSpilled(t, h, j)
	}
}

func TestNarrowRowsLeaveRoomForTheirSearch(t *testing.T) {
	h := newHarness(t, 1)
	left, _ := h.input(20, 1<<30, types.Int4)
	right, _ := h.input(3*manyRows, 1<<30, types.Int4)
	var conds []plan.Expr
	for _, op := range []plan.CompareOp{plan.Le, plan.Ge} {
		conds = append(conds, &plan.Compare{Op: op, Left: left.Cols[0].Ref(), Right: right.Cols[0].Ref()})
	}
	searches := []plan.Search{{Conds: conds, Terms: []int{0, 1}}}
	checkSpilled(t, h, &plan.Join{Left: left, Right: right, On: conds, Searches: searches})
}
