package lock

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"
	"sync/atomic"
)

// connection is a node's line to the keeper of one epoch, which all its
// sessions share. Once it has ended, so have their locks.
type connection struct {
	ticket Ticket
	ctx    context.Context
	end    context.CancelFunc
	// holders counts the sessions that hold or await a lock.
	holders atomic.Int64

	// sending keeps the requests in order.
	sending sync.Mutex
	send    func(request)
	lastID  uint64

	mu      sync.Mutex
	pending map[uint64]chan reply
}

func newConnection(ctx context.Context, epoch uint64) *connection {
	c := &connection{ticket: Ticket{Epoch: epoch, Connection: rand.Text()[:12]}, pending: map[uint64]chan reply{}}
	c.ctx, c.end = context.WithCancel(ctx)
	return c
}

// connectLocally returns a connection to this node's own keeper.
func (s *Service) connectLocally(k *keeper) *connection {
	c := newConnection(k.ctx, k.epoch)
	p := newPeer(c.receive)
	c.send = func(req request) {
		if c.ctx.Err() == nil {
			k.handle(p, req)
		}
	}
	s.background.Go(func() {
		<-c.ctx.Done()
		c.sending.Lock()
		defer c.sending.Unlock()
		k.disconnect(p, c.ticket.Connection, s.log)
	})
	return c
}

// dial returns a connection to the keeper on another node.
func (s *Service) dial(ctx context.Context, term Term) (*connection, error) {
	c := newConnection(s.ctx, term.Epoch)
	requests := newQueue[request]()
	c.send = requests.put
	outbox := make(chan []byte)
	s.background.Go(func() { c.forward(requests, outbox) })
	s.background.Go(func() {
		defer c.end()
		_ = s.network.Dial(c.ctx, term.Node, outbox, c.decode) // Whatever ended it, the locks are lost.
	})
	hello := request{Op: opHello, Epoch: term.Epoch, Connection: c.ticket.Connection}
	if _, err := c.call(ctx, hello); err != nil {
		c.end()
		return nil, err
	}
	return c, nil
}

func (c *connection) forward(requests *queue[request], outbox chan<- []byte) {
	defer c.end()
	send := func(data []byte) error {
		select {
		case outbox <- data:
			return nil
		case <-c.ctx.Done():
			return ErrLost
		}
	}
	for {
		select {
		case <-requests.ready:
			if sendAll(requests.take(), send) != nil {
				return
			}
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *connection) decode(message []byte) {
	var r reply
	if json.Unmarshal(message, &r) != nil {
		c.end()
		return
	}
	c.receive(r)
}

func (c *connection) receive(r reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if waiter := c.pending[r.ID]; waiter != nil {
		delete(c.pending, r.ID)
		waiter <- r
	}
}

// call sends a request and waits for its reply.
func (c *connection) call(ctx context.Context, req request) (reply, error) {
	id, replied := c.start(req)
	var err error
	select {
	case r := <-replied:
		if r.Failure != nil {
			return r, r.Failure
		}
		return r, nil
	case <-c.ctx.Done():
		err = ErrLost
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, id)
	return reply{}, err
}

func (c *connection) start(req request) (id uint64, replied <-chan reply) {
	c.sending.Lock()
	defer c.sending.Unlock()
	c.lastID++
	req.ID = c.lastID
	waiter := make(chan reply, 1)
	c.mu.Lock()
	c.pending[req.ID] = waiter
	c.mu.Unlock()
	c.send(req)
	return req.ID, waiter
}
