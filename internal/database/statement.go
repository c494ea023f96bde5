package database

import (
	"context"
	"slices"
	"sync"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/database/write"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// Request is what a statement gets from its session.
type Request struct {
	Identity
	// Scope binds the queries within the statement. Its catalog knows the
	// system's relations, and passes other names on to [Statement.Relation].
	Scope sql.Scope
	// SearchPath lists schemas, which need not exist.
	SearchPath []string
	// Repeatable keeps the whole transaction to one snapshot.
	Repeatable bool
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
	// Sessions serves the statements that need a database to themselves.
	Sessions Sessions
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
}

// Statement starts a statement. It reads nothing yet.
func (c *Conn) Statement(req Request) *Statement { return &Statement{conn: c, req: req} }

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
	return s.scoped(view), nil
}

// scoped narrows a view of the transaction to the session's database, and brings its rights up to date.
func (s *Statement) scoped(view txn.View) txn.View {
	view.Catalog = view.Catalog.In(s.conn.database).WithLatest(view.Committed(), s.latest)
	return view
}

// The schemas whose names have a meaning of their own.
const (
	systemSchema    = "pg_catalog"
	temporarySchema = "pg_temp"
)

// builtIn reports whether a schema is one of those that the session supplies.
func builtIn(schema string) bool {
	return schema == systemSchema || schema == "information_schema" || schema == "dfd"
}

// Schemas returns the schemas of the search path that the role may use and, if
// implicit, before them those that are searched without being named.
func (s *Statement) Schemas(ctx context.Context, implicit bool) (names []string, err error) {
	view, err := s.View(ctx)
	path := s.req.SearchPath
	for _, always := range []string{systemSchema, temporarySchema} {
		if implicit && !slices.Contains(path, always) {
			path = append([]string{always}, path...)
		}
	}
	for _, name := range path {
		if (builtIn(name) || s.usableSchema(view.Catalog, name) != nil) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}

// usableSchema returns a schema, or nil if there is none or the role may not use it.
func (s *Statement) usableSchema(c catalog.Snapshot, name string) *catalog.Schema {
	if schema := c.SchemaNamed(name); schema != nil && s.mayUse(c, schema) == nil {
		return schema
	}
	return nil
}

// find returns a relation, or nil. An empty schema means the search path.
func (s *Statement) find(c catalog.Snapshot, schema, name string) (*catalog.Relation, error) {
	if schema != "" {
		in := c.SchemaNamed(schema)
		if in == nil {
			return nil, nil
		}
		if err := s.mayUse(c, in); err != nil {
			return nil, err
		}
		return c.RelationNamed(in.OID, name), nil
	}
	if r := c.RelationNamed(catalog.TemporarySchema, name); r != nil && !slices.Contains(s.req.SearchPath, temporarySchema) {
		return r, nil
	}
	for _, schema := range s.req.SearchPath {
		if in := s.usableSchema(c, schema); in != nil {
			if r := c.RelationNamed(in.OID, name); r != nil {
				return r, nil
			}
		}
	}
	return nil, nil
}

// Writes returns what runs the statement's changes to rows.
func (s *Statement) Writes() *write.Statement {
	return write.Start(write.Config{
		Store: s.conn.db.store, Txn: s.conn.txn, Runner: s.req.Runner, Env: s.req.Scope.Env,
		Role: s.req.Role, Wait: s.req.Wait, Mode: s.req.Mode,
	})
}
