// Package estimate guesses how many rows the parts of a plan yield.
//
// It needs no ANALYZE. A scan's filters are run on the table's sample, which
// copes with patterns and with correlated columns. Joins and groupings are
// reckoned from the number of distinct values in each column.
package estimate

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// Estimator remembers its answers, so one should serve a whole rule.
type Estimator struct {
	*rule.Context
	rows map[plan.Node]float64
	// origins has the node that defines each column met so far.
	origins  map[plan.ColumnID]plan.Node
	distinct map[plan.ColumnID]float64
	shared   map[int32]plan.Node
}

// New returns an estimator for some plans, and for others made of their parts.
func New(c *rule.Context, roots ...plan.Node) *Estimator {
	e := &Estimator{
		Context: c, rows: map[plan.Node]float64{}, origins: map[plan.ColumnID]plan.Node{},
		distinct: map[plan.ColumnID]float64{}, shared: map[int32]plan.Node{},
	}
	note := func(n plan.Node) {
		plan.EachDefined(n, func(c plan.Column) { e.origins[c.ID] = n })
		switch n := n.(type) {
		case *plan.With:
			e.shared[n.Key] = n.Def
		case *plan.Recursive:
			e.shared[n.Key] = n.Seed
		}
	}
	for _, root := range roots {
		plan.Walk(root, note)
	}
	return e
}

// Guesses for what nothing is known about.
const (
	rowsPerSet      = 100
	unknownRows     = 1000
	recursionRounds = 10
	maxRows         = 1e18
)

// Rows returns the rows that n is expected to yield, which is at least 1.
func (e *Estimator) Rows(n plan.Node) float64 {
	rows, ok := e.rows[n]
	if !ok {
		rows = min(max(e.compute(n), 1), maxRows)
		e.rows[n] = rows
	}
	return rows
}

func (e *Estimator) compute(n plan.Node) float64 {
	switch n := n.(type) {
	case *plan.Scan:
		if len(n.Conds) > 0 && rule.IsDistinctOn(n, plan.ColumnSet{}) {
			return 1 // The filters fix a whole key.
		}
		return n.Table.Rows() * sampledShare(n.Sample) * e.scanSelectivity(n, n.Conds)
	case *plan.Values:
		return float64(len(n.Rows))
	case *plan.Filter:
		return e.Rows(n.Input) * e.Selectivity(n.Conds...)
	case *plan.Join:
		return e.joinRows(n)
	case *plan.Aggregate:
		return min(e.groups(n.Keys), e.Rows(n.Input))
	case *plan.Sort:
		if n.Limit > 0 {
			return min(float64(n.Limit), e.Rows(n.Input))
		}
	case *plan.Limit:
		if count, ok := rule.RowCount(n.Count); ok {
			return min(float64(count), e.Rows(n.Input))
		}
	case *plan.Union:
		sum := 0.0
		for _, input := range n.Inputs {
			sum += e.Rows(input)
		}
		return sum
	case *plan.Unnest:
		return e.Rows(n.Input) * e.setRows(n.Calls[0])
	case *plan.With:
		return e.Rows(n.Body)
	case *plan.Shared:
		// The With may lie outside the plans that the estimator was given.
		if def := e.shared[n.Key]; def != nil {
			return e.Rows(def)
		}
		return unknownRows
	case *plan.Recursive:
		return e.Rows(n.Seed) + recursionRounds*e.Rows(n.Step)
	case *plan.Custom:
		if n.Rows > 0 {
			return n.Rows
		}
	case *plan.Write:
		if len(n.Pass) == 0 {
			return 1
		}
	}
	// For want of a better guess, a node yields as many rows as its largest input.
	largest := 0.0
	for _, input := range plan.Inputs(n) {
		largest = max(largest, e.Rows(input))
	}
	return largest
}

// sampledShare returns the fraction of rows that a sample keeps, or 1 if that is not known.
func sampledShare(sample plan.Sample) float64 {
	if c, ok := sample.Percentage.(*plan.Const); ok && !c.Value.Null && c.Value.Float() < 100 {
		return c.Value.Float() / 100
	}
	return 1
}

// groups returns the combinations of keys. Those of one table have no more than its rows.
func (e *Estimator) groups(keys []plan.Column) float64 {
	groups := 1.0
	for len(keys) > 0 {
		origin, combinations := e.origins[keys[0].ID], 1.0
		var together []plan.Column
		together, keys = rule.Split(keys, func(c plan.Column) bool { return e.origins[c.ID] == origin })
		for _, key := range together {
			combinations *= e.Distinct(key)
		}
		if scan, ok := origin.(*plan.Scan); ok && rule.KeyAmong(scan, plan.SetOf(together...), false) != nil {
			combinations = max(combinations, e.Rows(scan))
		}
		groups *= min(combinations, e.TableRows(together[0]))
	}
	return groups
}

