// Package admission decides when a query may start.
//
// Each query has a [Claim] on its node's memory, estimated from its plan. The
// [Gate] lets queries in while their claims fit, and queues the rest in the order
// of their arrival. There are two lanes, so that a query which holds few rows
// never waits behind those that hold many.
//
// Only the coordinator waits, and it holds nothing meanwhile. A worker counts the
// claims of its peers' queries against its own clients', but never makes a peer
// wait. So no query waits for a node while it occupies another, and admission
// cannot deadlock.
//
// A claim is only a guess, and does not limit what a query may take: operators
// spill by what is really free. Once a query has stopped growing, its claim
// lapses. An open cursor, or a query that just computes for an hour, then keeps
// nobody out.
package admission

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
)

// Settling is how long a query usually must not grow for its claim to lapse.
const Settling = time.Second

// Gate admits the queries of one node. It is safe for concurrent use.
type Gate struct {
	Memory   *memory.Pool
	Settling time.Duration

	mu           sync.Mutex
	running      []*Ticket
	light, heavy lane
	entered      int // how many ever have
}

type lane struct{ waiting []*Ticket }

// Ticket is one query's place on a node. Its holder calls Leave.
type Ticket struct {
	gate     *Gate
	capacity int64 // of the lane that it waits in
	// turn says that the ticket is first in its queue, and should look again.
	turn chan struct{}

	// The gate's lock guards the rest.
	lane    *lane
	bytes   int64
	number  int
	crowded bool
	tasks   []*pipe.Task
	size    int64
	grew    time.Time
}

func (g *Gate) newTicket(c Claim) *Ticket {
	limit := g.Memory.Limit()
	t := &Ticket{gate: g, lane: &g.light, capacity: limit / 4}
	if c.Held > limit/32 {
		t.lane, t.capacity = &g.heavy, limit/4*3
	}
	// What is held beyond a quarter of the memory is spilled.
	t.bytes = min(c.Working+min(c.Held, limit/4), t.capacity)
	if c.Alone {
		t.lane, t.bytes, t.capacity = &g.heavy, limit/4*3, limit/4*3
	}
	return t
}

// Enter lets a query in at once, whether it fits or not.
func (g *Gate) Enter(c Claim) *Ticket {
	t := g.newTicket(c)
	g.mu.Lock()
	defer g.mu.Unlock()
	t.enter()
	return t
}

// Wait lets a query in when it is its turn, or returns the cause of ctx. If it
// has to wait at all, it first calls queued.
func (g *Gate) Wait(ctx context.Context, c Claim, queued func()) (*Ticket, error) {
	if c.isNegligible() {
		return g.Enter(c), nil
	}
	t := g.newTicket(c)
	t.turn = make(chan struct{}, 1)
	g.mu.Lock()
	defer g.mu.Unlock()
	l := t.lane
	l.waiting = append(l.waiting, t)
	defer func() {
		l.waiting = slices.DeleteFunc(l.waiting, func(other *Ticket) bool { return other == t })
		l.wakeFirst()
	}()
	for announce := sync.OnceFunc(queued); l.waiting[0] != t || !t.fits(); {
		var again <-chan time.Time
		if l.waiting[0] == t {
			again = time.After(g.Settling / 4)
		}
		g.mu.Unlock()
		announce()
		select {
		case <-t.turn:
		case <-again:
		case <-ctx.Done():
		}
		g.mu.Lock()
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
	t.enter()
	return t, nil
}

// Idle reports whether no query is running on the node, or waiting to.
func (g *Gate) Idle() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.running)+len(g.light.waiting)+len(g.heavy.waiting) == 0
}

func (l *lane) wakeFirst() {
	if len(l.waiting) > 0 {
		select {
		case l.waiting[0].turn <- struct{}{}:
		default:
		}
	}
}

func (t *Ticket) fits() bool {
	g := t.gate
	limit, claimed, growing := g.Memory.Limit(), t.bytes, t.bytes
	for _, other := range g.running {
		other.observe()
		if other.lane == t.lane {
			claimed += other.bytes
			if time.Since(other.grew) < g.Settling {
				growing += other.bytes
			}
		}
	}
	// Heavy queries spill before they touch the light lane's quarter.
	return t.lane == &g.light && claimed <= t.capacity || growing <= t.capacity && g.Memory.Used() < limit/4*3
}

// observe notes a query's growth, and moves it to the heavy lane if it has proved not to be light.
func (t *Ticket) observe() {
	var size int64
	for _, task := range t.tasks {
		size += task.Memory.Peak() + task.Spilled.Load()
	}
	if size != t.size {
		t.size, t.grew = size, time.Now()
	}
	if g, limit := t.gate, t.gate.Memory.Limit(); t.lane == &g.light && size > t.bytes+limit/16 {
		t.lane, t.bytes = &g.heavy, limit/4
	}
}

func (t *Ticket) enter() {
	g := t.gate
	g.entered++
	t.number, t.crowded, t.grew = g.entered, len(g.running) > 0, time.Now()
	g.running = append(g.running, t)
}

// Follow counts a task's memory and spilled bytes as the query's growth.
func (t *Ticket) Follow(task *pipe.Task) {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	t.tasks = append(t.tasks, task)
}

// Leave gives up the place, and reports whether the query ever had company.
func (t *Ticket) Leave() (crowded bool) {
	g := t.gate
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = slices.DeleteFunc(g.running, func(other *Ticket) bool { return other == t })
	g.light.wakeFirst()
	g.heavy.wakeFirst()
	return t.crowded || g.entered != t.number
}
