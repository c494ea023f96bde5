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
	tasks       int64

	mu sync.Mutex
	// connections has each pair of nodes of which the first has dialled the second.
	connections                   map[[2]string]bool
	streams                       int
	rowBytes, coordinatorRowBytes int64
	// Messages pass between the coordinator and its workers. Plans count too.
	messages     int
	messageBytes int64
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

type dispatcher struct {
	inner transport.Dispatcher
	from  counted
}

func (d dispatcher) Dispatch(ctx context.Context, req transport.DispatchRequest) error {
	c := d.from
	c.update(func() { c.connections[[2]string{c.node, req.To.Name}] = true })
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
	c.update(func() { c.connections[[2]string{c.node, req.To.Name}] = true; c.streams++ })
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
		if c.rowBytes += bytes; c.node == c.coordinator {
			c.coordinatorRowBytes += bytes
		}
	})
	return true
}
