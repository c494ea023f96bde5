package lock

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Term says which node keeps the locks. It is part of the warehouse's state.
type Term struct {
	Epoch uint64 `json:"epoch"`
	// Node is empty while no node has the post.
	Node string `json:"node,omitempty"`
	// Fenced names the connections whose locks the keeper has taken back.
	Fenced []string `json:"fenced,omitempty"`
}

// Ticket says where a transaction got its locks. That of one without any is zero.
type Ticket struct {
	Epoch      uint64
	Connection string
}

// Honours reports whether the locks of a ticket still count.
func (t Term) Honours(ticket Ticket) bool {
	return ticket == Ticket{} || ticket.Epoch == t.Epoch && !slices.Contains(t.Fenced, ticket.Connection)
}

// ErrSuperseded is the failure to change a term that has ended.
var ErrSuperseded = errors.New("another node has claimed the locks")

// Log is where terms are recorded.
type Log interface {
	// Term returns the term as of the latest commit.
	Term(ctx context.Context) (Term, error)
	// Succeed starts the epoch after the given one, with a node as its keeper.
	// It and Fence fail with [ErrSuperseded] unless the given epoch is current.
	Succeed(ctx context.Context, epoch uint64, node string) error
	// Fence keeps the transactions of a connection from committing.
	Fence(ctx context.Context, epoch uint64, connection string) error
}

// Network reaches the other nodes of a cluster.
type Network interface {
	// Name is this node's.
	Name() string
	// Dial exchanges messages with the [Service.Serve] of a node, in order,
	// until ctx ends or the node is lost.
	Dial(ctx context.Context, node string, outbox <-chan []byte, deliver func([]byte)) error
}

// alone is the network of a node that is in no cluster.
type alone struct{}

func (alone) Name() string { return "local" }

func (alone) Dial(context.Context, string, <-chan []byte, func([]byte)) error { return ErrLost }

// Service is one node's access to the locks. It is safe for concurrent use.
type Service struct {
	log      Log
	network  Network
	spillDir string

	ctx        context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	lastHolder atomic.Uint64

	// changing is held by whoever replaces the connection or the keeper.
	changing   chan struct{}
	connection atomic.Pointer[connection]
	keeper     atomic.Pointer[keeper] // nil unless this node has claimed the post
}

// NewService returns the service of a node that is in no cluster yet. Large
// sets of locks go to spillDir. The caller closes the service.
func NewService(log Log, spillDir string) *Service {
	s := &Service{log: log, network: alone{}, spillDir: spillDir, changing: make(chan struct{}, 1)}
	s.ctx, s.stop = context.WithCancel(context.Background())
	return s
}

// Join makes the node part of a cluster. It must come before the first lock.
func (s *Service) Join(network Network) { s.network = network }

// Close ends this node's locks, and everybody's if it is the keeper.
func (s *Service) Close() {
	s.stop()
	s.background.Wait()
}

// connect returns the connection to the keeper. If none can be reached, this node becomes it.
func (s *Service) connect(ctx context.Context) (*connection, error) {
	if c := s.connection.Load(); c != nil && c.ctx.Err() == nil {
		return c, nil
	}
	select {
	case s.changing <- struct{}{}:
		defer func() { <-s.changing }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c := s.connection.Load(); c != nil && c.ctx.Err() == nil {
		return c, nil
	}
	for ctx.Err() == nil {
		c, err := s.findKeeper(ctx)
		if errors.Is(err, ErrSuperseded) {
			continue
		}
		if err != nil {
			return nil, err
		}
		s.connection.Store(c)
		s.background.Go(func() { s.watch(c) })
		return c, nil
	}
	return nil, context.Cause(ctx)
}

func (s *Service) findKeeper(ctx context.Context) (*connection, error) {
	term, err := s.log.Term(ctx)
	if err != nil {
		return nil, err
	}
	s.Observe(term)
	if k := s.keeper.Load(); k != nil && k.epoch == term.Epoch && k.ctx.Err() == nil {
		return s.connectLocally(k), nil
	}
	if term.Node != "" && term.Node != s.network.Name() {
		if c, err := s.dial(ctx, term); !errors.Is(err, ErrLost) {
			return c, err
		}
	}
	// The keeper is in place before its epoch is, since others dial as soon as they read that.
	k := newKeeper(s.ctx, term.Epoch+1, s.spillDir)
	s.keeper.Store(k)
	if err := s.log.Succeed(ctx, term.Epoch, s.network.Name()); err != nil {
		k.depose()
		return nil, err
	}
	return s.connectLocally(k), nil
}

// watchInterval is how soon a node that only waits or holds learns of a new keeper.
const watchInterval = 500 * time.Millisecond

// watch looks at the log while a connection has holders, who might otherwise wait for a deposed keeper for ever.
func (s *Service) watch(c *connection) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-c.ctx.Done():
			return
		}
		if c.holders.Load() == 0 {
			continue
		}
		if term, err := s.log.Term(c.ctx); err == nil {
			s.Observe(term)
		}
	}
}

// Observe tells the service of a term that has been committed. An old one does no harm.
func (s *Service) Observe(term Term) {
	if k := s.keeper.Load(); k != nil && k.epoch < term.Epoch {
		k.depose()
	}
	if c := s.connection.Load(); c != nil && c.ticket.Epoch <= term.Epoch && !term.Honours(c.ticket) {
		c.end()
	}
}

// Serve answers the messages of another node's [Network.Dial], if this node is the keeper that it expects.
func (s *Service) Serve(ctx context.Context, inbox <-chan []byte, send func([]byte) error) error {
	var hello request
	select {
	case message := <-inbox:
		if err := json.Unmarshal(message, &hello); err != nil {
			return err
		}
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	k := s.keeper.Load()
	if k == nil || k.epoch != hello.Epoch || k.ctx.Err() != nil {
		return ErrLost
	}
	return k.serve(ctx, hello, inbox, send, s.log)
}

// handOverTime is how long a keeper that resigns lets open transactions go on, while new ones wait.
const handOverTime = 5 * time.Second

// Resign gives up the post, if this node has it. The next node to want a lock takes over.
func (s *Service) Resign(ctx context.Context) {
	k := s.keeper.Load()
	if k == nil {
		return
	}
	defer k.depose()
	patience, cancel := context.WithTimeout(ctx, handOverTime)
	defer cancel()
	for !k.quiesce() && patience.Err() == nil && k.ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
}

// List returns all the locks of the cluster.
func (s *Service) List(ctx context.Context) ([]Status, error) {
	if term, err := s.log.Term(ctx); err != nil || term.Node == "" {
		return nil, err
	}
	for {
		c, err := s.connect(ctx)
		if err != nil {
			return nil, err
		}
		if r, err := c.call(ctx, request{Op: opList}); !errors.Is(err, ErrLost) {
			return r.Statuses, err
		}
	}
}
