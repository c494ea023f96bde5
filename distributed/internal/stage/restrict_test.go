package stage

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/transport"
)

func TestTasksShareOutEveryRowAndStreamExactlyOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(name string, least int) int { return rapid.IntRange(least, 5).Draw(t, name) }
		tasks, perTask, producers := draw("tasks", 1), draw("per task", 1), draw("producers", 1)
		values := &plan.Values{}
		for i := range 3 * draw("rows", 0) {
			values.Rows = append(values.Rows, []plan.Expr{plan.Int8(int64(i))})
		}
		root := &plan.Union{Inputs: []plan.Node{&plan.Filter{Input: values}, &plan.Receive{Kind: plan.Shuffle, Stage: 1}}}
		r := Restrictor{Plan: Plan{
			{Root: root, Spread: true, Tasks: tasks, PerTask: perTask},
			{Tasks: producers, Output: Exchange{Kind: plan.Shuffle, Partitions: tasks * perTask, PerConsumer: perTask}},
		}}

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
				if streams[stream]++; stream.Partition/perTask != task || streams[stream] > 1 {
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

// opaque declares nothing.
type opaque struct{ plan.Info }

func (*opaque) Columns() []plan.Column { return nil }

// counting restricts to a fixed number of partitions.
type counting struct {
	opaque
	count int
}

func (c *counting) Restrict([]plan.Node, transport.Range, int) (plan.Node, int, error) {
	return c, c.count, nil
}

func TestKindsOfNode(t *testing.T) {
	resolveOpaque := func(n plan.Node) Restrictable {
		if _, ok := n.(*opaque); ok {
			return &counting{count: 2}
		}
		return nil
	}
	for name, c := range map[string]struct {
		root      plan.Node
		resolvers []Resolver
		failure   string
	}{
		"own method":        {root: &counting{count: 2}},
		"resolver":          {root: &plan.Filter{Input: &opaque{}}, resolvers: []Resolver{resolveOpaque}},
		"wrong count":       {root: &counting{count: 6}, failure: "*stage.counting was restricted to 2 partitions, but produces 6"},
		"whole leaf":        {root: &plan.Filter{Input: &opaque{}}, failure: "*stage.opaque is whole"},
		"whole inner node":  {root: &plan.Aggregate{Input: plan.OneRow()}, failure: "*plan.Aggregate is whole"},
		"gather in a slice": {root: &plan.Receive{Kind: plan.Gather, Stage: 1}, failure: "a gather does not route"},
	} {
		stages := Plan{{Root: c.root, Spread: true, Tasks: 3, PerTask: 2}, {Tasks: 1, Output: Exchange{Partitions: 1}}}
		_, err := Restrictor{Plan: stages, Resolvers: c.resolvers}.Task(0, 1)
		if (err != nil) != (c.failure != "") || err != nil && !strings.Contains(err.Error(), c.failure) {
			t.Errorf("%s: got %v, want %q", name, err, c.failure)
		}
		stages[0] = Whole(c.root)
		if _, err := (Restrictor{Plan: stages}).Task(0, 0); err != nil {
			t.Errorf("%s, as one task: %v", name, err)
		}
	}
}
