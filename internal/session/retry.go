package session

import (
	"context"

	"github.com/dfd-sql/dfd/internal/database"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// retrying returns what runs a portal's write as a transaction of its own, over
// again for as long as it conflicts with others. The client hears nothing of the
// attempts that fail, so rows wait until the commit.
func (s *Session) retrying(p *Portal, first *command) *command {
	c := *first
	c.run = func(ctx context.Context, out output) (tag string, err error) {
		account := s.engine.memory.Open()
		defer account.Close()
		var rows *vector.Store
		keep := func(b *vector.Batch) error {
			if rows == nil {
				var columns []types.Type
				for _, column := range b.Columns {
					columns = append(columns, column.Type)
				}
				rows = vector.NewStore(account, columns)
			}
			return rows.Append(b)
		}
		err = database.Retry(ctx, func() (err error) {
			defer s.stored.Rollback()
			attempt := first
			if first = nil; rows != nil {
				rows.Free()
				rows = nil
			}
			if attempt == nil {
				if attempt, err = s.compilePortal(ctx, p); err != nil {
					return err
				}
			}
			if tag, err = attempt.run(ctx, keep); err != nil {
				return err
			}
			return s.stored.Commit(ctx)
		})
		if rows == nil {
			return tag, err
		}
		defer rows.Free()
		b := rows.Like()
		for from := 0; from < rows.Rows && err == nil; from += vector.BatchSize {
			b.Slice(&rows.Batch, from, min(from+vector.BatchSize, rows.Rows))
			err = out(b)
		}
		return tag, err
	}
	return &c
}
