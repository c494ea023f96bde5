// Package udf is the contract for SQL functions of your own.
//
// A [Scalar] computes a value for each row, an [Aggregate] one for each group,
// and a [Table] any number of rows. Register them in a dfd.Extension, on every
// node. One extension may have several of one name that differ in their
// arguments; a call picks among them, and converts its arguments, by PostgreSQL's
// rules.
//
// Types are given as Arrow's. Arguments arrive as the columns of a record, in
// the types that dfd.Rows lists, so a signature must use those. Functions are
// called concurrently, and may retain their arguments. Return a pgerror.Error
// to choose the SQLSTATE.
package udf

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Scalar is a function of one row.
type Scalar struct {
	// Name is in lower case, unless queries are to quote it.
	Name   string
	Args   []arrow.DataType
	Result arrow.DataType
	// Volatile says that two calls with the same arguments may differ within one
	// statement. Otherwise the engine may make one call for many rows.
	Volatile bool
	// CalledOnNull asks for the rows that have a NULL argument too. Otherwise they give NULL.
	CalledOnNull bool
	// Eval appends to out, a builder of the type Result, one value for each row of args.
	Eval func(ctx context.Context, args arrow.RecordBatch, out array.Builder) error
}

// Aggregate is a function of many rows, which can also run over a window. The
// engine takes care of DISTINCT, FILTER and ORDER BY.
type Aggregate struct {
	Name   string
	Args   []arrow.DataType
	Result arrow.DataType
	// CalledOnNull asks for the rows that have a NULL argument too. Otherwise they do not count.
	CalledOnNull bool
	// New returns the state of a group with no rows. If that is a [Merger], as it
	// must be always or never, the work is shared among threads and nodes. Its
	// memory is not counted against the engine's limit.
	New func() Accumulator
}

// Accumulator is the state of one group. One goroutine uses it at a time.
type Accumulator interface {
	// Add takes in one row of args.
	Add(ctx context.Context, args arrow.RecordBatch, row int) error
	// Result appends one value to out. More rows may follow.
	Result(ctx context.Context, out array.Builder) error
}

// Merger is an [Accumulator] that can take in the rows of another at once.
type Merger interface {
	// AppendState appends to dst what Merge needs to know of the rows so far.
	AppendState(dst []byte) ([]byte, error)
	// Merge takes in the rows behind a state, which is valid until it returns.
	Merge(state []byte) error
}

// Table is a function that yields rows: in FROM, where its arguments may come
// from the tables before it, or in a select list. One call runs on one thread.
// For rows that a cluster should share the work of, see package source.
type Table struct {
	Name    string
	Args    []arrow.DataType
	Columns *arrow.Schema
	// Volatile and CalledOnNull are as for a [Scalar]. Without the latter, a NULL argument gives no rows.
	Volatile, CalledOnNull bool
	// Rows gets one row of arguments. The engine releases the reader, perhaps before its end.
	Rows func(ctx context.Context, args arrow.RecordBatch) (array.RecordReader, error)
}
