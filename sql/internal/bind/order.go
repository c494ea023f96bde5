package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// sortKey is an expression to order by.
type sortKey struct {
	expr                   plan.Expr
	descending, nullsFirst bool
	// collated is the type to order in, or unknown for that of expr.
	collated types.Type
}

func sortExprs(keys []sortKey) []plan.Expr {
	return mapSlice(keys, func(k sortKey) plan.Expr { return k.expr })
}

func equalSortKeys(a, b []sortKey) bool {
	return slices.EqualFunc(a, b, func(a, b sortKey) bool {
		return a.descending == b.descending && a.nullsFirst == b.nullsFirst && a.collated == b.collated &&
			plan.Equal(a.expr, b.expr)
	})
}

// sortKey returns the key that orders e as by says.
func (b *binder) sortKey(e plan.Expr, by *pg.SortBy) sortKey {
	key := sortKey{expr: b.typed(e), descending: by.SortbyDir == pg.SortByDir_SORTBY_DESC}
	if by.SortbyDir == pg.SortByDir_SORTBY_USING {
		op := lastString(by.UseOp)
		test, _ := b.operator(op, key.expr, key.expr, by.Location).(*plan.Compare)
		if test == nil || test.Op != plan.Lt && test.Op != plan.Gt {
			b.fail(by.Location, pgerror.WrongObjectType, "operator %s is not a valid ordering operator", op)
		}
		key.descending = test != nil && test.Op == plan.Gt
	}
	key.nullsFirst = by.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST ||
		by.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST && key.descending
	if t := key.expr.Type(); !t.Comparable() {
		b.fail(startOf(by.Node), pgerror.UndefinedFunction, "could not identify an ordering operator for type %s", t)
	}
	if t := b.orderType(key.expr.Type(), key.expr); t != key.expr.Type() && !isBytewise(lastString(by.UseOp)) {
		key.collated = t
	}
	return key
}

// sortKeys binds the ORDER BY of an aggregate or a window, which cannot name outputs.
func (b *binder) sortKeys(nodes []*pg.Node) []sortKey {
	return mapSlice(nodes, func(node *pg.Node) sortKey { return b.sortKey(b.expr(node.GetSortBy().Node), node.GetSortBy()) })
}

func (b *binder) checkEquality(t types.Type, at int32) {
	if !t.Comparable() {
		b.fail(at, pgerror.UndefinedFunction, "could not identify an equality operator for type %s", t)
	}
}

func (b *binder) orderBy(s *selection, nodes []*pg.Node) {
	for _, node := range expandOrderByAll(s, nodes) {
		by := node.GetSortBy()
		key := b.sortKey(b.keyExpr(s, by.Node, inOrderBy), by)
		if !slices.ContainsFunc(s.order, func(k sortKey) bool { return k.expr == key.expr }) {
			s.order = append(s.order, key)
		}
	}
}

// keyExpr binds an item of ORDER BY, GROUP BY or DISTINCT ON: the name or the
// position of an output, or else an expression. Items that mean the same as an
// output, or as a key of ORDER BY, give that very expression.
func (b *binder) keyExpr(s *selection, node *pg.Node, place clause) plan.Expr {
	i := b.namedTarget(s, node, place)
	if i < 0 {
		e := b.exprIn(place, node)
		same := func(other plan.Expr) bool {
			return b.same(other, e) && (place != inOrderBy || b.derive(other).name.Locale() == b.derive(e).name.Locale())
		}
		if i = slices.IndexFunc(s.targets, func(t target) bool { return same(t.expr) }); i < 0 {
			if j := slices.IndexFunc(s.order, func(k sortKey) bool { return same(k.expr) }); j >= 0 {
				return s.order[j].expr
			}
			return b.typed(e)
		}
	}
	s.targets[i].expr = b.typed(s.targets[i].expr)
	return s.targets[i].expr
}

// namedTarget returns the output that node names or numbers, or -1.
func (b *binder) namedTarget(s *selection, node *pg.Node, place clause) int {
	if constant := node.GetAConst(); constant != nil {
		switch position := int(constant.GetIval().GetIval()); {
		case constant.GetIval() == nil:
			b.fail(constant.Location, pgerror.SyntaxError, "non-integer constant in %s", place)
		case position < 1 || position > len(s.targets):
			b.fail(constant.Location, pgerror.InvalidColumnReference, "%s position %d is not in select list", place, position)
		default:
			return position - 1
		}
	}
	ref := node.GetColumnRef()
	if len(ref.GetFields()) != 1 {
		return -1
	}
	name := stringOf(ref.Fields[0])
	// GROUP BY prefers the columns of FROM, and the other clauses the outputs.
	if place == inGroupBy {
		if _, c := b.columnAmong(b.level.visible, name, ref.Location); c != nil {
			return -1
		}
	}
	found := -1
	for i, t := range s.targets {
		switch {
		case t.name != name:
		case found < 0:
			found = i
		case !b.same(s.targets[found].expr, t.expr):
			b.fail(ref.Location, pgerror.AmbiguousColumn, "%s \"%s\" is ambiguous", place, name)
		}
	}
	return found
}

