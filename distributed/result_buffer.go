package distributed

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// A spread query's first rows are held back until there are so many bytes of
// them, or the first has waited so long.
const (
	holdBytes = 1 << 20
	holdTime  = 500 * time.Millisecond
)

// resultBuffer keeps an attempt's first rows from the client, because only a query
// whose rows nobody has seen can be run again. A small result thus survives the
// loss of a node at any moment.
type resultBuffer struct {
	task *pipe.Task
	out  pipe.Sink
	// all holds every row until the end, on disk if need be.
	all      bool
	file     *spill.File
	released atomic.Bool
	// fate is set once, by whichever comes first of release and withdraw.
	fate atomic.Int32

	// mu is taken only without a slot, since its holder may be waiting for one.
	mu      sync.Mutex
	rows    *spill.Rows
	timer   *time.Timer
	closed  bool
	failure error // of the release
}

// newResultBuffer returns a resultBuffer that must be closed. It takes over task's memory.
func newResultBuffer(task *pipe.Task, columns []types.Type, all bool, out pipe.Sink) *resultBuffer {
	file := spill.FileFor(task)
	return &resultBuffer{
		task: task, out: out, all: all, file: file, rows: spill.NewRows(file, vector.NewStore(task.Memory, columns)),
	}
}

// take is the sink for the attempt's rows.
func (r *resultBuffer) take(t *pipe.Thread, b *vector.Batch) error {
	if r.released.Load() {
		return r.out(t, b)
	}
	err := t.Block(func() error { r.mu.Lock(); return r.failure })
	defer r.mu.Unlock()
	if err != nil {
		return err
	}
	if r.released.Load() {
		return r.out(t, b)
	}
	if r.timer == nil && !r.all {
		r.timer = time.AfterFunc(holdTime, func() { _ = r.finish() }) // the next call returns its error
	}
	if err := r.rows.Held.Append(b); err != nil {
		return err
	}
	switch size := r.rows.Held.Size() + r.rows.Held.Rows; {
	case size < holdBytes:
		return nil
	case !r.all:
		return r.release(t)
	case r.task.IsTight(size):
		return r.rows.Evict(t)
	}
	return nil
}

// The fates of an attempt's rows.
const (
	undecided = iota
	given
	withdrawn
)

// withdraw makes sure that no row is ever passed on, unless it is too late for that. It does not block.
func (r *resultBuffer) withdraw() bool { return r.fate.CompareAndSwap(undecided, withdrawn) }

func (r *resultBuffer) release(t *pipe.Thread) error {
	if !r.fate.CompareAndSwap(undecided, given) {
		r.failure = errReplan
		return r.failure
	}
	r.failure = spill.Part{r.rows}.Emit(t, r.out)
	r.rows.Held.Free()
	r.released.Store(r.failure == nil)
	return r.failure
}

// finish passes on the rows that are held, and any that come later.
func (r *resultBuffer) finish() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed && !r.released.Load() && r.failure == nil && r.rows.Len() > 0 {
		r.failure = r.task.Serial(r.release)
	}
	return r.failure
}

// close drops the rows that are still held.
func (r *resultBuffer) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	if r.timer != nil {
		r.timer.Stop()
	}
	r.file.Close()
	r.task.Memory.Close()
}
