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
}

func (f *flags) listenForFlightSQL() (port flightSQLPort, err error) {
	if f.FlightSQL != "" {
		port.options.TLS = f.tls
		port.listener, err = listen("--flight-sql-listen", f.FlightSQL)
	}
	return port, err
}

// serve answers clients until ctx ends or stop is called, which waits for their sessions to close.
func (p flightSQLPort) serve(ctx context.Context, engine *dfd.Engine, fail context.CancelCauseFunc) (stop func()) {
	if p.listener == nil {
		return func() {}
	}
	scheme := "grpc+tls://"
	if p.options.TLS == nil {
		scheme = "grpc://"
		if !p.listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
			slog.Warn("without --tls-cert, Flight SQL clients send their passwords unencrypted")
		}
	}
	slog.Info("serving Flight SQL", "connect", scheme+dialable(p.listener.Addr()))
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
