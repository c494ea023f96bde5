package estimate

import (
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// The shares of rows that pass conditions about which nothing is known.
const (
	rangeShare   = 0.3
	nullShare    = 0.05
	unknownShare = 0.25
)

// Selectivity returns the share of rows expected to pass all of conds, judging
// by their form.
func (e *Estimator) Selectivity(conds ...plan.Expr) float64 {
	share := 1.0
	for _, own := range e.Shares(conds) {
		share *= own
	}
	return share
}

// Shares returns the share of rows that each of conds passes, of those that the others do.
func (e *Estimator) Shares(conds []plan.Expr) []float64 {
	// A table of periods or bands has about one for any value, and seldom more than a few.
	const matchingRanges = 4
	shares := make([]float64, len(conds))
	for i, cond := range conds {
		shares[i] = e.share(cond)
		if i == 0 {
			continue
		}
		if low, high, ok := boundsOfOneValue(conds[i-1], cond); ok {
			ranges := max(e.DistinctOf(low), e.DistinctOf(high))
			shares[i] = min(shares[i], matchingRanges/ranges/rangeShare)
		}
	}
	return shares
}

// boundsOfOneValue recognises two inequalities that put a value between two others, neither a constant.
func boundsOfOneValue(first, second plan.Expr) (low, high plan.Expr, ok bool) {
	sides := func(cond plan.Expr) (lesser, greater plan.Expr) {
		c, ok := cond.(*plan.Compare)
		switch {
		case !ok || !c.Op.IsInequality() || plan.Reads(c.Left).Empty() || plan.Reads(c.Right).Empty():
			return nil, nil
		case c.Op == plan.Lt || c.Op == plan.Le:
			return c.Left, c.Right
		}
		return c.Right, c.Left
	}
	a, b := sides(first)
	if a == nil {
		return nil, nil, false
	}
	c, d := sides(second)
	if plan.Equal(b, c) {
		return a, d, true
	}
	return c, b, plan.Equal(d, a)
}

func (e *Estimator) share(cond plan.Expr) float64 {
	switch c := cond.(type) {
	case *plan.And:
		return e.Selectivity(c.Args...)
	case *plan.Or:
		none := 1.0
		for _, arg := range c.Args {
			none *= 1 - e.share(arg)
		}
		return 1 - none
	case *plan.Not:
		return max(1-e.share(c.Arg), nullShare)
	case *plan.IsNull:
		return nullShare
	case *plan.InList:
		return min(float64(len(c.Values))/e.DistinctOf(c.Arg), 1)
	case *plan.Compare:
		equal := 1 / max(e.DistinctOf(c.Left), e.DistinctOf(c.Right))
		switch c.Op {
		case plan.Eq, plan.NotDistinct:
			return equal
		case plan.Ne, plan.Distinct:
			return max(1-equal, nullShare)
		}
		return rangeShare
	}
	return unknownShare
}

// fewHits is the number of sampled rows below which the sample gives only an upper bound.
const fewHits = 3

// scanSelectivity returns the share of a table's rows that pass conds.
func (e *Estimator) scanSelectivity(n *plan.Scan, conds []plan.Expr) float64 {
	own := plan.SetOf(n.Cols...)
	testable, others := rule.Split(conds, func(cond plan.Expr) bool {
		return plan.Reads(cond).SubsetOf(own) && !plan.IsVolatile(cond)
	})
	hits, sampled := e.testSample(n, testable)
	if sampled == 0 {
		return e.guessFromTable(n, conds)
	}
	share := hits / sampled
	if hits < fewHits {
		share = min((hits+0.5)/sampled, max(share, e.guessFromTable(n, testable)))
	}
	return share * e.guessFromTable(n, others)
}

// guessFromTable is Selectivity, with the distinct values of the unfiltered table.
func (e *Estimator) guessFromTable(n *plan.Scan, conds []plan.Expr) float64 {
	unfiltered := &plan.Scan{Table: n.Table, Cols: n.Cols, Fields: n.Fields}
	if len(conds) == 0 {
		return 1
	}
	guesser := New(e.Context, unfiltered)
	// To take every value for unique suits a join, but would make any filter leave one row.
	if n.Table.Traits().Unmeasured {
		for _, c := range n.Cols {
			guesser.distinct[c.ID] = min(defaultDistinct, max(n.Table.Rows(), 1))
		}
	}
	return guesser.Selectivity(conds...)
}

// testSample returns how many rows of the sample pass conds, and how many it has.
func (e *Estimator) testSample(n *plan.Scan, conds []plan.Expr) (hits, sampled float64) {
	columns := plan.Reads(conds...).Pick(n.Cols)
	var sample vector.Batch
	for _, c := range columns {
		values := e.stats(n, c).Sample
		// The elements of a list are not sampled along with their parents.
		if values == nil || len(sample.Columns) > 0 && values.Len() != sample.Rows {
			return 0, 0
		}
		sample.Rows, sample.Columns = values.Len(), append(sample.Columns, values)
	}
	if sample.Rows == 0 {
		return 0, 0
	}
	predicate, err := eval.NewPredicate(eval.Scope{Context: e, Env: e.Env, Input: columns}, conds)
	if err != nil {
		return 0, 0
	}
	passed, err := predicate.Select(&sample)
	if err != nil {
		return 0, 0
	}
	return float64(len(passed)), float64(sample.Rows)
}
