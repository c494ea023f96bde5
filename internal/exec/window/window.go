// Package window computes window functions.
//
// The operator hashes its input into parts that hold whole partitions, and sorts
// each by partition and order (parts.go). It cuts the sorted rows between
// partitions into segments. Within a segment each call is an evaluator that
// yields its column a batch at a time, in order.
//
// No frame costs more than O(log n) a row. An aggregate over frames that only
// grow keeps one running state (running.go). Any other merges a few nodes of a
// tree of partial states (tree.go).
//
// Several tasks share a window that has no partitions by ranges (summary.go).
package window

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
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
}

// sorted is some rows as they came, and the order in which to read them.
type sorted struct {
	rows  *vector.Batch
	order []int32
}

func (w *operator) segments(s sorted) int { return (len(s.order) + w.segmentRows - 1) / w.segmentRows }

// cut returns the first place in the sorted rows, from the given one on, that
// lies between partitions.
func (w *operator) cut(s sorted, place int) int {
	order := s.order
	if place == 0 || place >= len(order) {
		return min(place, len(order))
	}
	distance, _ := slices.BinarySearchFunc(order[place:], order[place-1], func(row, last int32) int {
		for _, c := range w.node.PartitionBy {
			v := s.rows.Columns[plan.IndexOf(w.columns, c.ID)]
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
	k := &worker{operator: w, segment: newSegment(w.task, w.node, w.columns), passed: vector.NewBatch(plan.TypesOf(w.columns))}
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

// run yields segment i of s.
func (k *worker) run(t *pipe.Thread, s sorted, i int, out pipe.Sink) error {
	order := s.order[k.cut(s, i*k.segmentRows):k.cut(s, (i+1)*k.segmentRows)]
	if len(order) == 0 {
		return nil
	}
	if err := k.segment.load(t, s.rows, order); err != nil {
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
		k.passed.Gather(s.rows, batch)
		k.output.Rows = len(batch)
		if err := out(t, k.output); err != nil {
			return err
		}
	}
	return nil
}
