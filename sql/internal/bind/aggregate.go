package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
)

// aggregateCall is an aggregate function that its level has yet to compute.
type aggregateCall struct {
	result plan.Column
	f      *function.Func
	args   []plan.Expr
	// direct is the number of args that precede the keys of WITHIN GROUP.
	direct   int
	distinct bool
	filter   plan.Expr
	order    []sortKey
}

// operands returns all the call's expressions.
func (c *aggregateCall) operands() []plan.Expr {
	exprs := slices.Concat(c.args, sortExprs(c.order))
	if c.filter != nil {
		exprs = append(exprs, c.filter)
	}
	return exprs
}

func (b *binder) filterClause(node *pg.Node) plan.Expr {
	if node == nil {
		return nil
	}
	return b.condition("FILTER", b.exprIn(inFilter, node))
}

func (b *binder) aggregateFunc(r resolved, syntax *pg.FuncCall) plan.Expr {
	at := syntax.Location
	call := &aggregateCall{f: r.f, args: r.args, distinct: syntax.AggDistinct, filter: b.filterClause(syntax.AggFilter)}
	if syntax.AggWithinGroup {
		call.direct = len(syntax.Args)
		for i, node := range syntax.AggOrder {
			call.order = append(call.order, b.sortKey(r.args[call.direct+i], node.GetSortBy()))
		}
	} else {
		call.order = b.sortKeys(syntax.AggOrder)
	}
	if call.distinct {
		b.checkDistinctAggregate(call)
	}
	if call.distinct && len(call.order) == 0 && r.f.Aggregate.OrderMatters {
		call.order = b.distinctOrder(call.args)
	}
	operands := call.operands()
	lv := b.aggregateLevel(operands[call.direct:], "aggregate functions", at)
	if inner, found := b.find(lv, fromAggregate, operands...); found {
		return b.fail(inner.at, pgerror.GroupingError, "aggregate function calls cannot be nested")
	}
	if inner, found := b.find(b.level, fromWindow, operands...); found {
		return b.fail(inner.at, pgerror.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	if _, found := b.find(lv, fromWindow, operands...); found { // A subquery in QUALIFY can name one.
		return b.fail(at, pgerror.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	if inner, found := b.find(b.level, fromSet, operands...); found {
		return b.fail(inner.at, pgerror.FeatureNotSupported, "aggregate function calls cannot contain set-returning function calls")
	}
	b.addDirectArgs(lv, call.args[:call.direct], at)
	for _, other := range lv.aggregates {
		if other.f == call.f && other.distinct == call.distinct && equalSortKeys(other.order, call.order) &&
			slices.EqualFunc(other.operands(), operands, b.same) && !slices.ContainsFunc(operands, plan.IsVolatile) {
			return other.result.Ref()
		}
	}
	call.result = b.result(lv, fromAggregate, r.f.Name, r.result, at)
	lv.aggregates = append(lv.aggregates, call)
	return call.result.Ref()
}

// addDirectArgs notes the direct arguments of an aggregate that belongs to lv.
func (b *binder) addDirectArgs(lv *level, args []plan.Expr, at int32) {
	for _, arg := range args {
		plan.EachRef(arg, func(c plan.Column) {
			if inner := b.origins[c.ID].level; inner != nil && inner.depth > lv.depth {
				b.fail(at, pgerror.GroupingError, "outer-level aggregate cannot contain a lower-level variable in its direct arguments")
			}
		})
	}
	lv.directArgs = append(lv.directArgs, args...)
}

// callsOfSet returns the level's calls as they run for one grouping set: in
// their direct arguments, a key that the set lacks is NULL.
func (b *binder) callsOfSet(p *projection, calls []plan.AggregateCall, keys []plan.Expr, set []int) []plan.AggregateCall {
	var rewrite func(e plan.Expr, direct bool) plan.Expr
	rewrite = func(e plan.Expr, direct bool) plan.Expr {
		direct = direct || slices.Contains(b.level.directArgs, e)
		switch key := slices.IndexFunc(keys, func(key plan.Expr) bool { return direct && b.same(key, e) }); {
		case key < 0:
			return plan.MapArgs(e, func(arg plan.Expr) plan.Expr { return rewrite(arg, direct) })
		case slices.Contains(set, key):
			return e
		}
		return plan.Null(e.Type())
	}
	calls = slices.Clone(calls)
	for i, call := range b.level.aggregates {
		calls[i].Args = slices.Clone(calls[i].Args)
		for j, arg := range call.args {
			if nulled := rewrite(arg, false); nulled != arg {
				calls[i].Args[j] = p.column(filtered(b.cloneSubqueries(nulled), calls[i].Filter))
			}
		}
	}
	return calls
}

// checkDistinctAggregate makes sure that the arguments can be compared, and
// makes each key of ORDER BY the argument that it must be.
func (b *binder) checkDistinctAggregate(call *aggregateCall) {
	for _, arg := range call.args {
		b.checkEquality(arg.Type(), b.locate(arg))
	}
	for i, key := range call.order {
		j := slices.IndexFunc(call.args, func(arg plan.Expr) bool {
			// The key must be the argument as it was written.
			if cast, ok := arg.(*plan.Cast); ok && b.sources[arg] == nil {
				arg = cast.Arg
			}
			return b.same(arg, key.expr)
		})
		if j < 0 {
			b.fail(b.locate(key.expr), pgerror.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
			return
		}
		call.order[i].expr = call.args[j]
	}
}

// aggregateLevel returns the query that an aggregate of exprs belongs to: the
// innermost whose columns they read. It fails if that query is in a clause that
// allows none.
func (b *binder) aggregateLevel(exprs []plan.Expr, what string, at int32) *level {
	var owner *level
	for _, e := range exprs {
		plan.EachRef(e, func(c plan.Column) {
			if lv := b.origins[c.ID].level; lv != nil && (owner == nil || lv.depth > owner.depth) {
				owner = lv
			}
		})
	}
	if owner = cmp.Or(owner, b.level); !owner.clause.allowsAggregates() {
		b.fail(at, pgerror.GroupingError, "%s are not allowed in %s", what, owner.clause)
	}
	return owner
}

// aggregateOperands computes the operands of the level's aggregates over input.
func (b *binder) aggregateOperands(input plan.Node) (*projection, []plan.AggregateCall) {
	calls := make([]plan.AggregateCall, len(b.level.aggregates))
	filters := b.project(input)
	for i, call := range b.level.aggregates {
		calls[i] = plan.AggregateCall{Column: call.result, Func: call.f, Distinct: call.distinct}
		if call.filter != nil {
			calls[i].Filter = filters.named("filter", call.filter)
		}
	}
	p := b.project(filters.node())
	for i, call := range b.level.aggregates {
		// An argument that is also a key must be one column, even if it is volatile.
		computed := map[plan.Expr]plan.Column{}
		operand := func(e plan.Expr) plan.Column {
			if _, ok := computed[e]; !ok {
				computed[e] = p.column(filtered(e, calls[i].Filter))
			}
			return computed[e]
		}
		calls[i].Args = append(p.columns(call.args[:call.direct]), mapSlice(call.args[call.direct:], operand)...)
		for _, key := range call.order {
			calls[i].OrderBy = append(calls[i].OrderBy, p.sortKey(operand(key.expr), key))
		}
	}
	return p, calls
}

// filtered keeps e from running, and so from failing, on rows that a FILTER rejects.
func filtered(e plan.Expr, filter plan.Column) plan.Expr {
	if filter.ID == 0 || isLeaf(e) {
		return e
	}
	return onlyIf(filter.Ref(), e)
}
