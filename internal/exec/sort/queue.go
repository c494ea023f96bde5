package sort

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Queue is a sort within one thread: it takes rows, spilling them if it must,
// and gives them back in order.
type Queue struct{ held *buffer }

// NewQueue returns an empty queue.
func NewQueue(task *pipe.Task, columns []types.Type, keys []Key) *Queue {
	return &Queue{newBuffer(job{task: task, columns: columns, keys: keys, limit: noLimit, file: spill.FileFor(task)})}
}

// Add is a pipe.Sink.
func (q *Queue) Add(t *pipe.Thread, b *vector.Batch) error { return q.held.add(t, b) }

// Emit pushes the rows into out, in order.
func (q *Queue) Emit(t *pipe.Thread, out pipe.Sink) error {
	b := q.held
	if len(b.runs) > 0 {
		if err := b.spillRun(t); err != nil {
			return err
		}
		return newMerger(b.columns, b.keys, b.streams()).run(t, out)
	}
	order, err := Order(t, b.task.Memory, &b.rows.Batch, b.keys)
	if err != nil {
		return err
	}
	defer memory.Free(b.task.Memory, order)
	return emit(t, &b.rows.Batch, order, out)
}

// Clear drops the rows, and returns their memory and their disk space.
func (q *Queue) Clear() {
	b := q.held
	b.rows.Free()
	b.file.Close()
	b.runs, b.file = nil, spill.FileFor(b.task)
}
