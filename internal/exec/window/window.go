// Package window computes window functions.
//
// The operator sorts its input by partition and order, and cuts it between
// partitions into segments, which threads take one at a time. Within a segment
// each call is an evaluator that yields its column a batch at a time, in order.
//
// No frame costs more than O(log n) a row. An aggregate over frames that only
// grow keeps one running state (running.go). Any other merges a few nodes of a
// tree of partial states (tree.go).
package window

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// segmentRows is about how many rows a thread takes at a time. An input of no
// more, or of one partition, comes out in order.
const segmentRows = 1 << 14

// New returns the operator for node, whose input yields the given columns, and
// the columns that it yields: those, and then the calls'.
func New(task *pipe.Task, node *plan.Window, columns []plan.Column, input pipe.Operator) (pipe.Operator, []plan.Column) {
	w := &operator{task: task, node: node, columns: columns, input: input, segmentRows: segmentRows}
	output := slices.Clone(columns)
	for _, call := range node.Calls {
		output = append(output, call.Column)
	}
	return w, output
}

type operator struct {
	task        *pipe.Task
	node        *plan.Window
	columns     []plan.Column
	input       pipe.Operator
	segmentRows int
	sorted      *sort.Sorted
}

func (w *operator) Run(out pipe.Sink) error {
	if len(w.node.PartitionBy) == 0 {
		return w.runPart(w.input, out)
	}
	spec := spill.Spec{Task: w.task, Columns: plan.TypesOf(w.columns), Keys: plan.Positions(w.columns, w.node.PartitionBy)}
	return spill.InParts(spec, w.input, func(part pipe.Operator) error { return w.runPart(part, out) })
}

// runPart computes the window over whole partitions that fit in memory together.
func (w *operator) runPart(input pipe.Operator, out pipe.Sink) (err error) {
	var keys []plan.SortKey
	for _, c := range w.node.PartitionBy {
		keys = append(keys, plan.SortKey{Column: c})
	}
	if w.sorted, err = sort.Collect(w.task, w.columns, append(keys, w.node.OrderBy...), input); err != nil {
		return err
	}
	defer w.sorted.Free()
	workers := pipe.NewLocals(w.task, w.newWorker)
	err = w.task.Each((len(w.sorted.Order)+w.segmentRows-1)/w.segmentRows, func(t *pipe.Thread, i int) error {
		rows := w.sorted.Order[w.cut(i*w.segmentRows):w.cut((i+1)*w.segmentRows)]
		if len(rows) == 0 {
			return nil
		}
		worker, err := workers.Get(t)
		if err != nil {
			return err
		}
		return worker.run(t, rows, out)
	})
	for _, worker := range workers.All() {
		worker.segment.free()
	}
	return err
}

// cut returns the first place in the sorted rows, from the given one on, that
// lies between partitions.
func (w *operator) cut(place int) int {
	order := w.sorted.Order
	if place == 0 || place >= len(order) {
		return min(place, len(order))
	}
	distance, _ := slices.BinarySearchFunc(order[place:], order[place-1], func(row, last int32) int {
		for _, c := range w.node.PartitionBy {
			v := w.sorted.Rows.Columns[plan.IndexOf(w.columns, c.ID)]
			if a, b := v.Value(int(row)), v.Value(int(last)); a.Null != b.Null || !a.Null && types.Compare(c.T, a, b) != 0 {
				return 1
			}
		}
		return -1
	})
	return place + distance
}

// evaluator computes one call over a segment.
type evaluator interface {
	// compute makes out the results for a batch of rows. The batches of a
	// segment come in order, and the first starts at zero.
	compute(t *pipe.Thread, rows span, out *vector.Vector) error
}

// span is the rows of a segment from one up to, but not including, another.
type span struct{ from, to int32 }

func (s span) len() int { return int(max(s.to-s.from, 0)) }

// worker is one thread's state.
type worker struct {
	*operator
	segment    *segment
	evaluators []evaluator
	// output shares the vectors of passed, and adds those of the calls.
	passed, output *vector.Batch
}

func (w *operator) newWorker() (*worker, error) {
	k := &worker{operator: w, segment: newSegment(w.task, w.node, w.columns), passed: w.sorted.Rows.Like()}
	k.output = &vector.Batch{Columns: slices.Clone(k.passed.Columns)}
	for _, call := range w.node.Calls {
		e, err := k.newEvaluator(call)
		if err != nil {
			return nil, err
		}
		k.evaluators, k.output.Columns = append(k.evaluators, e), append(k.output.Columns, vector.New(call.T))
	}
	return k, nil
}

func (k *worker) newEvaluator(call plan.WindowCall) (evaluator, error) {
	s := k.segment
	if call.Func.Aggregate != nil {
		return newAggregate(k.task, s, call), nil
	}
	switch name := call.Func.Name; name {
	case "row_number", "rank", "dense_rank", "percent_rank", "cume_dist":
		return &ranking{s, name}, nil
	case "ntile":
		return &ntile{segment: s, parts: s.column(call.Args[0])}, nil
	case "lag", "lead":
		return newNeighbour(s, call), nil
	case "first_value", "last_value", "nth_value":
		return newFrameValue(s, call), nil
	}
	return nil, pgerror.Unsupported("window function %s", call.Func.Name)
}

func (k *worker) run(t *pipe.Thread, order []int32, out pipe.Sink) error {
	if err := k.segment.load(t, &k.sorted.Rows.Batch, order); err != nil {
		return err
	}
	var rows span
	for batch := range slices.Chunk(order, vector.BatchSize) {
		if err := t.Check(); err != nil {
			return err
		}
		rows = span{rows.to, rows.to + int32(len(batch))}
		for i, e := range k.evaluators {
			if err := e.compute(t, rows, k.output.Columns[len(k.columns)+i]); err != nil {
				return err
			}
		}
		k.passed.Gather(&k.sorted.Rows.Batch, batch)
		k.output.Rows = len(batch)
		if err := out(t, k.output); err != nil {
			return err
		}
	}
	return nil
}
