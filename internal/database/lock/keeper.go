package lock

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
)

// operation is what a request asks of the keeper.
type operation uint8

const (
	opHello   operation = iota // opens a connection, in Epoch and under the name Connection
	opAcquire                  // takes Lock, as a claim whose ID is Claim
	opRelease                  // ends the owner's claim whose ID is Claim
	opUndo                     // ends the owner's claims from the ID Claim on, but for its session's
	opTaken                    // lists the numbers that others have in Lock's space
	opList                     // lists every lock
)

// request is a message to the keeper. Each gets one reply, when it is done.
type request struct {
	// ID tells the request from the others of its connection.
	ID    uint64
	Op    operation
	Owner uint64
	PID   uint32

	Lock            Lock
	NoWait, Session bool
	Claim           uint64
	YieldsFrom      uint64

	Epoch      uint64
	Connection string
}

type reply struct {
	ID      uint64
	Failure *pgerror.Error
	// Yield says that the failure is [ErrYield].
	Yield    bool
	Numbers  Set
	Statuses []Status
}

// keeper is the table of one epoch, with the connections to it.
type keeper struct {
	epoch uint64
	// ctx ends with the epoch, and all connections with it.
	ctx    context.Context
	depose context.CancelFunc

	mu    sync.Mutex
	table table
	// resigning keeps new transactions waiting, so that the others can finish.
	resigning bool
}

func newKeeper(ctx context.Context, epoch uint64, spillDir string) *keeper {
	k := &keeper{epoch: epoch, table: table{spillDir: spillDir, spaces: map[Space]map[*owner][]*claim{}}}
	k.ctx, k.depose = context.WithCancel(ctx)
	return k
}

// peer is the keeper's end of a connection.
type peer struct {
	// reply does not block.
	reply  func(reply)
	owners map[uint64]*owner
}

func newPeer(reply func(reply)) *peer { return &peer{reply: reply, owners: map[uint64]*owner{}} }

func (k *keeper) handle(p *peer, req request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	o := p.owners[req.Owner]
	if o == nil {
		o = &owner{pid: req.PID}
	}
	defer p.remember(req.Owner, o)

	answer := reply{ID: req.ID}
	var err error
	switch req.Op {
	case opAcquire:
		if k.resigning && len(o.claims) == 0 {
			return // The end of the epoch answers it.
		}
		c := &claim{Lock: req.Lock, owner: o, id: req.Claim, session: req.Session, since: time.Now()}
		c.onGrant = func() { p.reply(answer) }
		c.yieldsFrom = req.YieldsFrom
		c.onYield = func() { p.reply(failure(req, ErrYield)) }
		if err = k.table.add(c, !req.NoWait); err == nil {
			return
		}
	case opRelease:
		k.table.release(o, func(c *claim) bool { return c.id == req.Claim })
	case opUndo:
		k.table.release(o, func(c *claim) bool { return c.id >= req.Claim && !c.session })
	case opTaken:
		answer.Numbers, err = k.table.taken(o, req.Lock.Space, req.Lock.Mode)
	case opList:
		answer.Statuses = k.table.list()
	}
	if err != nil {
		answer = failure(req, err)
	}
	p.reply(answer)
}

func failure(req request, err error) reply {
	return reply{ID: req.ID, Failure: pgerror.From(err), Yield: errors.Is(err, ErrYield)}
}

// remember keeps an owner for as long as it has claims.
func (p *peer) remember(id uint64, o *owner) {
	if len(o.claims) == 0 {
		delete(p.owners, id)
	} else {
		p.owners[id] = o
	}
}

// disconnect frees the locks of a connection that has ended, once it is fenced.
func (k *keeper) disconnect(p *peer, name string, log Log) {
	k.mu.Lock()
	holdsLocks := len(p.owners) > 0
	k.mu.Unlock()
	if holdsLocks && k.ctx.Err() == nil && log.Fence(k.ctx, k.epoch, name) != nil {
		k.depose() // The next epoch is a fence against everybody.
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	for _, o := range p.owners {
		k.table.release(o, func(*claim) bool { return true })
	}
	clear(p.owners)
}

// serve answers another node until the connection or the epoch ends.
func (k *keeper) serve(ctx context.Context, hello request, inbox <-chan []byte, send func([]byte) error, log Log) error {
	replies := newQueue[reply]()
	p := newPeer(replies.put)
	defer k.disconnect(p, hello.Connection, log)
	p.reply(reply{ID: hello.ID})
	for {
		select {
		case message, open := <-inbox:
			if !open {
				return nil
			}
			var req request
			if err := json.Unmarshal(message, &req); err != nil {
				return err
			}
			k.handle(p, req)
		case <-replies.ready:
			if err := sendAll(replies.take(), send); err != nil {
				return err
			}
		case <-k.ctx.Done():
			return ErrLost
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func sendAll[T request | reply](messages []T, send func([]byte) error) error {
	for _, message := range messages {
		data, err := json.Marshal(message)
		if err != nil {
			return err
		}
		if err := send(data); err != nil {
			return err
		}
	}
	return nil
}

// quiesce takes no new transactions from now on, and reports whether the others have ended.
func (k *keeper) quiesce() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.resigning = true
	for _, owners := range k.table.spaces {
		for _, claims := range owners {
			if slices.ContainsFunc(claims, func(c *claim) bool { return !c.session }) {
				return false
			}
		}
	}
	return true
}

// queue passes messages on in order, and never makes the sender wait.
type queue[T any] struct {
	// ready has a value while there may be messages to take.
	ready    chan struct{}
	mu       sync.Mutex
	messages []T
}

func newQueue[T any]() *queue[T] { return &queue[T]{ready: make(chan struct{}, 1)} }

func (q *queue[T]) put(message T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.messages = append(q.messages, message)
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

func (q *queue[T]) take() []T {
	q.mu.Lock()
	defer q.mu.Unlock()
	messages := q.messages
	q.messages = nil
	return messages
}
