package session

import "github.com/dfd-sql/dfd/sql"

// parse reads all of text in the dialect that the session has now.
func (s *Session) parse(text string) ([]sql.Statement, error) {
	if dialect, _ := s.values().Show("dfd.dialect"); dialect == "mysql" {
		return sql.ParseMySQL(text)
	}
	return sql.Parse(text)
}
