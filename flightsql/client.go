package flightsql

import (
	"context"
	"sync"
	"time"

	"github.com/dfd-sql/dfd"
)

// client is one user of a connection.
type client struct {
	session *dfd.Session
	// turn is full while a call uses the session.
	turn chan struct{}

	mu sync.Mutex
	// prepared holds the prepared statements, by handle.
	prepared map[string]command
}

func newClient(session *dfd.Session) *client {
	return &client{session: session, turn: make(chan struct{}, 1), prepared: map[string]command{}}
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
// So, outside a transaction, a session that stays busy is forked.
func (c *client) useAny(ctx context.Context, work func(*dfd.Session) error) error {
	for {
		select {
		case c.turn <- struct{}{}:
			defer func() { <-c.turn }()
			return work(c.session)
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(patience):
			if !c.session.InTransaction() {
				return c.useFork(ctx, work)
			}
		}
	}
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
