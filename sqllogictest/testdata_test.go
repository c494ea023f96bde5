package sqllogictest

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
	"github.com/dfd-sql/dfd/transport"
	"github.com/dfd-sql/dfd/transport/flight"
	"github.com/dfd-sql/dfd/transport/inmem"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestOneNode(t *testing.T) {
	runFiles(t, serve(t, open(t, dfd.Options{Warehouse: t.TempDir()})))
}

func TestThreeNodesInMemory(t *testing.T) { runFiles(t, serveInMemory(t)) }

func serveInMemory(t *testing.T) (dsn string) {
	network := inmem.NewNetwork()
	return serveCluster(t, func(name string) endpoint {
		return endpoint{name, network, func(w transport.Worker) { network.Register(name, w) }}
	})
}

func TestThreeNodesOverFlight(t *testing.T) {
	runFiles(t, serveCluster(t, func(string) endpoint {
		rpc, err := flight.Listen("127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		var serving sync.WaitGroup
		t.Cleanup(func() {
			rpc.Close()
			serving.Wait()
		})
		return endpoint{rpc.Address(), rpc, func(w transport.Worker) { serving.Go(func() { _ = rpc.Serve(w) }) }}
	}))
}

// runFiles makes a subtest of each file, such as session/cursors.
func runFiles(t *testing.T, dsn string) {
	paths, err := runner.Find("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), ".slt"), func(t *testing.T) {
			t.Parallel()
			result, err := runner.RunFile(t.Context(), dsn, path, runner.Options{})
			for _, failure := range result.Failures {
				t.Error(failure)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}

// endpoint is a node's end of a transport.
type endpoint struct {
	address   string
	transport transport.Transport
	deliverTo func(transport.Worker)
}

// serveCluster starts three nodes that spread every query, and returns the first one's DSN.
func serveCluster(t *testing.T, newEndpoint func(name string) endpoint) string {
	var members transport.Fixed
	var endpoints []endpoint
	for i := range 3 {
		name := fmt.Sprint("node", i+1)
		endpoints = append(endpoints, newEndpoint(name))
		members = append(members, transport.Member{Node: transport.Node{Name: name, Address: endpoints[i].address}, Threads: threads})
	}
	var engines []*dfd.Engine
	options := dfd.Options{Warehouse: t.TempDir(), Settings: map[string]string{"dfd.distribute": "always"}}
	for i, end := range endpoints {
		options.Cluster = func(dfd.NodeInfo) (dfd.Cluster, error) {
			return dfd.Cluster{Name: members[i].Name, Transport: end.transport, Membership: members}, nil
		}
		engines = append(engines, open(t, options))
		end.deliverTo(engines[i].Worker())
	}
	return serve(t, engines[0])
}

// threads is above one on any machine, so that operators always run in parallel.
const threads = 3

func open(t *testing.T, options dfd.Options) *dfd.Engine {
	options.Threads, options.MemoryLimit, options.SpillDir = threads, 1<<30, t.TempDir()
	engine, err := dfd.Open(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	})
	return engine
}

func serve(t *testing.T, engine *dfd.Engine) (dsn string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- engine.Serve(ctx, listener) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return "postgres://dfd@" + listener.Addr().String() + "/dfd"
}
