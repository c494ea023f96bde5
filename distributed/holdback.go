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

// holdback keeps an attempt's first rows from the client, because only a query
// whose rows nobody has seen can be run again. A small result thus survives the
// loss of a node at any moment.
type holdback struct {
	task *pipe.Task
	out  pipe.Sink
	// all holds every row until the end, on disk if need be.
	all      bool
	file     *spill.File
	released atomic.Bool

	// mu is taken only without a slot, since its holder may be waiting for one.
	mu      sync.Mutex
	rows    *spill.Rows
	timer   *time.Timer
	closed  bool
	failure error // of the release
}

// newHoldback returns a holdback that must be closed. It takes over task's memory.
func newHoldback(task *pipe.Task, columns []types.Type, all bool, out pipe.Sink) *holdback {
	file := spill.FileFor(task)
	return &holdback{
		task: task, out: out, all: all, file: file, rows: spill.NewRows(file, vector.NewStore(task.Memory, columns)),
	}
}

// take is the sink for the attempt's rows.
func (h *holdback) take(t *pipe.Thread, b *vector.Batch) error {
	if h.released.Load() {
		return h.out(t, b)
	}
	err := t.Block(func() error { h.mu.Lock(); return h.failure })
	defer h.mu.Unlock()
	if err != nil {
		return err
	}
	if h.released.Load() {
		return h.out(t, b)
	}
	if h.timer == nil && !h.all {
		h.timer = time.AfterFunc(holdTime, func() { _ = h.finish() }) // the next call returns its error
	}
	if err := h.rows.Held.Append(b); err != nil {
		return err
	}
	switch size := h.rows.Held.Size() + h.rows.Held.Rows; {
	case size < holdBytes:
		return nil
	case !h.all:
		return h.release(t)
	case h.task.IsTight(size):
		return h.rows.Evict(t)
	}
	return nil
}

func (h *holdback) release(t *pipe.Thread) error {
	h.failure = spill.Part{h.rows}.Emit(t, h.out)
	h.rows.Held.Free()
	h.released.Store(h.failure == nil)
	return h.failure
}

// finish passes on the rows that are held, and any that come later.
func (h *holdback) finish() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.closed && !h.released.Load() && h.failure == nil && h.rows.Len() > 0 {
		h.failure = h.task.Serial(h.release)
	}
	return h.failure
}

// close drops the rows that are still held.
func (h *holdback) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	if h.timer != nil {
		h.timer.Stop()
	}
	h.file.Close()
	h.task.Memory.Close()
}
