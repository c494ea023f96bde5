package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/console"
)

// run serves until a part of the node fails, or ctx has ended and the node has drained.
func run(ctx context.Context, f *flags) error {
	f.startLog()
	if err := f.fillLimits(); err != nil {
		return err
	}
	if err := f.ensureCertificate(); err != nil {
		return err
	}
	defer runtime.KeepAlive(tuneRuntime(f.Threads, int64(f.MemoryLimit)))

	traces, flushTraces, err := startTraces(ctx)
	if err != nil {
		return err
	}
	defer flushTraces()
	meters, metrics, err := startMetrics()
	if err != nil {
		return err
	}

	// The ports come first, so that a node which cannot serve changes nothing.
	clients, err := listen("--listen", f.Listen)
	if err != nil {
		return err
	}
	defer clients.Close()
	web, err := listen("--http-listen", f.HTTPListen)
	if err != nil {
		return err
	}
	defer web.Close()
	arrow, err := f.listenForFlightSQL()
	if err != nil {
		return err
	}
	defer arrow.close()

	rpc, err := listen("--rpc-listen", f.RPCListen)
	if err != nil {
		return err
	}
	defer rpc.Close()
	peers := &peers{flags: f, listener: rpc}
	defer peers.leave()

	engine, err := dfd.Open(ctx, dfd.Options{
		Warehouse: f.Warehouse, Paths: f.Paths, Settings: f.Set,
		Password: f.password, Insecure: f.Insecure, AllowPaths: f.AllowPath,
		TLS: f.tls, TLSOptional: f.TLSCert == "", BehindTLSProxy: f.BehindTLSProxy,
		Threads: f.Threads, MemoryLimit: int64(f.MemoryLimit), SpillDir: f.SpillDir,
		CacheDir: f.CacheDir, CacheSize: int64(f.CacheSize), Stores: cloudStores(),
		Cluster:        func(node dfd.NodeInfo) (dfd.Cluster, error) { return peers.start(ctx, node) },
		TracerProvider: traces, MeterProvider: meters, SlowQuery: f.SlowQuery, MaxSessions: f.MaxConnections,
		// To the engine, zero means the default.
		Retention: cmp.Or(f.Retention, -1), QueryHistory: cmp.Or(f.QueryHistory, -1),
	})
	if err != nil {
		return err
	}
	defer engine.Close()

	serving, fail := context.WithCancelCause(context.WithoutCancel(ctx))
	defer fail(nil)
	defer context.AfterFunc(ctx, func() { peers.drain(serving, engine); fail(nil) })()
	pages := console.New(engine, console.Options{Hosts: f.consoleHosts()})
	defer pages.Close()
	server := site{console: pages, metrics: metrics, admit: engine.Admit, profiles: f.Pprof, unready: func() string {
		switch {
		case engine.Draining():
			return "draining"
		case !peers.gossip.Joined():
			return "joining"
		}
		return ""
	}}.newServer()
	defer server.Close()
	go shrinkWhenIdle(serving)
	go func() { fail(serveHTTP(server, web, f.tls)) }()
	go func() { fail(peers.rpc.Serve(engine.Worker())) }()
	go func() {
		if err := peers.gossip.Join(serving); err != nil {
			fail(fmt.Errorf("--join: %w", err))
		}
	}()

	defer arrow.serve(serving, engine, fail)()

	f.announce(clients.Addr(), web.Addr())
	return errors.Join(engine.Serve(serving, clients), context.Cause(serving))
}

func listen(flag, address string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if failure, ok := errors.AsType[*net.OpError](err); ok {
		err = failure.Err // without the address again
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", flag, address, err)
	}
	return listener, nil
}
