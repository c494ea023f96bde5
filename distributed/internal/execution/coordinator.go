package execution

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/distributed/internal/codec"
	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// reportWait bounds how long a query that has all its rows waits for the
// workers' reports.
const reportWait = 2 * time.Second

// Job is one attempt at a query.
type Job struct {
	ID transport.QueryID
	// Query is the ID in dfd.queries.
	Query string
	Plan  stage.Plan
	Env   *function.Env
	// Ticket is what this node gave for Claim. The workers get the same claim.
	Claim  admission.Claim
	Ticket *admission.Ticket
	// Nodes are those that take part, this one among them.
	Nodes []transport.Node
	// Placement gives the index in Nodes of each stage's tasks.
	Placement [][]int
	// Splits lists the work of a scan in a spread stage.
	Splits func(context.Context, *plan.Scan) plan.SplitBatches
	// Record gets the measurements of every task.
	Record *activity.Record
	// Judge decides what is left to the rows that arrive.
	Judge *adaptive.Judge
}

// Coordinate runs a job, and pushes the rows of its first stage into out.
// When it returns, this node holds nothing of the job any more.
func (h *Host) Coordinate(ctx context.Context, job Job, out pipe.Sink) (activity.Usage, error) {
	c := &coordinator{
		job: job, outboxes: make([]mailbox[lazyEncoding], len(job.Nodes)), merging: map[int32]partialFilter{},
	}
	a := h.assign(job)
	var err error
	if c.share, err = h.newShare(ctx, job.ID, a, job.Ticket, c.receive); err != nil {
		return activity.Usage{}, err
	}
	c.startFeeds()
	c.share.spawn(c.forwardClosings)

	// The sessions outlast the share, to bring in the reports.
	sessionCtx, endSessions := context.WithCancel(context.WithoutCancel(ctx))
	defer endSessions()
	dispatcher := h.Transport.Dispatcher(sessionCtx, job.ID)
	var sessions sync.WaitGroup
	for node := range a.Nodes {
		if node != a.Self {
			sessions.Go(func() { c.share.guard(func() error { return c.dispatch(sessionCtx, dispatcher, node) }) })
		}
	}
	stopOnFailure := context.AfterFunc(c.share.ctx, endSessions)

	if err = c.share.tasks[taskKey{}].yield(out); err == nil {
		stopOnFailure()
		defer time.AfterFunc(reportWait, endSessions).Stop()
		for node := range c.outboxes {
			c.outboxes[node].put(nil)
		}
	} else {
		c.share.fail(err)
	}
	c.receive(c.share.close())
	sessions.Wait()
	return c.usage, err
}

// assign returns the coordinator's own assignment.
func (h *Host) assign(job Job) *assignment {
	self := slices.IndexFunc(job.Nodes, func(n transport.Node) bool { return n.Name == h.Name })
	return &assignment{
		Query: job.Query, Env: *job.Env, Plan: job.Plan, Nodes: job.Nodes, Self: self,
		Coordinator: self, Claim: job.Claim, Placement: job.Placement, Checks: job.Judge.Checks,
		Filters: routeFilters(job.Plan), Tentative: tentativeStages(job.Plan), Traceparents: job.Record.Traceparents(),
	}
}

// coordinator is the hub of an execution's messages.
type coordinator struct {
	job   Job
	share *share
	// outboxes hold the messages for each node. A nil one ends the session.
	outboxes []mailbox[lazyEncoding]
	feeds    map[int32]*mailbox[message] // by scan
	closings mailbox[closed]

	mu      sync.Mutex
	merging map[int32]partialFilter
	usage   activity.Usage
}

// dispatch runs the session with a worker.
func (c *coordinator) dispatch(ctx context.Context, dispatcher transport.Dispatcher, node int) error {
	a, coder := *c.share.assignment, c.share.host.Codec
	a.Self, a.Plan = node, slices.Clone(a.Plan)
	for i := range a.Plan {
		if !slices.Contains(a.Placement[i], node) {
			a.Plan[i].Root = nil
		}
	}
	encoded, err := codec.Encode(coder, a)
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	var sender sync.WaitGroup
	defer sender.Wait()
	defer stop()
	outbox := make(chan []byte)
	sender.Go(func() { c.share.guard(func() error { return c.encodeAll(ctx, node, outbox) }) })
	err = dispatcher.Dispatch(ctx, transport.DispatchRequest{
		To: a.Nodes[node], Plan: encoded, Outbox: outbox,
		Deliver: func(data []byte) { c.share.guard(func() error { return decodeTo(c.receive, coder, data) }) },
	})
	if err == nil {
		// This counts only if the execution is still going.
		err = pgerror.New(pgerror.ConnectionFailure, "node %s left the query before its end", a.Nodes[node].Name)
	}
	return health.Blame(a.Nodes[node], err)
}

