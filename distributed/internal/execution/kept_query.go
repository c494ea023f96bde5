package execution

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/internal/budget"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/transport"
)

// Keeping is what a job needs besides, to keep the output of its stages.
type Keeping struct {
	// Prefix starts the path of each kept file, which has no further hyphen or slash.
	Prefix string
	// Workers returns the nodes that take tasks now, of which this one is the last.
	Workers func() []transport.Node
	// Place, if not nil, returns the index of a task's node.
	Place func(transport.PlacementRequest) (int, error)
	// Tasks says whether a stage's input decides how many tasks it has.
	Tasks adaptive.Mode
	KeptLimits
}

// KeptLimits are the sizes of the units in which work is kept.
type KeptLimits struct {
	// Slice is the least time for which a task takes splits before it leaves the rest to another.
	Slice time.Duration
	// TaskBytes is about the most that a task reads of shuffled rows.
	TaskBytes int
	// Inline is the most bytes of one task's output that the coordinator keeps in place of the store.
	Inline int
}

// UsualKeptLimits returns the limits outside tests.
func UsualKeptLimits() KeptLimits {
	return KeptLimits{Slice: time.Second, TaskBytes: 32 << 20, Inline: 128 << 10}
}

// keptQuery coordinates a job whose stages run one after another, and keep their output.
//
// Each attempt at a task is a session of its own with one node, and writes a file
// of its own. It counts once the coordinator has its receipt, and no reader hears
// of a file before that. So rows are never read from two attempts at one task, nor
// from one that failed, and it does not matter whether an attempt would give
// the same rows again. What has counted is never computed again.
//
// The root task stays on the coordinator and reads only kept rows. So no loss of a
// worker reaches it, or the client.
type keptQuery struct {
	Job
	Keeping
	host    *Host
	self    transport.Node
	ctx     context.Context
	fail    context.CancelCauseFunc
	started time.Time

	stages    []*keptStage
	summaries [][]summary
	// filters has the runtime filters that are complete.
	filters    keyfilter.LocalBoard
	memory     *memory.Account
	goroutines sync.WaitGroup

	mu sync.Mutex
	// files has each path that may exist.
	files    map[string]keptFile
	attempts int
	// given and losses count the attempts of each node.
	given, losses map[transport.Node]int
	inline        int
	usage         activity.Usage
}

// keptFile is the file of one attempt.
type keptFile struct {
	stage int
	// size is what counts against the statement's budget, which is nothing until the attempt has counted.
	size int64
}

// CoordinateKept is like [Host.Coordinate], but a lost node costs only the tasks that
// it was running. The job's plan comes from [Keepable], and it needs no Placement.
func (h *Host) CoordinateKept(ctx context.Context, job Job, keeping Keeping, out pipe.Sink) (activity.Usage, error) {
	q := &keptQuery{
		Job: job, Keeping: keeping, host: h, self: job.Nodes[len(job.Nodes)-1], started: time.Now(),
		summaries: summaries(job.Plan), memory: h.Memory.OpenFor(ctx),
		files: map[string]keptFile{}, given: map[transport.Node]int{}, losses: map[transport.Node]int{},
	}
	defer q.memory.Close()
	q.ctx, q.fail = context.WithCancelCause(ctx)
	for i := range job.Plan {
		q.stages = append(q.stages, q.newStage(i))
	}
	err := q.yield(out)
	q.fail(errOver)
	q.goroutines.Wait()
	q.remove(func(int) bool { return true })
	if len(q.losses) > 0 {
		q.removeUnfinished()
	}
	return q.usage, err
}

// yield runs the root task.
func (q *keptQuery) yield(out pipe.Sink) error {
	s, err := q.host.newShare(q.ctx, q.ID, q.assign(q.self, &keptTask{}), q.Ticket, q.receive)
	if err != nil {
		return err
	}
	defer func() { q.receive(s.close()) }()
	t := s.tasks[taskKey{}]
	return t.run(func(task *pipe.Task, hooks exec.Hooks) error {
		hooks.Filters = &q.filters
		hooks.Receive = func(n *plan.Receive) pipe.Operator {
			return pipe.OperatorFunc(func(out pipe.Sink) error { return q.read(t, task, n, out) })
		}
		return exec.Run(task, hooks, t.root, out)
	})
}

