package flightsql

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/pgerror"
)

// login is what a token stands for: one session, whichever connection a call arrives on.
//
// gRPC replaces a broken connection without telling its caller. The session closes
// with its last connection, so that no transaction outlives its client. If it had
// any state, the login ends with it, and its token is refused from then on.
// Otherwise the login is parked, and its next call opens a session just like it.
type login struct {
	token, user, password string
	// echoed says that the client has sent the token, and so will on its next connection.
	echoed atomic.Bool

	mu sync.Mutex
	// client is nil while the login is parked, and once it has ended.
	client *client
	// ended is why the login can run nothing more.
	ended error
	// connections counts those that hold the login, and last is that of its latest call.
	connections int
	last        *connection
	// database is the one to open the session in, and asked the latest that a header named.
	database, asked string
}

const logInAgain = "Connect again, and run the whole transaction again if there was one."

var (
	errSessionLost = pgerror.New("08003", "the session has ended, and this call was not run").
			WithDetail("Its settings and temporary tables are gone, and what it had not committed is rolled back. " +
			"A session lives on one node, until it is closed or loses its connection.").
		WithHint(logInAgain)
	errOtherConnection = pgerror.New(pgerror.ObjectNotInPrerequisiteState,
		"the session has a transaction open on another connection, and this call was not run").
		WithHint("Log in once for each connection.")
	errCannotSwitch = pgerror.New(pgerror.ObjectNotInPrerequisiteState,
		"a session with a transaction, temporary tables or changed settings cannot move to another database").
		WithHint("Choose the database first.")
)

// attach lets a connection use the login, if its password still holds.
func (l *login) attach(ctx context.Context, engine *dfd.Engine, from *connection, database string) error {
	if err := engine.AuthenticateFrom(ctx, from.Remote.String(), l.user, l.password); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return l.ended
	}
	if l.client == nil {
		if database != "" && database != l.asked {
			l.database, l.asked = database, database
		}
		if err := l.open(ctx, engine, from, l.database); err != nil {
			return err
		}
	}
	l.connections++
	return nil
}

// open gives the login a new session in place of any that it has. The caller holds mu.
func (l *login) open(ctx context.Context, engine *dfd.Engine, from *connection, database string) error {
	options := dfd.SessionOptions{User: l.user, Database: database, Address: from.Remote.String()}
	session, err := engine.NewSession(ctx, options)
	if err != nil {
		return err
	}
	l.closeClient()
	l.client, l.database = newClient(session, l, engine), database
	return nil
}

// closeClient returns the state that was lost. The caller holds mu.
func (l *login) closeClient() dfd.SessionState {
	if l.client == nil {
		return dfd.SessionState{}
	}
	// The state is final only once a running statement has ended.
	l.client.close()
	lost := l.client.session.State()
	l.client = nil
	return lost
}

// enter returns the client for a call on an attached connection, whose header may name a database.
func (l *login) enter(ctx context.Context, from *connection, database string) (*client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended != nil {
		return nil, l.ended
	}
	if l.client == nil {
		return nil, errConnectionClosed
	}
	if err := l.client.session.Err(); err != nil {
		// Clients retry by themselves after the status of a server that is shutting down.
		if l.closeClient() != (dfd.SessionState{}) {
			err = errSessionLost.WithDetail("%s.", err)
		}
		l.ended = errSessionLost
		return nil, err
	}
	// Two clients that share a token must not commit or roll back each other's work.
	if l.last != from && l.client.session.InTransaction() {
		return nil, errOtherConnection
	}
	l.last = from
	if database != "" && database != l.asked {
		if err := l.switchLocked(ctx, database); err != nil {
			return nil, err
		}
		l.asked = database
	}
	return l.client, nil
}

// switchDatabase moves the login to a database, and returns its client there.
func (l *login) switchDatabase(ctx context.Context, database string) (*client, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client == nil {
		return nil, errSessionLost
	}
	err := l.switchLocked(ctx, database)
	return l.client, err
}

func (l *login) switchLocked(ctx context.Context, database string) error {
	const defaultDatabase = "dfd"
	if cmp.Or(database, defaultDatabase) == cmp.Or(l.database, defaultDatabase) {
		return nil
	}
	if l.client.session.State() != (dfd.SessionState{}) {
		return errCannotSwitch
	}
	return l.open(ctx, l.client.engine, connectionOf(ctx), database)
}

// state returns what a client with no token would lose along with its connection.
func (l *login) state() (state dfd.SessionState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client != nil {
		state = l.client.session.State()
	}
	return l.withDatabase(state)
}

// withDatabase counts a database that no header names among the settings.
func (l *login) withDatabase(state dfd.SessionState) dfd.SessionState {
	state.ChangedSettings = state.ChangedSettings || l.database != l.asked
	return state
}

// detach undoes attach. After the last connection, or that of an open transaction,
// it closes the session, and returns what a client with no token has lost.
func (l *login) detach(from *connection) (lost dfd.SessionState, parked bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.connections--
	if l.ended != nil {
		return lost, false
	}
	if l.connections > 0 && (l.last != from || !l.client.session.InTransaction()) {
		return lost, false
	}
	lost, l.last = l.closeClient(), nil
	if lost != (dfd.SessionState{}) || l.connections > 0 {
		l.ended = errSessionLost
	}
	return l.withDatabase(lost), l.ended == nil
}

// end closes the session for good.
func (l *login) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closeClient()
	l.ended = errSessionLost
}

func (l *login) hasEnded() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ended != nil
}
