package distributed

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/distributed/internal/activity"
	"github.com/dfd-sql/dfd/distributed/internal/adaptive"
	"github.com/dfd-sql/dfd/distributed/internal/admission"
	"github.com/dfd-sql/dfd/distributed/internal/exchange"
	"github.com/dfd-sql/dfd/distributed/internal/health"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

const (
	// maxLosses is how many attempts may lose a node before the coordinator runs the query by itself.
	maxLosses = 4
	// maxRefusals is how many attempts may run out of memory in the company of other queries.
	maxRefusals = 4
	// maxDamages is how many attempts may find a kept file damaged, and still be followed by another.
	maxDamages = 2
)

// outcome is how a query ended.
type outcome struct {
	last *attempt
	// usage is that of all attempts.
	usage activity.Usage
}

// run makes attempts at a query until one ends in a way that another would not
// change, or has given out a row. With measure, each has a profile.
func (n *Node) run(ctx context.Context, q Query, out pipe.Sink, measure bool) (o outcome, err error) {
	entry := n.host.Log.StartQuery(ctx,
		activity.Query{User: q.Env.User, SQL: q.SQL, PID: q.PID, Restricted: q.Restricted})
	defer func() { n.host.Log.EndQuery(entry, o.usage, err) }()
	defer pipe.Recover(&err)

	if row := constantRow(q.Plan.Root); row != nil && !measure {
		return o, n.yieldRow(ctx, row, out)
	}
	var seen atomic.Bool
	watched := func(t *pipe.Thread, b *vector.Batch) error {
		seen.Store(true)
		return out(t, b)
	}
	var past retryHistory
	for {
		a, ticket, err := n.admit(ctx, q, entry, past)
		if err != nil {
			return o, err
		}
		a.id = transport.QueryID(entry.ID + "." + strconv.Itoa(past.count()+1))
		if measure {
			a.profile = &exec.Profile{}
		}
		usage, err := n.try(ctx, a, entry, ticket, watched)
		o.last = a
		o.usage.Add(usage)
		if a.finding != nil {
			past.findings = append(past.findings, *a.finding)
			continue
		}
		if err == nil || ctx.Err() != nil {
			return o, err
		}
		if err := n.checkRetry(a, err, seen.Load(), &past); err != nil {
			return o, err
		}
		n.host.Log.Retry(entry)
		// Queries that failed together should not all come back together.
		time.Sleep(rand.N(10 * time.Millisecond))
	}
}

// retryHistory is what went wrong in a query's earlier attempts.
type retryHistory struct {
	lost     []transport.Node
	refusals int
	damages  int
	findings adaptive.Findings
}

func (h retryHistory) count() int { return len(h.lost) + h.refusals + h.damages + len(h.findings) }

// checkRetry notes a failure that another attempt may avoid, and otherwise returns
// the error for the client. seen says that rows have been given out.
func (n *Node) checkRetry(a *attempt, err error, seen bool, past *retryHistory) error {
	if node, lost := health.Blamed(err, a.nodes); lost {
		slog.Warn("a query lost a node", "attempt", a.id, "node", node.Name, "cause", err)
		n.host.Health.Suspect(node)
		if seen {
			return pgerror.New(pgerror.SerializationFailure,
				"node %s was lost after some of the query's rows had been sent", node.Name).
				WithDetail("%v", err).WithHint("Discard those rows, and run the statement again.")
		}
		past.lost = append(past.lost, node)
		return nil
	}
	if exchange.IsDamagedKept(err) && !seen && past.damages < maxDamages {
		// Making just that file again might not give the rows that others have read of it.
		slog.Warn("a query found a kept file damaged", "attempt", a.id, "cause", err)
		past.damages++
		return nil
	}
	// A worker may have had company that this node knows nothing of.
	crowded := a.crowded || len(a.stages) > 1 && past.refusals == 0
	if pgerror.CodeOf(err) != pgerror.OutOfMemory || seen || !crowded || past.refusals == maxRefusals {
		return err
	}
	past.refusals++
	return nil
}

// admit returns a query's next attempt once it may start.
func (n *Node) admit(
	ctx context.Context, q Query, entry *activity.Query, past retryHistory,
) (*attempt, *admission.Ticket, error) {
	if len(past.lost) >= maxLosses {
		q.Distribute = DistributeNever
	}
	prepare := func() *attempt {
		a := n.prepare(ctx, q, past)
		if !a.monitoring {
			a.claim = admission.Estimate(a.stages, n.config.Scheduler.Threads())
			a.claim = a.claim.AtMost(q.Env.Limits.Memory)
			a.claim.Alone = past.refusals > 0
		}
		return a
	}
	a, queued := prepare(), false
	ticket, err := n.host.Gate.Wait(ctx, a.claim, func() {
		queued = true
		n.host.Log.SetState(entry, activity.Queued)
	})
	if err == nil && queued {
		n.host.Log.SetState(entry, activity.Running)
		if len(a.stages) > 1 {
			a = prepare() // nodes may have come and gone
		}
	}
	return a, ticket, err
}