// setRows takes two or three constant integers for the bounds and step of a series.
func (e *Estimator) setRows(call plan.SetCall) float64 {
	var args []float64
	for _, arg := range call.Args {
		c, ok := e.definition(arg).(*plan.Const)
		if !ok || !c.T.IsInteger() {
			return rowsPerSet
		}
		args = append(args, float64(c.Value.N))
	}
	args = append(args, 1)
	if len(args) < 3 || args[2] == 0 {
		return rowsPerSet
	}
	return (args[1]-args[0])/args[2] + 1
}

// definition returns the expression that computes a column, or nil.
func (e *Estimator) definition(c plan.Column) plan.Expr {
	if p, ok := e.origins[c.ID].(*plan.Project); ok {
		return p.Items[plan.IndexOf(p.Columns(), c.ID)].Expr
	}
	return nil
}

// Distinct returns the number of different values in a column where it is
// made. Filters on other columns are taken to leave that number alone.
func (e *Estimator) Distinct(c plan.Column) float64 {
	distinct, ok := e.distinct[c.ID]
	if !ok {
		e.distinct[c.ID] = defaultDistinct // ends the cycle through a recursive query
		distinct = max(e.computeDistinct(c), 1)
		e.distinct[c.ID] = distinct
	}
	return distinct
}

const defaultDistinct = 200

func (e *Estimator) computeDistinct(c plan.Column) float64 {
	switch n := e.origins[c.ID].(type) {
	case nil:
		return defaultDistinct
	case *plan.Scan:
		distinct := e.stats(n, c).Distinct
		if distinct == 0 || rule.KeyAmong(n, plan.SetOf(c), false) != nil {
			distinct = n.Table.Rows()
		}
		own, _ := rule.Split(n.Conds, func(cond plan.Expr) bool { return plan.Reads(cond).SubsetOf(plan.SetOf(c)) })
		return distinct * e.scanSelectivity(n, own)
	case *plan.Project:
		return min(e.DistinctOf(e.definition(c)), e.Rows(n))
	case *plan.Shared:
		return e.Distinct(n.From[plan.IndexOf(n.Cols, c.ID)])
	case *plan.Union:
		most := float64(len(n.From))
		for _, from := range n.From {
			most = max(most, e.Distinct(from[plan.IndexOf(n.Cols, c.ID)]))
		}
		return most
	case *plan.Window:
		// A call with no arguments counts or ranks the rows of a partition.
		if slices.ContainsFunc(n.Calls, func(call plan.WindowCall) bool { return call.ID == c.ID && len(call.Args) == 0 }) {
			return e.Rows(n) / e.groups(n.PartitionBy)
		}
		return e.Rows(n)
	default:
		return e.Rows(n)
	}
}

// Domain returns the number of values that some equal columns are drawn from. That
// is as many as the narrowest of them spans: a table of weekly figures has few
// dates, but they are spread over all the days between its first and its last.
func (e *Estimator) Domain(columns ...plan.Expr) float64 {
	narrowest, most := maxRows, 1.0
	for _, c := range columns {
		narrowest, most = min(narrowest, e.span(c)), max(most, e.DistinctOf(c))
	}
	return min(narrowest, most)
}

func (e *Estimator) span(expr plan.Expr) float64 {
	distinct := e.DistinctOf(expr)
	if ref, ok := expr.(*plan.Ref); ok && (ref.T.IsInteger() || ref.T.Is(types.KindDate)) {
		if scan, ok := e.origins[ref.ID].(*plan.Scan); ok {
			if stats := e.stats(scan, ref.Column); stats.HasRange && stats.Distinct > 0 {
				return distinct * max((float64(stats.Max.N)-float64(stats.Min.N)+1)/stats.Distinct, 1)
			}
		}
	}
	return distinct
}

// DistinctOf is Distinct for an expression.
func (e *Estimator) DistinctOf(expr plan.Expr) float64 {
	distinct := 1.0
	plan.EachRef(expr, func(c plan.Column) { distinct = max(distinct, e.Distinct(c)) })
	return distinct
}

// TableRows returns the rows of the table that a column comes from, before any filter.
func (e *Estimator) TableRows(c plan.Column) float64 {
	switch n := e.origins[c.ID].(type) {
	case nil:
		return maxRows
	case *plan.Scan:
		return max(n.Table.Rows(), 1)
	default:
		return e.Rows(n)
	}
}

// KeyRows returns the rows of the largest table that has a unique key among some columns, or 0.
func (e *Estimator) KeyRows(columns []plan.Column) (rows float64) {
	among := plan.SetOf(columns...)
	for _, c := range columns {
		if scan, ok := e.origins[c.ID].(*plan.Scan); ok && rule.KeyAmong(scan, among, true) != nil {
			rows = max(rows, scan.Table.Rows())
		}
	}
	return rows
}

func (e *Estimator) stats(n *plan.Scan, c plan.Column) plan.FieldStats {
	return n.Table.Stats(e, n.Fields[plan.IndexOf(n.Cols, c.ID)])
}
