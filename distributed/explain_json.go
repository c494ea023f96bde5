package distributed

import (
	"context"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/explain"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// ExplainDocument is like [Node.Explain], for EXPLAIN (FORMAT JSON).
func (n *Node) ExplainDocument(ctx context.Context, q Query, analyze bool) (d explain.Document, err error) {
	defer pipe.Recover(&err)
	if !analyze || q.Restricted {
		d.Plan = steps(n.prepare(ctx, q, retryHistory{}).stages, nil)
	}
	if q.Restricted {
		forgetEstimates(&d.Plan)
	}
	if !analyze {
		return d, nil
	}
	start := time.Now()
	o, err := n.run(ctx, q, func(*pipe.Thread, *vector.Batch) error { return nil }, true)
	if err != nil {
		return d, err
	}
	d.Timing = &explain.Timing{Triggers: []struct{}{}, Execution: milliseconds(time.Since(start))}
	if !q.Restricted {
		d.Plan = steps(o.last.stagesAsRun(), o.last.profile.Nodes())
	}
	return d, nil
}

func forgetEstimates(step *explain.Step) {
	step.Rows, step.TotalCost = 0, 0
	for i := range step.Inputs {
		forgetEstimates(&step.Inputs[i])
	}
}

// steps describes stages, with their nodes' metrics unless those are nil.
func steps(stages stage.Plan, metrics map[int32]exec.Metrics) explain.Step {
	tasks := tasksByNode(stages)
	return explain.Steps{
		Sender: sendersOnce(stages), Width: stage.RowWidth,
		Measure: func(n plan.Node) *explain.Actual {
			m, ran := metrics[n.Meta().ID]
			switch {
			case metrics == nil:
				return nil
			case !ran:
				return &explain.Actual{}
			}
			average := m.Time / time.Duration(max(tasks[n.Meta().ID], 1))
			return &explain.Actual{TotalTime: milliseconds(average), Rows: m.Rows, Loops: 1}
		},
	}.Of(stages[0].Root)
}
