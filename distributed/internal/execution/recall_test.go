package execution

import (
	"math/rand/v2"
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
)

// simulatedTask acts as a feed with one thread does.
type simulatedTask struct {
	inbox        []message
	splits       []plan.Split
	low          int
	asked, ended bool
	read         int
}

func TestASlowTaskGivesBackItsSplits(t *testing.T) {
	const total, slow = 200, 0
	for seed := range uint64(50) {
		random, tasks := rand.New(rand.NewPCG(seed, 0)), make([]simulatedTask, 3)
		r := newRecaller(newDealer([]string{"a", "b", "c"}), func(task int, m message) {
			tasks[task].inbox = append(tasks[task].inbox, m)
		})
		var splits []plan.Split
		for i := range total {
			splits = append(splits, numberedSplit(i))
		}
		r.add(plan.SplitBatch{Splits: splits, Last: true})

		read := map[plan.Split]bool{}
		step := func(number int, mayRead bool) {
			task := &tasks[number]
			if len(task.inbox) > 0 {
				m := task.inbox[0]
				task.inbox = task.inbox[1:]
				if g, ok := m.(grant); ok {
					task.splits = append(task.splits, g.Splits...)
					task.low, task.ended, task.asked = len(g.Splits)/2, g.Last, false
				} else {
					r.takeBack(task.splits)
					task.splits = nil
				}
			}
			if mayRead && len(task.splits) > 0 {
				if read[task.splits[0]] {
					t.Fatalf("seed %d: split %v was read twice", seed, task.splits[0])
				}
				read[task.splits[0]], task.splits = true, task.splits[1:]
				task.read++
			}
			if (mayRead || task.low == 0) && !task.ended && !task.asked && len(task.splits) <= task.low {
				task.asked = true
				r.request(wantSplits{Task: number, Threads: 1, Held: len(task.splits)})
			}
		}
		step(slow, false)
		for range 20 * total {
			number := random.IntN(len(tasks))
			step(number, number != slow)
		}
		for range total {
			step(slow, true)
		}
		if len(read) != total || tasks[slow].read > 1 || !tasks[0].ended || !tasks[1].ended || !tasks[2].ended {
			t.Errorf("seed %d: %d splits were read, by %+v", seed, len(read), tasks)
		}
	}
}
