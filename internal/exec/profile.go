package exec

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Metrics are the measurements of one plan node, summed over threads.
type Metrics struct {
	Rows int64
	// Time is how long the node ran, with its inputs and without its consumers.
	Time time.Duration
	// Bytes is what a scan read, and BytesReceived what an exchange did.
	Bytes, BytesReceived int64
	// Splits counts those that a scan read, and SplitsPruned those that it skipped.
	Splits, SplitsPruned int64
	// RowsRead counts a scan's rows before its filters.
	RowsRead int64
	// Running is not zero while the node runs.
	Running int
}

func (m Metrics) plus(other Metrics) Metrics {
	m.Rows += other.Rows
	m.Time += other.Time
	m.Bytes += other.Bytes
	m.BytesReceived += other.BytesReceived
	m.Splits += other.Splits
	m.SplitsPruned += other.SplitsPruned
	m.RowsRead += other.RowsRead
	m.Running += other.Running
	return m
}

// Profile collects Metrics by the ID of the plan node, and can be read while
// the plan runs. The zero value is empty, and safe for concurrent use.
type Profile struct {
	mu      sync.Mutex
	nodes   map[int32]Metrics
	running map[*probe]struct{}
}

// probe reads the measurements of a node that is running.
type probe struct {
	node int32
	read func() Metrics
}

// Add counts m towards a node. It does nothing on a nil Profile.
func (p *Profile) Add(node int32, m Metrics) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.add(node, m)
}

func (p *Profile) add(node int32, m Metrics) {
	if p.nodes == nil {
		p.nodes = map[int32]Metrics{}
	}
	p.nodes[node] = p.nodes[node].plus(m)
}

// follow counts what read returns towards a node: as it is at the time until
// end is called, and from then on as it was last. It does nothing on a nil Profile.
func (p *Profile) follow(node int32, read func() Metrics) (end func()) {
	if p == nil {
		return func() {}
	}
	running := &probe{node, read}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.running == nil {
		p.running = map[*probe]struct{}{}
	}
	p.running[running] = struct{}{}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.running, running)
		p.add(node, read())
	}
}

// Nodes returns a copy of what has been collected so far.
func (p *Profile) Nodes() map[int32]Metrics {
	p.mu.Lock()
	defer p.mu.Unlock()
	nodes := make(map[int32]Metrics, len(p.nodes))
	maps.Copy(nodes, p.nodes)
	for running := range p.running {
		m := running.read()
		m.Running = 1
		nodes[running.node] = nodes[running.node].plus(m)
	}
	return nodes
}

// measured returns op, counting its rows and time towards node. Every query is
// measured, so a batch costs only two readings of the monotonic clock.
func (b builder) measured(node plan.Node, op pipe.Operator) pipe.Operator {
	if b.hooks.Profile == nil {
		return op
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		start, threads := time.Now(), make([]threadCount, b.task.Threads())
		defer b.hooks.Profile.follow(node.Meta().ID, func() Metrics { return sumOf(threads, start) })()
		return op.Run(func(t *pipe.Thread, batch *vector.Batch) error {
			count := &threads[t.ID]
			count.rows.Add(int64(batch.Rows))
			count.away.Add(-int64(time.Since(start)) - awayNow)
			defer func() { count.away.Add(int64(time.Since(start)) + awayNow) }()
			return out(t, batch)
		})
	})
}

// threadCount is one thread's part of a node's measurements.
type threadCount struct {
	rows atomic.Int64
	// away is the time spent in the node's consumers. While the thread is there,
	// it is less by awayNow, and by how long the node had run when the thread left it.
	away atomic.Int64
	_    [48]byte // to fill a cache line
}

const awayNow = 1 << 62

func sumOf(threads []threadCount, start time.Time) (sum Metrics) {
	var away, used time.Duration
	elapsed := time.Since(start)
	for i := range threads {
		thread := time.Duration(threads[i].away.Load())
		if thread < 0 {
			thread += awayNow + elapsed
		}
		if rows := threads[i].rows.Load(); rows > 0 {
			sum.Rows, away, used = sum.Rows+rows, away+thread, used+1
		}
	}
	sum.Time = max(0, elapsed-away/max(used, 1))
	return sum
}
