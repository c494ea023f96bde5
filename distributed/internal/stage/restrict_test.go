package stage

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/plan"
)

func TestTasksShareOutEveryRowAndStreamExactlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, least int) int { return rapid.IntRange(least, 5).Draw(t, name) }
		tasks, perTask, producers := draw("tasks", 1), draw("per task", 1), draw("producers", 1)
		values := &plan.Values{}
		for i := range 3 * draw("rows", 0) {
			values.Rows = append(values.Rows, []plan.Expr{plan.Int8(int64(i))})
		}
		root := &plan.Union{
			Inputs: []plan.Node{&plan.Filter{Input: values}, &plan.Receive{Kind: plan.Shuffle, Stage: 1}},
		}
		r := Plan{
			{Root: root, Spread: true, Tasks: tasks, PerTask: perTask},
			{Tasks: producers, Output: Exchange{Kind: plan.Shuffle, Partitions: tasks * perTask, PerConsumer: perTask}},
		}

		rows, streams := map[plan.Expr]int{}, map[plan.Stream]int{}
		for task := range tasks {
			restricted, err := r.Task(0, task)
			if err != nil {
				t.Fatal(err)
			}
			inputs := plan.Inputs(restricted)
			for _, row := range inputs[0].(*plan.Filter).Input.(*plan.Values).Rows {
				rows[row[0]]++
			}
			for _, stream := range inputs[1].(*plan.Receive).Streams {
				streams[stream]++
				if stream.Partition/perTask != task || streams[stream] > 1 {
					t.Fatalf("task %d reads %+v", task, stream)
				}
			}
		}
		for _, row := range values.Rows {
			if rows[row[0]] != 1 {
				t.Fatalf("%+v is in %d tasks", row[0], rows[row[0]])
			}
		}
		if len(streams) != producers*tasks*perTask {
			t.Fatalf("%d streams are read", len(streams))
		}
	})
}

func TestWhatCannotBeSplit(t *testing.T) {
	for failure, root := range map[string]plan.Node{
		"counter is whole":         &plan.Filter{Input: &plan.Custom{Name: "counter", Partitions: 6}},
		"*plan.Aggregate is whole": &plan.Aggregate{Input: plan.OneRow()},
		"a gather does not route":  &plan.Receive{Kind: plan.Gather, Stage: 1},
	} {
		stages := Plan{{Root: root, Spread: true, Tasks: 3, PerTask: 2}, {Tasks: 1, Output: Exchange{Partitions: 1}}}
		if _, err := stages.Task(0, 1); err == nil || !strings.Contains(err.Error(), failure) {
			t.Errorf("got %v, want %q", err, failure)
		}
		stages[0] = Whole(root)
		if _, err := stages.Task(0, 0); err != nil {
			t.Errorf("%T, as one task: %v", root, err)
		}
	}
}
