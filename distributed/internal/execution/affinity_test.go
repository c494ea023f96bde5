package execution

import (
	"maps"
	"strconv"
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
)

type remoteSplit int

func (remoteSplit) Rows() int64        { return 1 }
func (s remoteSplit) Affinity() string { return strconv.Itoa(int(s)) }

func remoteSplits(n int) (splits []plan.Split) {
	for i := range n {
		splits = append(splits, remoteSplit(i))
	}
	return splits
}

func homesAmong(nodes ...string) map[plan.Split]string {
	q := newSplitQueues(nodes)
	q.add(remoteSplits(300))
	homes := map[plan.Split]string{}
	for task, node := range nodes {
		for _, split := range q.takeOwn(task, 300) {
			homes[split] = node
		}
	}
	return homes
}

func TestSplitsKeepTheirHomes(t *testing.T) {
	before := homesAmong("a", "b", "c")
	if len(before) != 300 || !maps.Equal(before, homesAmong("c", "a", "b")) {
		t.Error("the homes depend on which node coordinates")
	}
	moved := 0
	for split, node := range homesAmong("a", "b", "c", "d") {
		if node != before[split] {
			moved++
		}
	}
	if moved < 50 || moved > 110 {
		t.Errorf("a fourth node moved %d of 300 splits", moved)
	}
}

func TestAnIdleTaskStealsOnceItsOwnSplitsAreDone(t *testing.T) {
	homes := homesAmong("a", "b", "c")
	d := newDealer([]string{"a", "b", "c"})
	d.add(plan.SplitBatch{Splits: remoteSplits(300), Last: true})
	dealt, stealing := map[plan.Split]bool{}, false
	for g := (grant{}); !g.Last; {
		g = d.deal(wantSplits{Task: 0, Threads: 1})
		for _, split := range g.Splits {
			if dealt[split] || stealing && homes[split] == "a" {
				t.Fatalf("split %v was dealt twice, or after a stolen one", split)
			}
			dealt[split], stealing = true, homes[split] != "a"
		}
	}
	if len(dealt) != 298 {
		t.Errorf("the one task that asked got %d splits, and not all but the two that are kept", len(dealt))
	}
}
