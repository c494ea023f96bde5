package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

const (
	maxGroupingSets = 4096
	maxCubeElements = 12
)

// grouping is a bound GROUP BY.
type grouping struct {
	keys []plan.Expr
	// sets has, for each grouping set, the ascending positions of its keys.
	sets [][]int
}

func (b *binder) groupBy(s *selection, items []*pg.Node, distinctSets bool) *grouping {
	g := &grouping{sets: [][]int{nil}}
	for _, item := range items {
		g.sets = b.product(g.sets, b.groupingSets(g, s, item))
	}
	for i, set := range g.sets {
		slices.Sort(set)
		g.sets[i] = slices.Compact(set)
	}
	if distinctSets {
		slices.SortFunc(g.sets, slices.Compare)
		g.sets = slices.CompactFunc(g.sets, slices.Equal)
	}
	return g
}

// product returns each set of left joined with each of right.
func (b *binder) product(left, right [][]int) [][]int {
	if len(left)*len(right) > maxGroupingSets {
		b.fail(nowhere, pgerror.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
		return left
	}
	var sets [][]int
	for _, l := range left {
		for _, r := range right {
			sets = append(sets, slices.Concat(l, r))
		}
	}
	return sets
}

// groupingSets returns the sets that one item of GROUP BY stands for.
func (b *binder) groupingSets(g *grouping, s *selection, item *pg.Node) [][]int {
	set := item.GetGroupingSet()
	if set == nil {
		return [][]int{b.groupKeys(g, s, item)}
	}
	sets := [][]int{nil}
	switch set.Kind {
	case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
		for _, element := range set.Content {
			sets = slices.Insert(sets, 0, slices.Concat(sets[0], b.groupKeys(g, s, element)))
		}
	case pg.GroupingSetKind_GROUPING_SET_CUBE:
		if len(set.Content) > maxCubeElements {
			b.fail(set.Location, pgerror.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements)
		}
		for _, element := range set.Content {
			sets = b.product(sets, [][]int{b.groupKeys(g, s, element), nil})
		}
	case pg.GroupingSetKind_GROUPING_SET_SETS:
		sets = nil
		for _, element := range set.Content {
			if sets = append(sets, b.groupingSets(g, s, element)...); len(sets) > maxGroupingSets {
				break
			}
		}
	}
	return sets
}

// groupKeys adds an expression, or a list in brackets, to the keys, and returns their positions.
func (b *binder) groupKeys(g *grouping, s *selection, node *pg.Node) []int {
	if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
		return slices.Concat(mapSlice(row.Args, func(arg *pg.Node) []int { return b.groupKeys(g, s, arg) })...)
	}
	e := b.keyExpr(s, node, inGroupBy)
	if call, found := b.find(b.level, fromAggregate, e); found {
		b.fail(call.at, pgerror.GroupingError, "aggregate functions are not allowed in GROUP BY")
	}
	if call, found := b.find(b.level, fromWindow, e); found {
		b.fail(call.at, pgerror.WindowingError, "window functions are not allowed in GROUP BY")
	}
	b.checkEquality(e.Type(), startOf(node))
	// Two outputs are two keys even if they are alike, since a set may hold just one.
	i := slices.Index(g.keys, e)
	if !slices.Contains(exprsOf(s.targets), e) {
		i = b.keyPosition(g, e)
	}
	if i < 0 {
		i, g.keys = len(g.keys), append(g.keys, e)
	}
	return []int{i}
}

// keyPosition returns which key e is, or -1. A constant is a key only where
// GROUP BY named it, not wherever the same value is written.
func (b *binder) keyPosition(g *grouping, e plan.Expr) int {
	if _, constant := e.(*plan.Const); constant || slices.Contains(g.keys, e) {
		return slices.Index(g.keys, e)
	}
	return slices.IndexFunc(g.keys, func(key plan.Expr) bool { return b.same(key, e) })
}

// groupingCall is a call of GROUPING.
type groupingCall struct {
	result plan.Column
	args   []plan.Expr
	// labels, if not nil, give the result for each set, in place of args.
	labels []int
}

func (b *binder) groupingFunc(call *pg.GroupingFunc) plan.Expr {
	if len(call.Args) > 31 {
		return b.fail(call.Location, tooManyArguments, "GROUPING must have fewer than 32 arguments")
	}
	args := b.exprs(call.Args)
	lv := b.aggregateLevel(args, "grouping operations", call.Location)
	if inner, found := b.find(b.level, fromSet, args...); found {
		return b.fail(inner.at, pgerror.FeatureNotSupported, "GROUPING cannot contain set-returning function calls")
	}
	for _, other := range lv.groupings {
		if slices.EqualFunc(other.args, args, b.same) {
			return other.result.Ref()
		}
	}
	result := b.result(lv, fromAggregate, "grouping", types.Int4, call.Location)
	lv.groupings = append(lv.groupings, &groupingCall{result: result, args: args})
	return result.Ref()
}

