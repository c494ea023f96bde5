package execution

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// membersInterval is how often a running stage looks for nodes that have joined.
const membersInterval = 100 * time.Millisecond

// scheduler runs the tasks of one keptStage, one on each node at a time. Only one goroutine uses it.
type scheduler struct {
	*keptStage
	shape shape
	nodes []transport.Node
	// partitions has those of each task, if the stage goes by buckets.
	partitions [][]int
	pools      map[int32]*splitPool // by scan
	filters    map[int32]packedFilter
	// due lists the tasks that have neither counted nor a running attempt, and tasks counts all so far.
	due     []int
	tasks   int
	running []*attempt
	events  mailbox[event]
}

// event is a message from an attempt or, without one, the attempt's end.
type event struct {
	attempt *attempt
	message message
	err     error
}

// schedule returns once every task has counted, or with the first error that another attempt would not avoid.
func (s *keptStage) schedule() error {
	c := &scheduler{keptStage: s, shape: shapeOf(s.query.Plan, s.number), nodes: s.query.workers()}
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, stop := context.WithCancelCause(s.ctx)
	defer stop(errOver)
	defer c.closePools()
	if err := c.prepare(ctx); err != nil {
		return err
	}
	ticker := time.NewTicker(membersInterval)
	defer ticker.Stop()
	for {
		for len(c.running) < len(c.nodes) && c.hasWork() {
			a, err := c.newAttempt()
			if err != nil {
				return err
			}
			c.running = append(c.running, a)
			attempts.Go(func() { c.events.put(event{attempt: a, err: a.run(ctx)}) })
		}
		if len(c.running) == 0 {
			return nil
		}
		e, arrival := c.events.poll()
		if arrival == nil {
			if err := c.handle(e); err != nil {
				return err
			}
			continue
		}
		select {
		case <-arrival:
		case <-ticker.C:
			c.nodes = s.query.workers()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// prepare settles the first tasks, and what all of them are given.
func (c *scheduler) prepare(ctx context.Context) error {
	switch c.shape {
	case asPlanned:
		c.tasks = c.Tasks
	case bySplits:
		c.tasks = 1
	case byBuckets:
		c.partitions = c.divide(len(c.nodes))
		c.tasks = len(c.partitions)
	}
	for task := range c.tasks {
		c.due = append(c.due, task)
	}
	c.query.Record.SetTasks(c.number, c.tasks)

	c.filters, c.pools = map[int32]packedFilter{}, map[int32]*splitPool{}
	plan.Walk(c.Root, func(n plan.Node) {
		if scan, ok := n.(*plan.Scan); ok {
			for _, use := range scan.KeyFilters {
				if filter := c.query.filters.Lookup(use.ID); filter != nil {
					c.filters[use.ID] = pack(filter)
				}
			}
		}
	})
	for _, scan := range c.Scans() {
		c.pools[scan.ID] = newSplitPool(c.nodes, pipe.StreamSplits(ctx, func(ctx context.Context) plan.SplitBatches {
			return c.query.Splits(ctx, scan)
		}))
		if err := c.pools[scan.ID].fill(); err != nil {
			return err
		}
	}
	return nil
}

func (c *scheduler) closePools() {
	for _, pool := range c.pools {
		pool.stream.Close()
	}
}

// hasWork reports whether another attempt should start.
func (c *scheduler) hasWork() bool {
	if len(c.due) > 0 || c.shape != bySplits {
		return len(c.due) > 0
	}
	spare := 0
	for _, pool := range c.pools {
		spare += pool.spare()
	}
	for _, a := range c.running {
		if len(a.dealt) == 0 {
			spare-- // it is about to ask
		}
	}
	return spare > 0
}

// choose returns the node for a task: an idle one that has had the fewest of the query's tasks.
func (c *scheduler) choose(task int) (transport.Node, error) {
	q := c.query
	switch {
	case c.Spread && q.Place != nil:
		id := transport.TaskID{Query: q.ID, Stage: c.number, Task: task}
		i, err := q.Place(transport.PlacementRequest{Task: id, Nodes: c.nodes})
		if err != nil {
			return transport.Node{}, err
		}
		return c.nodes[i], nil
	case !c.Spread, c.shape == byBuckets && c.tasks == 1:
		return q.self, nil
	}
	idle := slices.DeleteFunc(slices.Clone(c.nodes), func(node transport.Node) bool {
		return slices.ContainsFunc(c.running, func(a *attempt) bool { return a.node == node })
	})
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.MinFunc(idle, func(a, b transport.Node) int { return cmp.Compare(q.given[a], q.given[b]) }), nil
}

func (c *scheduler) handle(e event) error {
	switch m := e.message.(type) {
	case nil:
		return c.end(e.attempt, e.err)
	case wantSplits:
		return c.deal(e.attempt, m)
	case stored:
		e.attempt.result = &m
	default:
		c.query.receive(m)
	}
	return nil
}

// deal answers a request for splits. A task that has had its time gets no more,
// so that its work is kept, and a loss costs little however long the scan is.
func (c *scheduler) deal(a *attempt, want wantSplits) error {
	pool := c.pools[want.Scan]
	g := grant{Scan: want.Scan, Task: want.Task, Last: true}
	_, askedBefore := a.dealt[want.Scan]
	if !askedBefore || c.shape != bySplits || !a.hasHadItsTime() {
		var err error
		if g.Splits, g.Last, err = pool.take(a.node, want.Threads); err != nil {
			return err
		}
	}
	a.dealt[want.Scan] = append(a.dealt[want.Scan], g.Splits...)
	a.finished[want.Scan] = g.Last
	a.outbox.put(g)
	return nil
}

// end commits an attempt, or puts its work back.
func (c *scheduler) end(a *attempt, err error) error {
	q := c.query
	c.running = slices.DeleteFunc(c.running, func(other *attempt) bool { return other == a })
	if a.result != nil {
		q.receive(a.result.Report)
		if a.result.Failure != nil {
			return a.result.Failure
		}
		for scan, pool := range c.pools {
			// A task leaves a scan early only for a reason that holds for all: a
			// limit that it has reached, or an empty broadcast.
			pool.unwanted = pool.unwanted || !a.finished[scan]
		}
		return c.commit(a.Kept.Task, a.Kept.Path, *a.result)
	}
	if c.ctx.Err() != nil {
		return context.Cause(c.ctx)
	}
	if pgerror.CodeOf(err) != pgerror.ConnectionFailure || a.node == q.self {
		return err
	}

	q.lose(a.node, err)
	q.Record.Forget(c.number, a.Kept.Task)
	q.Record.Note(c.number, fmt.Sprintf("task %d ran again, as node %s was lost %d ms into it",
		a.Kept.Task, a.node.Name, time.Since(a.started).Milliseconds()))
	for scan, splits := range a.dealt {
		c.pools[scan].queues.add(splits)
	}
	c.due = append(c.due, a.Kept.Task)
	c.nodes = q.workers()
	return nil
}

// splitPool has the splits of a scan that no attempt has.
type splitPool struct {
	stream *pipe.SplitStream
	queues splitQueues
	// listed says that the stream has ended, and unwanted that nobody need read the rest.
	listed, unwanted bool
}

func newSplitPool(nodes []transport.Node, stream *pipe.SplitStream) *splitPool {
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return &splitPool{stream: stream, queues: newSplitQueues(names)}
}

// fill waits until there are splits, or none will come.
func (p *splitPool) fill() error {
	for p.queues.count == 0 && !p.listed {
		batch, err := p.stream.Next()
		if err != nil {
			return err
		}
		p.queues.add(batch.Splits)
		p.listed = batch.Last
	}
	return nil
}

// spare returns about how many more tasks the pool could keep busy.
func (p *splitPool) spare() int {
	switch {
	case p.unwanted:
		return 0
	case p.listed:
		return p.queues.count
	}
	return p.queues.count + len(p.queues.nodes)
}

func (p *splitPool) take(node transport.Node, threads int) (splits []plan.Split, last bool, err error) {
	if err := p.fill(); err != nil {
		return nil, false, err
	}
	// Grants are smaller than a dealer's, since none is ever recalled.
	count := min(grantSize(p.queues.count, len(p.queues.nodes), threads), 2*threads)
	splits = p.queues.take(max(0, slices.Index(p.queues.nodes, node.Name)), count)
	return splits, p.listed && p.queues.count == 0, nil
}
