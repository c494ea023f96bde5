package aggregation

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/estimate"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PushBelowJoins aggregates one side of a join before the join, where the calls
// read only that side and few groups are left. The aggregate above the join
// stays, and combines the results: no key is trusted to be unique.
func PushBelowJoins(c *rule.Context, root plan.Node) plan.Node {
	var e *estimate.Estimator
	var visit func(n plan.Node) plan.Node
	visit = func(n plan.Node) plan.Node {
		if over, ok := overJoin(n); ok {
			if e == nil {
				e = estimate.New(c, root)
			}
			n = over.push(e)
		}
		return plan.MapInputs(n, visit)
	}
	return visit(root)
}

// aggregateOverJoin is an aggregate, a join, and the projections between them.
type aggregateOverJoin struct {
	*plan.Aggregate
	join *plan.Join
	// definitions has the columns that those projections compute, in terms of the join's.
	definitions map[plan.ColumnID]plan.Expr
}

// maxProjections keeps definitions small, which can double with each projection.
const maxProjections = 4

func overJoin(n plan.Node) (o aggregateOverJoin, ok bool) {
	o.Aggregate, ok = n.(*plan.Aggregate)
	if !ok || !allHaveSteps(o.Calls) {
		return o, false
	}
	var projections []*plan.Project
	for n = o.Input; len(projections) < maxProjections; n = projections[len(projections)-1].Input {
		p, ok := n.(*plan.Project)
		if !ok {
			break
		}
		projections = append(projections, p)
	}
	o.join, ok = n.(*plan.Join)
	if !ok || o.join.Kind > plan.LeftJoin || o.join.Lateral || slices.ContainsFunc(o.join.On, plan.IsVolatile) {
		return o, false
	}
	o.definitions = map[plan.ColumnID]plan.Expr{}
	for _, p := range slices.Backward(projections) {
		for _, item := range p.Items {
			if plan.IsVolatile(item.Expr) {
				return o, false
			}
			o.definitions[item.ID] = plan.Substitute(item.Expr, o.definitions)
		}
	}
	return o, true
}

func (o aggregateOverJoin) definition(c plan.Column) plan.Expr {
	return plan.Substitute(c.Ref(), o.definitions)
}

// choiceOf recognises a call of CASE WHEN c THEN x END, where only x reads the side whose columns
// are own. The choice can then be made among the results for that side's groups.
func (o aggregateOverJoin) choiceOf(call plan.AggregateCall, own plan.ColumnSet) *plan.Case {
	if len(call.Args) != 1 {
		return nil
	}
	choice, ok := o.definition(call.Args[0]).(*plan.Case)
	if !ok || len(choice.Whens) != 1 || plan.Reads(choice.Whens[0].Cond).Intersects(own) ||
		!choice.Whens[0].Result.Type().Interchangeable(choice.T) {
		return nil
	}
	otherwise, ok := choice.Else.(*plan.Const)
	addsZero := ok && call.Func.Name == "sum" && otherwise.Value == types.Value{} &&
		otherwise.T.Layout() != types.LayoutBytes
	if !ok || !otherwise.Value.Null && !addsZero {
		return nil
	}
	return choice
}

// choosing returns a choice as it is made among the results of a first step.
func choosing(choice *plan.Case, results plan.Column) plan.Expr {
	var otherwise plan.Expr = plan.Null(results.T)
	if !choice.Else.(*plan.Const).Value.Null {
		otherwise = &plan.Cast{Arg: choice.Else, T: results.T}
	}
	when := plan.When{Cond: choice.Whens[0].Cond, Result: results.Ref()}
	return &plan.Case{Whens: []plan.When{when}, Else: otherwise, T: results.T}
}

// columnFor returns a column whose definition is e.
func (o aggregateOverJoin) columnFor(c *rule.Context, e plan.Expr) plan.Column {
	if ref, ok := e.(*plan.Ref); ok {
		return ref.Column
	}
	column := c.IDs.Column("", e.Type())
	o.definitions[column.ID] = e
	return column
}

