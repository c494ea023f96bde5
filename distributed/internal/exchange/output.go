// Package exchange moves rows from the task that makes them to the tasks that
// read them.
//
// A producer task pushes batches into a [Writer], which cuts them into the
// partitions of its [Output] and packs each partition's rows into frames. Each
// partition has a queue of frames and one reader: a [Stream] on the same node,
// which reads the frames where they lie, or a transport, which gets them encoded
// by package wire. [Input] is the consumer's operator over its streams.
//
// # Flow control
//
// A full queue makes the producer wait, but only while none of its readers is
// waiting for rows. Otherwise the frame is queued regardless, and on disk past
// a budget. So a task that anybody waits for is never held up by its own output,
// every chain of waits leads down the plan to a task that is running, and there is
// no deadlock, in whatever order consumers open their inputs.
package exchange

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/spill"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/wire"
	"github.com/dfd-sql/dfd/pgerror"
)

// ErrUnwanted stops a producer all of whose partitions are closed. It is no failure.
var ErrUnwanted = errors.New("nobody reads the task's output any more")

// Limits say how many bytes an output holds.
type Limits struct {
	// Frame is the size at which rows are queued.
	Frame int
	// Window is the size of a full queue: the credit of one stream.
	Window int
	// Budget is how much may be in memory, over all partitions, before frames
	// that do not fit a window go to disk.
	Budget int
}

// LimitsFor returns the limits that suit an output with so many frames being
// filled at once, for a statement that may hold so many bytes on the node.
func LimitsFor(memoryLimit int64, filling int) Limits {
	budget := int(min(memoryLimit/32, 256<<20))
	frame := min(max(budget/(4*filling), 32<<10), 768<<10)
	return Limits{Frame: frame, Window: 4 * frame, Budget: budget}
}

// Config describes an output.
type Config struct {
	Types      []types.Type
	Partitions int
	Limits     Limits
	Memory     *memory.Pool
	// Budget is the statement's, or nil.
	Budget   *budget.Budget
	SpillDir string
	// Compression is that of the frames that leave memory.
	Compression wire.Compression
	// Keeper, if not nil, gets the frames, and the output has no readers.
	Keeper *Keeper
	// OnUnwanted is called when the last partition is closed. It must not block.
	OnUnwanted func()
}

// Output holds one task's rows until they are read. It is safe for concurrent use.
type Output struct {
	Config
	account *memory.Account
	file    *spill.File
	spilled atomic.Int64

	mu       sync.Mutex
	room     signal // for producers that wait
	queues   []queue
	spare    []*vector.Store
	held     int // the bytes of the frames in memory
	lent     int // how many frames readers have
	finished bool
	failure  error
	freed    bool
}

// queue is the state of one partition.
type queue struct {
	frames                   []*frame
	bytes                    int
	opened, starving, closed bool
	// arrival wakes the reader. Each has its own, or every frame would wake all of them.
	arrival signal
}

// frame is some rows, in memory or else on disk. A broadcast puts one frame in
// several queues.
type frame struct {
	store  *vector.Store
	extent spill.Extent
	bytes  int
	users  int
	// encoded is set once a transport has asked for a frame that is in memory.
	encoded  []byte
	encoding sync.Mutex
}

// NewOutput returns an empty output, which must be freed.
func NewOutput(config Config) *Output {
	o := &Output{
		Config: config, account: config.Memory.OpenFor(budget.Into(context.Background(), config.Budget)),
		queues: make([]queue, config.Partitions),
	}
	o.file = spill.NewFile(config.SpillDir, &o.spilled).Within(config.Budget)
	return o
}

// Finish says that no more rows will come: readers get what is queued and then
// the end or, if err is not nil, that error at once. Only the first call counts.
func (o *Output) Finish(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.finished {
		for _, store := range o.spare {
			store.Free()
		}
		o.finished, o.failure, o.spare = true, err, nil
		o.announce()
	}
}

// Close drops the rows of a partition, now and from now on.
func (o *Output) Close(partition int) {
	o.mu.Lock()
	q := &o.queues[partition]
	for _, f := range q.frames {
		o.drop(f)
	}
	last := !q.closed
	q.arrival.raise()
	*q = queue{opened: q.opened, closed: true}
	last = last && o.unwanted()
	o.room.raise()
	o.mu.Unlock()
	if last {
		o.OnUnwanted()
	}
}

// Free returns the output's memory and disk, as soon as readers have let go of
// their frames. Any that read on get cause. No thread may be in a Writer.
func (o *Output) Free(cause error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished, o.failure, o.freed = true, cause, true
	o.announce()
	o.freeIfIdle()
}

// Spilled returns how many bytes have gone to disk.
func (o *Output) Spilled() int64 { return o.spilled.Load() }

func (o *Output) freeIfIdle() {
	if o.freed && o.lent == 0 {
		o.account.Close()
		o.file.Close()
	}
}

