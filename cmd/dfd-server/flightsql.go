package main

import (
	"context"
	"log/slog"
	"net"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/flightsql"
)

// flightSQLPort is the port of --flight-sql-listen. Without the flag it has no listener, and does nothing.
type flightSQLPort struct {
	listener net.Listener
	options  flightsql.Options
	// url is how a client on this machine connects.
	url string
}

func (f *flags) listenForFlightSQL() (port flightSQLPort, err error) {
	if f.FlightSQL == "" {
		return port, nil
	}
	if port.listener, err = listen("--flight-sql-listen", f.FlightSQL); err != nil {
		return port, err
	}
	port.options = flightsql.Options{TLS: f.tls, TLSOptional: f.TLSCert == "" || f.BehindTLSProxy, SpillDir: f.SpillDir}
	port.url = f.url("grpc", "grpc+tls", port.listener.Addr())
	return port, nil
}

// serve answers clients until ctx ends or stop is called, which waits for their sessions to close.
func (p flightSQLPort) serve(ctx context.Context, engine *dfd.Engine, fail context.CancelCauseFunc) (stop func()) {
	if p.listener == nil {
		return func() {}
	}
	slog.Info("serving Flight SQL", "connect", p.url)
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		fail(flightsql.Serve(ctx, p.listener, engine, p.options))
	}()
	return func() { cancel(); <-done }
}

func (p flightSQLPort) close() {
	if p.listener != nil {
		p.listener.Close()
	}
}
