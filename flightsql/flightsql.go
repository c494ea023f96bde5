// Package flightsql answers Arrow Flight SQL clients, such as the ADBC and JDBC
// drivers, with an engine. Results reach them as Arrow batches, with no
// conversion to rows.
//
// [Serve] is to this protocol what [dfd.Engine.Serve] is to PostgreSQL's. A
// client logs in as a role with its password, and then has a session of its
// own, for settings, temporary tables and transactions, until its connection
// closes. It can send SQL or Substrait plans, prepare either, ask what tables
// there are, and cancel.
//
// A query takes two calls. The first checks it and returns its schema and a
// ticket. The second hands the ticket in, and streams the rows as fast as the
// client reads them. The ticket holds the query itself, so the server keeps
// nothing in between, and any node can redeem it, with the rights of whoever asks.
package flightsql

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/dfd-sql/dfd"
)

// Options describe a server. All are optional.
type Options struct {
	// TLS, if set, encrypts every connection. Without it, passwords cross the network as they are.
	TLS *tls.Config
}

// maxRequest bounds a message from a client, and the parameters of one query.
const maxRequest = 16 << 20

// Serve answers the Flight SQL clients that connect to listener. When ctx ends,
// it cancels their statements, closes their sessions and the listener, and returns nil.
func Serve(ctx context.Context, listener net.Listener, engine *dfd.Engine, options Options) error {
	g, err := newGate(engine)
	if err != nil {
		return err
	}
	s := &service{BaseServer: flightsql.BaseServer{Alloc: memory.DefaultAllocator}}
	if err := s.describeServer(); err != nil {
		return err
	}
	serverOptions := []grpc.ServerOption{
		grpc.StatsHandler(&g.connections), grpc.UnaryInterceptor(g.unary), grpc.StreamInterceptor(g.stream),
		grpc.MaxRecvMsgSize(2 * maxRequest), grpc.WaitForHandlers(true),
		// The pings find clients that vanished, whose sessions would otherwise stay.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
	if options.TLS != nil {
		serverOptions = append(serverOptions, grpc.Creds(credentials.NewTLS(options.TLS)))
	}
	server := grpc.NewServer(serverOptions...)
	flight.RegisterFlightServiceServer(server, handshaker{flightsql.NewFlightServer(s), g})
	defer g.connections.wait()
	defer server.Stop()
	defer context.AfterFunc(ctx, server.Stop)()
	if err := server.Serve(listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// service implements the calls of Flight SQL. Each finds its caller with [clientOf].
type service struct {
	flightsql.BaseServer
	queries queries
}
