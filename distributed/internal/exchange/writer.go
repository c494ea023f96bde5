package exchange

import (
	"sync"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/transport"
)

// trickleInterval is how often a gather sends frames that are not full, so that
// a client or a LIMIT need not wait for rare rows to fill one.
const trickleInterval = 20 * time.Millisecond

// Writer cuts a task's rows into the partitions of its output. Each thread fills
// frames of its own, so rows that come from one thread keep their order.
type Writer struct {
	task   *pipe.Task
	output *Output
	head   transport.Head
	keys   []int
	// width is how many partitions get each frame: one, or all of them.
	width   int
	threads *pipe.Locals[filler]
	// locks, if not nil, guard frames that all threads fill together.
	locks []sync.Mutex

	routing     stage.Routing
	perConsumer int
	see         func(hashes []uint64)
}

// filler is one thread's unfinished frames.
type filler struct {
	packers []packer
	scratch *vector.Batch
	rows    [][]int32 // the rows of the current batch, for each of packers
	targets []uint8   // the partition of each of those rows
	hasher  hashing.Hasher
	keys    vector.Batch
	turn    int
	hot     hotRows
	sent    time.Time // when a frame was last queued
}

// NewWriter returns the writer of an output. Under HeadRepartition it hashes
// the columns at keys or, if there are none, deals the rows out in turn.
func NewWriter(task *pipe.Task, output *Output, head transport.Head, keys []int) *Writer {
	w := &Writer{task: task, output: output, head: head, keys: keys, width: output.Partitions}
	if head == transport.HeadRepartition {
		w.width = 1
	}
	n := output.Partitions / w.width
	packers := func() []packer {
		packers := make([]packer, n)
		for i := range packers {
			packers[i].copied = map[int]*copiedStrings{}
		}
		return packers
	}
	if n >= sharedFrom {
		w.locks, packers = make([]sync.Mutex, n), sync.OnceValue(packers)
	}
	w.threads = pipe.NewLocals(task, func() (*filler, error) {
		return &filler{packers: packers(), rows: make([][]int32, n), scratch: vector.NewBatch(output.Types)}, nil
	})
	return w
}

// sharedFrom is the number of partitions from which on a shuffle's threads fill one frame
// for each together. Frames then stay large, and threads seldom meet at one.
const sharedFrom = 16

// Filling returns how many frames a writer fills at once.
func Filling(head transport.Head, partitions, threads int) int {
	switch {
	case head != transport.HeadRepartition:
		return threads
	case partitions >= sharedFrom:
		return partitions
	}
	return partitions * threads
}

// Sink returns the sink that takes the rows. It fails with [ErrUnwanted] once
// every partition is closed.
func (w *Writer) Sink() pipe.Sink { return w.threads.Sink(w.write) }

func (w *Writer) write(f *filler, t *pipe.Thread, b *vector.Batch) error {
	w.route(f, b)
	err := w.addRouted(f, t, b)
	if err == nil && len(f.hot.copied) > 0 {
		err = w.addRouted(f, t, w.routeCopies(f, b))
	}
	if err == nil && w.head == transport.HeadNone && time.Since(f.sent) > trickleInterval {
		err = w.push(f, t, 0, f.packers[0].take())
	}
	return err
}

// addRouted copies the rows of b that f.rows lists to their frames.
func (w *Writer) addRouted(f *filler, t *pipe.Thread, b *vector.Batch) error {
	// Rows with long strings go in by fewer at a time, to keep frames near their size.
	step := max(1, b.Rows/(1+stringBytes(b)/w.output.Limits.Frame))
	for i, rows := range f.rows {
		for ; len(rows) > 0; rows = rows[min(step, len(rows)):] {
			full, err := w.add(f, i, b, rows[:min(step, len(rows))])
			if err == nil {
				err = w.push(f, t, i, full)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// route sets f.rows.
func (w *Writer) route(f *filler, b *vector.Batch) {
	n := len(f.rows)
	if n == 1 {
		f.rows[0] = vector.AllRows(b.Rows)
		return
	}
	for i := range f.rows {
		f.rows[i] = f.rows[i][:0]
	}
	if len(w.keys) == 0 {
		for row := range int32(b.Rows) {
			f.rows[f.turn] = append(f.rows[f.turn], row)
			f.turn = (f.turn + 1) % n
		}
		return
	}
	w.routeByHash(f, b)
}

// add copies rows of b to frame i, and returns the frame if that fills it.
func (w *Writer) add(f *filler, i int, b *vector.Batch, rows []int32) (full *vector.Store, err error) {
	if w.locks != nil {
		w.locks[i].Lock()
		defer w.locks[i].Unlock()
	}
	p := &f.packers[i]
	if p.store == nil {
		p.store = w.output.newStore()
	}
	if err := p.add(b, rows, f.scratch); err != nil || sizeOf(p.store) < w.output.Limits.Frame {
		return nil, err
	}
	return p.take(), nil
}

// push queues store as a frame of i, unless it is nil.
func (w *Writer) push(f *filler, t *pipe.Thread, i int, store *vector.Store) error {
	if store == nil {
		return nil
	}
	defer func() { f.sent = time.Now() }()
	return w.output.push(w.task.Context, t, store, i*w.width, (i+1)*w.width)
}

// Flush queues the unfinished frames. No thread may be in the sink.
func (w *Writer) Flush() error {
	return w.task.Serial(func(t *pipe.Thread) error {
		for _, f := range w.threads.All() {
			for i := range f.packers {
				if err := w.push(f, t, i, f.packers[i].take()); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// stringBytes returns about how many bytes the strings of b take outside their views.
func stringBytes(b *vector.Batch) int {
	size := 0
	for _, v := range b.Columns {
		switch {
		case v.Dict != nil && len(v.Dict.Values.Buffers) > 0:
			views := v.Dict.Values.Views()
			for _, code := range v.Codes() {
				size += views[code].Len()
			}
		case v.Dict == nil && len(v.Buffers) > 0:
			for _, view := range v.Views() {
				size += view.Len()
			}
		}
	}
	return size
}
