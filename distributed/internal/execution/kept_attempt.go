package execution

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/codec"
	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/transport"
)

// attempt is one run of a task of a keptStage, on one node.
type attempt struct {
	*assignment
	query   *keptQuery
	id      transport.QueryID
	node    transport.Node
	outbox  mailbox[message]
	deliver func(message)

	// The rest is the scheduler's. scanning is when the task began to use up its splits.
	started, scanning time.Time
	// dealt has the splits that it was given, and finished the scans whose end it was told.
	dealt    map[int32][]plan.Split
	finished map[int32]bool
	result   *stored
}

// newAttempt prepares an attempt at the first task that is due, or else at a new one.
func (c *scheduler) newAttempt() (*attempt, error) {
	q := c.query
	if len(c.due) == 0 {
		c.due = append(c.due, c.tasks)
		c.tasks++
		q.Record.SetTasks(c.number, c.tasks)
	}
	task := &keptTask{
		Stage: c.number, Task: c.due[0], Inputs: map[int32]keptInput{},
		Filters: c.filters, Summaries: q.summaries[c.number], Path: q.Prefix + rand.Text(),
	}
	c.due = c.due[1:]
	var partitions []int
	if c.shape == byBuckets {
		partitions = c.partitions[task.Task]
	}
	for _, n := range c.Inputs() {
		task.Inputs[n.ID] = q.stages[n.Stage].inputOf(n, task.Task, partitions)
	}
	node, err := c.choose(task.Task)
	if err != nil {
		return nil, err
	}

	const partOfMemory = 64
	q.mu.Lock()
	defer q.mu.Unlock()
	if int64(q.inline) < q.host.Memory.Limit()/partOfMemory {
		task.Inline = q.Inline
	}
	q.files[task.Path] = keptFile{stage: c.number}
	q.given[node]++
	q.attempts++
	a := &attempt{
		assignment: q.assign(node, task), query: q, node: node, started: time.Now(),
		id:    transport.QueryID(fmt.Sprintf("%s.%d", q.ID, q.attempts)),
		dealt: map[int32][]plan.Split{}, finished: map[int32]bool{},
	}
	a.deliver = func(m message) { c.events.put(event{attempt: a, message: m}) }
	return a, nil
}

// hasHadItsTime is called whenever a task asks for more splits. Its time is long
// beside what it took to start, and grows with the query so that tasks stay few.
func (a *attempt) hasHadItsTime() bool {
	const timesStartUp, partOfQuery = 4, 16
	if a.scanning.IsZero() {
		a.scanning = time.Now()
		return false
	}
	if a.query.Slice == 0 {
		return true
	}
	startUp := a.scanning.Sub(a.started)
	return time.Since(a.scanning) > max(a.query.Slice, timesStartUp*startUp, time.Since(a.query.started)/partOfQuery)
}

// run returns after the attempt's last message. It has succeeded if one of them was its receipt.
func (a *attempt) run(ctx context.Context) (err error) {
	defer pipe.Recover(&err)
	if a.node == a.query.self {
		return a.query.host.locate(a.runHere(ctx))
	}
	return a.dispatch(ctx)
}

func (a *attempt) runHere(ctx context.Context) error {
	s, err := a.query.host.newShare(ctx, a.id, a.assignment, a.query.Ticket, a.deliver)
	if err != nil {
		return err
	}
	defer s.close()
	s.spawn(func() error {
		return a.outbox.each(s.ctx, func(m message) error {
			s.receive(m)
			return nil
		})
	})
	result, err := s.keep()
	if err == nil {
		a.deliver(result)
	}
	return err
}

func (a *attempt) dispatch(ctx context.Context) error {
	h := a.query.host
	encoded, err := codec.Encode(h.Codec, *a.assignment)
	if err != nil {
		return err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	outbox := make(chan []byte)
	helpers.Go(func() { stop(a.encodeAll(ctx, outbox)) })
	helpers.Go(func() { stop(h.Health.Watch(ctx, []transport.Node{a.node})) })
	err = h.Transport.Dispatcher(ctx, a.id).Dispatch(ctx, transport.DispatchRequest{
		To: a.node, Plan: encoded, Outbox: outbox,
		Deliver: func(data []byte) {
			if err := decodeTo(a.deliver, h.Codec, data); err != nil {
				stop(err)
			}
		},
	})
	if err == nil {
		// This counts only if there was no receipt.
		err = health.Lost(a.node, errors.New("it left the task before its end"))
	}
	return err
}

func (a *attempt) encodeAll(ctx context.Context, outbox chan<- []byte) (err error) {
	defer pipe.Recover(&err)
	return a.outbox.each(ctx, func(m message) error {
		data, err := codec.Encode(a.query.host.Codec, m)
		if err != nil {
			return err
		}
		select {
		case outbox <- data:
		case <-ctx.Done():
		}
		return nil
	})
}
