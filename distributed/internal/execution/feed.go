package execution

import (
	"sync"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
)

type feedKey struct {
	scan int32
	task int
}

// feed is a task's end of a scan's work-unit feed. It asks for a split each
// time a thread takes one, and stays one ahead, so that none waits for the network.
type feed struct {
	task     *task
	scan     *plan.Scan
	prefetch sync.Once
	grants   mailbox[plan.Split]
}

// Next implements pipe.SplitFeed.
func (f *feed) Next(t *pipe.Thread) (plan.Split, error) {
	want := func() { f.task.share.send(wantSplit{Scan: f.scan.ID, Task: f.task.task}) }
	f.prefetch.Do(want)
	if err := f.task.board.await(f.task.ctx, t, f.scan); err != nil {
		return nil, err
	}
	want()
	for {
		split, arrival := f.grants.poll()
		if arrival == nil {
			return split, nil
		}
		if err := t.Block(func() error { return await(f.task.ctx, arrival) }); err != nil {
			return nil, err
		}
	}
}

// dealer is the coordinator's end of a scan's feed. It keeps one of the first
// splits for each task, so that even a small table reaches every node, and gives
// the rest to whoever asks.
type dealer struct {
	kept, rest []plan.Split
}

func newDealer(splits []plan.Split, tasks int) *dealer {
	d := &dealer{kept: make([]plan.Split, tasks)}
	d.rest = splits[copy(d.kept, splits):]
	return d
}

// deal returns a task's next split, or nil if none is left for it.
func (d *dealer) deal(task int) (split plan.Split) {
	if split, d.kept[task] = d.kept[task], nil; split == nil && len(d.rest) > 0 {
		split, d.rest = d.rest[0], d.rest[1:]
	}
	return split
}
