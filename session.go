package dfd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/dfd-sql/dfd/internal/session"
	"github.com/dfd-sql/dfd/internal/session/settings"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// SessionOptions describe a session. All are optional.
type SessionOptions struct {
	// User is the role whose rights the session has. Empty means "dfd".
	User string
	// Database is the one whose tables the session sees. Empty means "dfd".
	Database string
	// Address is the client's host and port, as pg_stat_activity shows them.
	Address string
	// Settings override the engine's defaults, by name.
	Settings map[string]string
	// AsText chooses the columns that come as strings, in PostgreSQL's text
	// form, by their type's name. Nil chooses none.
	AsText func(typeName string) bool
	// OnNotice takes each message of the severity NOTICE or WARNING. It must
	// not use the session.
	OnNotice func(severity string, notice *pgerror.Error)
}

// Session is what a connection is to a server: settings, a transaction and
// temporary tables. It runs one statement at a time, and refuses another until
// that one's [Rows] are read or closed.
//
// Its errors are, or wrap, a [*pgerror.Error]. That of a statement which its
// context ended has the code 57014, and also wraps the context's error.
type Session struct {
	core *session.Session
	// ctx ends when the session is closed or terminated.
	ctx    context.Context
	client *client
	// turn is full while a statement runs, and for good once the session is closed.
	turn     chan struct{}
	closing  sync.Once
	prepared int // counts the statements that were named
	// firstSettings are those that the session was opened with.
	firstSettings *settings.Values

	mu       sync.Mutex
	unwanted []string // names the statements that were closed
	state    SessionState
}

// NewSession opens a session for a caller that is trusted to say who the user
// is; see [Engine.Authenticate]. ctx bounds only the opening. The caller closes
// the session before the engine.
func (e *Engine) NewSession(ctx context.Context, options SessionOptions) (*Session, error) {
	login := session.Login{
		User:     cmp.Or(options.User, "dfd"),
		Database: cmp.Or(options.Database, "dfd"),
		Address:  options.Address,
	}
	for _, name := range slices.Sorted(maps.Keys(options.Settings)) {
		login.Settings = append(login.Settings, session.Assignment{Name: name, Value: options.Settings[name]})
	}
	return openSession(ctx, options, func(life context.Context, c session.Client) (*session.Session, error) {
		return e.sessions.Connect(life, login, c)
	})
}

// Fork opens another session with the user, the role and the settings that s
// has now, but not its transaction or its temporary tables. It may be called
// from any goroutine, also while s runs a statement.
func (s *Session) Fork(ctx context.Context) (*Session, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	return openSession(ctx, s.client.options, s.core.Fork)
}

// InTransaction reports whether the last statement to end left a transaction
// open. It may be called from any goroutine.
func (s *Session) InTransaction() bool { return s.core.InTransaction() }

func openSession(ctx context.Context, options SessionOptions, connect func(context.Context, session.Client) (*session.Session, error)) (*Session, error) {
	if err := ctx.Err(); err != nil {
		return nil, statementError(ctx, err)
	}
	life, end := context.WithCancelCause(context.WithoutCancel(ctx))
	c := &client{options: options, end: end}
	core, err := connect(life, c)
	if err != nil {
		end(err)
		return nil, pgerror.From(err)
	}
	core.Idle()
	s := &Session{core: core, ctx: life, client: c, turn: make(chan struct{}, 1), firstSettings: core.Settings()}
	// A session that is terminated while idle must not keep its transaction until its owner notices.
	context.AfterFunc(life, func() { s.Close() })
	return s, nil
}

// Query runs SQL, and returns once its first rows are ready or it has ended.
// Ending ctx cancels it, also while its rows are being read.
//
// The arguments are the values of $1, $2 and so on, whose types are inferred as
// PostgreSQL does. Each is nil, a bool, a number, a string in PostgreSQL's text
// form, a []byte, a [time.Time], a [time.Duration], a [database/sql/driver.Valuer],
// or a slice of or pointer to one of those. Without arguments, the text may
// hold several statements, which are one transaction unless they say otherwise.
func (s *Session) Query(ctx context.Context, sql string, args ...any) (*Rows, error) {
	return s.query(ctx, func() error { return s.runText(sql, args) })
}

