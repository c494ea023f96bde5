package exec

import (
	"maps"
	"sync"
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
	// Bytes is what a scan read, or what an exchange received.
	Bytes int64
	// Splits counts those that a scan read, and SplitsPruned those that it skipped.
	Splits, SplitsPruned int64
	// RowsRead counts a scan's rows before its filters.
	RowsRead int64
}

// Profile collects Metrics by the ID of the plan node. The zero value is
// empty, and safe for concurrent use.
type Profile struct {
	mu    sync.Mutex
	nodes map[int32]Metrics
}

// Add counts m towards a node. It does nothing on a nil Profile.
func (p *Profile) Add(node int32, m Metrics) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.nodes == nil {
		p.nodes = map[int32]Metrics{}
	}
	sum := p.nodes[node]
	sum.Rows += m.Rows
	sum.Time += m.Time
	sum.Bytes += m.Bytes
	sum.Splits += m.Splits
	sum.SplitsPruned += m.SplitsPruned
	sum.RowsRead += m.RowsRead
	p.nodes[node] = sum
}

// Nodes returns a copy of what has been collected.
func (p *Profile) Nodes() map[int32]Metrics {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.nodes)
}

// measured returns op, counting its rows and time towards node.
func (b builder) measured(node plan.Node, op pipe.Operator) pipe.Operator {
	if b.hooks.Profile == nil {
		return op
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		// Until the end, a thread's Time is what it spent in out.
		threads := pipe.NewLocals(b.task, func() (*Metrics, error) { return &Metrics{}, nil })
		start := time.Now()
		err := op.Run(threads.Sink(func(m *Metrics, t *pipe.Thread, batch *vector.Batch) error {
			m.Rows += int64(batch.Rows)
			entered := time.Now()
			defer func() { m.Time += time.Since(entered) }()
			return out(t, batch)
		}))
		total, all := Metrics{Time: time.Since(start)}, threads.All()
		for _, m := range all {
			total.Rows += m.Rows
			total.Time -= m.Time / time.Duration(len(all))
		}
		b.hooks.Profile.Add(node.Meta().ID, total)
		return err
	})
}
