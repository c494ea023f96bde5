package estimate

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

func (e *Estimator) joinRows(j *plan.Join) float64 {
	if j.Estimate > 0 {
		return j.Estimate // from ordering the joins, which saw all their conditions at once
	}
	if j.Kind == plan.InnerJoin {
		return e.Rows(j.Left) * e.Rows(j.Right) * e.pairShare(j)
	}
	rows := e.Rows(j.Left) * e.Fanout(j)
	if j.Kind == plan.FullJoin {
		return max(rows, e.Rows(j.Right))
	}
	return rows
}

// Fanout returns the rows that a join other than an inner one yields for each left row.
func (e *Estimator) Fanout(j *plan.Join) float64 {
	const minUnmatched = 0.1
	switch matches := e.Rows(j.Right) * e.pairShare(j); j.Kind {
	case plan.SemiJoin:
		return min(matches, 1)
	case plan.AntiJoin:
		return max(1-matches, minUnmatched)
	case plan.LeftJoin, plan.FullJoin:
		return max(matches, 1)
	}
	return 1
}

// pairShare returns the share of all pairs of rows that match.
func (e *Estimator) pairShare(j *plan.Join) float64 {
	left, right := rule.Outputs(j.Left), rule.Outputs(j.Right)
	share, combinations, largest, ceiling := 1.0, 1.0, 1.0, maxRows
	var compared []plan.Column
	shares := e.Shares(j.On)
	for i, cond := range j.On {
		equal, ok := rule.Equality(cond, left, right)
		if !ok {
			share *= shares[i]
			continue
		}
		a, b := e.DistinctOf(equal.Left), e.DistinctOf(equal.Right)
		values := max(e.Domain(equal.Left, equal.Right), min(a, e.Rows(j.Left)), min(b, e.Rows(j.Right)))
		combinations, largest = combinations*values, max(largest, values)
		plan.EachRef(equal, func(c plan.Column) {
			ceiling = min(ceiling, e.TableRows(c))
			compared = append(compared, c)
		})
	}
	return share / Combinations(combinations, largest, max(ceiling, e.KeyRows(compared)))
}

// Combinations returns how many different values a key of several columns takes,
// given the product and the largest of their own counts. The columns of such a
// key are rarely independent: together they identify a row of a table, which
// is taken to be the smaller one unless they are a unique key of the other.
func Combinations(product, largest, tableRows float64) float64 {
	return max(min(product, tableRows), largest)
}
