package distributed

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/explain"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Explain returns the lines that describe how the query would run: a tree in
// which each stage hangs below the exchange that reads it. With analyze it runs
// the query, drops its rows and adds what every node measured.
func (n *Node) Explain(ctx context.Context, q Query, analyze bool) (lines []string, err error) {
	defer pipe.Recover(&err)
	if !analyze {
		a := n.prepare(ctx, q, retryHistory{})
		return append(describe(a.stages, nil, q.Restricted), a.linkNote()...), nil
	}
	start := time.Now()
	o, err := n.run(ctx, q, func(*pipe.Thread, *vector.Batch) error { return nil }, true)
	if err != nil {
		return nil, err
	}
	usage := o.usage
	total := fmt.Sprintf("Ran %s in %.1f ms", counted(int64(usage.Tasks), "task"), milliseconds(time.Since(start)))
	if q.Restricted { // The stages as they ran have been chosen by the rows.
		total = fmt.Sprintf("Ran in %.1f ms", milliseconds(time.Since(start)))
		return append(describe(n.prepare(ctx, q, retryHistory{}).stages, nil, true), total), nil
	}
	if usage.SpilledBytes > 0 {
		total += ", and spilled " + byteSize(usage.SpilledBytes)
	}
	tree := describe(o.last.stagesAsRun(), o.last.profile, false)
	return slices.Concat(tree, o.last.linkNote(), changes(o.last), []string{total}), nil
}

// describe writes stages, with the measurements in profile if it is not nil. A restricted query gets no figures.
func describe(stages stage.Plan, profile *exec.Profile, restricted bool) []string {
	measure := explain.Estimate
	if restricted {
		measure = func(plan.Node) string { return "" }
	} else if profile != nil {
		metrics, tasks := profile.Nodes(), tasksByNode(stages)
		measure = func(n plan.Node) string { return measured(n, metrics, tasks[n.Meta().ID]) }
	}
	tree := explain.Lines(stages[0].Root, explain.Options{
		Note: func(n plan.Node) string {
			if receive, ok := n.(*plan.Receive); ok {
				return senders(stages[receive.Stage]) + "  " + measure(n)
			}
			return measure(n)
		},
		Sender: sendersOnce(stages),
	})
	return append([]string{"Stage 0  " + senders(stages[0])}, tree...)
}

// tasksByNode returns how many tasks run each node, by its ID.
func tasksByNode(stages stage.Plan) map[int32]int {
	tasks := map[int32]int{}
	for _, s := range stages {
		plan.Walk(s.Root, func(n plan.Node) { tasks[n.Meta().ID] = s.Tasks })
	}
	return tasks
}

// sendersOnce returns what hangs each stage below the first exchange that reads it.
func sendersOnce(stages stage.Plan) func(*plan.Receive) plan.Node {
	shown := make([]bool, len(stages))
	return func(n *plan.Receive) plan.Node {
		if shown[n.Stage] {
			return nil
		}
		shown[n.Stage] = true
		return stages[n.Stage].Root
	}
}

// senders says who runs a stage, and by what it routes its rows.
func senders(s stage.Stage) string {
	text := "1 task on the coordinator"
	if s.Spread {
		text = counted(int64(s.Tasks), "task")
	}
	if s.Output.Kind == plan.Shuffle {
		var keys []plan.Column
		for _, position := range s.Output.Keys {
			keys = append(keys, s.Root.Columns()[position])
		}
		if keys == nil {
			return "[" + text + ", dealing rows in turn]"
		}
		text += ", hashing " + explain.Columns(keys) + hotKeys(s.Output.Routing.Spread, s.Output.Routing.Copied)
	}
	return "[" + text + "]"
}

// measured writes a node's sums over its tasks, and the time of the average one.
func measured(n plan.Node, metrics map[int32]exec.Metrics, tasks int) string {
	m, ran := metrics[n.Meta().ID]
	if !ran {
		return "(never ran)"
	}
	facts := []string{
		fmt.Sprintf("%s, expected %.0f", counted(m.Rows, "row"), n.Meta().Estimate),
		fmt.Sprintf("%.1f ms", milliseconds(m.Time)/float64(max(tasks, 1))),
	}
	switch n.(type) {
	case *plan.Scan:
		facts = append(facts, fmt.Sprintf("read %s and %s in %s, pruned %d",
			counted(m.RowsRead, "row"), byteSize(m.Bytes), counted(m.Splits, "split"), m.SplitsPruned))
	case *plan.Receive:
		facts = append(facts, "received "+byteSize(m.BytesReceived))
	}
	return "(" + strings.Join(facts, "; ") + ")"
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func byteSize(n int64) string {
	for i, unit := range []string{"GB", "MB", "kB"} {
		if size := int64(1) << (30 - 10*i); n >= size {
			return fmt.Sprintf("%.1f %s", float64(n)/float64(size), unit)
		}
	}
	return counted(n, "byte")
}
