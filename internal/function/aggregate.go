package function

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Aggregate describes an aggregate function. DISTINCT, FILTER and ORDER BY are
// the operator's business: an accumulator sees only the rows that count, in order.
type Aggregate struct {
	// New returns an accumulator with no groups.
	New func(c *Call) Accumulator
	// State returns the columns of a partial result. If it is set, New returns
	// a Merger, and the work can be split among threads and nodes.
	State func(args []types.Type) []types.Type
	// OrderMatters says that the result depends on the order of the rows.
	OrderMatters bool
	// WithinGroup marks an ordered-set aggregate. Its first DirectArgs
	// arguments are the same in every row of a group, and the rest are the
	// keys of WITHIN GROUP.
	WithinGroup bool
	DirectArgs  int
}

// Accumulator holds the running state of one aggregate for many groups, which
// are numbered from zero. One thread uses it at a time.
type Accumulator interface {
	// Grow raises the number of groups to n. The new ones have seen no rows.
	Grow(n int) error
	// Update adds row i of args to group groups[i], for each i. The arguments
	// are flat and borrowed, and may hold NULLs.
	Update(groups []int32, args []*vector.Vector) error
	// Result writes the values of the groups from first on into out, which
	// arrives reset to the number wanted. More updates may follow.
	Result(first int, out *vector.Vector) error
	// Clear drops every group, and keeps the memory.
	Clear()
}

// Merger is an accumulator whose partial results can be combined.
type Merger interface {
	Accumulator
	// State is like Result, but writes partial results.
	State(first int, out []*vector.Vector) error
	// Merge is like Update, but takes partial results. The rows behind them
	// count as coming after those that the group has seen.
	Merge(groups []int32, states []*vector.Vector) error
}
