package subquery

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// push returns a plan that reads no outer column and yields the rows of n for
// every value of the domain, with that value in the columns copies.
func (d *dependent) push(n plan.Node) (_ plan.Node, copies []plan.Column) {
	if !readsAny(n, d.outerSet) {
		return d.pushIntoIndependent(n)
	}
	switch n := plan.Copy(n).(type) {
	case *plan.Filter:
		return d.pushIntoFilter(n)
	case *plan.Project:
		n.Input, copies = d.push(n.Input)
		n.Items = append(plan.Keep(missing(copies, n.Columns())...), n.Items...)
		return d.substitute(n, copies), copies
	case *plan.Sort:
		n.Input, copies = d.push(n.Input)
		return n, copies
	case *plan.Barrier:
		n.Input, copies = d.push(n.Input)
		return n, copies
	case *plan.Unnest:
		n.Input, copies = d.push(n.Input)
		return n, copies
	case *plan.Window:
		n.Input, copies = d.push(n.Input)
		n.PartitionBy = append(missing(d.identifying(copies), n.PartitionBy), n.PartitionBy...)
		return n, copies
	case *plan.Aggregate:
		return d.pushIntoAggregate(n)
	case *plan.Limit:
		return d.pushIntoLimit(n)
	case *plan.Join:
		return d.pushIntoJoin(n)
	case *plan.Union:
		return d.pushIntoUnion(n)
	case *plan.Values:
		return d.push(asUnion(d.Context, n))
	case *plan.With:
		if !readsAny(n.Def, d.outerSet) {
			n.Body, copies = d.push(n.Body)
			return n, copies
		}
	}
	d.stuck = true
	return n, d.outer
}

// missing returns those of columns that have lacks.
func missing(columns, have []plan.Column) []plan.Column {
	return plan.SetOf(columns...).Minus(plan.SetOf(have...)).Pick(columns)
}

func (d *dependent) pushIntoIndependent(n plan.Node) (plan.Node, []plan.Column) {
	// A join would lose the order, which an aggregate above may depend on.
	d.stuck = d.stuck || plan.IsOrdered(n)
	domain, copies := d.domain()
	if d.batched && isOneRow(n) && len(n.Columns()) == 0 {
		return domain, copies
	}
	return &plan.Join{Left: n, Right: domain}, copies
}

func (d *dependent) pushIntoFilter(n *plan.Filter) (plan.Node, []plan.Column) {
	if d.harmless && !readsAny(n.Input, d.outerSet) {
		if filtered, copies, ok := d.equalInner(n.Input, n.Conds); ok {
			return filtered, copies
		}
	}
	input, copies := d.push(n.Input)
	risky, safe := rule.Split(n.Conds, d.CanFail)
	input = d.substitute(rule.Where(input, safe...), copies)
	if len(risky) == 0 {
		return input, copies
	}
	// As a column, these cannot be pushed below the join with the domain, to rows
	// that no outer row asks for.
	input, passes := d.Compute(input, "passes", plan.Substitute(plan.AllOf(risky), d.definitions(copies)))
	return rule.Where(input, passes.Ref()), copies
}

func (d *dependent) pushIntoAggregate(n *plan.Aggregate) (plan.Node, []plan.Column) {
	grouped, copies, items := d.groupByDomain(n)
	if len(n.Keys) > 0 && !d.batched {
		return grouped, copies
	}
	domain, all := d.domain()
	on := sameValues(d.identifying(all), d.identifying(copies))
	if len(n.Keys) > 0 {
		return &plan.Join{Left: grouped, Right: domain, On: on}, all
	}
	joined := &plan.Join{Kind: plan.LeftJoin, Left: domain, Right: grouped, On: on}
	return &plan.Project{Input: joined, Items: append(plan.Keep(all...), items...)}, all
}

// groupByDomain returns n with the outer values among its keys. If n had none,
// items give its results above an outer join that may have found no group.
func (d *dependent) groupByDomain(n *plan.Aggregate) (_ plan.Node, copies []plan.Column, items []plan.Item) {
	input, copies := d.push(n.Input)
	grouped := &plan.Aggregate{
		Input: input, Keys: append(missing(d.identifying(copies), n.Keys), n.Keys...), Calls: slices.Clone(n.Calls),
	}
	if len(n.Keys) > 0 {
		return grouped, copies, nil
	}
	for i, call := range n.Calls {
		item := plan.Item{Column: call.Column, Expr: call.Ref()}
		if empty := d.resultOfNoRows(call); !empty.Null {
			grouped.Calls[i].Column = d.IDs.Column(call.Name, call.T)
			item.Expr = &plan.Coalesce{
				T: call.T, Args: []plan.Expr{grouped.Calls[i].Ref(), &plan.Const{T: call.T, Value: empty}},
			}
		}
		items = append(items, item)
	}
	return grouped, copies, items
}

