package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"
)

func (b *binder) withSearchAndCycle(c *cte, stmt *pg.SelectStmt) *pg.SelectStmt {
	if c.syntax.SearchClause != nil || c.syntax.CycleClause != nil {
		b.unsupported(c.syntax.Location, "SEARCH or CYCLE")
	}
	return stmt
}
