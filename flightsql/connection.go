package flightsql

import (
	"context"
	"sync"

	"google.golang.org/grpc/stats"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// maxClients bounds the sessions of one connection, to which every handshake adds one.
const maxClients = 64

// connections ties sessions to the network connections that opened them, so
// that none outlives its client. gRPC tells only a [stats.Handler] of those.
type connections struct{ open sync.WaitGroup }

type connectionKey struct{}

func connectionOf(ctx context.Context) *connection { return ctx.Value(connectionKey{}).(*connection) }

func (cs *connections) TagConn(ctx context.Context, info *stats.ConnTagInfo) context.Context {
	return context.WithValue(ctx, connectionKey{}, &connection{address: info.RemoteAddr.String(), clients: map[string]*client{}})
}

func (cs *connections) HandleConn(ctx context.Context, event stats.ConnStats) {
	switch event.(type) {
	case *stats.ConnBegin:
		cs.open.Add(1)
	case *stats.ConnEnd:
		defer cs.open.Done()
		connectionOf(ctx).close()
	}
}

func (*connections) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }

func (*connections) HandleRPC(context.Context, stats.RPCStats) {}

// wait returns once every connection has closed its sessions.
func (cs *connections) wait() { cs.open.Wait() }

// connection holds the clients on one network connection. There is usually
// one, but a proxy may bring several.
type connection struct {
	address string

	mu sync.Mutex
	// clients are known by their authorization header. It is nil once the connection has closed.
	clients map[string]*client
}

// client returns the client with the given header. If there is none, it opens a session for one.
func (c *connection) client(header string, open func(address string) (*dfd.Session, error)) (*client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch found := c.clients[header]; {
	case found != nil && found.session.Err() != nil:
		// The client hears once that its session is gone, and its next call starts another.
		delete(c.clients, header)
		defer found.session.Close()
		return nil, found.session.Err()
	case found != nil:
		return found, nil
	case c.clients == nil:
		return nil, pgerror.New(pgerror.ConnectionFailure, "the connection is closed")
	case len(c.clients) >= maxClients:
		return nil, pgerror.New(pgerror.TooManyConnections, "a connection can have at most %d sessions", maxClients)
	}
	session, err := open(c.address)
	if err != nil {
		return nil, err
	}
	c.clients[header] = newClient(session)
	return c.clients[header], nil
}

// logOut closes the session of the client with the given header.
func (c *connection) logOut(header string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.clients[header]; found != nil {
		delete(c.clients, header)
		found.session.Close()
	}
}

func (c *connection) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.clients {
		client.session.Close()
	}
	c.clients = nil
}
