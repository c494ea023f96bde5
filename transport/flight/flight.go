// Package flight is the transport between processes: Arrow Flight over gRPC.
//
// A session is a DoExchange stream, a partition is a DoGet stream, and a call is
// a DoAction. What one node asks of another shares one HTTP/2 connection, whose
// window for each stream is that stream's credit: a stalled stream holds up no
// other. Small calls have a second connection. On a slow link a ping would
// otherwise wait behind megabytes of rows, and its node be taken for dead.
//
// A node runs whatever plan it is sent. So without [WithSecret], the listener
// belongs on loopback or on a network that only the nodes can reach. Even on
// loopback, it is then open to the machine's other users.
package flight

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

const (
	// streamWindow is how many bytes a stream may be ahead of its reader.
	streamWindow = 2 << 20
	// connectionWindow is large enough never to matter.
	connectionWindow = 1 << 30
	// bufferSize makes for few system calls in a frame of rows.
	bufferSize = 256 << 10
	// smallCall is the largest message that takes the express lane.
	smallCall = 16 << 10
	// A silent peer is pinged after pingAfter, the least that gRPC allows, and
	// given up for lost after as long again.
	pingAfter = 10 * time.Second
)

// Transport is one node's end of the network: it serves the node's worker, and
// reaches the others. It implements [transport.Transport].
type Transport struct {
	listener net.Listener
	server   *grpc.Server
	security credentials.TransportCredentials

	mu     sync.Mutex
	peers  map[route]*grpc.ClientConn
	closed bool
}

// route names a connection.
type route struct {
	address string
	lane    lane
}

// lane tells the connections to one node apart.
type lane bool

const (
	bulk    lane = false
	express lane = true
)

// Listen returns a transport with a TCP listener at address, in which port 0
// picks a free port. Peers that connect wait until [Transport.Serve] is called.
func Listen(address string, options ...Option) (*Transport, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for other nodes: %w", err)
	}
	t, err := New(listener, options...)
	if err != nil {
		listener.Close()
	}
	return t, err
}

// New is like [Listen], for a listener that the caller has opened. Closing the transport closes it.
func New(listener net.Listener, options ...Option) (*Transport, error) {
	security, err := credentialsOf(options)
	if err != nil {
		return nil, err
	}
	server := grpc.NewServer(
		grpc.MaxRecvMsgSize(math.MaxInt32), grpc.ReadBufferSize(bufferSize), grpc.WriteBufferSize(bufferSize),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connectionWindow),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
		grpc.ForceServerCodecV2(newCodec()), experimental.BufferPool(buffers),
		grpc.WaitForHandlers(true), grpc.Creds(security),
	)
	return &Transport{listener: listener, server: server, security: security, peers: map[route]*grpc.ClientConn{}}, nil
}

// Address returns the host and port that the transport listens at.
func (t *Transport) Address() string { return t.listener.Addr().String() }

// Serve delivers to worker until the transport is closed, and then returns nil.
// It is called once.
func (t *Transport) Serve(worker transport.Worker) error {
	flight.RegisterFlightServiceServer(t.server, &service{worker: worker})
	if err := t.server.Serve(t.listener); !errors.Is(err, grpc.ErrServerStopped) {
		return err
	}
	return nil
}

// Close breaks every connection, and waits until the worker has let go of them.
func (t *Transport) Close() error {
	t.mu.Lock()
	t.closed = true
	for _, conn := range t.peers {
		conn.Close()
	}
	t.mu.Unlock()
	t.server.Stop()
	t.listener.Close() // in case it was never served
	return nil
}

// client returns the client of a node, which connects when it is first used.
func (t *Transport) client(to transport.Node, l lane) (flight.Client, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, pgerror.New(pgerror.ConnectionFailure, "cannot reach node %s: this node is shutting down", to.Name)
	}
	conn := t.peers[route{to.Address, l}]
	if conn != nil && conn.GetState() == connectivity.TransientFailure {
		// It would fail at once until its next retry, though the node may be back.
		conn.Close()
		conn = nil
	}
	if conn == nil {
		var err error
		conn, err = grpc.NewClient("passthrough:///"+to.Address,
			grpc.WithTransportCredentials(t.security), grpc.WithNoProxy(),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32), grpc.ForceCodecV2(newCodec())), experimental.WithBufferPool(buffers),
			grpc.WithReadBufferSize(bufferSize), grpc.WithWriteBufferSize(bufferSize),
			grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connectionWindow),
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingAfter}),
		)
		if err != nil {
			return nil, fromStatus(context.Background(), to, err)
		}
		t.peers[route{to.Address, l}] = conn
	}
	return flight.NewClientFromConn(conn, nil), nil
}
