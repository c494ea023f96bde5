package execution

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// errOver ends what is still running when the root has all the rows that it needs.
var errOver = pgerror.New(pgerror.QueryCanceled, "the query has ended")

// share is one node's part of an execution. Its maps do not change once it is made.
type share struct {
	*assignment
	host   *Host
	id     transport.QueryID
	ticket *admission.Ticket
	// ctx ends all that the share does. Its cause is the first error.
	ctx  context.Context
	fail context.CancelCauseFunc
	// send passes a message to the coordinator, without blocking.
	send func(message)

	tasks    map[taskKey]*task
	feeds    map[feedKey]*feed
	filters  map[int32]*awaitedFilter
	verdicts map[int]*awaitedVerdict // by stage
	tasksRun atomic.Int32
	spilled  atomic.Int64

	// close ends the share, waits for its goroutines, and frees its memory.
	close      func() report
	mu         sync.Mutex
	goroutines sync.WaitGroup
}

type taskKey struct{ stage, task int }

// newShare prepares the tasks that a places on this node. The share must be closed.
func (h *Host) newShare(
	ctx context.Context, id transport.QueryID, a *assignment, ticket *admission.Ticket, send func(message),
) (*share, error) {
	s := &share{
		assignment: a, host: h, id: id, ticket: ticket, send: send,
		tasks: map[taskKey]*task{}, feeds: map[feedKey]*feed{}, filters: awaitedFilters(a),
		verdicts: awaitedVerdicts(a.Checks),
	}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.close = sync.OnceValue(s.teardown)
	for stage, nodes := range a.Placement {
		for number, node := range nodes {
			if node != a.Self {
				continue
			}
			t, err := s.newTask(taskKey{stage, number})
			if err != nil {
				s.close()
				return nil, err
			}
			s.tasks[t.taskKey] = t
		}
	}
	if a.Kept != nil {
		if err := s.addKeptTask(); err != nil {
			s.close()
			return nil, err
		}
	}
	h.add(s)
	s.spawn(s.sendReadings)
	s.watchPeers()
	return s, nil
}

// watchPeers ends the share if one of its nodes is lost. The coordinator watches every
// worker, so the workers need each other's pings only to find a cut between two of them.
func (s *share) watchPeers() {
	var always, inTurn []transport.Node
	for i, node := range s.Nodes {
		switch {
		case i == s.Self:
		case i == s.Coordinator || s.Self == s.Coordinator:
			always = append(always, node)
		default:
			inTurn = append(inTurn, node)
		}
	}
	s.spawn(func() error { return s.host.Health.Watch(s.ctx, always) })
	s.spawn(func() error { return s.host.Health.WatchInTurn(s.ctx, inTurn) })
}

// spawn runs work on a goroutine, unless the share has ended. An error ends the share.
func (s *share) spawn(work func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		s.goroutines.Go(func() { s.guard(work) })
	}
}

// guard runs work, and ends the share if it fails or panics.
func (s *share) guard(work func() error) {
	var err error
	defer func() {
		if err != nil {
			s.fail(err)
		}
	}()
	defer pipe.Recover(&err)
	err = work()
}

// receive acts on a message from the coordinator, without blocking.
func (s *share) receive(m message) {
	switch m := m.(type) {
	case grant:
		s.feeds[feedKey{m.Scan, m.Task}].receive(m)
	case recall:
		s.feeds[feedKey{m.Scan, m.Task}].giveBack()
	case verdict:
		s.verdicts[m.Stage].settle(m.Verdict)
	case keys:
		s.filters[m.ID].settle(m.Filter.unpack())
	case closed:
		for _, stream := range m.Streams {
			if t := s.tasks[taskKey{m.Stage, stream.Task}]; t != nil {
				t.output.Close(stream.Partition)
			}
		}
	}
}

func (s *share) teardown() report {
	s.mu.Lock()
	s.fail(errOver)
	s.mu.Unlock()
	s.goroutines.Wait()
	s.host.remove(s)
	r := report{Usage: activity.Usage{Tasks: int(s.tasksRun.Load()), SpilledBytes: s.spilled.Load()}}
	for _, t := range s.tasks {
		if t.output != nil {
			r.Usage.SpilledBytes += t.output.Spilled()
			t.output.Free(context.Cause(s.ctx))
		}
	}
	if s.Self != s.Coordinator { // The coordinator's share counts against the statement's own budget.
		own := budget.From(s.ctx).Usage()
		r.Usage.RemoteCPU, r.Usage.RemotePeak = own.CPU, own.PeakMemory
	}
	r.Readings = s.readings()
	return r
}
