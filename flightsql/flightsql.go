// Package flightsql answers Arrow Flight SQL clients, such as the ADBC and JDBC
// drivers, with an engine. Results reach them as Arrow batches, with no
// conversion to rows.
//
// [Serve] is to this protocol what [dfd.Engine.Serve] is to PostgreSQL's. A
// client logs in as a role with its password, and then has a session of its
// own, for settings, temporary tables and transactions. A call never lands in a
// new session unawares: once the old one is lost, its token is refused. A client
// can send SQL or Substrait plans, prepare either, ask what tables there are, and cancel.
//
// A query takes two calls. The first checks it and returns its schema and a
// ticket. The second hands the ticket in, and streams the rows as fast as the
// client reads them. The ticket holds the query itself, so the server keeps
// nothing in between, and any node can redeem it, with the rights of whoever asks.
// Any other statement runs in the first call, and its rows wait for the second.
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
	"google.golang.org/grpc/keepalive"

	"github.com/dfd-sql/dfd"
)

// Options describe a server. All are optional.
type Options struct {
	// TLS, if set, encrypts every connection.
	TLS *tls.Config
	// TLSOptional takes plain connections too, where [dfd.Engine.Admit] allows them.
	TLSOptional bool
	// SpillDir takes the rows that a write returns, until they are read. Empty
	// means the system's folder for temporary files.
	SpillDir string
}

// maxRequest bounds a message from a client, and the parameters of one query.
const maxRequest = 16 << 20

// Serve answers the Flight SQL clients that connect to listener. When ctx ends,
// it cancels their statements, closes their sessions and the listener, and returns nil.
func Serve(ctx context.Context, listener net.Listener, engine *dfd.Engine, options Options) error {
	g := &gate{engine: engine, logins: newLogins(engine)}
	open := &connections{logins: g.logins}
	s := &service{BaseServer: flightsql.BaseServer{Alloc: memory.DefaultAllocator}, spillDir: options.SpillDir}
	if err := s.describeServer(); err != nil {
		return err
	}
	serverOptions := []grpc.ServerOption{
		grpc.Creds(newAcceptor(options)), grpc.StatsHandler(open),
		grpc.UnaryInterceptor(g.unary), grpc.StreamInterceptor(g.stream),
		grpc.MaxRecvMsgSize(2 * maxRequest), grpc.WaitForHandlers(true),
		// The pings find clients that vanished, whose sessions would otherwise stay.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Second, PermitWithoutStream: true}),
	}
	server := grpc.NewServer(serverOptions...)
	flight.RegisterFlightServiceServer(server, handshaker{flightsql.NewFlightServer(s), g})
	defer open.wait()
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
	queries  queries
	spillDir string
}
