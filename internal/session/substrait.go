package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/extension"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/sql"
)

// substraitText stands for a Substrait plan wherever a statement's text is shown.
const substraitText = "-- a Substrait plan"

// PrepareSubstrait is [Session.Prepare] for a Substrait plan.
func (s *Session) PrepareSubstrait(name string, encoded []byte) error {
	if name == "" {
		s.CloseStatement("")
	}
	err := s.work(substraitText, func(ctx context.Context) error {
		decoded, err := sql.ParseSubstrait(encoded)
		if err != nil {
			return err
		}
		return s.prepare(ctx, name, &Statement{Text: substraitText, parsed: sql.Statement{Text: substraitText}, substrait: decoded})
	})
	return s.observeRefusal(substraitText, true, err)
}

// bindSubstrait binds the statement's plan anew, since nothing says when an extension's table has changed.
func (x *execution) bindSubstrait(ctx context.Context) (*sql.Query, error) {
	scope := x.scope()
	// A producer may call the database what it likes, short of another database's name.
	scope.IsDatabase = func(name string) bool {
		view, err := x.stored.View(ctx)
		return err != nil || x.IsDatabase(name) || view.Catalog.DatabaseNamed(name) == nil // the lookup reports err
	}
	return sql.BindSubstrait(ctx, x.statement.substrait, scope, substraitExtensions{x.session.engine.extensions, x})
}

// substraitExtensions implements [sql.SubstraitExtensions].
type substraitExtensions struct {
	*extension.Registry
	x *execution
}

// Table needs the rights that a path in FROM does, since it too names a location that no grant covers.
func (e substraitExtensions) Table(ctx context.Context, typeURL string, detail []byte) (plan.Table, error) {
	if err := e.x.mayNameFiles(ctx); err != nil {
		return nil, err
	}
	table, err := e.SubstraitTable(ctx, typeURL, detail)
	if err != nil || table.Format == "" {
		return nil, err
	}
	return e.x.Files(ctx, sql.Files{Format: table.Format, Path: table.Location, Options: table.Options})
}