func (o *Output) unwanted() bool {
	return !slices.ContainsFunc(o.queues, func(q queue) bool { return !q.closed })
}

// signal wakes those who wait for a change. The output's lock guards it.
type signal struct{ raised chan struct{} }

func (s *signal) raise() {
	if s.raised != nil {
		close(s.raised)
		s.raised = nil
	}
}

// announce wakes everybody.
func (o *Output) announce() {
	o.room.raise()
	for i := range o.queues {
		o.queues[i].arrival.raise()
	}
}

// await gives up the lock until s is raised.
func (o *Output) await(ctx context.Context, s *signal) error {
	if s.raised == nil {
		s.raised = make(chan struct{})
	}
	changed := s.raised
	o.mu.Unlock()
	defer o.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// newStore returns an empty store for a frame's rows.
func (o *Output) newStore() *vector.Store {
	o.mu.Lock()
	defer o.mu.Unlock()
	if n := len(o.spare) - 1; n >= 0 {
		store := o.spare[n]
		o.spare = o.spare[:n]
		return store
	}
	return vector.NewStore(o.account, o.Types)
}

// drop ends one use of a frame.
func (o *Output) drop(f *frame) {
	const maxSpare = 4
	f.users--
	if f.users > 0 || f.store == nil || o.freed {
		return
	}
	o.held -= f.bytes
	memory.Free(o.account, f.encoded)
	if o.finished || len(o.spare) >= maxSpare {
		f.store.Free()
	} else {
		f.store.Clear()
		o.spare = append(o.spare, f.store)
	}
}

// admission is what a producer must do with a frame.
type admission uint8

const (
	hold admission = iota
	wait
	toDisk
)

func (o *Output) admit(targets []queue) admission {
	switch {
	case !slices.ContainsFunc(targets, func(q queue) bool { return q.bytes >= o.Limits.Window }):
		return hold
	case !slices.ContainsFunc(o.queues, func(q queue) bool { return q.starving }):
		return wait
	case o.held < o.Limits.Budget && o.Memory.Used() < o.Memory.Limit()/4*3:
		return hold
	}
	return toDisk
}

// push queues the rows of store, which it takes over, for the partitions from first up to end.
func (o *Output) push(ctx context.Context, t *pipe.Thread, store *vector.Store, first, end int) error {
	if o.Keeper != nil {
		return o.keep(t, store, first)
	}
	f, targets := &frame{store: store, bytes: sizeOf(store), users: 1}, o.queues[first:end]
	o.mu.Lock()
	verdict := o.admit(targets)
	o.mu.Unlock()
	if verdict != hold {
		if err := t.Block(func() error { return o.makeRoom(ctx, f, targets) }); err != nil {
			return err
		}
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	if f.store != nil {
		o.held += f.bytes
	}
	for i := range targets {
		if q := &targets[i]; !q.closed {
			f.users++
			q.frames, q.bytes, q.starving = append(q.frames, f), q.bytes+f.bytes, false
			q.arrival.raise()
		}
	}
	o.drop(f)
	if o.unwanted() {
		return ErrUnwanted
	}
	return nil
}

// makeRoom waits until f may be queued, and moves it to disk if it must.
func (o *Output) makeRoom(ctx context.Context, f *frame, targets []queue) (err error) {
	o.mu.Lock()
	for err == nil && o.admit(targets) == wait {
		err = o.await(ctx, &o.room)
	}
	verdict := o.admit(targets)
	o.mu.Unlock()
	if err != nil || verdict != toDisk {
		return err
	}
	return o.evict(f)
}

// open claims a partition for its one reader.
func (o *Output) open(partition int) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if partition < 0 || partition >= len(o.queues) || o.queues[partition].opened {
		return pgerror.Internal("partition %d of %d cannot be opened", partition, len(o.queues))
	}
	o.queues[partition].opened = true
	return nil
}

// borrow returns a partition's next frame, to be given back, or nil at its end.
func (o *Output) borrow(ctx context.Context, partition int) (*frame, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for q := &o.queues[partition]; ; {
		switch {
		case o.failure != nil:
			return nil, o.failure
		case q.closed:
			return nil, pgerror.Internal("partition %d was read after it was closed", partition)
		case len(q.frames) > 0:
			f := q.frames[0]
			q.frames, q.bytes = q.frames[1:], q.bytes-f.bytes
			o.lent++
			o.room.raise()
			return f, nil
		case o.finished:
			return nil, nil
		case !q.starving:
			q.starving = true
			o.room.raise()
		}
		if err := o.await(ctx, &q.arrival); err != nil {
			return nil, err
		}
	}
}

func (o *Output) giveBack(f *frame) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.drop(f)
	o.lent--
	o.freeIfIdle()
}

// sizeOf counts a byte for each row besides, so that rows without columns fill frames too.
func sizeOf(store *vector.Store) int { return store.Size() + store.Rows }
