package bind

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// Planning takes time with the square of these, or worse.
const (
	// maxTables bounds the items of one FROM, with those that they join.
	maxTables = 1000
	// maxJoined bounds what the planner may merge into one tree of joins: those
	// items, the items of their subqueries, and the subqueries in expressions.
	maxJoined = 2000
	// maxCTEs bounds the items of one WITH.
	maxCTEs = 2000
)

// checkLists refuses a query whose lists are too long, before any item is bound.
func (b *binder) checkLists(stmt *pg.SelectStmt) bool {
	switch {
	case max(len(stmt.TargetList), len(stmt.GroupClause), len(stmt.SortClause), len(stmt.DistinctClause), len(stmt.WindowClause)) > maxColumns:
		b.fail(nowhere, pgerror.TooManyColumns, "target lists can have at most %d entries", maxColumns)
	case len(stmt.WithClause.GetCtes()) > maxCTEs:
		b.fail(nowhere, pgerror.StatementTooComplex, "WITH can have at most %d queries", maxCTEs)
	}
	return b.err == nil
}

// checkTables refuses a list of FROM or USING that names too many tables.
func (b *binder) checkTables(items []*pg.Node) bool {
	if countTables(items...) > maxTables {
		b.fail(nowhere, pgerror.StatementTooComplex, "FROM can have at most %d tables", maxTables)
	}
	return b.err == nil
}

func countTables(items ...*pg.Node) (count int) {
	for _, item := range items {
		if join := item.GetJoinExpr(); join != nil {
			count += countTables(join.Larg, join.Rarg)
		} else {
			count++
		}
	}
	return count
}

// checkJoined returns how many relations a plan may bring into a tree of joins
// above it, and fails if that is too many anywhere in it.
func (b *binder) checkJoined(n plan.Node) (count int) {
	_, isJoin := n.(*plan.Join)
	for _, input := range plan.Inputs(n) {
		if within := b.checkJoined(input); isJoin {
			count += within
		} else {
			count = max(count, within)
		}
	}
	plan.EachExpr(n, func(e plan.Expr) {
		plan.WalkExpr(e, func(e plan.Expr) {
			if sub, ok := e.(*plan.Subquery); ok {
				count += b.checkJoined(sub.Input)
			}
		})
	})
	if count > maxJoined {
		b.fail(nowhere, pgerror.StatementTooComplex, "a query can combine at most %d tables and subqueries", maxJoined)
	}
	switch n.(type) {
	case *plan.Join, *plan.Project, *plan.Filter:
		return count
	}
	return 1
}
