package bind

import (
	"fmt"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// operation binds an operator, or syntax that is written like one.
func (b *binder) operation(syntax *pg.A_Expr) plan.Expr {
	symbol, at := lastString(syntax.Name), syntax.Location
	switch syntax.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return b.quantified(syntax, syntax.Kind == pg.A_Expr_Kind_AEXPR_OP_ALL)
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return b.distinctFrom(plan.Distinct, syntax)
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return b.distinctFrom(plan.NotDistinct, syntax)
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return b.nullIf(syntax)
	case pg.A_Expr_Kind_AEXPR_IN:
		return b.in(syntax)
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN,
		pg.A_Expr_Kind_AEXPR_BETWEEN_SYM, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return b.between(syntax)
	}
	if syntax.Lexpr == nil {
		return b.applyOperator(symbol, []plan.Expr{b.expr(syntax.Rexpr)}, at)
	}
	left := b.operandOf(syntax.Lexpr)
	if link := syntax.Rexpr.GetSubLink(); left.isRow && link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		return b.compareWithSubquery(symbol, left.exprs, link, at)
	}
	return b.applyTo(symbol, left, b.operandOf(syntax.Rexpr), at)
}

// operator binds an operator of two arguments.
func (b *binder) operator(symbol string, left, right plan.Expr, at int32) plan.Expr {
	if op, ok := comparisonOf(symbol); ok && (!isBytewise(symbol) || b.castable(left.Type(), types.Text, function.Implicit)) {
		if isBytewise(symbol) {
			return b.compareBytes(op, left, right, at)
		}
		return b.compare(op, left, right, at)
	}
	// Between strings, @@ is text search, and must not be taken for the JSON operator.
	if symbol == "@@" && b.convertsTo(left, types.Text) && b.convertsTo(right, types.Text) {
		return b.unsupported(at, "text search")
	}
	return b.applyOperator(symbol, []plan.Expr{left, right}, at)
}

func (b *binder) applyOperator(symbol string, args []plan.Expr, at int32) plan.Expr {
	if b.err != nil {
		return invalid()
	}
	candidates, given := b.candidates(symbol, len(args), nil), typesOf(args)
	// An untyped operand is first taken to be like the other.
	assumed := slices.Clone(given)
	for i, arg := range args {
		if isUntyped(arg) {
			assumed[i] = given[len(args)-1-i]
		}
	}
	best := exactMatches(candidates, assumed)
	if len(best) == 0 {
		best = b.bestMatches(candidates, given)
	}
	switch len(best) {
	case 0:
		// The operators of extensions all take text.
		takesText := !slices.ContainsFunc(args, func(e plan.Expr) bool { return !b.convertsTo(e, types.Text) })
		if b.isMissing(symbol) || takesText && b.isMissingFromExtension("", symbol) {
			return b.unsupported(at, "operator %s", symbol)
		}
		return b.noOperator(symbol, args, at)
	case 1:
		return b.instantiate(best[0], args, at).call()
	}
	return b.report(pgerror.New(pgerror.AmbiguousFunction, "operator is not unique: %s", operatorText(symbol, args)).
		WithHint("Could not choose a best candidate operator. You might need to add explicit type casts."), at)
}

func (b *binder) noOperator(symbol string, args []plan.Expr, at int32) plan.Expr {
	return b.report(pgerror.New(pgerror.UndefinedFunction, "operator does not exist: %s", operatorText(symbol, args)).
		WithHint("No operator matches the given name and argument types. You might need to add explicit type casts."), at)
}

func operatorText(symbol string, args []plan.Expr) string {
	if len(args) == 1 {
		return fmt.Sprintf("%s %s", symbol, args[0].Type())
	}
	return fmt.Sprintf("%s %s %s", args[0].Type(), symbol, args[1].Type())
}
