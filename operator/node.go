// Package operator is the contract for plan nodes of your own.
//
// A [Node] is a leaf, or has any number of inputs. A [Rule], or a Substrait
// extension relation, puts it into a plan. Register these in a dfd.Extension, on
// every node of the cluster.
//
// A node's rows come in partitions, and the engine executes each partition
// exactly once, somewhere, with its share of each input as the node's [Need]
// says. To spread the partitions over a cluster, it must send the node to other
// machines and tell each which partitions are its own. [Register] says how to
// do both. Every node is one of three kinds:
//
//   - A stateless node does the same in any partition, as a filter does. The
//     engine chooses how many there are.
//   - A restrictable node has partitions of its own, and can be cut down to some of
//     them: by its [Restriction], by being [Restrictable], or by a [Resolver].
//   - Any other node is whole. It runs as one task, on the node that has the
//     client, whatever the load. So saying too little costs speed, and never
//     duplicates a row.
//
// The engine tries the codec and the restriction while it plans, so a fault in
// them shows on one node just as on many.
package operator

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Node is a relational operator. It does not change once it is made: its
// partitions run at the same time, and again if the query is tried again.
//
// It may also be [Partitioned], a [Consumer] and an [Estimator]. If it is a
// [fmt.Stringer], EXPLAIN shows the string.
type Node interface {
	// Schema returns the columns that it yields. See dfd.Rows for their SQL types.
	Schema() *arrow.Schema
	// Execute returns the rows of one partition, in batches of any size. The engine
	// is done with each before it asks for the next, and releases the reader,
	// perhaps before its end. The memory that a node takes is not counted
	// against the engine's limit.
	Execute(ctx context.Context, req ExecuteRequest) (array.RecordReader, error)
}

// ExecuteRequest asks for a partition.
type ExecuteRequest struct {
	// Partition counts from zero among those of the node that gets the request,
	// which may be a restricted one.
	Partition int
	// Inputs hold the partition's share of each input. They may be read in any
	// order, or not at all, until the node's own reader is released. A batch
	// stays valid if it is retained. The last input streams where it can; the
	// engine first collects the others, on disk if need be.
	Inputs []array.RecordReader
}

// Partitioned is a [Node] with another number of partitions than one.
type Partitioned interface {
	Partitions() int
}

// Consumer is a [Node] that says what it needs of each input. Any other gets them whole.
type Consumer interface {
	Needs() []Need
}

// Need says which rows of an input a partition gets.
type Need struct {
	Distribution Distribution
	// Columns are the positions of the columns to hash. All the hashed inputs of
	// a node must have the same types there.
	Columns []int
}

// Distribution is a way to share rows out among partitions.
type Distribution uint8

// The distributions.
const (
	// Whole gives every partition all the rows, in their order if they have one.
	Whole Distribution = iota
	// Hashed gives each row to one partition, the same for all rows of all hashed
	// inputs that agree on the columns. NULLs agree.
	Hashed
	// Any gives each row to one partition.
	Any
)

// Estimator is a [Node] that can guess how many rows it yields. Otherwise a leaf
// is taken to be large, and any other node to be like its largest input.
type Estimator interface {
	Rows() int64
}
