package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/database/namespace"
	"github.com/dfd-sql/dfd/internal/querylog"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql"
)

// historyViews gives the name of the view of the query history in each schema that has one.
var historyViews = map[string]string{
	namespace.Cluster:   querylog.HistoryView,
	namespace.PgCatalog: querylog.StatisticsView,
}

// historyView returns a schema's view of the query history, as the statement's role may see it.
func (x *execution) historyView(ctx context.Context, schema string) (*sql.Relation, error) {
	subject, err := x.stored.Subject(ctx)
	if err != nil {
		return nil, err
	}
	var reader querylog.Reader
	reader.Roles, reader.Everybody = subject.Watched()
	refresh := func(ctx context.Context) {
		if x.args != nil && !x.session.engine.flushHistory(ctx) {
			x.session.warn(pgerror.Warning, "a node cannot write its query history, so recent statements are missing")
		}
	}
	return x.session.engine.history.View(schema, historyViews[schema], reader, refresh), nil
}

// flushHistory has every node store its latest statements, and reports whether all that answered could.
func (e *Engine) flushHistory(ctx context.Context) bool {
	flushed := e.history.Flush(ctx) == nil
	for _, r := range e.ask(ctx, request{FlushHistory: true}) {
		flushed = flushed && r.Flushed
	}
	return flushed
}
