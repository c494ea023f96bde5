package unixsocket

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Transport implements [transport.Transport].
type Transport struct{}

// link is the caller's end of a connection.
type link struct {
	*wire
	to     transport.Node
	ctx    context.Context
	hangUp func()
}

// dial sends a request on a new connection, which ends with either context.
func dial(ctx, outer context.Context, to transport.Node, req request) (*link, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(outer, func() { cancel(context.Cause(outer)) })
	l := &link{to: to, ctx: ctx, hangUp: func() { stop(); cancel(nil) }}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", to.Address)
	if err == nil {
		context.AfterFunc(ctx, func() { conn.Close() })
		l.wire = newWire(conn)
		err = l.out.Encode(req)
	}
	if err != nil {
		defer l.hangUp()
		return nil, l.lost(err)
	}
	return l, nil
}

func (l *link) lost(err error) error {
	return cmp.Or[error](context.Cause(l.ctx), pgerror.New(pgerror.ConnectionFailure, "lost the connection to node %s: %v", l.to.Name, err))
}

func (l *link) receive() (f frame, _ error) {
	if err := l.in.Decode(&f); err != nil {
		return f, l.lost(err)
	}
	if f.Err != nil {
		return f, f.Err
	}
	return f, nil
}

// Call implements transport.Transport.
func (Transport) Call(ctx context.Context, to transport.Node, msg []byte) ([]byte, error) {
	l, err := dial(ctx, ctx, to, request{Kind: call, Data: msg})
	if err != nil {
		return nil, err
	}
	defer l.hangUp()
	f, err := l.receive()
	return f.Data, err
}

// Dispatcher implements transport.Transport.
func (Transport) Dispatcher(ctx context.Context, query transport.QueryID) transport.Dispatcher {
	return dispatcher{ctx, query}
}

type dispatcher struct {
	ctx   context.Context
	query transport.QueryID
}

func (d dispatcher) Dispatch(ctx context.Context, req transport.DispatchRequest) error {
	l, err := dial(ctx, d.ctx, req.To, request{Kind: session, Query: d.query, Data: req.Plan})
	if err != nil {
		return err
	}
	var sending sync.WaitGroup
	defer sending.Wait()
	defer l.hangUp()
	sending.Go(func() { l.sendAll(req.Outbox) })
	for {
		f, err := l.receive()
		if f.Last || err != nil {
			return err
		}
		req.Deliver(f.Data)
	}
}

// sendAll stops at a failure, which receive then meets too.
func (l *link) sendAll(outbox <-chan []byte) {
	for {
		select {
		case msg, open := <-outbox:
			if l.out.Encode(frame{Data: msg, Last: !open}) != nil || !open {
				return
			}
		case <-l.ctx.Done():
			return
		}
	}
}

// Open implements transport.Transport.
func (Transport) Open(ctx context.Context, req transport.OpenRequest) (transport.Connection, error) {
	ctx, cancel := context.WithCancel(ctx)
	return connection{ctx, cancel, req}, nil
}

type connection struct {
	ctx    context.Context
	cancel context.CancelFunc
	req    transport.OpenRequest
}

func (c connection) Close() error {
	c.cancel()
	return nil
}

func (c connection) Execute(ctx context.Context, partition int) (array.RecordReader, error) {
	l, err := dial(ctx, c.ctx, c.req.To, request{Kind: stream, Open: c.req, Partition: partition})
	if err != nil {
		return nil, err
	}
	r := &reader{link: l}
	if r.Reader, err = ipc.NewReader(r); err != nil {
		l.hangUp()
		return nil, cmp.Or(r.failure, err)
	}
	return r, nil
}

// reader decodes a stream, which is complete only at Arrow's own end marker.
type reader struct {
	*ipc.Reader
	link     *link
	unread   []byte
	failure  error // as it was before the decoder could reword it
	retained atomic.Int32
}

// Read never returns io.EOF, which the decoder would take for the end.
func (r *reader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 && r.failure == nil {
		var f frame
		if f, r.failure = r.link.receive(); f.Last && r.failure == nil {
			r.failure = r.link.lost(errors.New("the stream was cut short"))
		}
		r.unread = f.Data
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, r.failure
}

func (r *reader) Err() error { return cmp.Or(r.failure, r.Reader.Err()) }
func (r *reader) Retain()    { r.retained.Add(1) }

func (r *reader) Release() {
	if r.retained.Add(-1) < 0 {
		r.link.hangUp()
		r.Reader.Release()
	}
}
