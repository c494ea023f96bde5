package telemetry

import (
	"context"
	"log/slog"
	"net/netip"
	"regexp"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/pgerror"
)

// longestText is how much of a statement goes into a span or the log.
const longestText = 8 << 10

type outcome string

const (
	finished outcome = "finished"
	failed   outcome = "failed"
	canceled outcome = "canceled"
)

func outcomeOf(err error) outcome {
	switch pgerror.CodeOf(err) {
	case "":
		return finished
	case pgerror.QueryCanceled:
		return canceled
	}
	return failed
}

func (t *Telemetry) measureStatements() {
	var err error
	t.statements, err = t.meter.Int64Counter("dfd.queries", metric.WithDescription("Statements of this node's clients that have ended."))
	warnOf(err)
	t.latency, err = t.meter.Float64Histogram("dfd.query.duration", metric.WithUnit("s"),
		metric.WithDescription("Time from the start of a statement until its last row."),
		metric.WithExplicitBucketBoundaries(.001, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300, 1800))
	warnOf(err)
	t.outcomes = map[outcome][]metric.AddOption{}
	for _, o := range []outcome{finished, failed, canceled} {
		t.outcomes[o] = []metric.AddOption{metric.WithAttributes(attribute.String("outcome", string(o)))}
		t.statements.Add(context.Background(), 0, t.outcomes[o]...) // so that the first is seen as an increase
	}
}

// Subject describes a statement. It is asked only when a span or the log needs it.
type Subject interface {
	// Comments returns the comments that may hold a traceparent.
	Comments() []string
	Details() Details
}

// Details are what a span and the log say of a statement.
type Details struct {
	// Text is the statement without its secrets. Redacted says that it had
	// some, which an error's message might then quote.
	Text     string
	Redacted bool

	User, Database, Application, Client string
	PID                                 uint32
}

// Statement is the report on a running statement. The zero value has ended.
type Statement struct {
	telemetry *Telemetry
	subject   Subject
	started   time.Time
	span      trace.Span
	logged    bool
}

// traceparentPattern matches sqlcommenter's form, and that of an HTTP header.
var traceparentPattern = regexp.MustCompile(`\btraceparent\s*[=:]\s*['"]?([0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2})\b`)

// StartStatement begins a report. Its span is a child of the one that a
// comment names, or else of the one in ctx.
func (t *Telemetry) StartStatement(ctx context.Context, subject Subject) Statement {
	s := Statement{telemetry: t, subject: subject, started: time.Now(), span: noSpan}
	if t == nil || t.tracer == nil {
		return s
	}
	for _, comment := range subject.Comments() {
		if match := traceparentPattern.FindStringSubmatch(comment); match != nil {
			ctx = under(ctx, match[1])
			break
		}
	}
	_, s.span = t.tracer.Start(ctx, "query", trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(t.node))
	return s
}

// Into returns ctx with the statement's span.
func (s *Statement) Into(ctx context.Context) context.Context {
	if s.telemetry == nil || s.telemetry.tracer == nil {
		return ctx
	}
	return trace.ContextWithSpan(ctx, s.span)
}

// Log has the statement logged when it ends, however quick it is.
func (s *Statement) Log() { s.logged = true }

// End reports how the statement ended. Further calls do nothing.
func (s *Statement) End(err error) {
	t := s.telemetry
	if t == nil {
		return
	}
	s.telemetry = nil
	ctx, elapsed := context.Background(), time.Since(s.started)
	t.statements.Add(ctx, 1, t.outcomes[outcomeOf(err)]...)
	t.latency.Record(ctx, elapsed.Seconds())
	if s.span.IsRecording() {
		s.endSpan(err)
	}
	if t.slow > 0 && elapsed >= t.slow {
		s.log(slog.LevelWarn, "slow query", elapsed, err)
	} else if s.logged {
		s.log(slog.LevelInfo, "statement", elapsed, err)
	}
}

func (s *Statement) endSpan(err error) {
	d := s.subject.Details()
	s.span.SetAttributes(
		attribute.String("db.system.name", "dfd"), attribute.String("db.query.text", shortened(d.Text)),
		attribute.String("db.namespace", shortened(d.Database)), attribute.String("user.name", shortened(d.User)),
		attribute.String("dfd.application_name", shortened(d.Application)))
	if client, err := netip.ParseAddrPort(d.Client); err == nil {
		s.span.SetAttributes(
			attribute.String("client.address", client.Addr().String()), attribute.Int("client.port", int(client.Port())))
	} else {
		s.span.SetAttributes(attribute.String("client.address", d.Client))
	}
	if err != nil {
		code := string(pgerror.CodeOf(err))
		s.span.SetAttributes(attribute.String("error.type", code), attribute.String("db.response.status_code", code))
		message := code
		if !d.Redacted {
			message = shortened(objstore.Redact(err.Error()))
		}
		s.span.SetStatus(codes.Error, message)
	}
	s.span.End()
}

func (s *Statement) log(level slog.Level, message string, elapsed time.Duration, err error) {
	d := s.subject.Details()
	facts := []slog.Attr{
		slog.Int64("elapsed_ms", elapsed.Milliseconds()), slog.String("outcome", string(outcomeOf(err))),
		slog.String("user", d.User), slog.String("client", d.Client), slog.Int64("pid", int64(d.PID)),
	}
	if err != nil {
		facts = append(facts, slog.String("sqlstate", string(pgerror.CodeOf(err))))
	}
	if span := s.span.SpanContext(); span.IsSampled() {
		facts = append(facts, slog.String("trace_id", span.TraceID().String()))
	}
	slog.LogAttrs(context.Background(), level, message, append(facts, slog.String("sql", shortened(d.Text)))...)
}

// shortened returns the start of text as a copy, and as valid UTF-8: an exporter drops a whole batch otherwise.
func shortened(text string) string {
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), longestText)], ""))
}
