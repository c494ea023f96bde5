// Package aggregation holds the rules that rearrange aggregates.
//
// Most rest on one fact: sum, count, min, max and a few others can be computed
// over fine groups first, and those results combined into the coarser groups
// that were asked for (steps.go). Grouping sets are so computed from each other
// (sets.go), an aggregate moves below a join (joins.go), and a plain call goes along
// with the grouping that finds DISTINCT values (distinct.go).
package aggregation

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// combiners names, for each aggregate that can be computed in steps, the one
// that combines its results. The empty name stands for the aggregate itself.
var combiners = map[string]string{
	"sum": "total of sums", "count": "total of counts", "count_if": "total of counts",
	"total of sums": "", "total of counts": "", "min": "", "max": "", "bool_and": "", "bool_or": "", "every": "",
}

func hasSteps(call plan.AggregateCall) bool {
	_, ok := combiners[call.Func.Name]
	return ok && call.Func.Aggregate.State != nil && !call.Distinct && len(call.OrderBy) == 0 &&
		(call.Func.Name != "sum" || !call.T.Is(types.KindInterval))
}

func allHaveSteps(calls []plan.AggregateCall) bool {
	return !slices.ContainsFunc(calls, func(call plan.AggregateCall) bool { return !hasSteps(call) })
}

// firstStep returns call with a new column, for the fine groups.
func firstStep(c *rule.Context, call plan.AggregateCall) plan.AggregateCall {
	call.Column = c.IDs.Column(call.Name, call.T)
	return call
}

// secondStep returns the call that makes the column of call from its results for finer groups.
func secondStep(c *rule.Context, call plan.AggregateCall, results plan.Column) plan.AggregateCall {
	combiner := call.Func
	if name := combiners[call.Func.Name]; name != "" {
		combiner = c.Env.Functions.Named(name)[0]
	}
	return plan.AggregateCall{Column: call.Column, Func: combiner, Args: []plan.Column{results}}
}

// manyRows is the number from which rows are added up on several threads, in no fixed order.
const manyRows = 100_000

// mayReorder reports whether the calls may add up so many rows in another order.
// That changes the last bits of a float, which are PostgreSQL's on a small input.
func mayReorder(calls []plan.AggregateCall, rows float64) bool {
	return rows >= manyRows || !slices.ContainsFunc(calls, func(call plan.AggregateCall) bool {
		return call.Func.Name == "sum" && call.T.Layout() == types.LayoutFloat64
	})
}

// read returns a new reader of the given columns of a With, and its column for each of them.
func read(c *rule.Context, with *plan.With, columns []plan.Column) (*plan.Shared, func(plan.Column) plan.Column) {
	shared := &plan.Shared{Key: with.Key, Name: with.Name, From: columns}
	for _, column := range columns {
		shared.Cols = append(shared.Cols, c.IDs.Column(column.Name, column.T))
	}
	return shared, func(column plan.Column) plan.Column { return shared.Cols[plan.IndexOf(columns, column.ID)] }
}