// Exec is like [Session.Query], but drops the rows and returns the last statement's tag.
func (s *Session) Exec(ctx context.Context, sql string, args ...any) (Tag, error) {
	return s.exec(ctx, func() error { return s.runText(sql, args) })
}

// Close cancels the running statement, rolls back what is not committed, and
// frees all that the session holds. It may be called at any time, from any goroutine.
func (s *Session) Close() error {
	s.closing.Do(func() {
		s.client.end(errSessionClosed)
		s.turn <- struct{}{}
		s.core.Close()
	})
	return nil
}

// Err returns why the session can run nothing more, or nil if it can.
func (s *Session) Err() error { return context.Cause(s.ctx) }

var (
	errSessionClosed = pgerror.New("08003", "the session is closed")
	errBusy          = pgerror.New(pgerror.ObjectNotInPrerequisiteState, "the session is still running a statement").
				WithHint("Read its rows to the end, or close them.")
)

func (s *Session) runText(sql string, args []any) error {
	if len(args) == 0 {
		return s.core.Query(sql)
	}
	if err := s.core.Prepare("", sql, nil); err != nil {
		return err
	}
	return s.runPrepared("", args)
}

func (s *Session) exec(ctx context.Context, work func() error) (Tag, error) {
	if err := s.takeTurn(ctx); err != nil {
		return "", err
	}
	var last lastTag
	if err := s.run(ctx, &last, work); err != nil {
		return "", err
	}
	return Tag(last), nil
}

func (s *Session) takeTurn(ctx context.Context) error {
	if err := cmp.Or(s.Err(), ctx.Err()); err != nil {
		return statementError(ctx, err)
	}
	select {
	case s.turn <- struct{}{}:
		return nil
	default:
		return errBusy
	}
}

// run does the work of a caller that has the turn, and gives the turn up.
func (s *Session) run(ctx context.Context, to receiver, work func() error) error {
	defer func() { <-s.turn }()
	defer s.idle()
	s.client.receiver = to
	s.dropUnwanted()
	err := s.core.Within(ctx, work)
	if err != nil && errors.Is(context.Cause(ctx), session.ErrRowsClosed) && pgerror.CodeOf(err) == pgerror.QueryCanceled {
		// A reader that has seen enough has not failed its transaction.
		err = nil
	}
	if err == nil {
		err = s.core.Sync()
	}
	if err != nil {
		s.core.Abort()
		return statementError(ctx, err)
	}
	return nil
}

func statementError(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, context.Cause(ctx)) || errors.Is(err, ctx.Err())) {
		return fmt.Errorf("%w: %w", pgerror.From(ctx.Err()), ctx.Err())
	}
	return pgerror.From(err)
}

// Tag says what a statement did, as PostgreSQL does: "SELECT 3", "INSERT 0 1", "CREATE TABLE".
type Tag string

// Rows returns how many rows the statement returned or changed, or else zero.
func (t Tag) Rows() int64 {
	n, _ := strconv.ParseInt(string(t[strings.LastIndexByte(string(t), ' ')+1:]), 10, 64)
	return n
}

// receiver is the part of a [session.Client] that changes with each call.
type receiver interface {
	Describe(result *session.Result)
	Rows(result *session.Result, b *vector.Batch) error
	Complete(tag string)
}

// lastTag is the receiver of a caller that wants no rows.
type lastTag string

func (*lastTag) Describe(*session.Result)                  {}
func (*lastTag) Rows(*session.Result, *vector.Batch) error { return nil }
func (t *lastTag) Complete(tag string)                     { *t = lastTag(tag) }

// client implements [session.Client].
type client struct {
	receiver
	options SessionOptions
	end     context.CancelCauseFunc
}

func (c *client) Notice(severity string, notice *pgerror.Error) {
	if c.options.OnNotice != nil {
		c.options.OnNotice(severity, notice)
	}
}

func (c *client) Disconnect(cause error)   { c.end(cause) }
func (*client) CopyIn(int, bool) io.Reader { return noStream{} }

// noStream stands for STDIN and STDOUT, which only PostgreSQL's protocol has.
type noStream struct{}

var errNoStream = pgerror.Unsupported("COPY with STDIN or STDOUT outside PostgreSQL's protocol").WithHint("Name a file instead.")

func (noStream) Read([]byte) (int, error)  { return 0, errNoStream }
func (noStream) Write([]byte) (int, error) { return 0, errNoStream }
func (noStream) Close() error              { return errNoStream }
