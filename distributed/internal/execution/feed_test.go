package execution

import (
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
)

type numberedSplit int64

func (s numberedSplit) Rows() int64 { return int64(s) }

func TestDealerGivesEachSplitOnceAndFewerTowardsTheEnd(t *testing.T) {
	var splits, dealt []plan.Split
	for i := range 100 {
		splits = append(splits, numberedSplit(1<<20+i))
	}
	d := newDealer([]string{"a", "b"})
	d.add(plan.SplitBatch{Splits: splits, Last: true})
	var sizes []int
	for g := (grant{}); !g.Last; {
		g = d.deal(wantSplits{Task: 0, Threads: 1})
		sizes, dealt = append(sizes, len(g.Splits)), append(dealt, g.Splits...)
	}
	if sizes[0] != 8 || sizes[len(sizes)-1] != 1 {
		t.Errorf("the grants have the sizes %v", sizes)
	}
	late := d.deal(wantSplits{Task: 1, Threads: 1})
	if !late.Last || len(late.Splits) != 1 || !slices.Equal(slices.Insert(dealt, 1, late.Splits...), splits) {
		t.Errorf("the first task got %v, and the second %+v", dealt, late)
	}
}

func TestDealerGivesSmallSplitsManyAtATime(t *testing.T) {
	d := newDealer([]string{"a", "b"})
	d.add(plan.SplitBatch{Splits: slices.Repeat([]plan.Split{numberedSplit(1 << 17)}, 20), Last: true})
	var sizes []int
	for g := (grant{}); !g.Last; {
		g = d.deal(wantSplits{Task: len(sizes) % 2, Threads: 1})
		sizes = append(sizes, len(g.Splits))
	}
	if want := []int{4, 4, 4, 4, 2, 1, 1}; !slices.Equal(sizes, want) {
		t.Errorf("the grants have the sizes %v, want %v", sizes, want)
	}
}
