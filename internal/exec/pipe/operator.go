// Package pipe is the contract between operators: how batches flow from one to
// the next, and on which threads.
//
// Execution is push-based. [Operator.Run] runs an operator to its end and
// pushes its output into a [Sink]. A streaming operator, such as a filter, just
// runs its input with a sink that wraps its own. A blocking one, such as a
// sort, runs its input into a buffer and then becomes a source. A hash join does
// the one to its build side and the other to its probe side. So the pipelines
// of a task run one after another, in an order that reads like ordinary code,
// and the parallelism is within each: a source calls [Task.Parallel], and every
// thread carries its own batches through the whole chain of sinks.
//
// A source whose rows have an order pushes them all from one thread.
package pipe

import (
	"sync"

	"github.com/dfd-sql/dfd/internal/vector"
)

// Operator produces rows.
type Operator interface {
	// Run pushes every row into out, and returns once no thread is in out any
	// more. It is called at most once, by a goroutine that holds no slot. An
	// error from out stops it, and is returned unchanged: that is how a
	// consumer that has seen enough closes its input.
	Run(out Sink) error
}

// Sink takes a batch of at least one row and at most vector.BatchSize. The
// batch is read-only and valid until the call returns. Threads call a sink
// concurrently, but never two with the same ID.
type Sink func(t *Thread, b *vector.Batch) error

// OperatorFunc makes an Operator of a function.
type OperatorFunc func(out Sink) error

// Run calls f.
func (f OperatorFunc) Run(out Sink) error { return f(out) }

// Locals holds an operator's state for each thread, made when it is first needed.
type Locals[T any] struct {
	states []*T
	create func() (*T, error)
}

// NewLocals returns empty per-thread state for the threads of task.
func NewLocals[T any](task *Task, create func() (*T, error)) *Locals[T] {
	return &Locals[T]{states: make([]*T, task.Threads()), create: create}
}

// Get returns the state of thread t.
func (l *Locals[T]) Get(t *Thread) (state *T, err error) {
	if l.states[t.ID] == nil {
		l.states[t.ID], err = l.create()
	}
	return l.states[t.ID], err
}

// All returns the states that exist, in the order of their threads.
func (l *Locals[T]) All() []*T {
	var all []*T
	for _, state := range l.states {
		if state != nil {
			all = append(all, state)
		}
	}
	return all
}

// Sink returns a sink that calls f with the calling thread's state.
func (l *Locals[T]) Sink(f func(state *T, t *Thread, b *vector.Batch) error) Sink {
	return func(t *Thread, b *vector.Batch) error {
		state, err := l.Get(t)
		if err != nil {
			return err
		}
		return f(state, t, b)
	}
}

// Emit pushes the rows of src, which may be any number, into out a batch at a time.
func Emit(t *Thread, src *vector.Batch, out Sink) error {
	slice := src.Like()
	for from := 0; from < src.Rows; from += vector.BatchSize {
		if err := t.Check(); err != nil {
			return err
		}
		slice.Slice(src, from, min(from+vector.BatchSize, src.Rows))
		if err := out(t, slice); err != nil {
			return err
		}
	}
	return nil
}

// Collect runs an operator that has few rows, and appends them to a store.
func Collect(op Operator, into *vector.Store) error {
	var mu sync.Mutex
	return op.Run(func(_ *Thread, b *vector.Batch) error {
		mu.Lock()
		defer mu.Unlock()
		return into.Append(b)
	})
}

// EachBatch cuts rows, which may be any number, into batches, and runs work on
// them in parallel. It tells work the index of each batch's first row.
func (task *Task) EachBatch(rows *vector.Batch, work func(t *Thread, first int, b *vector.Batch) error) error {
	slices := NewLocals(task, func() (*vector.Batch, error) { return rows.Like(), nil })
	return task.Each((rows.Rows+vector.BatchSize-1)/vector.BatchSize, func(t *Thread, i int) error {
		slice, _ := slices.Get(t)
		first := i * vector.BatchSize
		slice.Slice(rows, first, min(first+vector.BatchSize, rows.Rows))
		return work(t, first, slice)
	})
}
