package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/database"
)

// retrying returns what runs a portal's write as a transaction of its own, over
// again if it loses its locks or a conflict. The client hears nothing of the
// attempts that fail, so rows wait until the commit.
func (s *Session) retrying(p *Portal, first *command) *command {
	c := *first
	c.run = func(ctx context.Context, out output) (tag string, err error) {
		rows := s.newSpool(ctx)
		defer func() { rows.Close() }()
		attempt := first
		err = database.Retry(ctx, func() (err error) {
			defer s.stored.Rollback()
			defer func() { attempt = nil }()
			if attempt == nil {
				rows.Close()
				rows = s.newSpool(ctx)
				if attempt, err = s.compilePortal(ctx, p); err != nil {
					return err
				}
			}
			if tag, err = attempt.run(ctx, rows.Append); err != nil {
				return err
			}
			return s.commitStored(ctx)
		})
		if err != nil {
			return "", err
		}
		return tag, rows.Replay(out)
	}
	return &c
}
