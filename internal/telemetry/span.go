package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/dfd-sql/dfd/pgerror"
)

const traceparentKey = "traceparent"

// noSpan records nothing.
var noSpan = trace.SpanFromContext(context.Background())

// Start begins a child of the span in ctx, if that is being recorded.
func Start(ctx context.Context, name string) trace.Span {
	parent := trace.SpanFromContext(ctx)
	if !parent.IsRecording() {
		return noSpan
	}
	_, span := parent.TracerProvider().Tracer(scope).Start(ctx, name)
	return span
}

// Resume begins a child of a span that may be on another node, unless
// traceparent is empty.
func (t *Telemetry) Resume(traceparent, name string) trace.Span {
	if t == nil || t.tracer == nil || traceparent == "" {
		return noSpan
	}
	_, span := t.tracer.Start(under(context.Background(), traceparent), name, trace.WithAttributes(t.node))
	return span
}

// End ends a span. Of an error it records only the SQLSTATE, because a message may quote anything.
func End(span trace.Span, err error) {
	if err != nil && span.IsRecording() {
		code := string(pgerror.CodeOf(err))
		span.SetAttributes(attribute.String("error.type", code))
		span.SetStatus(codes.Error, code)
	}
	span.End()
}

// Carry returns ctx with the span of from, for work that outlives from.
func Carry(ctx, from context.Context) context.Context {
	if span := trace.SpanFromContext(from); span.IsRecording() {
		return trace.ContextWithSpan(ctx, span)
	}
	return ctx
}

// Traceparent returns what [Telemetry.Resume] takes. It is empty if span is not being recorded.
func Traceparent(span trace.Span) string {
	if !span.IsRecording() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpan(context.Background(), span), carrier)
	return carrier[traceparentKey]
}

// TraceID returns the ID of the trace that ctx is being recorded in, or nothing.
func TraceID(ctx context.Context) string {
	if span := trace.SpanContextFromContext(ctx); span.IsSampled() {
		return span.TraceID().String()
	}
	return ""
}

// under returns ctx with the remote span that traceparent names, if it is valid.
func under(ctx context.Context, traceparent string) context.Context {
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparentKey: traceparent})
}
