package pipe

import (
	"context"
	"errors"
	"iter"
	"sync"

	"github.com/dfd-sql/dfd/internal/plan"
)

// SplitFeed hands a scan its work while it runs, so that a slow thread or node
// takes less. Threads call it concurrently, and each split goes to one of them.
type SplitFeed interface {
	// Next returns a split, or nil when none is left. It waits within t.Block.
	Next(t *Thread) (plan.Split, error)
}

// Peeker is a SplitFeed that can show its next splits without handing them out.
type Peeker interface {
	// Peek waits until it has some splits, or knows of none, or ctx ends.
	Peek(ctx context.Context) []plan.Split
}

// SplitStream pulls a table's splits, which are listed only as far as they are
// taken. It is safe for concurrent use.
type SplitStream struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu    sync.Mutex
	next  func() (plan.SplitBatch, error, bool)
	stop  func()
	ended bool
	err   error
}

var errNoMoreWanted = errors.New("no more splits are wanted")

// StreamSplits returns the stream of what list yields. The caller closes it.
func StreamSplits(ctx context.Context, list func(context.Context) plan.SplitBatches) *SplitStream {
	s := &SplitStream{}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.next, s.stop = iter.Pull2(list(s.ctx))
	return s
}

// Next waits for a batch. After the last one, it returns empty ones that are marked Last.
func (s *SplitStream) Next() (plan.SplitBatch, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended {
		return plan.SplitBatch{Last: true}, s.err
	}
	batch, err := s.pull()
	// A table that was interrupted may end its splits early, whatever it returns.
	if cause := context.Cause(s.ctx); errors.Is(cause, errNoMoreWanted) {
		batch, err = plan.SplitBatch{Last: true}, nil
	} else if cause != nil {
		err = cause
	}
	s.ended, s.err = batch.Last || err != nil, err
	return batch, err
}

func (s *SplitStream) pull() (batch plan.SplitBatch, err error) {
	defer Recover(&err)
	batch, err, more := s.next()
	batch.Last = batch.Last || !more
	return batch, err
}

// Close stops the listing and waits for it. To whoever is waiting in Next, the splits end.
func (s *SplitStream) Close() {
	s.cancel(errNoMoreWanted)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	s.stop()
}
