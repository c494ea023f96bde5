package database

import (
	"context"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/database/history"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/sql"
)

// Define runs a statement that is neither a query nor the session's own
// business, and returns its tag.
func (s *Statement) Define(ctx context.Context, statement sql.Statement) (string, error) {
	req, err := s.definition(ctx)
	if err != nil {
		return "", err
	}
	return ddl.Run(ctx, req, statement)
}

// definition returns what package ddl needs of the statement.
func (s *Statement) definition(ctx context.Context) (ddl.Request, error) {
	view, err := s.View(ctx)
	conn, req := s.conn, s.req
	return ddl.Request{
		Statement: defining{s}, View: view,
		Store: conn.db.store, Txn: conn.txn, Extensions: conn.db.extensions,
		Database: conn.database, OnCommit: conn.onCommit,
		Identity: req.Identity, Scope: req.Scope, SearchPath: req.SearchPath, Mode: req.Mode, Wait: req.Wait,
		Runner: req.Runner, Sessions: req.Sessions, SkipsBodies: req.SkipsBodies,
		Notice: req.Notice, Warn: req.Warn, Become: req.Become, Setting: req.Setting, MayStore: req.MayStore,
	}, err
}

// defining implements [ddl.Statement].
type defining struct{ *Statement }

func (s defining) Refresh() txn.View {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.view = s.scoped(s.conn.txn.View())
	return s.view
}

func (s defining) RunAs(role uint32, searchPath []string) {
	s.req.Role, s.req.SearchPath = role, searchPath
}

func (s defining) ResolverOf(c catalog.Snapshot) namespace.Resolver { return s.resolverOf(c) }

func (s defining) HistoryOf(c catalog.Snapshot) history.Reader { return s.historyOf(c) }

func (s defining) ViewCatalog(view *catalog.Relation, invoker uint32) sql.Catalog {
	return viewCatalog{s.Statement, view, invoker}
}

func (s defining) SpecOf(e *catalog.External, columns []catalog.Column) table.Spec {
	return s.specOf(e, columns)
}
