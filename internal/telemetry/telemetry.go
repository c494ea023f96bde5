// Package telemetry reports what a node does as OpenTelemetry spans and
// metrics, and logs slow statements.
//
// It uses only OpenTelemetry's API: the program chooses the exporters. A
// statement's span travels in its context, and to other nodes as a W3C
// traceparent. Where no span is being recorded, starting a child costs one
// look at the context.
package telemetry

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/metric/noop"
	"go.opentelemetry.io/otel/trace"
)

const scope = "github.com/dfd-sql/dfd"

// Config says where a node's reports go. Any field may be zero.
type Config struct {
	Node    string
	Traces  trace.TracerProvider
	Metrics metric.MeterProvider
	// SlowStatement is how long a statement takes before it is logged.
	SlowStatement time.Duration
}

// Telemetry is one node's reporter. A nil one reports nothing.
type Telemetry struct {
	node   attribute.KeyValue
	tracer trace.Tracer // nil if there is no tracing
	meter  metric.Meter
	slow   time.Duration

	statements metric.Int64Counter
	latency    metric.Float64Histogram
	outcomes   map[outcome][]metric.AddOption
}

// New returns a reporter.
func New(config Config) *Telemetry {
	t := &Telemetry{node: attribute.String("dfd.node", config.Node), meter: noop.Meter{}, slow: config.SlowStatement}
	if config.Traces != nil {
		t.tracer = config.Traces.Tracer(scope)
	}
	if config.Metrics != nil {
		t.meter = config.Metrics.Meter(scope)
	}
	t.measureStatements()
	return t
}

// Metric names a measurement. Unit is "By" for bytes, and empty for a count.
type Metric struct{ Name, Unit, Help string }

// Gauge reports what read returns, each time that the metrics are collected.
func (t *Telemetry) Gauge(m Metric, read func() int64) {
	t.Gauges(m, func(report func(int64, ...attribute.KeyValue)) { report(read()) })
}

// Gauges is like [Telemetry.Gauge], for several values that differ in their attributes.
func (t *Telemetry) Gauges(m Metric, read func(report func(int64, ...attribute.KeyValue))) {
	if t == nil {
		return
	}
	_, err := t.meter.Int64ObservableGauge(m.Name, metric.WithUnit(m.Unit), metric.WithDescription(m.Help),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			read(func(value int64, attributes ...attribute.KeyValue) {
				o.Observe(value, metric.WithAttributes(attributes...))
			})
			return nil
		}))
	warnOf(err)
}

// Counter is like [Telemetry.Gauge], for a total that only grows.
func (t *Telemetry) Counter(m Metric, read func() int64) {
	if t == nil {
		return
	}
	_, err := t.meter.Int64ObservableCounter(m.Name, metric.WithUnit(m.Unit), metric.WithDescription(m.Help),
		metric.WithInt64Callback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(read())
			return nil
		}))
	warnOf(err)
}

// warnOf logs an instrument that a provider refused, which is no reason not to run queries.
func warnOf(err error) {
	if err != nil {
		slog.Warn("cannot report a metric", "cause", err)
	}
}
