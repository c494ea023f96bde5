package session

import (
	"context"
	"math"

	"github.com/dfd-sql/dfd/internal/database"
)

// retrying returns what runs a portal's write as a transaction of its own, over
// again for as long as it conflicts with others. The client hears nothing of the
// attempts that fail, so rows wait until the commit.
func (s *Session) retrying(p *Portal, first *command) *command {
	c := *first
	c.run = func(ctx context.Context, out output) (tag string, err error) {
		attempt, rows := first, s.newCursor(first)
		defer func() { rows.close() }()
		err = database.Retry(ctx, func() (err error) {
			defer s.stored.Rollback()
			if attempt == nil {
				if attempt, err = s.compilePortal(ctx, p); err != nil {
					return err
				}
			}
			rows.close()
			rows, attempt = s.newCursor(attempt), nil
			if tag, err = rows.runToEnd(ctx); err != nil {
				return err
			}
			return s.stored.Commit(ctx)
		})
		if err == nil {
			// It is too late to cancel.
			_, err = rows.forward(context.WithoutCancel(ctx), math.MaxInt64, out)
		}
		return tag, err
	}
	return &c
}
