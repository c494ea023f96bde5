// Package health notices nodes that a query can no longer count on.
//
// A node that is killed breaks its connections, and the transport says so at
// once. One that is frozen or cut off just falls silent. So a node that has run
// its share of a query for a second starts to ping the query's other nodes, over
// the same transport as the rows, and gives one up after four seconds of silence.
//
// Either way the failure is an error that [Blame] has marked with the node. The
// mark travels with the error, from task to task, up to the coordinator. That
// runs the query or the task again, and leaves the node out of new ones until it answers.
// Gossip comes to the same verdict some seconds later, but cannot tell whether
// two nodes reach each other's transports.
package health

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/transport"
)

// Tick is the usual unit of a monitor's time.
const Tick = 250 * time.Millisecond

// Silence is counted in ticks, not read from a clock. A process that is itself
// frozen or starved of CPU misses ticks, and so does not blame its peers for that.
const (
	ticksBetweenPings = 4
	ticksOfSilence    = 16
)

// pingsInTurn is how many nodes [Monitor.WatchInTurn] pings in each round.
const pingsInTurn = 6

var errSilent = errors.New("it has stopped answering")

// Monitor is what one node knows of the health of others. It is safe for concurrent use.
type Monitor struct {
	// Ping makes a round trip to a node, and returns the cause of ctx if that ends first.
	Ping func(context.Context, transport.Node) error
	Tick time.Duration

	mu    sync.Mutex
	peers map[string]*peer // by name
}

type peer struct {
	address string
	heard   time.Time
	// suspect says that a query has lost the node since, and probing that it is being pinged for that.
	suspect, probing bool
}

// peer returns what is known of a node. One that comes back at another address starts afresh.
func (m *Monitor) peer(node transport.Node) *peer {
	if m.peers == nil {
		m.peers = map[string]*peer{}
	}
	if p := m.peers[node.Name]; p == nil || p.address != node.Address {
		m.peers[node.Name] = &peer{address: node.Address}
	}
	return m.peers[node.Name]
}

// Heard notes that a node has answered.
func (m *Monitor) Heard(node transport.Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.peer(node)
	p.heard, p.suspect = time.Now(), false
}

// Suspect notes that a query has lost a node.
func (m *Monitor) Suspect(node transport.Node) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.peer(node).suspect = true
}

// Trusts reports whether a new query should use a node. A suspect is pinged in
// the background, so that a later query may.
func (m *Monitor) Trusts(node transport.Node) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.peer(node)
	if p.suspect && !p.probing {
		p.probing = true
		go func() {
			_ = m.rollCall(context.Background(), []transport.Node{node}) // it stays a suspect
			m.mu.Lock()
			defer m.mu.Unlock()
			p.probing = false
		}()
	}
	return !p.suspect
}

// Watch returns an error that blames the first of nodes to be lost, or nil when ctx ends.
func (m *Monitor) Watch(ctx context.Context, nodes []transport.Node) error {
	return m.watch(ctx, func() []transport.Node { return slices.Clone(nodes) })
}

// WatchInTurn is like [Monitor.Watch], but pings only a few of many nodes each
// time. If all nodes of a large query pinged each other, that alone would load them.
func (m *Monitor) WatchInTurn(ctx context.Context, nodes []transport.Node) error {
	next := rand.IntN(max(len(nodes), 1))
	return m.watch(ctx, func() (some []transport.Node) {
		for range min(pingsInTurn, len(nodes)) {
			some = append(some, nodes[next])
			next = (next + 1) % len(nodes)
		}
		return some
	})
}

func (m *Monitor) watch(ctx context.Context, nextRound func() []transport.Node) error {
	for {
		select {
		case <-time.After(ticksBetweenPings * m.Tick):
		case <-ctx.Done():
			return nil
		}
		silent := slices.DeleteFunc(nextRound(), m.heardLately)
		if err := m.rollCall(ctx, silent); err != nil && ctx.Err() == nil {
			return err
		}
	}
}

// heardLately lets all the queries of a node share their pings.
func (m *Monitor) heardLately(node transport.Node) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return time.Since(m.peer(node).heard) < ticksBetweenPings*m.Tick
}

// rollCall pings nodes, and blames the first that fails or stays silent.
func (m *Monitor) rollCall(ctx context.Context, nodes []transport.Node) error {
	var pings sync.WaitGroup
	defer pings.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	type answer struct {
		node transport.Node
		err  error
	}
	answers := make(chan answer, len(nodes))
	for _, node := range nodes {
		pings.Go(func() { answers <- answer{node, m.Ping(ctx, node)} })
	}

	ticker := time.NewTicker(m.Tick)
	defer ticker.Stop()
	for ticks := 0; len(nodes) > 0; {
		select {
		case a := <-answers:
			if a.err != nil {
				return Lost(a.node, a.err)
			}
			m.Heard(a.node)
			nodes = slices.DeleteFunc(nodes, func(n transport.Node) bool { return n == a.node })
		case <-ticker.C:
			// A timer's goroutine overtakes those that wait to run, among which the answer may be.
			runtime.Gosched()
			ticks++
			if ticks == ticksOfSilence {
				return Lost(nodes[0], errSilent)
			}
		}
	}
	return nil
}

// Lost returns the error of a query that has lost a node.
func Lost(node transport.Node, cause error) error {
	return Blame(node, pgerror.New(pgerror.ConnectionFailure,
		"node %s was lost during the query: %v", node.Name, cause))
}

// Blame marks a failure of the network as the loss of a node, unless it already
// blames one. It returns any other error as it is.
func Blame(node transport.Node, err error) error {
	if pgerror.CodeOf(err) != pgerror.ConnectionFailure {
		return err
	}
	e := pgerror.From(err)
	if e.Where == "" {
		e.Where = mark(node)
	}
	return e
}

// Blamed returns the one of nodes whose loss err reports, if any.
func Blamed(err error, nodes []transport.Node) (transport.Node, bool) {
	if pgerror.CodeOf(err) == pgerror.ConnectionFailure {
		where := pgerror.From(err).Where
		if i := slices.IndexFunc(nodes, func(n transport.Node) bool { return mark(n) == where }); i >= 0 {
			return nodes[i], true
		}
	}
	return transport.Node{}, false
}

func mark(node transport.Node) string { return "while waiting for node " + node.Name }
