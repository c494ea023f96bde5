// Package bind resolves the names and types in a parse tree, and lowers it to a plan.
package bind

import (
	"context"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// Statement binds a query or a data-modifying statement.
func Statement(context.Context, *pg.Node, Scope) (*Query, error) {
	return nil, pgerror.Unsupported("SELECT")
}

// Expr binds an expression that stands outside any query.
func Expr(context.Context, ExprRequest, Scope) (plan.Expr, error) {
	return nil, pgerror.Unsupported("an expression")
}

// TypeName returns the type that name spells.
func TypeName(*pg.TypeName) (types.Type, error) {
	return types.Unknown, pgerror.Unsupported("a type name")
}
