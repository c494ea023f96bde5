package plan

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/vector"
)

// Foreign is a Table that an extension provides. It ignores bounds: it is told
// of its conditions once, while the query is planned.
type Foreign interface {
	Table
	// Offer returns a scan of the table that yields the same rows as the given
	// one, but has taken on what it can of the conditions. A positive limit says
	// that any so many rows are enough.
	Offer(ctx context.Context, scan *Scan, limit int64) (*Scan, error)
	// Feed returns what finds the splits that follow those of Splits, or nil if none do.
	Feed() SplitFinder
	// Pruned returns how many splits the conditions ruled out, if they left so many.
	Pruned(left int) int64
	// KnowsDistinct reports whether any field's statistics count its values.
	KnowsDistinct() bool
}

// SplitFinder yields splits as it finds them, until yield fails.
type SplitFinder func(ctx context.Context, yield func(Split) error) error

// FinderOf returns the feed of a table, or nil if it has none.
func FinderOf(table Table) SplitFinder {
	if foreign, ok := table.(Foreign); ok {
		return foreign.Feed()
	}
	return nil
}

// Custom is a node that an extension computes. Its rows come in partitions, each
// of which is computed exactly once, from its share of each input.
type Custom struct {
	Info
	// Name is what EXPLAIN calls the node, and Detail what it says besides.
	Name, Detail string
	// Operator stays on its node. Another makes its own of Encoded, with the
	// codec that is registered as Name. If Travels is not set, there is none.
	Operator Operator
	Encoded  []byte
	Travels  bool

	Inputs []Node
	// From lists the columns that the operator reads of each input.
	From  [][]Column
	Needs []Need
	Cols  []Column

	Division Division
	// Partitions is how many the operator has, unless it is stateless.
	Partitions int
	// Ordered says that the partitions' rows, one partition after another, have an order.
	Ordered bool
	// Rows is the extension's guess, or zero.
	Rows float64
}

// Columns returns Cols.
func (n *Custom) Columns() []Column { return n.Cols }

// Division says how the work of a [Custom] node can be divided among tasks.
type Division uint8

// The divisions.
const (
	Whole        Division = iota // one task has all the partitions
	Stateless                    // it has as many partitions as the engine likes, all alike
	Restrictable                 // each task has some of the partitions
)

// Need says which rows of an input a partition of a [Custom] node gets: all of
// them, those whose Keys hash to it, or else any share.
type Need struct {
	All bool
	// Keys are positions among the input's columns in From.
	Keys []int
}

// Operator computes a [Custom] node.
type Operator interface {
	// Restrict returns an operator whose partitions are this one's from first up to end.
	Restrict(first, end int) (Operator, error)
	// Execute starts on a partition. The caller closes the result, even after an error.
	Execute(ctx context.Context, partition int, inputs []array.RecordReader) (Batches, error)
}

// Batches are rows that are pulled.
type Batches interface {
	// Next returns a batch that is valid until the next call, or nil at the end.
	Next() (*vector.Batch, error)
	Close() error
}
