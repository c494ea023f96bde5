package bind

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function/array"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// subquery binds a query inside an expression.
func (b *binder) subquery(node *pg.Node, at int32) relation {
	if b.level.standalone {
		b.fail(at, pgerror.FeatureNotSupported, "cannot use subquery in %s", b.level.clause)
	}
	defer b.barRecursion(true, "a subquery")()
	return b.query(node.GetSelectStmt(), queryOptions{})
}

func (b *binder) subLink(link *pg.SubLink) plan.Expr {
	at := link.Location
	rel := b.subquery(link.Subselect, at)
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		b.subqueryNames[link] = "exists"
		return &plan.Subquery{Kind: plan.ExistsSubquery, Input: rel.node}
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		return b.quantifiedSubquery(link, rel)
	}
	if len(rel.columns) != 1 {
		return b.fail(at, pgerror.SyntaxError, "subquery must return only one column")
	}
	if link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK {
		b.subqueryNames[link] = "array"
		return b.derived(b.collect(rel.node, rel.columns[0].Ref(), at), rel.columns[0].collation.outside())
	}
	b.subqueryNames[link] = rel.columns[0].name
	e := &plan.Subquery{Kind: plan.ScalarSubquery, Input: rel.node, Result: rel.columns[0].Column}
	return b.derived(e, rel.columns[0].collation.outside())
}

// scalar returns the subquery that computes e for the only row of node.
func (b *binder) scalar(node plan.Node, e plan.Expr) plan.Expr {
	p := b.project(node)
	result := p.column(e)
	return &plan.Subquery{Kind: plan.ScalarSubquery, Input: only(p.node(), []plan.Column{result}), Result: result}
}

// collect returns the values of e over the rows of node, as an array.
func (b *binder) collect(node plan.Node, e plan.Expr, at int32) plan.Expr {
	r := b.resolve("array_agg", []plan.Expr{e}, nil, at)
	if b.err != nil {
		return invalid()
	}
	p := b.project(node)
	call := plan.AggregateCall{Column: b.ids.Column("array", r.result), Func: r.f, Args: p.columns(r.args)}
	all := b.scalar(&plan.Aggregate{Input: p.node(), Calls: []plan.AggregateCall{call}}, call.Ref())
	return &plan.Coalesce{Args: []plan.Expr{all, b.builtinCall(array.Construct, r.result)}, T: r.result}
}

// quantifiedSubquery binds IN, ANY and ALL over the rows of rel.
func (b *binder) quantifiedSubquery(link *pg.SubLink, rel relation) plan.Expr {
	symbol := cmp.Or(lastString(link.OperName), "=")
	e := &plan.Subquery{Kind: plan.AnySubquery, Input: rel.node}
	e.Test = b.compareWithRow(symbol, b.operandOf(link.Testexpr).exprs, mapSlice(rel.columns, b.refTo), link.Location)
	if link.SubLinkType == pg.SubLinkType_ALL_SUBLINK {
		e.Test = negate(e.Test)
		return not(e)
	}
	return e
}

// negate is not, but keeps a comparison plain, so that it can be the key of a join.
func negate(e plan.Expr) plan.Expr {
	if c, ok := e.(*plan.Compare); ok {
		return &plan.Compare{Op: c.Op.Negated(), Left: c.Left, Right: c.Right}
	}
	return not(e)
}

func refsOf(columns []column) []plan.Expr {
	return mapSlice(columns, func(c column) plan.Expr { return c.Ref() })
}

func (b *binder) compareWithRow(symbol string, left, row []plan.Expr, at int32) plan.Expr {
	switch {
	case len(left) < len(row):
		return b.fail(at, pgerror.SyntaxError, "subquery has too many columns")
	case len(left) > len(row):
		return b.fail(at, pgerror.SyntaxError, "subquery has too few columns")
	}
	return b.compareRows(symbol, left, row, at)
}

// compareWithSubquery compares a row constructor with the only row of a subquery.
func (b *binder) compareWithSubquery(symbol string, left []plan.Expr, link *pg.SubLink, at int32) plan.Expr {
	rel := b.subquery(link.Subselect, link.Location)
	row := b.scalar(rel.node, b.record(anonymous(refsOf(rel.columns))))
	var uses repeater
	return uses.around(b.compareWithRow(symbol, left, exprsOf(b.fieldsOfRecord(uses.repeat(b, row))), at))
}