func (d *dependent) resultOfNoRows(call plan.AggregateCall) types.Value {
	account := memory.NewPool(math.MaxInt64).Open()
	defer account.Close()
	accumulator := call.Func.Aggregate.New(&function.Call{
		Context: d, Env: d.Env, Memory: account, Args: plan.TypesOf(call.Args), Result: call.T,
	})
	result := vector.New(call.T)
	result.Reset(1)
	if accumulator.Grow(1) != nil || accumulator.Result(0, result) != nil {
		d.stuck = true
		return types.Null
	}
	return result.Value(0).Clone()
}

// pushIntoLimit numbers the rows for each outer value, and keeps a range of the numbers.
func (d *dependent) pushIntoLimit(n *plan.Limit) (plan.Node, []plan.Column) {
	// What can fail must not be computed for the rows beyond the limit.
	canFail := func(it plan.Item) bool { return d.CanFail(it.Expr) }
	if p, ok := n.Input.(*plan.Project); ok && slices.ContainsFunc(p.Items, canFail) {
		n.Input = p.Input
		return d.push(&plan.Project{Input: n, Items: p.Items})
	}
	count, hasCount := rule.RowCount(n.Count)
	offset, hasOffset := rule.RowCount(n.Offset)
	input, order, ok := exposeOrder(n.Input)
	if !ok || hasCount != (n.Count != nil) || hasOffset != (n.Offset != nil) || max(count, offset) > math.MaxInt32 {
		d.stuck = true
		return n, d.outer
	}
	input, copies := d.push(input)
	number := plan.WindowCall{
		Column: d.IDs.Column("row_number", types.Int8),
		Func:   d.Env.Functions.Named("row_number")[0],
		Frame:  plan.DefaultFrame,
	}
	conds := []plan.Expr{&plan.Compare{Op: plan.Gt, Left: number.Ref(), Right: plan.Int8(offset)}}
	if hasCount {
		conds = append(conds, &plan.Compare{Op: plan.Le, Left: number.Ref(), Right: plan.Int8(offset + count)})
	}
	numbered := &plan.Window{
		Input: input, PartitionBy: d.identifying(copies), OrderBy: order, Calls: []plan.WindowCall{number},
	}
	limited := rule.Where(numbered, conds...)
	if len(order) > 0 && (!hasCount || count > 1) {
		limited = &plan.Sort{Input: limited, Keys: []plan.SortKey{{Column: number.Column}}}
	}
	return limited, copies
}

// exposeOrder returns n without the sort that orders it and with that sort's
// keys among its columns.
func exposeOrder(n plan.Node) (unsorted plan.Node, order []plan.SortKey, ok bool) {
	switch n := n.(type) {
	case *plan.Sort:
		return n.Input, n.Keys, true
	case *plan.Project:
		unsorted, order, ok = exposeOrder(n.Input)
		var keys []plan.Column
		for _, key := range order {
			keys = append(keys, key.Column)
		}
		items := append(plan.Keep(missing(keys, n.Columns())...), n.Items...)
		return &plan.Project{Input: unsorted, Items: items}, order, ok
	}
	return n, nil, !plan.IsOrdered(n)
}

func (d *dependent) pushIntoUnion(n *plan.Union) (plan.Node, []plan.Column) {
	copies := make([]plan.Column, len(d.outer))
	for i, c := range d.outer {
		copies[i] = d.IDs.Column(c.Name, c.T)
	}
	n.Cols, n.From = slices.Concat(n.Cols, copies), slices.Clone(n.From)
	for i, input := range n.Inputs {
		var own []plan.Column
		n.Inputs[i], own = d.push(input)
		n.From[i] = slices.Concat(n.From[i], own)
	}
	return n, copies
}

func (d *dependent) pushIntoJoin(n *plan.Join) (plan.Node, []plan.Column) {
	var copies, rightCopies []plan.Column
	rightDepends := readsAny(n.Right, d.outerSet)
	// The right rows of an as-of join cannot be sorted by what the left ones bring.
	d.stuck = d.stuck || plan.Reads(n.AsOf.Right).Intersects(d.outerSet)
	if n.Kind == plan.InnerJoin && !n.Lateral && rightDepends && !readsAny(n.Left, d.outerSet) {
		n.Left, n.Right, rightDepends = n.Right, n.Left, false
	}
	n.Left, copies = d.push(n.Left)
	switch {
	case n.Lateral:
		n.Right = plan.RewriteExprs(n.Right, plan.Substituter(d.definitions(copies)))
	case rightDepends || n.Kind == plan.FullJoin:
		n.Right, rightCopies = d.push(n.Right)
		n.On = append(sameValues(d.identifying(copies), d.identifying(rightCopies)), n.On...)
	}
	joined := d.substitute(n, copies)
	if n.Kind != plan.FullJoin {
		return joined, copies
	}
	either := make([]plan.Column, len(copies))
	for i, c := range copies {
		joined, either[i] = d.Compute(joined, c.Name, &plan.Coalesce{
			T: c.T, Args: []plan.Expr{c.Ref(), rightCopies[i].Ref()},
		})
	}
	return joined, either
}
