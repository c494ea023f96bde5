// Package inmem is a transport between nodes in one process, for tests and for
// embedding. It needs no sockets, but copies messages and encodes rows just as a
// real network does, so nothing can work here that would not work there.
package inmem

import (
	"bytes"
	"context"
	"sync"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Network connects the workers that are registered with it. It is the
// [transport.Transport] of every one of them.
type Network struct {
	mu    sync.Mutex
	hosts map[string]*host
}

type host struct {
	worker transport.Worker
	// lost ends when the host is removed.
	lost context.Context
	lose context.CancelFunc
}

// NewNetwork returns a network without workers.
func NewNetwork() *Network { return &Network{hosts: map[string]*host{}} }

// Register makes worker the node at an address that has none.
func (n *Network) Register(address string, worker transport.Worker) {
	h := &host{worker: worker}
	h.lost, h.lose = context.WithCancel(context.Background())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.hosts[address] = h
}

// Remove breaks every connection to an address, and refuses new ones.
func (n *Network) Remove(address string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if h := n.hosts[address]; h != nil {
		h.lose()
		delete(n.hosts, address)
	}
}

// link is a connection to a worker.
type link struct {
	worker transport.Worker
	// ctx ends with the caller's context, with the worker's removal, or at close.
	ctx   context.Context
	close func()
}

func (n *Network) dial(ctx context.Context, to transport.Node) (link, error) {
	n.mu.Lock()
	h := n.hosts[to.Address]
	n.mu.Unlock()
	lost := pgerror.New(pgerror.ConnectionFailure, "lost the connection to node %s at %s", to.Name, to.Address)
	if h == nil {
		return link{}, lost
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(h.lost, func() { cancel(lost) })
	return link{h.worker, ctx, func() { stop(); cancel(nil) }}, nil
}

// carry returns what the caller sees of a worker's error.
func (l link) carry(err error) error {
	switch {
	case l.ctx.Err() != nil:
		return context.Cause(l.ctx)
	case err != nil:
		return pgerror.From(err)
	}
	return nil
}

// Call implements transport.Transport.
func (n *Network) Call(ctx context.Context, to transport.Node, msg []byte) ([]byte, error) {
	l, err := n.dial(ctx, to)
	if err != nil {
		return nil, err
	}
	defer l.close()
	answer, err := l.worker.Call(l.ctx, bytes.Clone(msg))
	return bytes.Clone(answer), l.carry(err)
}

// Dispatcher implements transport.Transport.
func (n *Network) Dispatcher(ctx context.Context, query transport.QueryID) transport.Dispatcher {
	return dispatcher{n, ctx, query}
}

type dispatcher struct {
	network *Network
	ctx     context.Context
	query   transport.QueryID
}

func (d dispatcher) Dispatch(ctx context.Context, req transport.DispatchRequest) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(d.ctx, func() { cancel(context.Cause(d.ctx)) })()
	l, err := d.network.dial(ctx, req.To)
	if err != nil {
		return err
	}
	defer l.close()
	return l.carry(l.worker.Run(l.ctx, transport.Session{
		Query: d.query, Plan: bytes.Clone(req.Plan), Inbox: req.Outbox,
		Send: func(msg []byte) error {
			if l.ctx.Err() == nil {
				req.Deliver(bytes.Clone(msg))
			}
			return context.Cause(l.ctx)
		},
	}))
}
