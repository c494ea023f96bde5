package flightsql

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/stats"

	"github.com/dfd-sql/dfd"
)

// connection is one network connection. It usually carries one login, but a proxy may bring several.
type connection struct {
	dfd.Connection
	// lastCall is when a call last ended, and goodbye when the client said that it was leaving.
	lastCall, goodbye atomic.Pointer[time.Time]
	// closed is closed once the logins have been let go.
	closed chan struct{}

	mu sync.Mutex
	// logins holds those that have used the connection. It is nil once that has ended.
	logins map[*login]bool
	// tokenless holds those of them that are known by their headers.
	tokenless map[identity]*login
}

func newConnection(socket net.Conn) *connection {
	return &connection{
		Connection: dfd.Connection{Local: socket.LocalAddr(), Remote: socket.RemoteAddr(), Socket: socket},
		closed:     make(chan struct{}),
		logins:     map[*login]bool{},
		tokenless:  map[identity]*login{},
	}
}

// AuthType makes a connection the AuthInfo that gRPC hands to each call.
func (*connection) AuthType() string { return "dfd" }

func connectionOf(ctx context.Context) *connection {
	caller, _ := peer.FromContext(ctx)
	return caller.AuthInfo.(*connection)
}

// host returns the client's address without its port.
func (c *connection) host() string {
	host, _, _ := net.SplitHostPort(c.Remote.String()) // It is empty for what is not TCP.
	return host
}

// leftOnPurpose guesses whether the client is done with its session. gRPC also says
// goodbye on a connection that has been idle, and opens another for the next call.
// A client that is done leaves sooner. The guess is stricter where a transaction is at stake.
func (c *connection) leftOnPurpose(state dfd.SessionState) bool {
	longestPause := time.Minute
	if state.InTransaction {
		longestPause = time.Second
	}
	goodbye, lastCall := c.goodbye.Load(), c.lastCall.Load()
	return goodbye != nil && lastCall != nil && goodbye.Sub(*lastCall) < longestPause
}

// connections lets go of the logins of each connection that ends, so that no
// session outlives its client. gRPC tells only a [stats.Handler] of that.
type connections struct {
	logins *logins
	open   sync.WaitGroup
}

func (cs *connections) HandleConn(ctx context.Context, event stats.ConnStats) {
	switch event.(type) {
	case *stats.ConnBegin:
		cs.open.Add(1)
	case *stats.ConnEnd:
		defer cs.open.Done()
		cs.logins.disconnect(connectionOf(ctx))
	}
}

func (*connections) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }

func (*connections) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }

func (*connections) HandleRPC(context.Context, stats.RPCStats) {}

// wait returns once every connection has closed its sessions.
func (cs *connections) wait() { cs.open.Wait() }
