package inmem

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dfd-sql/dfd/transport"
)

// Open implements transport.Transport.
func (n *Network) Open(ctx context.Context, req transport.OpenRequest) (transport.Connection, error) {
	l, err := n.dial(ctx, req.To)
	if err != nil {
		return nil, err
	}
	return connection{l, req}, nil
}

type connection struct {
	link
	req transport.OpenRequest
}

func (c connection) Close() error {
	c.close()
	return nil
}

// Execute joins a goroutine that encodes the worker's records to the reader by
// a pipe, which holds nothing: the credit of a stream is one record.
func (c connection) Execute(ctx context.Context, partition int) (array.RecordReader, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.ctx, func() { cancel(context.Cause(c.ctx)) })
	r := &reader{link: link{c.worker, ctx, func() { stop(); cancel(nil) }}, produced: make(chan struct{})}
	in, out := io.Pipe()
	context.AfterFunc(ctx, func() { in.Close() })
	go func() {
		defer close(r.produced)
		defer out.Close()
		r.failure = r.carry(transport.Produce(ctx, c.worker, c.req, partition, func(schema *arrow.Schema) transport.RecordWriter {
			return ipc.NewWriter(out, ipc.WithSchema(schema))
		}))
	}()
	var err error
	if r.Reader, err = ipc.NewReader(in); err != nil {
		defer r.close()
		return nil, r.finish(err)
	}
	return r, nil
}

type reader struct {
	*ipc.Reader
	link
	retained atomic.Int32
	// failure is the producer's, and is set once produced is closed.
	produced chan struct{}
	failure  error
	err      error
}

// finish returns why the stream ended. Decoding stops only when the producer
// has, and the producer knows better.
func (r *reader) finish(decoding error) error {
	if <-r.produced; r.failure != nil {
		return r.failure
	}
	return decoding
}

func (r *reader) Next() bool {
	if r.Reader.Next() {
		return true
	}
	r.err = r.finish(r.Reader.Err())
	return false
}

func (r *reader) Err() error { return r.err }

func (r *reader) Retain() { r.retained.Add(1) }

func (r *reader) Release() {
	if r.retained.Add(-1) < 0 {
		r.close()
		<-r.produced
		r.Reader.Release()
	}
}
