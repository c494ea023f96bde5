package pipe

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// Task is what the operators of one running plan share.
type Task struct {
	// Context ends when the query does. Its cause is the error to report.
	Context   context.Context
	Env       *function.Env
	Memory    *memory.Account
	Scheduler *Scheduler
	// SpillDir takes what does not fit in memory, and Spilled, if not nil, counts its bytes.
	SpillDir string
	Spilled  *atomic.Int64
	// Stores finds the node's object stores. Nil means only the local disk.
	Stores *objstore.Resolver
}

// IsTight reports whether an operator that holds so many bytes should spill.
func (task *Task) IsTight(held int) bool { return held > task.Memory.Comfortable() }

// Threads returns how many threads a pipeline may have.
func (task *Task) Threads() int { return task.Scheduler.Threads() }

// Call returns the context for one thread's use of an aggregate or
// set-returning function.
func (task *Task) Call(args []types.Type, result types.Type) *function.Call {
	return &function.Call{Context: task.Context, Env: task.Env, Memory: task.Memory, Args: args, Result: result}
}

// Thread is one of the goroutines that run a pipeline.
type Thread struct {
	// ID is below Task.Threads, and indexes per-thread state.
	ID int

	task    *Task
	failure *atomic.Pointer[error] // the first error among the pipeline's threads
	budget  *budget.Budget
	holding bool
	// acquired is when the thread took the slot that it holds.
	acquired time.Time
	// used is the time of its earlier turns.
	used time.Duration
}

// Parallel runs work on n threads, or as many as the task may have, and waits
// for them. It returns the first error, which also stops the others at their
// next Check. A panic becomes an error.
func (task *Task) Parallel(n int, work func(t *Thread) error) error {
	var failure atomic.Pointer[error]
	run := func(id int) {
		t := &Thread{ID: id, task: task, failure: &failure, budget: budget.From(task.Context)}
		if err := t.run(work); err != nil {
			failure.CompareAndSwap(nil, &err)
		}
	}
	var others sync.WaitGroup
	for id := 1; id < min(n, task.Threads()); id++ {
		others.Go(func() { run(id) })
	}
	run(0)
	others.Wait()
	if err := failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Serial runs work on thread 0.
func (task *Task) Serial(work func(t *Thread) error) error { return task.Parallel(1, work) }

// Each runs work once for each i below n, handing them to threads in order.
func (task *Task) Each(n int, work func(t *Thread, i int) error) error {
	var next atomic.Int64
	return task.Parallel(n, func(t *Thread) error {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			if err := t.Check(); err != nil {
				return err
			}
			if err := work(t, i); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Thread) run(work func(t *Thread) error) (err error) {
	defer Recover(&err)
	defer t.release()
	// A disk that fails under paged memory must fail the query, not the node.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	if err := t.acquire(); err != nil {
		return err
	}
	return work(t)
}

// Recover turns a panic into an XX000 error in *err. It must be deferred.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		slog.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
		*err = pgerror.Internal("internal error: %v", cause)
	}
}

func (t *Thread) acquire() error {
	var user string
	if t.task.Env != nil {
		user = t.task.Env.User
	}
	var err error
	if !t.budget.IsWithin(turn) || !t.task.Scheduler.borrow() {
		err = t.task.Scheduler.acquire(t.task.Context, user, t.used < freshTime)
	}
	t.holding, t.acquired = err == nil, time.Now()
	return err
}

func (t *Thread) release() {
	if t.holding {
		t.holding = false
		held := time.Since(t.acquired)
		t.used += held
		t.budget.AddCPU(held)
		t.task.Scheduler.release()
	}
}

// Turns go by time, since one query's batch can take a hundred times as long as another's.
const (
	// turn is how long a thread keeps its slot while others wait: long enough to pay for refilling its caches.
	turn = time.Millisecond
	// freshTime is for how much of its work a thread overtakes others, and cuts their turns short.
	freshTime = 8 * turn
)

// Check returns an error if the thread should stop, and lets waiting threads
// have a turn. Whatever makes batches, or loops for long, calls it about once a batch.
func (t *Thread) Check() error {
	if err := t.failure.Load(); err != nil {
		return *err
	}
	if t.task.Context.Err() != nil {
		return context.Cause(t.task.Context)
	}
	if t.task.Scheduler.waiting.Load() > 0 && t.turnIsOver() {
		t.release()
		return t.acquire()
	}
	return nil
}

func (t *Thread) turnIsOver() bool {
	held := time.Since(t.acquired)
	return held >= turn || t.used+held >= freshTime && t.task.Scheduler.freshWaits.Load()
}

// Block runs wait without the thread's slot. Anything that waits for the
// network, a client or another thread does so in here.
func (t *Thread) Block(wait func() error) error {
	t.release()
	if err := wait(); err != nil {
		return err
	}
	return t.acquire()
}
