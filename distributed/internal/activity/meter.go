package activity

import (
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/dfd-sql/dfd/internal/exec"
	"github.com/dfd-sql/dfd/internal/telemetry"
)

// Reading is what a task has done so far.
type Reading struct {
	Stage, Task int
	Node        string
	Started     time.Time
	Elapsed     time.Duration
	Ended       bool
	// Metrics are by the ID of the plan node.
	Metrics map[int32]exec.Metrics
}

func (r Reading) bytes() (scanned, received int64) {
	for _, m := range r.Metrics {
		scanned, received = scanned+m.Bytes, received+m.BytesReceived
	}
	return scanned, received
}

// Meter measures a task on the node that runs it. It is safe for concurrent use.
type Meter struct {
	Profile exec.Profile

	first Reading
	span  trace.Span
	last  atomic.Pointer[Reading]
}

// StartMeter returns the meter of a task that starts now, which takes over its span.
func StartMeter(node string, stage, task int, span trace.Span) *Meter {
	return &Meter{first: Reading{Stage: stage, Task: task, Node: node, Started: time.Now()}, span: span}
}

// Read returns what the task has done so far.
func (m *Meter) Read() Reading {
	if last := m.last.Load(); last != nil {
		return *last
	}
	r := m.first
	r.Elapsed, r.Metrics = time.Since(r.Started), m.Profile.Nodes()
	return r
}

// Stop takes the last reading, and ends the span.
func (m *Meter) Stop(err error) {
	r := m.Read()
	if m.span.IsRecording() {
		scanned, received := r.bytes()
		m.span.SetAttributes(attribute.Int("dfd.stage", r.Stage), attribute.Int("dfd.task", r.Task),
			attribute.Int64("dfd.scanned_bytes", scanned), attribute.Int64("dfd.received_bytes", received))
		telemetry.End(m.span, err)
	}
	r.Elapsed, r.Ended = time.Since(r.Started), true
	m.last.Store(&r)
}
