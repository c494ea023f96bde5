package distributed

import (
	"context"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/execution"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/transport"
)

// Retry is the setting dfd.retry, which says what runs again when a node is lost. Empty means query.
type Retry string

// The values of dfd.retry.
const (
	RetryQuery Retry = "query"
	RetryTask  Retry = "task"
)

// Scratch returns how the paths of files may start that all nodes can reach, and
// that are needed only until release is called or this node is gone. Whoever provides
// it deletes those that are left after that.
type Scratch func(ctx context.Context) (prefix string, release func(), err error)

// coordinateKept runs a job under dfd.retry = task.
func (n *Node) coordinateKept(
	ctx context.Context, a *attempt, job execution.Job, out pipe.Sink,
) (activity.Usage, error) {
	prefix, release, err := n.config.Scratch(ctx)
	if err != nil {
		return activity.Usage{}, err
	}
	defer release()
	keeping := execution.Keeping{Prefix: prefix, Tasks: a.adaptivity().Tasks, KeptLimits: n.keptLimits}
	keeping.Workers = func() []transport.Node {
		nodes := n.workers(nil)
		if a.usefulNodes > 0 && a.usefulNodes < len(nodes) {
			return neighbours(nodes, a.usefulNodes)
		}
		return nodes
	}
	if n.hasOwnPlacement {
		keeping.Place = n.placeTask
	}
	return n.host.CoordinateKept(ctx, job, keeping, out)
}
