package execution

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/exchange"
	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/transport"
)

// task is a stage, restricted to some partitions, on this node.
type task struct {
	taskKey
	share *share
	root  plan.Node
	// ctx ends with the share, or once nobody reads the output.
	ctx context.Context
	// output is nil for the root task, which yields the result.
	output *exchange.Output
	board  *board
	// settled says of each input whether its producers need no word of its closing.
	settled map[*plan.Receive]*atomic.Bool
	once    sync.Once
	// meter is nil until the task runs.
	meter atomic.Pointer[activity.Meter]
}

func (s *share) newTask(key taskKey) (*task, error) {
	root, err := s.Plan.Task(key.stage, key.task)
	if err != nil {
		return nil, err
	}
	t := s.taskOf(key, root)
	if key.stage == 0 {
		return t, nil
	}
	var stop context.CancelCauseFunc
	t.ctx, stop = context.WithCancelCause(s.ctx)
	config := t.outputConfig()
	config.OnUnwanted = func() {
		stop(exchange.ErrUnwanted)
		t.once.Do(func() { s.spawn(func() error { t.retire(); return nil }) })
	}
	t.output = exchange.NewOutput(config)
	return t, nil
}

// taskOf returns the task that runs root, and adds its feeds to the share.
func (s *share) taskOf(key taskKey, root plan.Node) *task {
	t := &task{taskKey: key, share: s, root: root, ctx: s.ctx, settled: map[*plan.Receive]*atomic.Bool{}}
	t.board = &board{share: s, stage: key.stage}
	plan.Walk(root, func(n plan.Node) {
		switch n := n.(type) {
		case *plan.Receive:
			t.settled[n] = new(atomic.Bool)
		case *plan.Scan:
			if s.Plan[key.stage].Spread {
				s.feeds[feedKey{n.ID, key.task}] = &feed{task: t, scan: n}
			}
		}
	})
	return t
}

func (t *task) outputConfig() exchange.Config {
	h, cut := t.share.host, t.share.Plan[t.stage].Output
	memoryLimit := min(h.Memory.Limit(), cmp.Or(t.share.Env.Limits.Memory, math.MaxInt64))
	limits := exchange.LimitsFor(memoryLimit, exchange.Filling(cut.Head(), cut.Partitions, h.Scheduler.Threads()))
	if cut.Kind == plan.Reuse {
		// Its later readers come after the last row as a rule, and not by mishap.
		limits.Budget = int(memoryLimit / 16)
	}
	return exchange.Config{
		Types: plan.TypesOf(t.root.Columns()), Partitions: cut.Partitions, Memory: h.Memory, SpillDir: h.SpillDir,
		Limits: limits, Compression: cut.Compression, Budget: budget.From(t.share.ctx),
	}
}

// operator returns the task's plan as an operator.
func (t *task) operator(task *pipe.Task, hooks exec.Hooks) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error { return exec.Run(task, hooks, t.root, out) })
}

// start runs a task that has an output, unless it has run or is unwanted.
func (t *task) start() {
	t.once.Do(func() { t.share.spawn(t.produce) })
}

func (t *task) produce() error {
	err := t.run(func(task *pipe.Task, hooks exec.Hooks) error {
		return t.write(task, t.operator(task, hooks), t.output)
	})
	if err != nil && !errors.Is(err, exchange.ErrUnwanted) && t.ctx.Err() == nil {
		t.share.failAt(t.stage, t.share.host.locate(err))
	}
	if t.share.ctx.Err() != nil {
		err = context.Cause(t.share.ctx)
	}
	t.output.Finish(err)
	t.retire()
	return nil
}

// yield runs the root task.
func (t *task) yield(out pipe.Sink) error {
	return t.run(func(task *pipe.Task, hooks exec.Hooks) error { return exec.Run(task, hooks, t.root, out) })
}

// run gives work what the task's operators need, and takes it back after.
func (t *task) run(work func(*pipe.Task, exec.Hooks) error) (err error) {
	s, h := t.share, t.share.host
	s.tasksRun.Add(1)
	defer h.Log.EndTask(h.Log.StartTask(s.Query, t.stage, t.task))
	task := h.NewTask(t.ctx, &s.Env, h.Memory)
	defer task.Memory.Close()
	task.Spilled = &s.spilled
	s.ticket.Follow(task)

	meter := h.StartMeter(s.Traceparents, t.stage, t.task)
	t.meter.Store(meter)
	defer func() { meter.Stop(failure(err)) }()

	hooks := exec.Hooks{Filters: t.board, Profile: &meter.Profile}
	hooks.Receive = func(n *plan.Receive) pipe.Operator { return t.input(task, n) }
	for _, f := range s.feeds {
		if f.task == t {
			f.start()
		}
	}
	if s.Plan[t.stage].Spread {
		hooks.Splits = func(n *plan.Scan) pipe.SplitFeed { return s.feeds[feedKey{n.ID, t.task}] }
	}
	return work(task, hooks)
}

// retire releases those who would otherwise wait for a task that has ended, or
// will never start: the producers of its inputs, and the scans that await its keys.
func (t *task) retire() {
	if t.share.ctx.Err() != nil {
		return
	}
	for n := range t.settled {
		t.closeInput(n)
	}
	t.board.withdraw()
}

func (t *task) closeInput(n *plan.Receive) {
	if !t.settled[n].Swap(true) {
		t.share.send(closed{Stage: n.Stage, Streams: n.Streams})
	}
}

func (t *task) input(task *pipe.Task, n *plan.Receive) pipe.Operator {
	in := &exchange.Input{Task: task, Node: n, OnFailure: func(err error) { t.share.failAt(n.Stage, err) }}
	for _, stream := range n.Streams {
		in.Openers = append(in.Openers, func(ctx context.Context) (exchange.Stream, error) {
			return t.share.open(ctx, n, stream)
		})
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		err := in.Run(out)
		t.meter.Load().Profile.Add(n.ID, exec.Metrics{BytesReceived: in.Bytes()})
		if err == nil {
			t.settled[n].Store(true)
		}
		t.closeInput(n)
		return err
	})
}

// open returns a stream of n's, which starts its producer.
func (s *share) open(ctx context.Context, n *plan.Receive, stream plan.Stream) (exchange.Stream, error) {
	if producer := s.tasks[taskKey{n.Stage, stream.Task}]; producer != nil {
		producer.start()
		return producer.output.Stream(ctx, stream.Partition)
	}
	node := s.Nodes[s.Placement[n.Stage][stream.Task]]
	connection, err := s.host.Transport.Open(ctx, transport.OpenRequest{
		To: node, Task: transport.TaskID{Query: s.id, Stage: n.Stage, Task: stream.Task},
		Partitions: transport.Range{First: stream.Partition, End: stream.Partition + 1},
		Head:       s.Plan[n.Stage].Output.Head(),
	})
	if err != nil {
		return nil, health.Blame(node, err)
	}
	records, err := connection.Execute(ctx, stream.Partition)
	if err != nil {
		connection.Close()
		return nil, health.Blame(node, err)
	}
	return exchange.Remote(connection, records, node), nil
}
