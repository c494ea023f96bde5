package flight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/transport"
)

// Call implements transport.Transport.
func (t *Transport) Call(ctx context.Context, to transport.Node, msg []byte) ([]byte, error) {
	client, err := t.client(to, lane(len(msg) <= smallCall))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.DoAction(ctx, &flight.Action{Type: "call", Body: msg})
	if err != nil {
		return nil, fromStatus(ctx, to, err)
	}
	result, err := stream.Recv()
	if err != nil {
		return nil, fromStatus(ctx, to, err)
	}
	return result.GetBody(), nil
}

// within returns a context that ends with either of two, or when end is called.
func within(ctx, outer context.Context) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(outer, func() { cancel(context.Cause(outer)) })
	return ctx, func() { stop(); cancel(nil) }
}

// Dispatcher implements transport.Transport.
func (t *Transport) Dispatcher(ctx context.Context, query transport.QueryID) transport.Dispatcher {
	return dispatcher{t, ctx, query}
}

type dispatcher struct {
	transport *Transport
	ctx       context.Context
	query     transport.QueryID
}

func (d dispatcher) Dispatch(ctx context.Context, req transport.DispatchRequest) error {
	client, err := d.transport.client(req.To, bulk)
	if err != nil {
		return err
	}
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, end := within(ctx, d.ctx)
	defer end()
	stream, err := client.DoExchange(ctx)
	if err != nil {
		return fromStatus(ctx, req.To, err)
	}
	sender.Go(func() { d.send(ctx, stream, req) })
	for {
		data, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fromStatus(ctx, req.To, err)
		}
		req.Deliver(data.GetAppMetadata())
	}
}

// send writes the plan and then the outbox. If that fails, Recv says why.
func (d dispatcher) send(ctx context.Context, stream flight.FlightService_DoExchangeClient, req transport.DispatchRequest) {
	data := &flight.FlightData{
		FlightDescriptor: &flight.FlightDescriptor{Type: flight.DescriptorCMD, Cmd: []byte(d.query)}, AppMetadata: req.Plan,
	}
	for stream.Send(data) == nil {
		select {
		case msg, open := <-req.Outbox:
			if !open {
				_ = stream.CloseSend() // never fails
				return
			}
			data = &flight.FlightData{AppMetadata: msg}
		case <-ctx.Done():
			return
		}
	}
}

// Open implements transport.Transport.
func (t *Transport) Open(ctx context.Context, req transport.OpenRequest) (transport.Connection, error) {
	client, err := t.client(req.To, bulk)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	return connection{client, req, ctx, cancel}, nil
}

type connection struct {
	client flight.Client
	req    transport.OpenRequest
	ctx    context.Context
	cancel context.CancelFunc
}

func (c connection) Close() error {
	c.cancel()
	return nil
}

func (c connection) Execute(ctx context.Context, partition int) (array.RecordReader, error) {
	ctx, end := within(ctx, c.ctx)
	r := &reader{ctx: ctx, end: end, peer: c.req.To}
	encoded, err := json.Marshal(ticket{c.req, partition})
	if err == nil {
		r.frames.stream, err = c.client.DoGet(ctx, &flight.Ticket{Ticket: encoded})
	}
	if err == nil {
		r.Reader, err = ipc.NewReaderFromMessageReader(&r.frames)
	}
	if err != nil {
		defer end()
		return nil, fromStatus(ctx, r.peer, cmp.Or(r.frames.ending, err))
	}
	return r, nil
}

// reader reads a DoGet stream, whose end marker is gRPC's status OK.
type reader struct {
	*ipc.Reader
	ctx      context.Context
	end      func()
	peer     transport.Node
	frames   frameReader
	retained atomic.Int32
	err      error
}

func (r *reader) Next() bool {
	switch {
	case r.Reader.Next():
		return true
	case r.frames.ending == nil:
		r.err = r.Reader.Err()
	case !errors.Is(r.frames.ending, io.EOF):
		r.err = fromStatus(r.ctx, r.peer, r.frames.ending)
	}
	return false
}

func (r *reader) Err() error { return r.err }

func (r *reader) Retain() { r.retained.Add(1) }

func (r *reader) Release() {
	if r.retained.Add(-1) < 0 {
		r.end()
		r.Reader.Release()
	}
}
