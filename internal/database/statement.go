package database

import (
	"context"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Request is what a statement gets from its session.
type Request struct {
	access.Identity
	// Scope binds the queries within the statement. Its catalog passes names on to [Statement.Relation].
	Scope sql.Scope
	// System returns one of the system's schemas, whose tables the session supplies.
	System func(schema string) namespace.Namespace
	// SearchPath lists schemas, which need not exist.
	SearchPath []string
	// EnvWith returns the Scope's environment with another way to find names.
	EnvWith func(namespace.Resolver) *function.Env
	// Repeatable keeps the whole transaction to one snapshot.
	Repeatable bool
	// RefusesPolicies and SkipsBodies say that row_security and check_function_bodies are off.
	RefusesPolicies, SkipsBodies bool
	write.Mode
	// Wait says how long to wait for a lock.
	Wait txn.Wait

	// Runner runs the queries within the statement.
	Runner       write.Runner
	Notice, Warn func(*pgerror.Error)
	// OpenFiles is the Scope's way to files without its check of rights.
	OpenFiles func(context.Context, sql.Files) (plan.Table, error)
	// Become makes the rest of the statement run as a role, unable to change the session.
	Become func(*catalog.Role)
	// Setting checks a SET that is to be stored.
	Setting func(context.Context, *pg.VariableSetStmt) (catalog.Setting, error)
	// MayStore says why the role can neither store nor remove a setting.
	MayStore func(setting string) error
	// Sessions serves the statements that need a database to themselves.
	Sessions ddl.Sessions
}

// Statement is one statement's access to the database. A query's threads may
// read through it concurrently.
type Statement struct {
	conn *Conn
	req  Request

	mu    sync.Mutex
	begun bool
	view  txn.View
	// latest is what had been committed when the statement began. Under
	// REPEATABLE READ it may be newer than the view.
	latest catalog.Snapshot

	pins *table.Pins
}

// Statement starts a statement. It reads nothing yet.
func (c *Conn) Statement(req Request) *Statement {
	pins := &table.Pins{}
	if req.Repeatable {
		pins.Transaction = c.txn.Versions()
	}
	return &Statement{conn: c, req: req, pins: pins}
}

// View returns the statement's snapshot, which it takes if need be.
func (s *Statement) View(ctx context.Context) (_ txn.View, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.begun {
		s.view, err = s.begin(ctx)
		s.begun = err == nil
	}
	return s.view, err
}

// begin takes the statement's snapshot, if its database is still there.
func (s *Statement) begin(ctx context.Context) (txn.View, error) {
	view, err := s.conn.txn.Begin(ctx, s.req.Repeatable)
	if err != nil {
		return txn.View{}, err
	}
	s.latest = view.Committed()
	if s.req.Repeatable {
		if s.latest, err = s.conn.db.Catalog(ctx); err != nil {
			return txn.View{}, err
		}
	}
	if s.latest.DatabaseWithOID(s.conn.database) == nil {
		s.conn.dropped.Store(true)
		return txn.View{}, ErrDropped
	}
	view, err = ddl.RefreshTemporary(s.conn.txn, view)
	return s.scoped(view), err
}

// scoped narrows a view of the transaction to the session's database, and brings its rights up to date.
func (s *Statement) scoped(view txn.View) txn.View {
	view.Catalog = view.Catalog.In(s.conn.database).WithLatest(view.Committed(), s.latest)
	return view
}

// Resolver returns what finds names in the statement's snapshot.
func (s *Statement) Resolver(ctx context.Context) (namespace.Resolver, error) {
	view, err := s.View(ctx)
	return s.resolverOf(view.Catalog), err
}

func (s *Statement) resolverOf(c catalog.Snapshot) namespace.Resolver {
	return namespace.Resolver{
		Catalog: c, Role: s.req.Role, SearchPath: s.req.SearchPath,
		System: s.req.System, Provided: s.conn.db.providers, Externals: s.externals(),
	}
}

// Writes returns what runs the statement's changes to rows.
func (s *Statement) Writes() *write.Statement {
	return write.Start(write.Config{
		Store: s.conn.db.store, Txn: s.conn.txn, Runner: s.req.Runner, Env: s.req.Scope.Env, Routines: s.Routines(),
		Role: s.req.Role, Wait: s.req.Wait, Mode: s.req.Mode,
	})
}