// mask returns the result of a call of GROUPING in the rows of one set.
func (b *binder) mask(g *grouping, call *groupingCall, set int) plan.Expr {
	if call.labels != nil {
		return integer(call.labels[set])
	}
	mask := 0
	for _, arg := range call.args {
		i := slices.IndexFunc(g.keys, func(key plan.Expr) bool { return b.same(key, arg) })
		if i < 0 {
			b.fail(b.locate(arg), pgerror.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
		if mask <<= 1; !slices.Contains(g.sets[set], i) {
			mask |= 1
		}
	}
	return integer(mask)
}

// regrouper rewrites expressions over the rows of FROM to read the groups instead.
type regrouper struct {
	b *binder
	*grouping
	// columns hold the keys above the aggregation.
	columns []plan.Column
	// done keeps expressions that were one and the same so.
	done map[plan.Expr]plan.Expr
}

func (r *regrouper) rewrite(e plan.Expr) plan.Expr {
	if r.done[e] == nil {
		r.done[e] = r.replace(e)
	}
	return r.done[e]
}

func (r *regrouper) replace(e plan.Expr) plan.Expr {
	if i := r.b.keyPosition(r.grouping, e); i >= 0 {
		return r.columns[i].Ref()
	}
	switch e := plan.MapArgs(e, r.replace).(type) {
	case *plan.Ref:
		return r.ungrouped(e, "column \"%s\" must appear in the GROUP BY clause or be used in an aggregate function")
	case *plan.Subquery:
		outer := plan.SetOf(plan.OuterColumns(e.Input)...)
		input := plan.RewriteExprs(e.Input, func(e plan.Expr) plan.Expr {
			ref, ok := e.(*plan.Ref)
			if !ok || !outer.Has(ref.ID) {
				return e
			}
			if i := r.b.keyPosition(r.grouping, ref); i >= 0 {
				return r.columns[i].Ref()
			}
			return r.ungrouped(ref, "subquery uses ungrouped column \"%s\" from outer query")
		})
		return &plan.Subquery{Kind: e.Kind, Input: input, Result: e.Result, Test: e.Test}
	default:
		return e
	}
}

// ungrouped handles a column that is not a key. That is an error for a column
// of FROM, unless its table's primary key is among the keys of every set.
func (r *regrouper) ungrouped(ref *plan.Ref, message string) plan.Expr {
	o := r.b.origins[ref.ID]
	if o.level != r.b.level || o.kind != fromInput {
		return ref
	}
	table := o.from
	if i := slices.IndexFunc(o.level.declared, func(v *rangeVar) bool { return plan.IndexOf(planColumns(v.columns), ref.ID) >= 0 }); i >= 0 {
		table = o.level.declared[i]
	}
	missing := func(c plan.Column) bool {
		i := r.b.keyPosition(r.grouping, c.Ref())
		return slices.ContainsFunc(r.sets, func(set []int) bool { return !slices.Contains(set, i) })
	}
	if len(table.primaryKey) == 0 || slices.ContainsFunc(table.primaryKey, missing) {
		r.b.fail(r.b.locate(ref), pgerror.GroupingError, message, strings.TrimPrefix(table.name+"."+o.column.name, "."))
		return ref
	}
	r.b.groupedByKey = append(r.b.groupedByKey, o.column.table)
	for i := range r.sets {
		r.sets[i] = append(r.sets[i], len(r.keys))
	}
	r.keys = append(r.keys, ref)
	r.columns = append(r.columns, r.b.keyColumn(r.grouping, ref, true))
	return r.columns[len(r.columns)-1].Ref()
}

// keyColumn returns the column that holds a key above the aggregation. A column
// of the input passes through, unless there are sets that make it NULL.
func (b *binder) keyColumn(g *grouping, key plan.Expr, inInput bool) plan.Column {
	ref, ok := key.(*plan.Ref)
	switch {
	case !ok:
		return b.ids.Column("key", key.Type())
	case inInput && len(g.sets) == 1:
		return ref.Column
	}
	return b.ids.Column(ref.Name, ref.T)
}

// aggregate groups input, and rewrites all that is computed above to read the groups.
func (b *binder) aggregate(input plan.Node, g *grouping, s *selection) plan.Node {
	lv := b.level
	if lv.readsRecursion && len(lv.aggregates) > 0 {
		b.fail(b.origins[lv.aggregates[0].result.ID].at, pgerror.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
	}
	if len(g.keys)+len(lv.aggregates) == 0 {
		// Nothing depends on the rows, so PostgreSQL does not read them, nor meet their errors.
		input = plan.OneRow()
	}
	input = b.expandSets(input, g.keys)
	has := plan.SetOf(input.Columns()...)
	r := &regrouper{b: b, grouping: g, done: map[plan.Expr]plan.Expr{}}
	for _, key := range g.keys {
		r.columns = append(r.columns, b.keyColumn(g, key, plan.Reads(key).SubsetOf(has)))
	}
	for _, slot := range s.slots(lv) {
		*slot = r.rewrite(*slot)
	}
	for _, direct := range lv.directArgs {
		r.replace(direct)
	}

	p, calls := b.aggregateOperands(input)
	if len(g.sets) > 1 {
		keys := p.columns(g.keys)
		bySet := mapSlice(g.sets, func(set []int) []plan.AggregateCall { return b.callsOfSet(p, calls, g.keys, set) })
		return b.unionOfSets(p.node(), g, keys, r.columns, bySet)
	}
	for i, key := range g.keys {
		if !has.Has(r.columns[i].ID) {
			p.added = append(p.added, plan.Item{Column: r.columns[i], Expr: key})
		}
	}
	above := b.project(&plan.Aggregate{Input: p.node(), Keys: distinct(r.columns), Calls: calls})
	for _, call := range lv.groupings {
		above.added = append(above.added, plan.Item{Column: call.result, Expr: b.mask(g, call, 0)})
	}
	return above.node()
}

// slots returns every expression of a query that is computed after grouping.
func (s *selection) slots(lv *level) []*plan.Expr {
	var slots []*plan.Expr
	add := func(exprs []plan.Expr, keys []sortKey) {
		for i := range exprs {
			slots = append(slots, &exprs[i])
		}
		for i := range keys {
			slots = append(slots, &keys[i].expr)
		}
	}
	for i := range s.targets {
		slots = append(slots, &s.targets[i].expr)
	}
	add(s.distinctOn, s.order)
	for _, w := range lv.windows {
		add(w.partition, w.order)
		for _, call := range w.calls {
			add(call.args, nil)
			slots = append(slots, &call.filter)
		}
	}
	for _, call := range lv.sets {
		if !call.done {
			add(call.args, nil)
		}
	}
	return slices.DeleteFunc(append(slots, &s.having, &s.qualify), func(slot *plan.Expr) bool { return *slot == nil })
}

// unionOfSets computes input once, and aggregates it by each grouping set.
// keys are columns of input, and outputs what they become.
func (b *binder) unionOfSets(input plan.Node, g *grouping, keys, outputs []plan.Column, callsBySet [][]plan.AggregateCall) plan.Node {
	union := &plan.Union{Cols: slices.Clone(outputs)}
	for _, call := range callsBySet[0] {
		union.Cols = append(union.Cols, call.Column)
	}
	for _, call := range b.level.groupings {
		union.Cols = append(union.Cols, call.result)
	}
	with := &plan.With{Key: b.ids.Next(), Name: "grouping sets", Def: input, Body: union, Materialize: true}
	for s, set := range g.sets {
		grouped := &plan.Aggregate{Keys: distinct(mapSlice(set, func(i int) plan.Column { return keys[i] })), Calls: callsBySet[s]}
		shared := &plan.Shared{Key: with.Key, Name: with.Name, From: plan.Operands(grouped).Pick(input.Columns())}
		shared.Cols = b.renumber(shared.From)
		own := func(c plan.Column) plan.Column { return shared.Cols[plan.IndexOf(shared.From, c.ID)] }
		grouped = plan.MapOperands(grouped, own).(*plan.Aggregate)
		grouped.Input = shared

		var exprs []plan.Expr
		for i, key := range keys {
			if slices.Contains(set, i) {
				exprs = append(exprs, own(key).Ref())
			} else {
				exprs = append(exprs, plan.Null(key.T))
			}
		}
		for i := range grouped.Calls {
			call := &grouped.Calls[i]
			call.Column = b.ids.Column(call.Name, call.T)
			exprs = append(exprs, call.Ref())
		}
		for _, call := range b.level.groupings {
			exprs = append(exprs, b.mask(g, call, s))
		}
		p := b.project(grouped)
		union.From = append(union.From, p.columns(exprs))
		union.Inputs = append(union.Inputs, p.node())
	}
	return with
}
