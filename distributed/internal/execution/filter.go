package execution

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
)

// filterWait bounds how long a scan waits for a runtime filter from another
// stage. The scan starts only when some task of the join has finished its build,
// so the others are seldom far behind. A late filter still applies to later splits.
const filterWait = 500 * time.Millisecond

// filterRoute says how a runtime filter reaches scans outside its join's stage.
//
// A scan in the join's own stage needs no route: its rows meet only its own
// task's keys. The rows of any other may meet those of every task.
type filterRoute struct {
	Stage int
	// Replicated says that the join builds from a broadcast. Each of its tasks
	// then has all the keys, and gives them to the scans on its node. Otherwise
	// the coordinator merges a part from each task, and sends that to every node.
	Replicated bool
}

// routeFilters returns the routes of the filters that cross stages.
func routeFilters(stages stage.Plan) map[int32]filterRoute {
	joins, users := map[int32]filterRoute{}, map[int32][]int{}
	for i, s := range stages {
		plan.Walk(s.Root, func(n plan.Node) {
			switch n := n.(type) {
			case *plan.Join:
				build := n.Right
				if n.BuildLeft {
					build = n.Left
				}
				receive, ok := build.(*plan.Receive)
				for _, f := range n.KeyFilters {
					joins[f.ID] = filterRoute{Stage: i, Replicated: ok && receive.Kind == plan.Broadcast}
				}
			case *plan.Scan:
				for _, f := range n.KeyFilters {
					users[f.ID] = append(users[f.ID], i)
				}
			}
		})
	}
	for id, route := range joins {
		if !slices.ContainsFunc(users[id], func(stage int) bool { return stage != route.Stage }) {
			delete(joins, id)
		}
	}
	return joins
}

// awaitedFilter is a routed filter on one node.
type awaitedFilter struct {
	once    sync.Once
	settled chan struct{}
	filter  *keyfilter.Filter
	// deadline is when scans stop waiting, counted from the first that does.
	deadline func() time.Time
}

func awaitedFilters(a *assignment) map[int32]*awaitedFilter {
	filters := map[int32]*awaitedFilter{}
	for id, route := range a.Filters {
		filters[id] = &awaitedFilter{
			settled:  make(chan struct{}),
			deadline: sync.OnceValue(func() time.Time { return time.Now().Add(filterWait) }),
		}
		if route.Replicated && !slices.Contains(a.Placement[route.Stage], a.Self) {
			filters[id].settle(nil)
		}
	}
	return filters
}

// settle delivers the filter, or with nil says that none will come.
func (f *awaitedFilter) settle(filter *keyfilter.Filter) {
	f.once.Do(func() {
		f.filter = filter
		close(f.settled)
	})
}

func (f *awaitedFilter) get() (filter *keyfilter.Filter, settled bool) {
	select {
	case <-f.settled:
		return f.filter, true
	default:
		return nil, false
	}
}

// board is the keyfilter.Board of one task.
type board struct {
	share *share
	stage int
	own   keyfilter.LocalBoard
}

// Shares implements keyfilter.Board.
func (b *board) Shares(id int32) int {
	if route, routed := b.share.Filters[id]; routed && !route.Replicated {
		return len(b.share.Placement[b.stage])
	}
	return 1
}

// Publish implements keyfilter.Board.
func (b *board) Publish(id int32, f *keyfilter.Filter) {
	b.own.Publish(id, f)
	switch route, routed := b.share.Filters[id]; {
	case route.Replicated:
		b.share.filters[id].settle(f)
	case routed:
		b.share.send(keys{ID: id, Filter: pack(f)})
	}
}

// Lookup implements keyfilter.Board.
func (b *board) Lookup(id int32) *keyfilter.Filter {
	if awaited := b.foreign(id); awaited != nil {
		filter, _ := awaited.get()
		return filter
	}
	return b.own.Lookup(id)
}

// foreign returns a filter that comes from another stage, or nil for any other.
func (b *board) foreign(id int32) *awaitedFilter {
	if b.share.Filters[id].Stage == b.stage {
		return nil
	}
	return b.share.filters[id]
}

// await waits until a scan's filters from other stages are there, or overdue.
func (b *board) await(ctx context.Context, t *pipe.Thread, scan *plan.Scan) error {
	for _, use := range scan.KeyFilters {
		awaited := b.foreign(use.ID)
		if awaited == nil {
			continue
		}
		if _, settled := awaited.get(); settled || time.Until(awaited.deadline()) <= 0 {
			continue
		}
		err := t.Block(func() error {
			select {
			case <-awaited.settled:
			case <-time.After(time.Until(awaited.deadline())):
			case <-ctx.Done():
			}
			return context.Cause(ctx)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// withdraw settles what a task that reads no more has not published. No row is
// wanted for its sake, so its part of a merged filter is empty.
func (b *board) withdraw() {
	for id, route := range b.share.Filters {
		switch {
		case route.Stage != b.stage || b.own.Lookup(id) != nil:
		case route.Replicated:
			b.share.filters[id].settle(nil)
		default:
			b.share.send(keys{ID: id})
		}
	}
}
