package main

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/transport"
)

// counts is what has crossed a cluster's network.
type counts struct {
	coordinator string
	tasks       int

	mu sync.Mutex
	// streams counts those that each node reads or serves.
	streams                       map[string]int
	frames                        int
	rowBytes, coordinatorRowBytes int64
	// Messages pass between the coordinator and its workers. Plans count too.
	messages     int
	messageBytes int64
	// peerBytes is what workers send each other besides rows.
	peerBytes int64
}

func (c *counts) mostStreams() (most int) {
	c.update(func() {
		for _, streams := range c.streams {
			most = max(most, streams)
		}
	})
	return most
}

func (c *counts) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *counts) addMessage(msg []byte) {
	c.update(func() { c.messages, c.messageBytes = c.messages+1, c.messageBytes+int64(len(msg)) })
}

// counted is one node's transport.
type counted struct {
	transport.Transport
	*counts
	node string
}

func (c counted) Dispatcher(ctx context.Context, query transport.QueryID) transport.Dispatcher {
	return dispatcher{c.Transport.Dispatcher(ctx, query), c}
}

// Call leaves out pings, which depend on how long the run takes.
func (c counted) Call(ctx context.Context, to transport.Node, msg []byte) ([]byte, error) {
	const pingBytes = 8
	switch {
	case len(msg) <= pingBytes:
	case c.node == c.coordinator:
		c.addMessage(msg)
	default:
		c.update(func() { c.peerBytes += int64(len(msg)) })
	}
	return c.Transport.Call(ctx, to, msg)
}

type dispatcher struct {
	inner transport.Dispatcher
	from  counted
}

func (d dispatcher) Dispatch(ctx context.Context, req transport.DispatchRequest) error {
	c := d.from
	c.addMessage(req.Plan)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	outbox := make(chan []byte)
	go c.relay(ctx, req.Outbox, outbox)
	return d.inner.Dispatch(ctx, transport.DispatchRequest{
		To: req.To, Plan: req.Plan, Outbox: outbox,
		Deliver: func(msg []byte) { c.addMessage(msg); req.Deliver(msg) },
	})
}

func (c *counts) relay(ctx context.Context, from <-chan []byte, to chan<- []byte) {
	for {
		select {
		case msg, open := <-from:
			if !open {
				close(to)
				return
			}
			c.addMessage(msg)
			select {
			case to <- msg:
			case <-ctx.Done():
			}
		case <-ctx.Done():
			return
		}
	}
}

func (c counted) Open(ctx context.Context, req transport.OpenRequest) (transport.Connection, error) {
	c.update(func() {
		c.streams[c.node]++
		c.streams[req.To.Name]++
	})
	opened, err := c.Transport.Open(ctx, req)
	return connection{opened, c}, err
}

type connection struct {
	transport.Connection
	reader counted
}

func (c connection) Execute(ctx context.Context, partition int) (array.RecordReader, error) {
	executed, err := c.Connection.Execute(ctx, partition)
	return records{executed, c.reader}, err
}

type records struct {
	array.RecordReader
	reader counted
}

func (r records) Next() bool {
	if !r.RecordReader.Next() {
		return false
	}
	var bytes int64
	for _, column := range r.RecordBatch().Columns() {
		bytes += int64(column.Data().SizeInBytes())
	}
	c := r.reader
	c.update(func() {
		if r.RecordBatch().NumRows() > 0 {
			c.frames++
		}
		c.rowBytes += bytes
		if c.node == c.coordinator {
			c.coordinatorRowBytes += bytes
		}
	})
	return true
}
