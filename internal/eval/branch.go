package eval

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
)

// subset narrows batches to some rows of the columns that one expression reads.
type subset struct {
	positions []int
	picked    vector.Batch
	gathered  *vector.Batch
}

// newSubset returns the subset for e, and the compiler for what runs on it.
func (c *compiler) newSubset(e plan.Expr) (subset, *compiler) {
	columns := plan.Reads(e).Pick(c.Input)
	s := subset{positions: plan.Positions(c.Input, columns), gathered: vector.NewBatch(plan.TypesOf(columns))}
	return s, c.over(columns)
}

// of returns the given rows of b, which ascend.
func (s *subset) of(b *vector.Batch, rows []int32) *vector.Batch {
	if len(rows) == b.Rows {
		return s.picked.Pick(b, s.positions)
	}
	return s.gather(b, rows)
}

// gather returns the given rows of b, which may repeat.
func (s *subset) gather(b *vector.Batch, rows []int32) *vector.Batch {
	s.gathered.Gather(s.picked.Pick(b, s.positions), rows)
	return s.gathered
}

// branch is an expression that runs on only some rows of a batch.
type branch struct {
	subset
	node node
}

func (c *compiler) compileBranch(e plan.Expr) (*branch, error) {
	s, inner := c.newSubset(e)
	n, err := inner.compile(e)
	return &branch{s, n}, err
}

func (c *compiler) compileBranches(exprs []plan.Expr) (branches []*branch, err error) {
	branches = make([]*branch, len(exprs))
	for i, e := range exprs {
		if branches[i], err = c.compileBranch(e); err != nil {
			return nil, err
		}
	}
	return branches, nil
}

// evalOn returns a value for each of the given rows of b.
func (br *branch) evalOn(b *vector.Batch, rows []int32) (*vector.Vector, error) {
	return br.node.eval(br.of(b, rows))
}

// allRows returns 0, 1, ... n-1 in the memory of dst.
func allRows(dst []int32, n int) []int32 { return append(dst[:0], vector.AllRows(n)...) }
