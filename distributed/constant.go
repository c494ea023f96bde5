package distributed

import (
	"context"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// constantRow returns the result of a plan that planning has folded to one row
// of constants, or nil. Drivers and pools send many such queries, and a task
// with its admission and its measurements would be most of their time.
func constantRow(root plan.Node) *vector.Batch {
	project, ok := root.(*plan.Project)
	if !ok {
		return nil
	}
	if input, ok := project.Input.(*plan.Values); !ok || len(input.Rows) != 1 || len(input.Cols) > 0 {
		return nil
	}
	row := &vector.Batch{Rows: 1}
	for _, item := range project.Items {
		constant, ok := item.Expr.(*plan.Const)
		if !ok {
			return nil
		}
		row.Columns = append(row.Columns, vector.Of(item.T, constant.Value))
	}
	return row
}

// IsConstant reports whether the query needs no task.
func (q Query) IsConstant() bool { return constantRow(q.Plan.Root) != nil }

func (n *Node) yieldRow(ctx context.Context, row *vector.Batch, out pipe.Sink) error {
	task := pipe.Task{Context: ctx, Scheduler: n.config.Scheduler}
	return task.Serial(func(t *pipe.Thread) error { return out(t, row) })
}
