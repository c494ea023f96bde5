package sql

import "github.com/dfd-sql/dfd/sql/internal/mysql"

// ParseMySQL is [Parse] for text whose queries are in MySQL's dialect. The trees
// are PostgreSQL's, and have no positions.
func ParseMySQL(text string) ([]Statement, error) { return mysql.Statements(text) }
