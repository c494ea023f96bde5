// Package execution runs the stages of a query across nodes.
//
// [Host.Coordinate] places the tasks and opens a session with each worker. Every
// node, the coordinator included, then holds a share of the execution: its
// tasks, their outputs, and one context that ends them all. Only the root task
// starts by itself. Any other starts when its output is first asked for.
//
// Rows go straight from task to task, through package exchange. Everything else
// is a message between a share and the coordinator: requests for splits, runtime
// filters, what package adaptive needs, inputs that were closed early, and a last
// report. A failure ends the share's session, and with that the coordinator ends
// all the others.
//
// [Host.CoordinateKept] runs the same tasks another way, in the files named kept_*:
// stage after stage, with the rows in between kept in a store. Each task is then a
// share by itself, which can be lost and run again.
package execution

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/distributed/internal/codec"
	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/telemetry"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Host is a node's part in all executions. It is safe for concurrent use.
type Host struct {
	Name      string
	Scheduler *pipe.Scheduler
	Stores    *objstore.Resolver
	Memory    *memory.Pool
	Functions *function.Table
	SpillDir  string
	Transport transport.Transport
	// CallRelay hands a message to the [Host.Relay] of another node.
	CallRelay func(ctx context.Context, to transport.Node, msg []byte) error
	Health    *health.Monitor
	Gate      *admission.Gate
	// Codec knows the [MessageTypes].
	Codec     *codec.Codec
	Log       *activity.Log
	Telemetry *telemetry.Telemetry
	// Extensions links the plans that arrive, and prepares their contexts.
	Extensions *extension.Registry

	mu     sync.Mutex
	shares map[transport.QueryID]*share
	// arrival, if not nil, is closed when a share is next added.
	arrival chan struct{}
}

// NewTask returns what a plan needs to run on this node. The caller closes its
// memory, once no thread can touch that any more.
func (h *Host) NewTask(ctx context.Context, env *function.Env, pool *memory.Pool) *pipe.Task {
	return &pipe.Task{
		Context: ctx, Env: env, Memory: pool.OpenFor(ctx), Scheduler: h.Scheduler,
		Stores: h.Stores, SpillDir: h.SpillDir, Spilled: new(atomic.Int64),
	}
}

// Run is [transport.Worker.Run].
func (h *Host) Run(ctx context.Context, session transport.Session) (err error) {
	defer func() { err = h.locate(err) }()
	defer pipe.Recover(&err)
	a, err := codec.Decode[assignment](h.Codec, session.Plan)
	if err != nil {
		return err
	}
	a.Env.Functions = h.Functions
	if ctx, err = h.welcome(ctx, &a); err != nil {
		return err
	}
	ticket := h.Gate.Enter(a.Claim)
	defer ticket.Leave()

	// A peer that reads a task's rows may hear of a broken session before the
	// coordinator does, and must not take it for a cancellation.
	cutOff := health.Lost(a.Nodes[a.Self], errors.New("its session with the coordinator broke"))
	shareCtx, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(cutOff) })()
	var outgoing mailbox[message]
	s, err := h.newShare(shareCtx, session.Query, &a, ticket, outgoing.put)
	if err != nil {
		return err
	}
	defer s.close()
	send := func(m message) error {
		data, err := codec.Encode(h.Codec, m)
		if err == nil && session.Send(data) != nil {
			return cutOff
		}
		return err
	}
	s.spawn(func() error { return outgoing.each(s.ctx, send) })
	if a.Kept != nil {
		return s.serveKept(session.Inbox, send)
	}
	err = s.serve(session.Inbox)
	// Even after a failure, which may be only that a peer was told to finish first.
	return cmp.Or(err, send(s.close()))
}

// welcome does for an assignment what its coordinator's session and planner did there.
func (h *Host) welcome(ctx context.Context, a *assignment) (context.Context, error) {
	ctx, err := h.Extensions.Enter(budget.Into(ctx, budget.New(a.Env.Limits)), a.Env.User, a.Env.Custom)
	for _, s := range a.Plan {
		if s.Root != nil && err == nil {
			err = h.Extensions.Link(ctx, s.Root)
		}
	}
	return ctx, err
}

// serve acts on the coordinator's messages, until the last or a failure.
func (s *share) serve(inbox <-chan []byte) error {
	for {
		select {
		case data, open := <-inbox:
			if !open {
				return nil
			}
			s.guard(func() error { return decodeTo(s.receive, s.host.Codec, data) })
		case <-s.ctx.Done():
			return context.Cause(s.ctx)
		}
	}
}

// Execute is [transport.Worker.Execute]. A request that finds no share waits
// for one. If the share has come and gone, the whole execution is ending, and
// that ends ctx.
func (h *Host) Execute(ctx context.Context, req transport.OpenRequest, partition int) (array.RecordReader, error) {
	s, err := h.awaitShare(ctx, req.Task.Query)
	if err != nil {
		return nil, err
	}
	t := s.tasks[taskKey{req.Task.Stage, req.Task.Task}]
	if t == nil || t.output == nil || s.Plan[t.stage].Output.Head() != req.Head || !req.Partitions.Contains(partition) {
		return nil, pgerror.Internal("node %s has no partition %d of task %d of stage %d, cut as asked",
			h.Name, partition, req.Task.Task, req.Task.Stage)
	}
	t.start()
	return t.output.Records(ctx, partition)
}

func (h *Host) add(s *share) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.shares == nil {
		h.shares = map[transport.QueryID]*share{}
	}
	h.shares[s.id] = s
	if h.arrival != nil {
		close(h.arrival)
		h.arrival = nil
	}
}

func (h *Host) remove(s *share) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.shares, s.id)
}

func (h *Host) awaitShare(ctx context.Context, id transport.QueryID) (*share, error) {
	for {
		h.mu.Lock()
		if h.arrival == nil {
			h.arrival = make(chan struct{})
		}
		s, arrival := h.shares[id], h.arrival
		h.mu.Unlock()
		if s != nil {
			return s, nil
		}
		select {
		case <-arrival:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
