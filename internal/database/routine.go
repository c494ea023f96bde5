package database

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/access"
	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/ddl"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/database/txn"
	"github.com/dfd-sql/dfd/internal/function/text"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/sql"
)

// Routines returns what finds SQL functions for the statement.
func (s *Statement) Routines() sql.Routines { return routines{s} }

// routines implements [sql.Routines].
type routines struct{ *Statement }

func (s routines) BuiltinsFirst() bool {
	return slices.Index(s.req.SearchPath, namespace.PgCatalog) <= 0
}

func (s routines) Find(ctx context.Context, schema, name string, stored bool) ([]*sql.Routine, error) {
	view, err := s.View(ctx)
	if err != nil {
		return nil, err
	}
	functions, err := s.resolverOf(view.Catalog).Functions(schema, name, stored)
	if err != nil {
		return nil, err
	}
	found := make([]*sql.Routine, len(functions))
	for i, f := range functions {
		found[i] = ddl.DescribeFunction(view.Catalog, f)
		found[i].Open = func() (*sql.Body, error) { return s.openBody(view, f) }
	}
	return found, nil
}

// openBody returns the body of a function that the statement calls.
func (s *Statement) openBody(view txn.View, f *catalog.Relation) (*sql.Body, error) {
	caller := access.As(view.Catalog, s.req.Role)
	if err := caller.Demand(catalog.Execute, access.Relation(f)); err != nil {
		return nil, err
	}
	inner := &Statement{conn: s.conn, req: s.req, begun: true, view: view, latest: s.latest, pins: s.pins}
	body := &sql.Body{Text: f.Function.Source, Catalog: bodyCatalog{inner}, Routines: inner.Routines()}
	inner.req.Scope.Catalog = body.Catalog
	names := access.Directory{Catalog: view.Catalog, Alias: s.req.Alias}
	if f.Function.Definer {
		inner.req.Role = access.Relation(caller.Current(f)).Owner
		body.Definer = names.Name(inner.req.Role)
	}
	for _, setting := range f.Function.Settings {
		switch setting.Name {
		case "search_path":
			inner.req.SearchPath = searchPathOf(setting.Value, names.Name(inner.req.Role))
		case "row_security":
			inner.req.RefusesPolicies = !ddl.IsOn(setting.Value)
		}
	}
	if inner.req.Role != s.req.Role || !slices.Equal(inner.req.SearchPath, s.req.SearchPath) {
		body.Env = s.req.EnvWith(inner.resolverOf(view.Catalog))
	}
	if f.View != nil {
		body.Text, body.Standard = f.View.Query, true
		body.Catalog = inner.storedCatalog(f.Name, f.View, inner.req.Role, inner.req.Role)
	}
	return body, nil
}

func searchPathOf(setting, user string) []string {
	path, _ := text.SplitNames(setting, ',') // It was checked when it was stored.
	if i := slices.Index(path, "$user"); i >= 0 && !namespace.IsSystem(user) {
		path[i] = user
	}
	return path
}

// storedCatalog returns what finds the names in the SQL of a function or a policy, with a reader's rights.
func (s *Statement) storedCatalog(name string, names *catalog.View, reader, invoker uint32) sql.Catalog {
	return viewCatalog{
		s, &catalog.Relation{Name: name, View: names, Protection: catalog.Protection{Owner: reader}}, invoker,
	}
}

// bodyCatalog is the [sql.Catalog] of a body that was given as a string.
type bodyCatalog struct{ *Statement }

func (s bodyCatalog) Files(ctx context.Context, f sql.Files) (plan.Table, error) {
	subject, err := s.Subject(ctx)
	if err != nil {
		return nil, err
	}
	if err := subject.DemandFiles(); err != nil {
		return nil, err
	}
	return s.req.OpenFiles(ctx, f)
}
