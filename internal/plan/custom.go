package plan

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/vector"
)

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

func (n *Custom) describe(d *description) {
	d.inputs(&n.Inputs)
	for i := range elements(d, &n.From) {
		d.uses(&n.From[i])
	}
	d.defines(&n.Cols)
}

// Traits implements [Node].
func (n *Custom) Traits() Traits {
	return Traits{Ordered: n.Ordered, Division: n.Division, Local: !n.Travels}
}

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
