package database

import (
	"context"
	"time"

	"github.com/dfd-sql/dfd/internal/catalog"
	"github.com/dfd-sql/dfd/internal/database/history"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/sql"
)

// RenewLease tells the other nodes what this one no longer needs, sooner than it would by itself.
func (db *DB) RenewLease(ctx context.Context) error { return db.store.Renew(ctx) }

// Evaluate returns the values of a query's one column, which should have one row.
func (s *Statement) Evaluate(ctx context.Context, q plan.Query) (values []types.Value, err error) {
	q.Root = &plan.Limit{Input: q.Root, Count: plan.Int8(2)}
	err = s.req.Runner.RunAtomically(ctx, q, func(b *vector.Batch) error {
		for i := range b.Rows {
			values = append(values, b.Columns[0].Value(i).Clone())
		}
		return nil
	})
	return values, err
}

// History returns the statement's way into the past.
func (s *Statement) History(ctx context.Context) (history.Reader, error) {
	view, err := s.View(ctx)
	return s.historyOf(view.Catalog), err
}

func (s *Statement) historyOf(c catalog.Snapshot) history.Reader {
	return history.Reader{
		Store: s.conn.db.store, Names: s.resolverOf(c), Database: s.conn.database,
		Committed: s.latest, Formats: &s.req.Scope.Env.Settings,
	}
}

// RelationAsOf implements that method of [sql.PastCatalog].
func (s *Statement) RelationAsOf(ctx context.Context, schema, name string, at time.Time) (*sql.Relation, error) {
	if opened, err := s.versionedAsOf(ctx, schema, name, at); opened != nil || err != nil {
		return opened, err
	}
	past, err := s.History(ctx)
	if err != nil {
		return nil, err
	}
	t, err := past.Find(ctx, schema, name, at)
	if err != nil {
		return nil, err
	}
	subject, err := s.Subject(ctx)
	if err == nil && t.Live == nil {
		_, err = past.DemandOwner(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	opened, err := s.open(ctx, t.Past.View, t.Then, t.Then.Columns, s.req.Role)
	if err != nil {
		return nil, err
	}
	if schema != "" {
		opened.Schema = schema
	}
	if t.Live != nil {
		opened.Permit = permit(subject, t.Live, history.WithGrantsOf(t.Live, t.Then.Columns))
		opened.RowSecurity = s.pastSecurity(subject, t.Live, t.Then.Columns)
	}
	return opened, nil
}
