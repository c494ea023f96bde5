// Package pgwire serves PostgreSQL's protocol, version 3.0.
//
// It knows no SQL. It turns a client's messages into calls on a session, and
// the session's batches into rows on the wire.
//
// Each connection is one goroutine, which reads a message, acts on it and
// appends the answer to a buffer. The buffer is written when the client waits
// for it or when it is full, so a short query costs one read and one write,
// and a long result streams at the pace of its client.
package pgwire

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/door"
	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/pgerror"
)

// Serve gives each connection to listener a session of engine. When ctx ends
// or the listener is closed, it ends the connections, waits for them, and
// returns: nil for the former, and the listener's error for the latter.
// Clients may use TLS unless its configuration is nil. The policy says who may log in.
func Serve(
	ctx context.Context, listener net.Listener, engine *session.Engine, secure *tls.Config, policy *door.Policy,
) error {
	return serve(ctx, listener, engine, admission{tls: forProtocol(secure), policy: policy, timeout: 15 * time.Second})
}

func serve(ctx context.Context, listener net.Listener, engine *session.Engine, terms admission) error {
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()

	var conns sync.WaitGroup
	defer conns.Wait()
	serving, shutDown := context.WithCancelCause(context.WithoutCancel(ctx))
	defer shutDown(pgerror.New(pgerror.AdminShutdown, "terminating connection because the server is shutting down"))

	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			conns.Go(func() { serveConn(serving, socket, engine, terms) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			// Running out of file descriptors passes when clients leave.
			slog.Warn("cannot accept a connection", "address", listener.Addr(), "cause", err)
			time.Sleep(100 * time.Millisecond)
		}
	}
}
