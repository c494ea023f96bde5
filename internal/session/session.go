package session

import (
	"context"
	"iter"
	"sync"
	"time"

	"github.com/dfd-sql/dfd/internal/charset"
	"github.com/dfd-sql/dfd/internal/conceal"
	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Session is one client's state. After any error, whether the session or the
// caller found it, the caller calls [Session.Abort].
type Session struct {
	engine    *Engine
	ctx       context.Context
	login     Login
	client    Client
	key       Key
	connected time.Time
	// user is the role that logged in, and alias is as in [access.Directory].
	user            settings.User
	alias           string
	connectionLimit int32
	database        sessionDatabase

	stored     *database.Conn
	txn        *transaction // nil between transactions
	statements map[string]*Statement
	portals    map[string]*Portal
	reported   *settings.Values // as the client last heard of them
	idleTimer  *time.Timer
	caller     context.Context // nil outside of [Session.Within]
	treeRoom   func()          // if not nil, ends the counting of a long statement's trees

	// mu guards what a query's threads and other sessions reach.
	mu        sync.Mutex
	settings  settings.State
	interrupt context.CancelCauseFunc // nil unless a statement is running
	activity  activity
}

// activity is what a session is doing, or did last.
type activity struct {
	text             string
	running          bool
	status           Status
	started, changed time.Time
}

// Key returns what cancels the session's statements.
func (s *Session) Key() Key { return s.key }

// Close rolls back what is not committed, and frees all that the session holds.
func (s *Session) Close() {
	defer s.engine.unregister(s)
	defer s.stored.Close()
	defer s.releaseTrees()
	s.stopIdling()
	s.rollback()
	s.closePortals(func(*Portal) bool { return true })
}

// Query runs the statements in text, up to the first that fails. Unless they
// say otherwise, they are one transaction.
func (s *Session) Query(text string) error {
	s.CloseStatement("")
	s.ClosePortal("")
	var statements []sql.Statement
	defer s.releaseTrees()
	err := s.work(text, func(ctx context.Context) (err error) {
		statements, err = s.parse(ctx, text)
		return err
	})
	if err != nil {
		return s.observeRefusal(text, false, err)
	}
	if len(statements) == 0 {
		s.client.Complete("")
		return s.Sync()
	}
	for i, statement := range statements {
		if len(statements) > 1 {
			s.transaction().several = true
		}
		portal := &Portal{Text: text, statement: &Statement{parsed: statement}, simple: true}
		if _, err := s.Execute(portal, 0, i == len(statements)-1); err != nil {
			return err
		}
	}
	return nil
}

// work runs one step of the statement text under a context that a cancel
// request or the statement's timeout ends. A panic fails the step alone.
func (s *Session) work(text string, step func(ctx context.Context) error) (err error) {
	s.stopIdling()
	ctx, interrupt := context.WithCancelCause(s.ctx)
	defer s.heedCaller(interrupt)()
	now := time.Now()

	s.mu.Lock()
	s.interrupt = interrupt
	if !s.activity.running {
		s.activity.running, s.activity.changed = true, now
	}
	s.activity.text, s.activity.started = text, now
	timeout, limit := s.settings.Current.StatementTimeout, s.settings.Current.Limits.Time
	s.mu.Unlock()

	if timeout > 0 {
		defer time.AfterFunc(timeout, func() { interrupt(errTimeout) }).Stop()
	}
	if limit > 0 {
		defer time.AfterFunc(limit, func() { interrupt(errTimeLimit(limit)) }).Stop()
	}
	defer func() {
		// A cancel says that nothing happened, so it must not replace word of a commit that is in doubt.
		if err != nil && ctx.Err() != nil && pgerror.CodeOf(err) != "40003" {
			err = context.Cause(ctx)
		}
		if err != nil && !s.values().Identity.Current().Superuser {
			err = conceal.FileContents(err)
		}
		if err != nil {
			s.engine.node.Conclude(s.key.PID, now, unlessRowsClosed(err))
		}
		s.mu.Lock()
		s.interrupt = nil
		s.mu.Unlock()
		interrupt(nil)
		if s.stored.Dropped() {
			s.client.Disconnect(database.ErrDropped)
		}
	}()
	defer pipe.Recover(&err)
	return step(ctx)
}

// Idle notes that the session waits for its client, and says in what state.
func (s *Session) Idle() Status {
	status, values := s.status(), s.values()
	s.mu.Lock()
	s.activity.running, s.activity.status, s.activity.changed = false, status, time.Now()
	s.mu.Unlock()

	s.dismissIfIdle()
	s.stopIdling()
	limit, cause := values.IdleInTransactionTimeout, errIdleInTransaction
	if status == StatusIdle {
		limit, cause = values.IdleTimeout, errIdle
	}
	if limit > 0 {
		s.idleTimer = time.AfterFunc(limit, func() { s.client.Disconnect(cause) })
	}
	return status
}

var (
	errIdle              = pgerror.New("57P05", "terminating connection due to idle-session timeout")
	errIdleInTransaction = pgerror.New(pgerror.IdleInTransactionTimeout, "terminating connection due to idle-in-transaction timeout")
)

func (s *Session) stopIdling() {
	if s.idleTimer != nil {
		s.idleTimer.Stop()
		s.idleTimer = nil
	}
}

// ChangedSettings yields the settings that the client must be told of: all of
// them the first time, and then those that changed since the last call.
func (s *Session) ChangedSettings() iter.Seq2[string, string] {
	before := s.reported
	s.reported = s.values()
	return s.reported.Reported(before)
}

// Charset returns the encoding that the client has asked for. The session itself takes and gives UTF-8.
func (s *Session) Charset() *charset.Charset { return s.values().Charset }

func (s *Session) values() *settings.Values { return s.settingsState().Current }

func (s *Session) settingsState() settings.State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings
}

func (s *Session) changeSettings(change func(*settings.State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.settings)
}

func (s *Session) notify(severity string, notice *pgerror.Error) {
	if s.values().Shows(severity) {
		s.client.Notice(severity, notice)
	}
}

func (s *Session) warn(code pgerror.Code, message string) {
	s.notify("WARNING", &pgerror.Error{Code: code, Message: message})
}
