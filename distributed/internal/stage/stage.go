// Package stage describes a plan that has been cut at its exchanges.
//
// A [Stage] is the plan between exchanges. Its partitions are the independent
// slices of its input, and a task is the stage restricted to some of them.
// [Plan.Task] turns the one into the other.
package stage

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector/wire"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Plan is a query's stages. The first yields the result.
type Plan []Stage

// Stage is a part of a plan whose leaves are scans and [plan.Receive] nodes.
type Stage struct {
	Root plan.Node
	// Spread says that the stage's tasks may run on any node. Otherwise it has
	// one task and one partition, on the coordinator.
	Spread bool
	Tasks  int
	// PerTask is how many partitions each task has.
	PerTask int
	// Output says where the rows go, in every stage but the first.
	Output Exchange
}

// Whole returns the stage that runs root as one task on the coordinator.
func Whole(root plan.Node) Stage { return Stage{Root: root, Tasks: 1, PerTask: 1} }

// Partitions returns the number of the stage's partitions.
func (s Stage) Partitions() int { return s.Tasks * s.PerTask }

// PartitionsOf returns the partitions of a task.
func (s Stage) PartitionsOf(task int) transport.Range {
	return transport.Range{First: task * s.PerTask, End: (task + 1) * s.PerTask}
}

// Exchange says how each task of a stage cuts its output.
type Exchange struct {
	Kind plan.ExchangeKind
	// Keys are the positions of the columns that a shuffle hashes.
	Keys []int
	// Routing is set for a shuffle of skewed keys.
	Routing Routing
	// Partitions is how many parts each task's output has, of which each
	// consumer task reads PerConsumer.
	Partitions, PerConsumer int
	// Compression is that of the frames that cross the network.
	Compression wire.Compression
}

// Head returns how the transport calls this cut.
func (e Exchange) Head() transport.Head {
	switch e.Kind {
	case plan.Gather:
		return transport.HeadNone
	case plan.Shuffle:
		return transport.HeadRepartition
	}
	return transport.HeadBroadcast
}

// Route returns the consumer task that a partition of the output belongs to,
// and its number among that task's. Only a shuffle and a broadcast deal their
// partitions out among tasks.
func (e Exchange) Route(partition int) (task, local int, err error) {
	if e.Kind == plan.Gather || e.Kind == plan.Reuse {
		return 0, 0, pgerror.Internal("a %s does not route its rows among tasks", e.Kind)
	}
	return partition / e.PerConsumer, partition % e.PerConsumer, nil
}
