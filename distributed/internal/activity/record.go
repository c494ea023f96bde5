package activity

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/explain"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/telemetry"
)

// maxOperators is how much of a plan a record describes.
const maxOperators = 1000

// Record collects, on the coordinator, what the tasks of one attempt at a
// query measure. It is safe for concurrent use. It outlasts the query, and so
// holds the plan only as text: a plan may keep whole tables alive.
type Record struct {
	outline []outlined   // each before its inputs
	spans   []trace.Span // by stage; nil if the query is not traced
	started time.Time

	mu       sync.Mutex
	readings [][]Reading // the latest, by stage and task; zero until the task starts
	local    *Meter
	notes    map[int][]string // by stage
}

// outlined is a node of the plan.
type outlined struct {
	Operator
	id int32
	// tableRows is what a scan's table is thought to have.
	tableRows float64
}

// NewRecord returns the record of a plan that is about to run, and starts a
// span for each stage. The caller calls [Record.End].
func NewRecord(ctx context.Context, stages stage.Plan) *Record {
	r := &Record{readings: make([][]Reading, len(stages)), notes: map[int][]string{}}
	for i, s := range stages {
		r.readings[i] = make([]Reading, s.Tasks)
		r.describe(i, s.Root, 0)
		if trace.SpanFromContext(ctx).IsRecording() {
			span := telemetry.Start(ctx, "stage "+strconv.Itoa(i))
			span.SetAttributes(attribute.Int("dfd.stage", i), attribute.Int("dfd.tasks", s.Tasks))
			r.spans = append(r.spans, span)
		}
	}
	r.started = time.Now()
	return r
}

func (r *Record) describe(stage int, n plan.Node, parent int) {
	if len(r.outline) == maxOperators {
		return
	}
	if title, details, shown := explain.Node(n); shown {
		o := outlined{id: n.Meta().ID, Operator: Operator{
			Stage: stage, Number: len(r.outline) + 1, Parent: parent,
			Title: shortened(title), Detail: shortened(strings.Join(details, "\n")), Expected: n.Meta().Estimate,
		}}
		switch n := n.(type) {
		case *plan.Scan:
			o.tableRows = n.Table.Rows()
		case *plan.Receive:
			o.Sender = n.Stage
		}
		r.outline, parent = append(r.outline, o), o.Number
	}
	for _, input := range plan.Inputs(n) {
		r.describe(stage, input, parent)
	}
}

// Traceparents names the span of each stage, or nothing if the query is not traced.
func (r *Record) Traceparents() []string {
	var all []string
	for _, span := range r.spans {
		all = append(all, telemetry.Traceparent(span))
	}
	return all
}

// Watch has the record read the meter of a query's only task whenever it is asked.
func (r *Record) Watch(m *Meter) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.local = m
}

// Update takes in readings, unless it has later ones.
func (r *Record) Update(readings []Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, reading := range readings {
		if latest := &r.readings[reading.Stage][reading.Task]; !latest.Ended {
			*latest = reading
		}
	}
}

// End ends the span of each stage, as of when its last task ended.
func (r *Record) End() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readLocal()
	r.local = nil
	for i, span := range r.spans {
		last := r.started // even if another node's clock is behind
		for _, reading := range r.readings[i] {
			if !reading.Ended {
				last = time.Now()
			} else if end := reading.Started.Add(reading.Elapsed); end.After(last) {
				last = end
			}
		}
		span.End(trace.WithTimestamp(last))
	}
	r.spans = nil
}

func (r *Record) readLocal() {
	if r.local != nil {
		r.readings[0][0] = r.local.Read()
	}
}

// AddTo counts what every task measured towards profile.
func (r *Record) AddTo(profile *exec.Profile) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readLocal()
	for _, tasks := range r.readings {
		for _, reading := range tasks {
			for node, metrics := range reading.Metrics {
				profile.Add(node, metrics)
			}
		}
	}
}