// read runs a stage for the root task. Rows that need no merging are read as each task ends.
func (q *keptQuery) read(root *task, task *pipe.Task, n *plan.Receive, out pipe.Sink) error {
	from := q.stages[n.Stage]
	from.start()
	if n.Kind == plan.Gather && !n.Traits().Ordered {
		defer from.stop(errOver)
		return root.readPieces(task, n, slices.Repeat([]pieceSource{from.nextCommitted}, parallelReads), out)
	}
	if err := await(task.Context, from.ended); err != nil {
		return err
	}
	if task.Context.Err() != nil {
		return context.Cause(task.Context)
	}
	return root.readKept(task, n, from.inputOf(n, 0, nil), out)
}

// assign returns the assignment of one task.
func (q *keptQuery) assign(node transport.Node, task *keptTask) *assignment {
	a := &assignment{
		Query: q.Query, Env: *q.Env, Plan: slices.Clone(q.Plan), Nodes: []transport.Node{node}, Claim: q.Claim,
		Checks: q.Judge.Checks, Kept: task, Traceparents: q.Record.Traceparents(),
	}
	if node != q.self {
		a.Nodes, a.Coordinator = append(a.Nodes, q.self), 1
	}
	for i := range a.Plan {
		if i != task.Stage {
			a.Plan[i].Root = nil
		}
	}
	return a
}

// receive acts on the messages that are the same for any task, without blocking.
func (q *keptQuery) receive(m message) {
	switch m := m.(type) {
	case report:
		q.Record.Update(m.Readings)
		q.mu.Lock()
		defer q.mu.Unlock()
		q.usage.Add(m.Usage)
	case tally:
		q.Judge.Count(m.Tally)
	case suspectKeys:
		q.Judge.Examine(m.Stage, m.Sample)
	}
}

// workers leaves out the nodes that keep failing although they answer. So a query ends, if need be on this node.
func (q *keptQuery) workers() []transport.Node {
	const mostLosses = 3
	nodes := q.Workers()
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.DeleteFunc(nodes, func(node transport.Node) bool { return q.losses[node] >= mostLosses })
}

// lose notes that an attempt has lost its node.
func (q *keptQuery) lose(node transport.Node, cause error) {
	slog.Warn("a task lost its node", "attempt", q.ID, "node", node.Name, "cause", cause)
	q.host.Health.Suspect(node)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.losses[node]++
	q.usage.Tasks++
}

// remove deletes the files of some stages. The warehouse later collects any that this misses.
func (q *keptQuery) remove(ofStage func(int) bool) {
	const parallelDeletes = 16
	var paths []string
	q.mu.Lock()
	for path, file := range q.files {
		if ofStage(file.stage) {
			paths = append(paths, path)
			delete(q.files, path)
			budget.From(q.ctx).ReturnDisk(file.size)
		}
	}
	q.mu.Unlock()
	if len(paths) == 0 {
		return
	}
	q.tidy(func(ctx context.Context, store objstore.Store) error {
		var deletes errgroup.Group
		deletes.SetLimit(parallelDeletes)
		for _, path := range paths {
			deletes.Go(func() error { return store.Delete(ctx, objstore.DeleteRequest{Path: path}) })
		}
		return deletes.Wait()
	})
}

// removeUnfinished clears away what a killed node was writing, which a disk does when its folder is listed.
func (q *keptQuery) removeUnfinished() {
	if objstore.Scheme(q.Prefix) != "" {
		return
	}
	q.tidy(func(ctx context.Context, store objstore.Store) error {
		_, err := store.List(ctx, objstore.ListRequest{Path: q.Prefix[:strings.LastIndexByte(q.Prefix, '/')]})
		return err
	})
}

// tidy does work on the store, even if the query has been cancelled.
func (q *keptQuery) tidy(work func(context.Context, objstore.Store) error) {
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(q.ctx), patience)
	defer cancel()
	store, err := q.host.Stores.Resolve(ctx, objstore.ResolveRequest{Location: q.Prefix})
	if err == nil {
		err = work(ctx, store)
	}
	if err != nil {
		slog.Warn("could not remove the kept files of a query", "attempt", q.ID, "error", err)
	}
}
