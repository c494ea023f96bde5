package eval

import (
	"math"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Predicate finds the rows for which a condition is true.
type Predicate interface {
	// Select returns those rows of b in ascending order. The result is read-only,
	// and valid until the next call.
	Select(b *vector.Batch) ([]int32, error)
}

// NewPredicate compiles the conjunction of conds for one thread.
func NewPredicate(scope Scope, conds []plan.Expr) (Predicate, error) {
	c := newCompiler(scope)
	p, err := c.compilePredicate(plan.AllOf(conds))
	return countedPredicate{p, c.large}, err
}

func (c *compiler) compilePredicate(e plan.Expr) (Predicate, error) {
	if column, r, ok := intRangeOf(e); ok {
		position, err := c.position(column)
		return &rangePredicate{position: position, intRange: r}, err
	}
	and, isAnd := e.(*plan.And)
	if _, single := c.dictionaryColumn(e); !isAnd || single {
		n, err := c.compile(e)
		return &valuePredicate{node: n}, err
	}
	p := &andPredicate{}
	for _, term := range pairRanges(and.Args) {
		g, err := c.compileGuard(term)
		if err != nil {
			return nil, err
		}
		p.terms = append(p.terms, g)
	}
	return p, nil
}

// pairRanges joins neighbouring terms that bound the same column.
func pairRanges(terms []plan.Expr) []plan.Expr {
	paired := []plan.Expr{terms[0]}
	for _, term := range terms[1:] {
		last := &paired[len(paired)-1]
		both := &plan.And{Args: []plan.Expr{*last, term}}
		if _, _, ok := intRangeOf(both); ok {
			*last = both
		} else {
			paired = append(paired, term)
		}
	}
	return paired
}

// guard is a predicate that runs on only some rows of a batch.
type guard struct {
	subset
	predicate Predicate
}

func (c *compiler) compileGuard(e plan.Expr) (*guard, error) {
	s, inner := c.newSubset(e)
	p, err := inner.compilePredicate(e)
	return &guard{s, p}, err
}

// selectAmong returns the indexes into rows of those that pass.
func (g *guard) selectAmong(b *vector.Batch, rows []int32) ([]int32, error) {
	return g.predicate.Select(g.of(b, rows))
}

type andPredicate struct {
	terms []*guard
	rows  []int32
}

func (p *andPredicate) Select(b *vector.Batch) ([]int32, error) {
	rows := vector.AllRows(b.Rows)
	p.rows = vector.Sized(p.rows, b.Rows)
	for _, term := range p.terms {
		passed, err := term.selectAmong(b, rows)
		if err != nil || len(passed) == 0 {
			return passed, err
		}
		vector.Gather(p.rows, rows, passed)
		rows = p.rows[:len(passed)]
	}
	return rows, nil
}

type valuePredicate struct {
	node node
	rows []int32
}

func (p *valuePredicate) Select(b *vector.Batch) ([]int32, error) {
	v, err := p.node.eval(b)
	if err != nil {
		return nil, err
	}
	p.rows = SelectTrue(p.rows, v)
	return p.rows, nil
}

// SelectTrue returns the rows of v that are true, in the memory of dst.
func SelectTrue(dst []int32, v *vector.Vector) []int32 {
	return dropNulls(vector.Select(dst, v.Bools(), true), v.Nulls)
}

func dropNulls(rows []int32, nulls []bool) []int32 {
	if nulls == nil {
		return rows
	}
	kept := 0
	for _, row := range rows {
		rows[kept] = row
		kept += vector.Bit(!nulls[row])
	}
	return rows[:kept]
}

// intRange is the integers from least to most, inclusive.
type intRange struct{ least, most int64 }

// intRangeOf recognises comparisons of one integer column with constants.
func intRangeOf(e plan.Expr) (column plan.Column, r intRange, ok bool) {
	r = intRange{math.MinInt64, math.MaxInt64}
	for _, term := range plan.Conjuncts(e) {
		c, op, value, ok := plan.ColumnComparison(term)
		layout := c.T.Layout()
		if !ok || layout != types.LayoutInt32 && layout != types.LayoutInt64 ||
			column.ID != 0 && column.ID != c.ID || !r.narrow(op, value.N) {
			return column, r, false
		}
		column = c
	}
	return column, r, r.least <= r.most
}

// narrow applies "op n" to the range, and reports whether a range can say that.
func (r *intRange) narrow(op plan.CompareOp, n int64) bool {
	switch {
	case op == plan.Eq:
		r.least, r.most = max(r.least, n), min(r.most, n)
	case op == plan.Le:
		r.most = min(r.most, n)
	case op == plan.Ge:
		r.least = max(r.least, n)
	case op == plan.Lt && n > math.MinInt64:
		r.most = min(r.most, n-1)
	case op == plan.Gt && n < math.MaxInt64:
		r.least = max(r.least, n+1)
	default:
		return false
	}
	return true
}

// rangePredicate tests both bounds with one unsigned comparison.
type rangePredicate struct {
	position int
	intRange
	rows []int32
}

func (p *rangePredicate) Select(b *vector.Batch) ([]int32, error) {
	v := b.Columns[p.position]
	p.rows = vector.Sized(p.rows, b.Rows)
	if v.Type.Layout() == types.LayoutInt32 {
		return dropNulls(selectInRange(p.rows, v.Int32s(), p.intRange), v.Nulls), nil
	}
	return dropNulls(selectInRange(p.rows, v.Int64s(), p.intRange), v.Nulls), nil
}

func selectInRange[T int32 | int64](rows []int32, values []T, r intRange) []int32 {
	span, n := uint64(r.most-r.least), 0
	for i, v := range values {
		rows[n] = int32(i)
		n += vector.Bit(uint64(int64(v)-r.least) <= span)
	}
	return rows[:n]
}
