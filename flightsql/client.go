package flightsql

import (
	"context"
	"sync"
	"time"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// client is one session of a login, with all that the server keeps for it.
type client struct {
	session *dfd.Session
	login   *login
	engine  *dfd.Engine
	// turn is full while a call uses the session.
	turn chan struct{}

	mu sync.Mutex
	// prepared holds the prepared statements, by handle.
	prepared map[string]command
	// results holds those that are unread, oldest first.
	results []result
}

func newClient(session *dfd.Session, l *login, engine *dfd.Engine) *client {
	return &client{
		session: session, login: l, engine: engine,
		turn: make(chan struct{}, 1), prepared: map[string]command{},
	}
}

func (c *client) close() {
	c.session.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.results {
		r.file.Close()
	}
	c.results = nil
}

// use runs work in the client's session, once the calls before it are done.
func (c *client) use(ctx context.Context, work func(*dfd.Session) error) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		return work(c.session)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// patience is how long a query waits for the client's own session.
const patience = 100 * time.Millisecond

// useAny is like use, for work that only returns rows. A client may start a
// query while it has another's rows still to read, which would wait for ever.
// So a session that stays busy is forked, unless a fork would see other rows.
func (c *client) useAny(ctx context.Context, work func(*dfd.Session) error) error {
	for {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
			return work(c.session)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(patience):
			if state := c.session.State(); !state.InTransaction && !state.TemporaryObjects {
				return c.useFork(ctx, func(fork *dfd.Session) error { return leavingNothing(fork, work) })
			}
		}
	}
}

// leavingNothing runs work in a fork, and fails if it did what the fork would take with it.
func leavingNothing(fork *dfd.Session, work func(*dfd.Session) error) error {
	if err := work(fork); err != nil || fork.State() == (dfd.SessionState{}) {
		return err
	}
	return pgerror.New(pgerror.ObjectNotInPrerequisiteState, "a query cannot change a setting while another is running").
		WithHint("Read or close the other's rows first, or use SET.")
}

// useFork runs work in a session of its own, which has the client's role and settings.
func (c *client) useFork(ctx context.Context, work func(*dfd.Session) error) error {
	fork, err := c.session.Fork(ctx)
	if err != nil {
		return err
	}
	defer fork.Close()
	return work(fork)
}