func (b *binder) distinctClause(s *selection, nodes []*pg.Node) {
	if s.distinct = len(nodes) > 0; !s.distinct {
		return
	}
	if nodes[0].GetNode() == nil {
		for i := range s.targets {
			t := &s.targets[i]
			t.expr = b.typed(t.expr)
			b.checkEquality(t.expr.Type(), b.locate(t.expr))
		}
		for _, key := range s.order {
			if !slices.Contains(exprsOf(s.targets), key.expr) {
				b.fail(b.locate(key.expr), pgerror.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
			}
		}
		return
	}
	s.distinctOn = mapSlice(nodes, func(node *pg.Node) plan.Expr { return b.keyExpr(s, node, inDistinctOn) })
	sorted := sortExprs(s.order)
	leading := slices.IndexFunc(sorted, func(e plan.Expr) bool { return !slices.Contains(s.distinctOn, e) })
	for i, e := range s.distinctOn {
		b.checkEquality(e.Type(), startOf(nodes[i]))
		if leading >= 0 && !slices.Contains(sorted[:leading], e) {
			b.fail(startOf(nodes[i]), pgerror.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
}

// limit is LIMIT and OFFSET, either of which may be nil.
type limit struct {
	count, offset plan.Expr
	withTies      bool
}

func (b *binder) limitClause(stmt *pg.SelectStmt) limit {
	l := limit{withTies: stmt.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES}
	if stmt.LimitOffset != nil {
		l.offset = b.rowCount(stmt.LimitOffset, inOffset)
	}
	if stmt.LimitCount != nil {
		l.count = b.rowCount(stmt.LimitCount, inLimit)
	}
	if l.withTies && stmt.LimitCount.GetAConst().GetIsnull() {
		b.fail(nowhere, pgerror.InvalidRowCountInLimit, "row count cannot be null in FETCH FIRST ... WITH TIES clause")
	}
	return l
}

func (b *binder) rowCount(node *pg.Node, place clause) plan.Expr {
	e := b.argumentOf(string(place), b.exprIn(place, node), types.Int8)
	b.checkNoVariables(e, string(place))
	return e
}

// checkNoVariables fails if e varies among the rows of the current query.
func (b *binder) checkNoVariables(e plan.Expr, construct string) {
	if _, found := b.find(b.level, fromInput, e); found {
		b.fail(b.locate(e), pgerror.InvalidColumnReference, "argument of %s must not contain variables", construct)
	}
}

// sortAndLimit sorts node, applies between if it is not nil, and then the limit.
func (b *binder) sortAndLimit(node plan.Node, order []plan.SortKey, l limit, between func(plan.Node) plan.Node) plan.Node {
	// A bound that a Limit cannot compute, or that is needed twice, is computed
	// in a row of its own, and the rest of the query is lateral to that.
	bounds := b.project(plan.OneRow())
	for _, bound := range []*plan.Expr{&l.count, &l.offset} {
		if *bound != nil && (plan.HasSubquery(*bound) || l.withTies && plan.IsVolatile(*bound)) {
			*bound = bounds.fresh("bound", *bound).Ref()
		}
	}
	if l.withTies {
		node, l = b.keepTies(node, order, l)
	}
	if len(order) > 0 {
		node = &plan.Sort{Input: node, Keys: order}
	}
	if between != nil {
		node = between(node)
	}
	if l.count != nil || l.offset != nil {
		node = &plan.Limit{Input: node, Count: l.count, Offset: l.offset}
	}
	if len(bounds.added) == 0 {
		return node
	}
	node = &plan.Join{Left: bounds.node(), Right: node, Lateral: true}
	if len(order) > 0 {
		node = &plan.Sort{Input: node, Keys: order}
	}
	return node
}

// keepTies drops the rows that rank after the last one within the limit. It
// returns the limit that is left to apply: the offset, and a count that is not positive.
func (b *binder) keepTies(node plan.Node, order []plan.SortKey, l limit) (plan.Node, limit) {
	node, rank := b.rank(node, "rank", nil, order)
	var place plan.Expr = rank.Ref()
	if l.offset != nil {
		place = b.operator("-", place, &plan.Coalesce{Args: []plan.Expr{l.offset, plan.Int8(0)}, T: types.Int8}, nowhere)
	}
	node = filter(node, isNotFalse(&plan.Compare{Op: plan.Le, Left: place, Right: l.count}))
	return node, limit{offset: l.offset, count: onlyIf(&plan.Compare{Op: plan.Le, Left: l.count, Right: plan.Int8(0)}, l.count)}
}
