package unixsocket_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"example.com/dfd-examples/internal/trio"
	"example.com/dfd-examples/unixsocket"
	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/transporttest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// socketPath is not under t.TempDir, whose paths can be too long for a socket.
func socketPath(t *testing.T) string {
	folder := must(os.MkdirTemp("", "dfd"))
	t.Cleanup(func() { os.RemoveAll(folder) })
	return filepath.Join(folder, "socket")
}

func serve(t *testing.T, path string, worker transport.Worker) (stop func()) {
	listener := must(net.Listen("unix", path))
	var serving sync.WaitGroup
	serving.Go(func() { unixsocket.Serve(listener, worker) })
	stop = func() { listener.Close(); serving.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestContract(t *testing.T) {
	transporttest.Run(t, func(t *testing.T, worker transport.Worker) transporttest.Link {
		path := socketPath(t)
		return transporttest.Link{From: unixsocket.Transport{}, To: transport.Node{Name: "b", Address: path}, Break: serve(t, path, worker)}
	})
}

func start(t *testing.T) *dfd.Engine {
	return trio.Start(t, trio.Network{
		Transport: unixsocket.Transport{},
		Address:   func(string) string { return socketPath(t) },
		Serve:     func(path string, worker transport.Worker) { serve(t, path, worker) },
	})
}

func expectAllWorked(t *testing.T, engine *dfd.Engine) {
	if got := trio.Ask(t, engine, "SELECT count(*) FROM dfd.nodes WHERE tasks_run > 0"); got != "3" {
		t.Errorf("%s nodes ran tasks, want 3", got)
	}
}

func TestShuffle(t *testing.T) {
	engine := start(t)
	trio.Ask(t, engine, "CREATE TABLE t AS SELECT i, 'a longer text ' || i % 1000 AS s FROM generate_series(1, 50000) i")
	const sql = "SET dfd.join_distribution = shuffle; SELECT count(DISTINCT a.s) || ' ' || count(*) FROM t a JOIN t b ON a.i = b.i + 1"
	if got := trio.Ask(t, engine, sql); got != "1000 49999" {
		t.Errorf("got %s, want 1000 49999", got)
	}
	expectAllWorked(t, engine)
}

// TestTPCH has the race in bench check every answer against DuckDB's.
func TestTPCH(t *testing.T) {
	race, data := os.Getenv("DFD_RACE_BINARY"), os.Getenv("DFD_TPCH_DATA")
	if race == "" || data == "" {
		t.Skip("make test-examples-tpch runs this")
	}
	engine, listener := start(t), must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- engine.Serve(ctx, listener) }()

	out, err := exec.CommandContext(ctx, race, "run", "-runs", "1", "postgres://dfd@"+listener.Addr().String()+"/dfd", data).CombinedOutput()
	t.Logf("%s", out)
	stop()
	if serveErr := <-served; err != nil || serveErr != nil {
		t.Fatal(err, serveErr)
	}
	expectAllWorked(t, engine)
}

// The tests of this module link the engine, sqldriver and transport/inmem too.
func TestNothingLinksGRPC(t *testing.T) {
	linked := string(must(exec.CommandContext(t.Context(), "go", "list", "-deps", "-test", "../...").Output()))
	if !strings.Contains(linked, "dfd/sqldriver\n") || strings.Contains(linked, "google.golang.org/grpc") {
		t.Errorf("the examples link:\n%s", linked)
	}
}
