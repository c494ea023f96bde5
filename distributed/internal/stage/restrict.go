package stage

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Restrictable is a node that knows how to produce only some of its partitions.
//
// Every node is one of three kinds. A stateless one works on whatever its
// children give it. A restrictable one has this method, or a [Resolver] that
// stands in for it. Any other is whole, and its stage runs as one task.
type Restrictable interface {
	// Restrict returns a node that produces exactly the given partitions, out
	// of total, and how many that makes. The children are already restricted.
	Restrict(children []plan.Node, partitions transport.Range, total int) (plan.Node, int, error)
}

// Resolver returns the restriction of a node whose type has no method for it,
// or nil if it does not know the node.
type Resolver func(plan.Node) Restrictable

// Restrictor makes the plans of tasks.
type Restrictor struct {
	Plan Plan
	// Resolvers are asked in order, after the built-in rules.
	Resolvers []Resolver
}

// Task returns the plan of one task of a stage.
func (r Restrictor) Task(stage, task int) (plan.Node, error) {
	w := walker{Restrictor: r, stage: r.Plan[stage], task: task}
	root := w.restrict(w.stage.Root)
	return root, w.err
}

type walker struct {
	Restrictor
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
		n, w.err = w.connect(receive)
		return n
	}
	if w.stage.Partitions() == 1 || isStateless(n) {
		return n
	}
	rule := w.ruleFor(n)
	if rule == nil {
		w.err = pgerror.Internal("a node of type %T is whole, and cannot be split among %d tasks", n, w.stage.Tasks).
			WithHint("Give the type a Restrict method, or register a resolver for it.")
		return n
	}
	restricted, count, err := rule.Restrict(plan.Inputs(n), w.stage.PartitionsOf(w.task), w.stage.Partitions())
	if err == nil && count != w.stage.PerTask {
		err = pgerror.Internal("a node of type %T was restricted to %d partitions, but produces %d", n, w.stage.PerTask, count)
	}
	w.err = err
	return restricted
}

// isStateless reports whether n needs no change to run in a task. A scan needs
// none because its feed gives each split to one task.
func isStateless(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Scan, *plan.Filter, *plan.Project, *plan.Sort, *plan.Limit, *plan.Union, *plan.Unnest,
		*plan.With, *plan.Shared, *plan.Write:
		return true
	case *plan.Join:
		return !n.Lateral
	case *plan.Aggregate:
		return n.Phase == plan.Partial || len(n.Keys) > 0
	case *plan.Window:
		return len(n.PartitionBy) > 0
	}
	return false
}

func (w *walker) ruleFor(n plan.Node) Restrictable {
	switch n := n.(type) {
	case *plan.Values:
		return dealtRows{n}
	case Restrictable:
		return n
	}
	for _, resolve := range w.Resolvers {
		if rule := resolve(n); rule != nil {
			return rule
		}
	}
	return nil
}

// dealtRows restricts a list of rows by dealing them out among the partitions.
type dealtRows struct{ values *plan.Values }

func (d dealtRows) Restrict(_ []plan.Node, partitions transport.Range, total int) (plan.Node, int, error) {
	dealt := *d.values
	dealt.Rows = nil
	for i, row := range d.values.Rows {
		if partitions.Contains(i % total) {
			dealt.Rows = append(dealt.Rows, row)
		}
	}
	return &dealt, partitions.End - partitions.First, nil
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
