package session

import (
	"context"

	"github.com/dfd-sql/dfd/sql"
)

// parse reads all of text in the dialect that the session has now.
func (s *Session) parse(ctx context.Context, text string) ([]sql.Statement, error) {
	if err := s.countTrees(ctx, text); err != nil {
		return nil, err
	}
	if dialect, _ := s.values().Show("dfd.dialect"); dialect == "mysql" {
		return sql.ParseMySQL(text)
	}
	return sql.Parse(text)
}
