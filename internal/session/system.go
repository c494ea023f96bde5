package session

import (
	"context"

	"github.com/dfd-sql/dfd/distributed"
	"github.com/dfd-sql/dfd/internal/database/history"
	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/session/pgcatalog"
	"github.com/dfd-sql/dfd/sql"
)

// systemSchema is the [namespace.Namespace] of pg_catalog, information_schema or dfd.
type systemSchema struct {
	x    *execution
	name string
}

func (x *execution) systemSchema(name string) namespace.Namespace { return systemSchema{x, name} }

func (s systemSchema) Tables(context.Context) (names []string, _ error) {
	if s.name == namespace.Cluster {
		return append(distributed.ViewNames(), history.ViewName, historyViews[s.name]), nil
	}
	for schema, name := range pgcatalog.Names() {
		if schema == s.name {
			names = append(names, name)
		}
	}
	return names, nil
}

func (s systemSchema) Open(ctx context.Context, name string) (*sql.Relation, error) {
	if name == historyViews[s.name] {
		view, err := s.x.historyView(ctx, s.name)
		if err != nil {
			return nil, err
		}
		return s.x.guardSystem(ctx, view)
	}
	if s.name == namespace.Cluster {
		if name == history.ViewName {
			return s.x.guardSystem(ctx, history.View(s.x.stored.History))
		}
		if table := s.x.session.engine.node.View(name, s.x.watcher()); table != nil {
			return s.x.guardSystem(ctx, &sql.Relation{Schema: s.name, Name: name, Table: table})
		}
	}
	if table := s.x.catalog.Relation(ctx, s.name, name); table != nil {
		return s.x.guardSystem(ctx, table)
	}
	return nil, nil
}

// readable is [sql.Scope.Readable].
func (x *execution) readable(ctx context.Context) []sql.RelationName {
	names, err := x.stored.Resolver(ctx)
	if err != nil {
		return nil
	}
	return names.Suggestions(ctx)
}
