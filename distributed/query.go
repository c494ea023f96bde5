package distributed

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/distributed/internal/execution"
	"github.com/dfd-sql/dfd/distributed/internal/spread"
	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/transport"
)

// Distribute is the setting dfd.distribute. Empty means auto.
type Distribute string

// The values of dfd.distribute.
const (
	DistributeAuto   Distribute = "auto"
	DistributeAlways Distribute = "always"
	DistributeNever  Distribute = "never"
)

// JoinDistribution is the setting dfd.join_distribution. Empty means auto.
type JoinDistribution string

// The values of dfd.join_distribution.
const (
	JoinAuto      JoinDistribution = "auto"
	JoinBroadcast JoinDistribution = "broadcast"
	JoinShuffle   JoinDistribution = "shuffle"
)

// alwaysSplits is how many splits even a small table is cut into under DistributeAlways.
const alwaysSplits = 8

// Query is a planned statement, with what it needs of its session.
type Query struct {
	Plan plan.Query
	Env  *function.Env
	// SQL and the session's PID are shown in dfd.queries.
	SQL        string
	PID        uint32
	Distribute Distribute
	Joins      JoinDistribution
	Adapt      Adaptivity
	Retry      Retry
	Tuning
	// Atomic says that nobody needs a row before the last one is there. The rows
	// of a spread query are then held until its end, so it can always be run again.
	Atomic bool
	// Restricted says that the plan reads rows which its user may not see. Counts and estimates would tell of them.
	Restricted bool
}

// Run pushes the query's rows into out. It returns the first error, which is
// the cause of ctx if that ended it, or out's own error unchanged.
//
// The query may first wait for its turn. If it loses a node, or other queries
// leave it too little memory, it runs again, provided that out has had no row.
func (n *Node) Run(ctx context.Context, q Query, out pipe.Sink) error {
	_, err := n.run(ctx, q, out, false)
	return err
}

// attempt is a query, cut into stages for the nodes that are alive now.
type attempt struct {
	Query
	// monitoring says that the query only watches the cluster, and so must not
	// show in what it sees.
	monitoring bool
	nodes      []transport.Node
	stages     stage.Plan
	linkSpeed  float64  // that the stages were cut for
	listed     sync.Map // *plan.Scan to the only plan.SplitBatch, which cutting the plan had to list

	id    transport.QueryID
	claim admission.Claim
	// profile, if not nil, gets the sums of what the tasks measured.
	profile *exec.Profile
	// crowded says that other queries ran on this node meanwhile.
	crowded bool

	// usefulNodes, unless it is 0, is the most nodes that the plan has work for.
	usefulNodes int
	// keeps says that the stages keep their output.
	keeps  bool
	record *activity.Record
	// findings are those of earlier attempts, and finding the one that ended this.
	findings adaptive.Findings
	finding  *adaptive.Finding
}

func (n *Node) prepare(ctx context.Context, q Query, past retryHistory) *attempt {
	a := &attempt{Query: q, monitoring: n.readsOnlyViews(q.Plan.Root), stages: stage.Plan{stage.Whole(q.Plan.Root)}}
	if a.monitoring || q.Distribute == DistributeNever || n.config.Transport == nil {
		return a
	}
	a.nodes, a.findings = n.workers(past.lost), past.findings
	if len(a.nodes) == 1 {
		return a
	}
	options := spread.Options{
		Tasks: len(a.nodes), PerTask: n.partitionsPerTask, Always: q.Distribute == DistributeAlways,
		Travels: n.host.Codec.Travels, IsLarge: func(scan *plan.Scan) bool { return a.isLarge(ctx, scan) },
	}
	options.Balancer = adaptive.Balancer{
		Statistics: adaptive.Statistics{Context: ctx, Env: q.Env, Memory: n.config.Memory, Hidden: q.Restricted},
		Mode:       q.Adapt.Skew, Known: past.findings,
	}
	switch q.Joins {
	case JoinBroadcast:
		options.Prefer = spread.PreferBroadcast
	case JoinShuffle:
		options.Prefer = spread.PreferShuffle
	}
	a.stages = n.cut(ctx, a, options)
	if len(a.stages) > 1 && !options.Always && !n.hasOwnPlacement {
		a.usefulNodes = spread.UsefulNodes(a.stages)
		if a.usefulNodes < len(a.nodes) {
			a.nodes, options.Tasks = neighbours(a.nodes, a.usefulNodes), a.usefulNodes
			a.stages = n.cut(ctx, a, options)
		}
	}
	if len(a.stages) > 1 && q.Retry == RetryTask && n.config.Scratch != nil {
		a.stages, a.keeps = execution.Keepable(a.stages), true
	}
	return a
}

