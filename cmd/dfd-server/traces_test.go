package main

import (
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/dfd-sql/dfd/internal/testport"
)

// collector receives OTLP over HTTP and over gRPC.
type collector struct {
	otlp.UnimplementedTraceServiceServer
	httpURL, grpcURL string

	mu    sync.Mutex
	spans []*spans.Span
}

func startCollector(t *testing.T) *collector {
	c := &collector{}
	web := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var request otlp.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &request); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("the collector got a request for %s: %v", r.URL, err)
		}
		_, _ = c.Export(r.Context(), &request)
	}))
	t.Cleanup(web.Close)
	rpc, listener := grpc.NewServer(), listenAnywhere(t)
	otlp.RegisterTraceServiceServer(rpc, c)
	go rpc.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(rpc.Stop)
	c.httpURL, c.grpcURL = web.URL, "http://"+listener.Addr().String()
	return c
}

func (c *collector) Export(_ context.Context, request *otlp.ExportTraceServiceRequest) (*otlp.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			c.spans = append(c.spans, scope.Spans...)
		}
	}
	return &otlp.ExportTraceServiceResponse{}, nil
}

// after stops the nodes, which makes them send what they have, and returns all spans.
func (c *collector) after(t *testing.T, nodes ...*process) []*spans.Span {
	for _, node := range nodes {
		if err := node.stop(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

func attributeOf(span *spans.Span, key string) string {
	for _, attribute := range span.Attributes {
		if attribute.Key == key {
			return attribute.Value.GetStringValue()
		}
	}
	return ""
}

// startWith is like start, with further variables.
func startWith(t *testing.T, dir string, env ...string) *process {
	cmd := command(t, dir)
	cmd.Env = append(cmd.Env, env...)
	return launch(t, cmd)
}

func TestAQueryOnThreeNodesIsOneTrace(t *testing.T) {
	const traceID, callerID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	c, dir, seed := startCollector(t), t.TempDir(), testport.FreeAddress(t)
	nodes := []*process{
		startWith(t, dir, "DFD_GOSSIP_LISTEN="+seed, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.httpURL),
		startWith(t, dir, "DFD_JOIN="+seed, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+c.httpURL+"/v1/traces"),
		startWith(t, dir, "DFD_JOIN="+seed, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.grpcURL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"),
	}
	conn := nodes[0].connect(t)
	await(t, conn, "select count(*) from dfd.nodes where state = 'alive'", "3")
	expect(t, conn, "create table t as select n from generate_series(1, 1000) n", "")
	expect(t, conn, "set dfd.distribute = always; set dfd.join_distribution = shuffle", "")
	parent := "traceparent='00-" + traceID + "-" + callerID + "-01'"
	expect(t, conn, "select count(*) from t a join t b using (n); /*action='list',"+parent+"*/", "1000")
	expect(t, conn, "select length($$/*"+parent+"*/$$) > 0", "t") // no comment, and so a trace of its own
	id := answer(t, conn, "select id from dfd.queries where trace_id = '"+traceID+"'")
	tasks := answer(t, conn, "select tasks from dfd.queries where id = '"+id+"'")
	conn.Close(t.Context())

	trace := slices.DeleteFunc(c.after(t, nodes...), func(s *spans.Span) bool { return hex.EncodeToString(s.TraceId) != traceID })
	names := map[string]string{callerID: "caller"}
	for _, s := range trace {
		names[hex.EncodeToString(s.SpanId)], _, _ = strings.Cut(s.Name, " ")
	}
	edges, places := map[string]int{}, map[string]bool{}
	for _, s := range trace {
		edges[names[hex.EncodeToString(s.ParentSpanId)]+" > "+names[hex.EncodeToString(s.SpanId)]]++
		if s.Name == "task" {
			places[attributeOf(s, "dfd.node")] = true
		}
		if s.Name == "query" && attributeOf(s, "dfd.query.id") != id || s.EndTimeUnixNano < s.StartTimeUnixNano || s.Status.GetCode() != 0 {
			t.Errorf("query %s has the span %v", id, s)
		}
	}
	want := "map[caller > query:1 query > bind:1 query > plan:1 query > stage:4 stage > task:" + tasks + "]"
	if got := fmt.Sprint(edges); got != want || len(places) != 3 {
		t.Errorf("got %s with tasks on %v, want %s on three nodes", got, places, want)
	}
}

func TestSpansHoldErrorsButNoPasswords(t *testing.T) {
	c := startCollector(t)
	node := startWith(t, t.TempDir(), "OTEL_EXPORTER_OTLP_ENDPOINT="+c.httpURL)
	conn := node.connect(t)
	expect(t, conn, "create role ann password 'hunter2'", "")
	expect(t, conn, "alter role ann pasword 'hunter2'", "42601")
	expect(t, conn, "select 1 / 0", "22012")
	conn.Close(t.Context())
	got := fmt.Sprint(c.after(t, node))
	if strings.Contains(got, "hunter2") {
		t.Errorf("a password is in %s", got)
	}
	for _, want := range []string{"create role ann", "42601", "division by zero"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %s", want, got)
		}
	}
}

func TestACollectorThatNeverAnswersHoldsNothingUp(t *testing.T) {
	node := startWith(t, t.TempDir(), "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+listenAnywhere(t).Addr().String(),
		"OTEL_EXPORTER_OTLP_TIMEOUT=3600000", "OTEL_BSP_EXPORT_TIMEOUT=3600000", "OTEL_BSP_MAX_QUEUE_SIZE=4", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=2")
	conn := node.connect(t)
	for range 50 {
		expect(t, conn, "select 1", "1")
	}
	conn.Close(t.Context())
	if err := node.stop(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
}

func TestNoExporterUnlessAskedFor(t *testing.T) {
	for _, env := range []string{"", "OTEL_SERVICE_NAME=x", "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 OTEL_SDK_DISABLED=true",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 OTEL_TRACES_EXPORTER=none"} {
		for _, name := range []string{"EXPORTER_OTLP_ENDPOINT", "EXPORTER_OTLP_TRACES_ENDPOINT", "TRACES_EXPORTER", "SDK_DISABLED"} {
			t.Setenv("OTEL_"+name, "")
		}
		for variable := range strings.FieldsSeq(env) {
			name, value, _ := strings.Cut(variable, "=")
			t.Setenv(name, value)
		}
		if exporter, err := newSpanExporter(t.Context()); exporter != nil || err != nil {
			t.Errorf("with %q: got %T, %v", env, exporter, err)
		}
	}
}