// encodeAll moves a node's messages to outbox, and closes it after the last.
func (c *coordinator) encodeAll(ctx context.Context, node int, outbox chan<- []byte) error {
	err := c.outboxes[node].each(ctx, func(encoded lazyEncoding) error {
		if encoded == nil {
			close(outbox)
			return errOver
		}
		data, err := encoded()
		if err != nil {
			return err
		}
		select {
		case outbox <- data:
		case <-ctx.Done():
		}
		return nil
	})
	if ctx.Err() != nil || errors.Is(err, errOver) {
		return nil
	}
	return err
}

// startFeeds starts a goroutine for each fed scan, which lists its splits when
// the first is wanted.
func (c *coordinator) startFeeds() {
	c.feeds = map[int32]*mailbox[message]{}
	for i, s := range c.job.Plan {
		for _, scan := range s.Scans() {
			inbox := &mailbox[message]{}
			c.feeds[scan.ID] = inbox
			c.share.spawn(func() error { return c.feed(scan, inbox, c.share.Placement[i]) })
		}
	}
}

func (c *coordinator) feed(scan *plan.Scan, inbox *mailbox[message], nodes []int) error {
	stream := pipe.StreamSplits(c.share.ctx, func(ctx context.Context) plan.SplitBatches {
		return c.job.Splits(ctx, scan)
	})
	defer stream.Close()
	d := newRecaller(newDealer(c.share.nodeNames(nodes)), func(task int, m message) { c.send(nodes[task], m) })
	return inbox.each(c.share.ctx, func(m message) error {
		switch m := m.(type) {
		case returned:
			d.takeBack(m.Splits)
		case wantSplits:
			for d.needsMore(m.Task) {
				batch, err := stream.Next()
				if err != nil {
					return err
				}
				d.add(batch)
			}
			d.request(m)
		}
		return nil
	})
}

// receive acts on a message from any share, without blocking.
func (c *coordinator) receive(m message) {
	switch m := m.(type) {
	case wantSplits:
		c.feeds[m.Scan].put(m)
	case returned:
		c.feeds[m.Scan].put(m)
	case closed:
		c.closings.put(m)
	case keys:
		if merged := c.addPart(m); merged != nil {
			c.distribute(m.ID, merged)
		}
	case tally:
		if decided, reached := c.job.Judge.Count(m.Tally); reached {
			c.sendToWorkers(verdict{decided})
			c.share.receive(verdict{decided})
		}
	case suspectKeys:
		c.job.Judge.Examine(m.Stage, m.Sample)
	case report:
		c.mu.Lock()
		defer c.mu.Unlock()
		c.usage.Add(m.Usage)
		c.job.Record.Update(m.Readings)
	}
}

// partialFilter is so many parts of a filter, merged. Each part may be as large as
// the whole, so they are not collected first.
type partialFilter struct {
	filter *keyfilter.Filter
	parts  int
}

// addPart returns a filter once it has a part from every task.
func (c *coordinator) addPart(part keys) *keyfilter.Filter {
	filter := part.Filter.unpack()
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.merging[part.ID]
	merged := partialFilter{mergeInto(before.filter, filter), before.parts + 1}
	if merged.parts < c.job.Plan[c.share.Filters[part.ID].Stage].Tasks {
		c.merging[part.ID] = merged
		return nil
	}
	delete(c.merging, part.ID)
	return merged.filter
}

// mergeInto returns the filter of both. The first may be nil.
func mergeInto(merged, part *keyfilter.Filter) *keyfilter.Filter {
	if merged == nil {
		return part
	}
	return keyfilter.Merge([]*keyfilter.Filter{merged, part})
}

// lazyEncoding returns a message's encoding. The first session to need it does the work.
type lazyEncoding func() ([]byte, error)

func (c *coordinator) encodeLazily(m message) lazyEncoding {
	return sync.OnceValues(func() ([]byte, error) { return codec.Encode(c.share.host.Codec, m) })
}

func (c *coordinator) send(node int, m message) {
	if node == c.share.Self {
		c.share.receive(m)
	} else {
		c.outboxes[node].put(c.encodeLazily(m))
	}
}

func (c *coordinator) sendToWorkers(m message) {
	encoded := c.encodeLazily(m)
	for node := range c.outboxes {
		if node != c.share.Self {
			c.outboxes[node].put(encoded)
		}
	}
}
