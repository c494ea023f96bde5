package stage

import (
	"fmt"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// Task returns the plan of one task of a stage.
//
// Each node's [plan.Division] says what that takes. A stateless node works on whatever
// its children give it. A restrictable one is cut down to the task's share of its
// partitions. A whole one cannot be divided, so its stage must be one task.
func (p Plan) Task(stage, task int) (plan.Node, error) {
	w := walker{Plan: p, stage: p[stage], task: task}
	root := w.restrict(w.stage.Root)
	return root, w.err
}

// Restrict is like [Plan.Task], but does not say which streams the task reads.
func (s Stage) Restrict(task int) (plan.Node, error) {
	w := walker{stage: s, task: task}
	root := w.restrict(s.Root)
	return root, w.err
}

type walker struct {
	Plan  Plan // nil leaves the exchanges as they are
	stage Stage
	task  int
	err   error
}

func (w *walker) restrict(n plan.Node) plan.Node {
	n = plan.MapInputs(n, w.restrict)
	if w.err != nil {
		return n
	}
	if receive, ok := n.(*plan.Receive); ok {
		if w.Plan != nil {
			n, w.err = w.connect(receive)
		}
		return n
	}
	if label, ok := n.(*plan.Label); ok {
		own := *label
		own.Task = w.task
		return &own
	}
	division := n.Traits().Division
	if w.stage.Partitions() == 1 || division == plan.Stateless {
		return n
	}
	name := fmt.Sprintf("%T", n)
	switch n := n.(type) {
	case *plan.Values:
		return w.deal(n)
	case *plan.Custom:
		if division == plan.Restrictable {
			return w.cutDown(n)
		}
		name = n.Name
	}
	w.err = pgerror.Internal("plan node %s is whole, and cannot be split among %d tasks", name, w.stage.Tasks).
		WithHint("Register it with a restriction, give it a Restrict method, or register a resolver for it.")
	return n
}

// deal restricts a list of rows by dealing them out among the partitions.
func (w *walker) deal(n *plan.Values) plan.Node {
	dealt := *n
	dealt.Rows = nil
	for i, row := range n.Rows {
		if w.stage.PartitionsOf(w.task).Contains(i % w.stage.Partitions()) {
			dealt.Rows = append(dealt.Rows, row)
		}
	}
	return &dealt
}

// cutDown gives the task a run of the node's own partitions, which may be empty.
func (w *walker) cutDown(n *plan.Custom) plan.Node {
	first, end := n.Partitions*w.task/w.stage.Tasks, n.Partitions*(w.task+1)/w.stage.Tasks
	cut := *n
	cut.Partitions = end - first
	if first < end {
		cut.Operator, w.err = n.Operator.Restrict(first, end)
	}
	return &cut
}

// connect returns n with the streams that this task reads.
func (w *walker) connect(n *plan.Receive) (plan.Node, error) {
	producer, connected := w.Plan[n.Stage], *n
	if n.Kind == plan.Reuse {
		if producer.Tasks != w.stage.Tasks {
			return n, pgerror.Internal("%d tasks cannot reuse the rows of %d", w.stage.Tasks, producer.Tasks)
		}
		connected.Streams = []plan.Stream{{Task: w.task, Partition: n.Reader}}
		return &connected, nil
	}
	partitions, err := w.partitionsRead(producer.Output)
	for task := range producer.Tasks {
		for _, partition := range partitions {
			connected.Streams = append(connected.Streams, plan.Stream{Task: task, Partition: partition})
		}
	}
	return &connected, err
}

// partitionsRead returns the partitions of e that belong to this task.
func (w *walker) partitionsRead(e Exchange) ([]int, error) {
	if e.Kind == plan.Gather && w.stage.Partitions() == 1 {
		return []int{0}, nil
	}
	var partitions []int
	for partition := range e.Partitions {
		task, _, err := e.Route(partition)
		if err != nil {
			return nil, err
		}
		if task == w.task {
			partitions = append(partitions, partition)
		}
	}
	if e.Partitions != w.stage.Tasks*e.PerConsumer {
		return nil, pgerror.Internal("a %s has %d partitions, but its %d consumers read %d each",
			e.Kind, e.Partitions, w.stage.Tasks, e.PerConsumer)
	}
	return partitions, nil
}
