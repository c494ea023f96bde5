package scan

import (
	"context"
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
)

// tableFeed is the [pipe.SplitFeed] of a scan that reads all of its table itself.
type tableFeed struct {
	scan   *Scan
	stream *pipe.SplitStream
	// pulling is held from asking for a batch until it is in ready, so that no
	// thread takes the stream's end for the end of the work.
	pulling sync.Mutex

	mu    sync.Mutex
	ready []plan.Split
	ended bool
}

// newTableFeed returns a feed that the caller closes.
func newTableFeed(s *Scan) *tableFeed {
	list := func(ctx context.Context) plan.SplitBatches { return s.Node.Splits(ctx, 0) }
	return &tableFeed{scan: s, stream: pipe.StreamSplits(s.Task.Context, list)}
}

// start takes the first batch, and returns how many threads could have work.
func (f *tableFeed) start() (int, error) {
	if err := f.pull(); err != nil || f.ended {
		return len(f.ready), err
	}
	return f.scan.Task.Threads(), nil
}

// Next implements [pipe.SplitFeed].
func (f *tableFeed) Next(t *pipe.Thread) (plan.Split, error) {
	for {
		if split, ok := f.take(); ok {
			return split, nil
		}
		if err := t.Block(f.pull); err != nil {
			return nil, err
		}
	}
}

// take returns a split, or nil at the end. It reports false if it has to wait for either.
func (f *tableFeed) take() (plan.Split, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.ready) == 0 {
		return nil, f.ended
	}
	split := f.ready[0]
	f.ready = f.ready[1:]
	return split, true
}

// pull waits for a batch, unless another thread has got one meanwhile.
func (f *tableFeed) pull() error {
	f.pulling.Lock()
	defer f.pulling.Unlock()
	f.mu.Lock()
	supplied := len(f.ready) > 0 || f.ended
	f.mu.Unlock()
	if supplied {
		return nil
	}
	batch, err := f.stream.Next()
	if err != nil {
		return err
	}
	f.scan.SplitsPruned.Add(batch.Pruned)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ready, f.ended = f.scan.bestFirst(batch.Splits), batch.Last
	return nil
}

// close ends the splits, also for the threads that are waiting for them.
func (f *tableFeed) close() { f.stream.Close() }
