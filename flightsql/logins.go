package flightsql

import (
	"container/list"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	// maxLogins bounds the sessions of one connection, to which every handshake adds one.
	maxLogins = 64
	// maxParked bounds the logins that have no connection. The tokens of older ones are refused.
	maxParked = 10_000
	// maxLosses bounds the lost sessions that wait to be reported.
	maxLosses = 1024
	// noticeTime is how much later than its client the server may hear that a connection has broken.
	noticeTime = 250 * time.Millisecond
)

var (
	errConnectionClosed = pgerror.New(pgerror.ConnectionFailure, "the connection is closed")
	errMayHaveLost      = pgerror.New("08003", "a session of this user and host was lost, and this call was not run").
				WithDetail("It had a transaction, temporary tables or changed settings when its connection ended. " +
			"Without a token, the server cannot tell whether it was this client's.").
		WithHint("The next call starts a new session. " +
			"To avoid this, log in with a handshake, or call CloseSession when done.")
)

// identity is all that tells apart the clients that send no token.
type identity struct {
	host, user, password, database string
}

// logins finds the login of each call.
//
// A client that sends no token is known only by its connection and its headers.
// When such a client loses a session with state, the next of its identity to
// connect is refused once, since it may be the same one, and unaware.
//
// Locks are taken in the order connection, login, and mu is held around neither.
type logins struct {
	engine *dfd.Engine

	mu      sync.Mutex
	byToken map[string]*login
	// parked lists the logins that have no connection, oldest first, and places finds them there.
	parked list.List
	places map[*login]*list.Element
	// tokenless holds the connected logins that were opened without a handshake.
	tokenless map[identity]map[*login]*connection
	losses    []identity
}

func newLogins(engine *dfd.Engine) *logins {
	return &logins{
		engine:    engine,
		byToken:   map[string]*login{},
		places:    map[*login]*list.Element{},
		tokenless: map[identity]map[*login]*connection{},
	}
}

// create logs a client in.
func (ls *logins) create(ctx context.Context, c *connection, who identity) (*login, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return ls.createLocked(ctx, c, who)
}

func (ls *logins) createLocked(ctx context.Context, c *connection, who identity) (*login, error) {
	l := &login{token: rand.Text(), user: who.user, password: who.password}
	return l, ls.attach(ctx, c, l, who.database)
}

// find returns the login of a token, or nil.
func (ls *logins) find(token string) *login {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	return ls.byToken[token]
}

// resume lets a connection use the login of a token.
func (ls *logins) resume(ctx context.Context, c *connection, l *login, database string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.logins[l] {
		if err := ls.attach(ctx, c, l, database); err != nil {
			return err
		}
	}
	l.echoed.Store(true)
	return nil
}

// identify returns the login of a client that sends no token, and logs it in if it is new.
func (ls *logins) identify(ctx context.Context, c *connection, who identity) (*login, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A login that has ended has said so, or was closed by its client.
	if l := c.tokenless[who]; l != nil && !l.hasEnded() {
		return l, nil
	}
	ls.awaitLosses(c, who)
	if ls.takeLoss(who) {
		return nil, errMayHaveLost
	}
	l, err := ls.createLocked(ctx, c, who)
	if err != nil {
		return nil, err
	}
	c.tokenless[who] = l
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.tokenless[who] == nil {
		ls.tokenless[who] = map[*login]*connection{}
	}
	ls.tokenless[who][l] = c
	return l, nil
}

// awaitLosses gives the other connections of an identity a moment to turn out broken, if that would matter.
func (ls *logins) awaitLosses(c *connection, who identity) {
	ls.mu.Lock()
	others := maps.Clone(ls.tokenless[who])
	ls.mu.Unlock()
	deadline := time.Now().Add(noticeTime)
	for l, other := range others {
		if other != c && !l.echoed.Load() && (l.state() != dfd.SessionState{} || l.hasEnded()) {
			select {
			case <-other.closed:
			case <-time.After(time.Until(deadline)):
			}
		}
	}
}

func (ls *logins) takeLoss(who identity) bool {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	i := slices.Index(ls.losses, who)
	if i >= 0 {
		ls.losses = slices.Delete(ls.losses, i, i+1)
	}
	return i >= 0
}

// attach is called with c.mu held.
func (ls *logins) attach(ctx context.Context, c *connection, l *login, database string) error {
	if c.logins == nil {
		return errConnectionClosed
	}
	for other := range c.logins {
		if other.hasEnded() {
			ls.release(c, other)
		}
	}
	if len(c.logins) >= maxLogins {
		return pgerror.New(pgerror.TooManyConnections, "a connection can have at most %d sessions", maxLogins)
	}
	if err := l.attach(ctx, ls.engine, c, database); err != nil {
		return err
	}
	c.logins[l] = true
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.byToken[l.token] = l
	ls.unpark(l)
	return nil
}

// disconnect lets go of all the logins of a connection that has ended.
func (ls *logins) disconnect(c *connection) {
	defer close(c.closed)
	c.mu.Lock()
	defer c.mu.Unlock()
	for l := range c.logins {
		ls.release(c, l)
	}
	c.logins = nil
}

// release undoes attach. It is called with c.mu held.
func (ls *logins) release(c *connection, l *login) {
	lost, parked := l.detach(c)
	ended := l.hasEnded()
	unaware := lost != dfd.SessionState{} && !l.echoed.Load() && !c.leftOnPurpose(lost)
	delete(c.logins, l)

	ls.mu.Lock()
	defer ls.mu.Unlock()
	for who, own := range c.tokenless {
		if own == l {
			delete(c.tokenless, who)
			ls.dropTokenless(who, l, unaware)
		}
	}
	switch {
	case ended:
		ls.forget(l)
	case parked:
		ls.unpark(l)
		ls.places[l] = ls.parked.PushBack(l)
		if ls.parked.Len() > maxParked {
			ls.forget(ls.parked.Front().Value.(*login))
		}
	}
}

// The caller of each of these holds mu.

func (ls *logins) dropTokenless(who identity, l *login, unaware bool) {
	delete(ls.tokenless[who], l)
	if len(ls.tokenless[who]) == 0 {
		delete(ls.tokenless, who)
	}
	if unaware {
		ls.losses = append(ls.losses[max(0, len(ls.losses)+1-maxLosses):], who)
	}
}

func (ls *logins) forget(l *login) {
	ls.unpark(l)
	delete(ls.byToken, l.token)
}

func (ls *logins) unpark(l *login) {
	if place := ls.places[l]; place != nil {
		ls.parked.Remove(place)
		delete(ls.places, l)
	}
}