// push returns the aggregate in two steps if that is cheaper, and otherwise as it is.
func (o aggregateOverJoin) push(e *estimate.Estimator) plan.Node {
	join := *o.join
	side := &join.Left
	if e.Rows(join.Right) > e.Rows(join.Left) {
		side = &join.Right
	}
	rows, own := e.Rows(*side), rule.Outputs(*side)
	// The rows with which a left join pads its right side are not there to be aggregated.
	padded := join.Kind == plan.LeftJoin && side == &join.Right
	var early, late []plan.Item
	// lower reports whether a column can be computed before the join, and arranges for that.
	lower := func(c plan.Column) bool {
		expr := o.definition(c)
		if own.Has(c.ID) || slices.ContainsFunc(early, func(it plan.Item) bool { return it.ID == c.ID }) {
			return true
		}
		if !plan.Reads(expr).SubsetOf(own) || !e.IsHarmless(expr) || padded && !rule.NullWith(expr, own) {
			return false
		}
		early = append(early, plan.Item{Column: c, Expr: expr})
		return true
	}

	first, second := &plan.Aggregate{}, &plan.Aggregate{Keys: o.Keys}
	pivots := 0
	for _, call := range o.Calls {
		choice := o.choiceOf(call, own)
		if choice != nil {
			pivots++
			call.Args = []plan.Column{o.columnFor(e.Context, choice.Whens[0].Result)}
		}
		filter := call.Filter
		if filter.ID != 0 && !plan.Reads(o.definition(filter)).Intersects(own) {
			call.Filter = plan.Column{}
		}
		if padded && len(call.Args) == 0 ||
			slices.ContainsFunc(call.Args, func(arg plan.Column) bool { return !lower(arg) }) ||
			call.Filter.ID != 0 && !lower(call.Filter) {
			return o.Aggregate
		}
		step := firstStep(e.Context, call)
		if i := indexOfCall(first.Calls, call); i >= 0 {
			step = first.Calls[i]
		} else {
			first.Calls = append(first.Calls, step)
		}
		results := step.Column
		if choice != nil {
			results = e.IDs.Column(step.Name, step.T)
			late = append(late, plan.Item{Column: results, Expr: choosing(choice, step.Column)})
		}
		combined := secondStep(e.Context, call, results)
		if filter.ID != call.Filter.ID {
			pivots++
			combined.Filter = e.IDs.Column(filter.Name, filter.T)
			late = append(late, plan.Item{Column: combined.Filter, Expr: o.definition(filter)})
		}
		second.Calls = append(second.Calls, combined)
	}
	keys := plan.Reads(join.On...)
	for _, key := range o.Keys {
		if item := (plan.Item{Column: key, Expr: o.definition(key)}); lower(key) {
			keys.Add(key.ID)
		} else if !item.Kept() {
			late, keys = append(late, item), keys.Union(plan.Reads(item.Expr))
		}
	}
	first.Input = rule.Extend(*side, early...)
	first.Keys = keys.Pick(first.Input.Columns())
	if len(first.Keys) == 0 || slices.ContainsFunc(first.Keys, rule.HasVariants) {
		return o.Aggregate
	}

	kept := e.Rows(first) / rows
	later := joinCost + pivotCost*float64(pivots) + groupingCost(o.Keys, e.Rows(o.Aggregate))
	if !mayReorder(o.Calls, rows) || groupingCost(first.Keys, e.Rows(first))+kept*(groupCost+later) > worthwhile*later {
		return o.Aggregate
	}
	*side, join.Estimate = first, join.Estimate*kept
	second.Input = rule.Extend(&join, late...)
	return second
}

// Costs are for one row, in units of a join's.
const (
	joinCost = 1.0
	// pivotCost is for a CASE or a FILTER.
	pivotCost = 0.5
	// groupCost is for making a group, and passing it on.
	groupCost = 2.0
	// worthwhile is the share of the cost that must be undercut, since estimates err.
	worthwhile = 0.75
)

func groupingCost(keys []plan.Column, groups float64) (cost float64) {
	const (
		perNumber, perString = 0.5, 2.0
		cachedGroups         = 1 << 18
		cacheMiss            = 4.0
	)
	for _, key := range keys {
		if key.T.Layout() == types.LayoutBytes {
			cost += perString
		} else {
			cost += perNumber
		}
	}
	if groups > cachedGroups {
		cost += cacheMiss
	}
	return cost
}
