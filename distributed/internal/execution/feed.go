package execution

import (
	"context"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
)

type feedKey struct {
	scan int32
	task int
}

// feed is a task's end of a scan's work-unit feed. It asks for splits when the
// task starts, and again while it still has some, so that no thread waits for the
// network.
type feed struct {
	task *task
	scan *plan.Scan

	mu     sync.Mutex
	splits []plan.Split
	// low is how few splits make it ask for more.
	low   int
	ended bool
	// asked, if not nil, is closed when the grant that was asked for arrives.
	asked chan struct{}
}

// Next implements pipe.SplitFeed.
func (f *feed) Next(t *pipe.Thread) (plan.Split, error) {
	if err := f.task.board.await(f.task.ctx, t, f.scan); err != nil {
		return nil, err
	}
	for {
		split, arrival := f.take()
		if arrival == nil {
			return split, nil
		}
		if err := t.Block(func() error { return await(f.task.ctx, arrival) }); err != nil {
			return nil, err
		}
	}
}

// Peek implements pipe.Peeker.
func (f *feed) Peek(ctx context.Context) []plan.Split {
	f.mu.Lock()
	defer f.mu.Unlock()
	if arrival := f.asked; len(f.splits) == 0 && arrival != nil {
		f.mu.Unlock()
		_ = await(ctx, arrival) // there are then none to show
		f.mu.Lock()
	}
	return slices.Clone(f.splits)
}

// take returns a split, nil at the end, or else a channel to wait on.
func (f *feed) take() (split plan.Split, arrival <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.splits) > 0 {
		split, f.splits = f.splits[0], f.splits[1:]
	}
	f.askIfLow()
	if split != nil {
		return split, nil
	}
	return nil, f.asked
}

func (f *feed) start() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.askIfLow()
}

func (f *feed) askIfLow() {
	if !f.ended && f.asked == nil && len(f.splits) <= f.low {
		f.asked = make(chan struct{})
		f.task.share.send(wantSplits{
			Scan: f.scan.ID, Task: f.task.task, Threads: f.task.share.host.Scheduler.Threads(), Held: len(f.splits),
		})
	}
}

func (f *feed) receive(g grant) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.splits, f.low, f.ended = append(f.splits, g.Splits...), len(g.Splits)/2, g.Last
	close(f.asked)
	f.asked = nil
}

// dealer is the coordinator's end of a scan's feed. It keeps one of the first
// splits for each task, so that even a small table reaches every node, and gives
// the rest to whoever asks: several at a time while many are left, which saves
// round trips, and one by one towards the end, so that the tasks finish together.
type dealer struct {
	kept []plan.Split
	rest splitQueues
	// started says that there have been splits, and ended that no more will come.
	started, ended bool
	// splits and rows count all that have been listed.
	splits, rows int64
}

// newDealer takes the name of each task's node.
func newDealer(nodes []string) *dealer {
	return &dealer{kept: make([]plan.Split, len(nodes)), rest: newSplitQueues(nodes)}
}

// needsMore reports whether a task has to wait for the table's next batch.
func (d *dealer) needsMore(task int) bool {
	return !d.ended && d.rest.count == 0 && d.kept[task] == nil
}

// add takes a batch that needsMore has asked for.
func (d *dealer) add(batch plan.SplitBatch) {
	d.rest.add(batch.Splits)
	d.ended = batch.Last
	for _, split := range batch.Splits {
		d.splits++
		d.rows += split.Rows()
	}
	if d.started || d.rest.count == 0 {
		return
	}
	d.started = true
	for _, take := range []func(task, n int) []plan.Split{d.rest.takeOwn, d.rest.take} {
		for task := range d.kept {
			if d.kept[task] != nil {
				continue
			}
			if first := take(task, 1); len(first) > 0 {
				d.kept[task] = first[0]
			}
		}
	}
}

func (d *dealer) deal(want wantSplits) grant {
	g := grant{Scan: want.Scan, Task: want.Task}
	count := max(grantSize(d.rest.count, len(d.kept), want.Threads), d.leastGrant(want.Threads))
	if split := d.kept[want.Task]; split != nil {
		g.Splits, d.kept[want.Task] = append(g.Splits, split), nil
	}
	g.Splits = append(g.Splits, d.rest.take(want.Task, count-len(g.Splits))...)
	g.Last = d.ended && d.rest.count == 0
	return g
}

// leastGrant returns how many splits keep a task's threads busy while it asks for more, within its
// share of those that are left. Small splits are read in less time than a message takes.
func (d *dealer) leastGrant(threads int) int {
	const rowsPerThread = 1 << 19
	if d.rows == 0 {
		return 1
	}
	return min(int(rowsPerThread*d.splits/d.rows)*threads, d.rest.count/len(d.kept))
}

// grantSize returns how many of the splits that are left go to one of so many tasks at a time.
func grantSize(left, tasks, threads int) int {
	const partOfShare, mostPerThread = 3, 8
	return max(1, min(left/(partOfShare*tasks), mostPerThread*threads))
}