// neighbours returns count of the workers: the coordinator, which stays last, and
// those that follow it by name. So each coordinator loads other nodes.
func neighbours(workers []transport.Node, count int) []transport.Node {
	self, others := workers[len(workers)-1], workers[:len(workers)-1]
	after, _ := slices.BinarySearchFunc(others, self.Name, func(n transport.Node, name string) int {
		return cmp.Compare(n.Name, name)
	})
	return append(slices.Concat(others[after:], others[:after])[:count-1], self)
}

// isLarge judges a scan by what is left of its table after pruning. If the
// splits cannot be listed, the scan will say so when it runs.
func (a *attempt) isLarge(ctx context.Context, scan *plan.Scan) bool {
	if !spread.IsWorthSpreading(scan, scan.Table.Rows()) {
		return false
	}
	first, err := plan.FirstBatch(scan.Splits(ctx, a.leastSplits()))
	if err != nil {
		return false
	}
	if !first.Last {
		return true
	}
	a.listed.Store(scan, first)
	var rows int64
	for _, split := range first.Splits {
		rows += split.Rows()
	}
	return len(first.Splits) > 1 && spread.IsWorthSpreading(scan, float64(rows))
}

// splits streams the work of a scan. A profile counts what is ruled out before any task sees it.
func (a *attempt) splits(ctx context.Context, scan *plan.Scan) plan.SplitBatches {
	return func(yield func(plan.SplitBatch, error) bool) {
		pass := func(batch plan.SplitBatch, err error) bool {
			if a.profile != nil {
				a.profile.Add(scan.ID, exec.Metrics{SplitsPruned: batch.Pruned})
			}
			return yield(batch, err)
		}
		if only, ok := a.listed.Load(scan); ok {
			pass(only.(plan.SplitBatch), nil)
			return
		}
		scan.Splits(ctx, a.leastSplits())(pass)
	}
}

func (a *attempt) leastSplits() int {
	if a.Distribute == DistributeAlways {
		return alwaysSplits
	}
	return 0
}

// try runs an attempt, and gives up its ticket.
func (n *Node) try(
	ctx context.Context, a *attempt, entry *activity.Query, ticket *admission.Ticket, out pipe.Sink,
) (activity.Usage, error) {
	defer func() { a.crowded = ticket.Leave() }()
	record := activity.NewRecord(ctx, a.stages)
	a.record = record
	n.host.Log.Follow(entry, record)
	defer record.End()
	job := execution.Job{
		ID: a.id, Query: entry.ID, Plan: a.stages, Env: a.Env, Claim: a.claim, Ticket: ticket,
		Nodes: a.nodes, Splits: a.splits, Record: record,
	}
	if a.profile != nil {
		defer record.AddTo(a.profile)
	}
	if len(a.stages) == 1 {
		return n.runWhole(ctx, a, job, out)
	}
	held := newResultBuffer(n.host.NewTask(ctx, a.Env, n.config.Memory),
		plan.TypesOf(a.stages[0].Root.Columns()), a.Atomic, out)
	defer held.close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	job.Judge = n.newJudge(a, record, held, stop)
	usage, err := n.coordinate(ctx, a, job, held.take)
	if a.finding != nil {
		return usage, errReplan
	}
	if err == nil {
		err = held.finish()
	}
	return usage, err
}

func (n *Node) coordinate(ctx context.Context, a *attempt, job execution.Job, out pipe.Sink) (activity.Usage, error) {
	if a.keeps {
		return n.coordinateKept(ctx, a, job, out)
	}
	var err error
	if job.Placement, err = n.place(a); err != nil {
		return activity.Usage{}, err
	}
	return n.host.Coordinate(ctx, job, out)
}

// runWhole runs a job of one stage, which needs no coordination.
func (n *Node) runWhole(
	ctx context.Context, a *attempt, job execution.Job, out pipe.Sink,
) (usage activity.Usage, err error) {
	pool := n.config.Memory
	if a.monitoring {
		pool = memory.NewPool(pool.Limit())
	} else {
		usage.Tasks = 1
		defer n.host.Log.EndTask(n.host.Log.StartTask(job.Query, 0, 0))
	}
	task := n.host.NewTask(ctx, a.Env, pool)
	defer task.Memory.Close()
	job.Ticket.Follow(task)
	meter := n.host.StartMeter(job.Record.Traceparents(), 0, 0)
	job.Record.Watch(meter)
	err = exec.Run(task, exec.Hooks{Profile: &meter.Profile}, a.Plan.Root, out)
	meter.Stop(err)
	usage.SpilledBytes = task.Spilled.Load()
	return usage, err
}
