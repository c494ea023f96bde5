package scan

import (
	"context"
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/readahead"
)

// So many of a task's scans get a head start, each of up to about so many bytes.
const (
	mostHeadStarts = 16
	headStartBytes = 8 << 20
)

// HeadStarts fetches the first splits of all of a task's remote scans at once.
// The scans run one after another, and each would otherwise begin with a wait.
// It takes no split from anybody: a scan merely finds some bytes already there.
type HeadStarts struct {
	cancel context.CancelFunc
	mu     sync.Mutex
	scans  map[*plan.Scan]*headStart
}

type headStart struct {
	batch   *readahead.Batch
	started chan struct{}
}

// BeginHeadStarts returns nil if the plan has no remote scan. feeds is nil if
// scans read all of their tables. The caller closes the result.
func BeginHeadStarts(task *pipe.Task, root plan.Node, feeds func(*plan.Scan) pipe.SplitFeed) *HeadStarts {
	var remote []*plan.Scan
	plan.Walk(root, func(n plan.Node) {
		if node, ok := n.(*plan.Scan); ok && prefetcherOf(node) != nil && len(remote) < mostHeadStarts {
			remote = append(remote, node)
		}
	})
	if len(remote) == 0 {
		return nil
	}
	ctx, cancel := context.WithCancel(task.Context)
	h := &HeadStarts{cancel: cancel, scans: map[*plan.Scan]*headStart{}}
	budget := min(headStartBytes, int64(task.Memory.Comfortable()/(4*len(remote))))
	for _, node := range remote {
		if h.scans[node] != nil {
			continue
		}
		start := &headStart{readahead.NewBatch(ctx, task.Memory), make(chan struct{})}
		start.batch.Limit(budget)
		h.scans[node] = start
		go func() {
			defer close(start.started)
			_ = start.fetch(ctx, task, node, feeds) // the scan meets any failure for itself
		}()
	}
	return h
}

func prefetcherOf(node *plan.Scan) plan.Prefetcher {
	if source, ok := node.Source.(plan.Prefetcher); ok && source.IsRemote() {
		return source
	}
	return nil
}

func (s *headStart) fetch(ctx context.Context, task *pipe.Task, node *plan.Scan, feeds func(*plan.Scan) pipe.SplitFeed) (err error) {
	defer pipe.Recover(&err)
	var splits []plan.Split
	bounds := staticBounds(node)
	if feeds == nil {
		if node.Table.Traits().Unmeasured {
			return nil // listing its splits twice would ask a catalog twice
		}
		var first plan.SplitBatch
		first, err = plan.FirstBatch(node.Splits(ctx, 0))
		splits = first.Splits
	} else if feed, ok := feeds(node).(pipe.Peeker); ok {
		splits = feed.Peek(ctx)
	}
	for i := 0; i < min(len(splits), firstAhead) && err == nil; i++ {
		err = prefetcherOf(node).Prefetch(ctx, plan.PrefetchRequest{Split: splits[i], Fields: node.Fields, Bounds: bounds, Stores: task.Stores, Into: s.batch})
	}
	return err
}

// take returns what was fetched for a scan, or nil. The caller closes it.
func (h *HeadStarts) take(node *plan.Scan) *readahead.Batch {
	if h == nil {
		return nil
	}
	h.mu.Lock()
	start := h.scans[node]
	delete(h.scans, node)
	h.mu.Unlock()
	if start == nil {
		return nil
	}
	<-start.started
	return start.batch
}

// Close frees what was fetched for scans that never ran.
func (h *HeadStarts) Close() {
	if h == nil {
		return
	}
	h.cancel()
	for node := range h.scans {
		h.take(node).Close()
	}
}
