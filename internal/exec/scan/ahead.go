package scan

import (
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
)

// A scan of remote files starts with a few splits on their way, and adds one for
// each that it reads, so that a query that stops early has fetched little.
const (
	firstAhead     = 8
	mostAhead      = 64
	mostAheadBytes = 128 << 20
)

// fetched is a split, with what is being fetched for it, if anything.
type fetched struct {
	split plan.Split
	batch *readahead.Batch
}

func (f fetched) close() {
	if f.batch != nil {
		f.batch.Close()
	}
}

// lookahead stands between a feed and a scan's threads. While they read, it has
// the next splits fetched. It takes none early until it meets a remote one.
type lookahead struct {
	feed pipe.SplitFeed
	task *pipe.Task

	mu     sync.Mutex
	queue  []fetched
	depth  int  // how long the queue should be
	closed bool // the feed has no more
}

// next returns a split, or none at the end. start begins to fetch one.
func (l *lookahead) next(t *pipe.Thread, start func(plan.Split) (fetched, error)) (fetched, error) {
	for {
		if next, ok := l.take(); ok {
			return next, nil
		}
		// The feed may wait, which must not happen under the lock.
		split, err := l.feed.Next(t)
		next := fetched{}
		if split != nil && err == nil {
			next, err = start(split)
		}
		if err != nil || !l.enqueue(next) {
			return next, err
		}
	}
}

// take returns the oldest split, unless more should be started first.
func (l *lookahead) take() (next fetched, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) == 0 {
		return next, l.closed
	}
	if !l.closed && len(l.queue) < l.depth && l.held() < min(mostAheadBytes, int64(l.task.Memory.Comfortable())/2) {
		return next, false
	}
	next, l.queue, l.depth = l.queue[0], l.queue[1:], min(l.depth+1, mostAhead)
	return next, true
}

func (l *lookahead) held() (bytes int64) {
	for _, f := range l.queue {
		if f.batch != nil {
			bytes += f.batch.Held()
		}
	}
	return bytes
}

// enqueue reports false for a split that should be read at once.
func (l *lookahead) enqueue(f fetched) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case f.split == nil:
		l.closed = true
	case f.batch == nil && l.depth == 0:
		return false
	default:
		l.queue, l.depth = append(l.queue, f), max(l.depth, firstAhead)
	}
	return true
}

// close drops the splits that nobody read. The threads must have ended.
func (l *lookahead) close() {
	for _, f := range l.queue {
		f.close()
	}
}

// prefetch starts fetching what the filters, as they stand, leave of a split.
func (r *scanner) prefetch(split plan.Split) (fetched, error) {
	source := prefetcherOf(r.Node)
	if err := r.prepare(); err != nil || source == nil || !r.filters.startSplit(r.Filters) {
		return fetched{split: split}, err
	}
	batch := readahead.NewBatch(r.Task.Context, r.Task.Memory)
	batch.Borrow(r.early)
	err := source.Prefetch(r.Task.Context, plan.PrefetchRequest{
		Split: split, Fields: r.Node.Fields, Bounds: r.filters.bounds, Stores: r.Task.Stores, Into: batch,
	})
	if err != nil || batch.Empty() {
		batch.Close()
		return fetched{split: split}, err
	}
	return fetched{split, batch}, nil
}
