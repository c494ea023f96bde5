// Package source is the contract for tables whose rows come from your own code.
//
// A [Format] gives meaning to CREATE EXTERNAL TABLE ... STORED AS name. A
// [Provider] is a whole schema, whose tables are looked up as queries name
// them. Register either in a dfd.Extension, on every node.
//
// A scan has two halves. On the node that has the client, a [Table] says what
// columns there are, and cuts the rows into splits. Each [Split] then goes,
// whole, to exactly one thread of one node, where a [Reader] turns it into Arrow
// batches. That node has never seen the Table, so the split's bytes and the
// table's [Spec] must say all that is needed. If a query is tried again after a
// node is lost, it asks for the splits again.
//
// A Table may do more by implementing [Estimator], [Filterer] or [Feeder].
//
// Columns have the SQL types that their Arrow types mean: see dfd.Rows and
// dfd.TypeKey. All methods may be called concurrently, and should return when
// their context ends. Return a pgerror.Error to choose the SQLSTATE.
package source

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/objstore"
)

// Format is a kind of external table.
type Format interface {
	// Open is called for each statement that names a table, so it should be cheap.
	Open(ctx context.Context, req OpenRequest) (Table, error)
	Reader
}

// Locator is a [Format] that has a say in the LOCATION that is stored. Others
// get it as it was written. One that reads files returns [objstore.Absolute] of it.
type Locator interface {
	Locate(location string) (string, error)
}

// SubstraitFormat is a [Format] whose tables a Substrait plan can read as extension tables.
type SubstraitFormat interface {
	// SubstraitTypeURL is the type of the messages that describe such tables.
	SubstraitTypeURL() string
	// ParseSubstrait returns the location and options that a message stands for.
	ParseSubstrait(detail []byte) (Spec, error)
}

// Provider is a schema whose tables are not in the catalog. A role needs USAGE on the
// schema and SELECT on a table, as for any other. The provider may still refuse;
// a session hook can tell it who is asking.
type Provider interface {
	// Open returns the table that has the name in the request, or nil if none has.
	Open(ctx context.Context, req OpenRequest) (Table, error)
	// Tables lists the names for information_schema and pg_catalog. One is opened
	// only if its columns are asked for. Open may know others too.
	Tables(ctx context.Context) ([]string, error)
	Reader
}

// Spec identifies a table on every node.
type Spec struct {
	// Name is set for the table of a [Provider].
	Name string
	// Location and Options are those of CREATE EXTERNAL TABLE.
	Location string
	Options  map[string]string
	// Columns are those that were declared, or found at CREATE or REFRESH. They
	// are nil in an [OpenRequest] that leaves finding them to the source.
	Columns *arrow.Schema
}

// OpenRequest asks for a table as one statement sees it.
type OpenRequest struct {
	Spec
	// Refresh says that the statement is CREATE or REFRESH, so that no cache should answer.
	Refresh bool
	// Stores finds the object stores that the node may use.
	Stores *objstore.Resolver
}

// Table is a table for the length of one statement, on the node that plans it.
type Table interface {
	// Schema must have a field for each of the request's Columns, if any, under
	// the same name and with a type whose values the column can hold.
	Schema() *arrow.Schema
	// Splits returns pieces that hold each wanted row exactly once.
	Splits(ctx context.Context, scan Scan) ([]Split, error)
}

// Scan says which rows are wanted. A source may yield others too, and the
// engine drops them, unless it has promised otherwise as a [Filterer].
type Scan struct {
	// Filters all hold for the wanted rows.
	Filters []Filter
	// Limit, if positive, says that any so many of those rows are enough, in all.
	// It is set only if the table applies all of the query's conditions exactly.
	Limit int64
}

// Split is a unit of work.
type Split struct {
	// Data is for the [Reader]. Nobody changes it.
	Data []byte
	// Rows is a guess at the number of rows, or zero. Few rows are not worth
	// sending to other nodes.
	Rows int64
}

// Reader reads splits, on any node.
type Reader interface {
	// Read returns batches of any size. The engine is done with each before it
	// asks for the next, and releases the reader, perhaps before its end.
	Read(ctx context.Context, req ReadRequest) (array.RecordReader, error)
}

// ReadRequest asks for the rows of one split.
type ReadRequest struct {
	Table Spec
	Scan
	Split Split
	// Columns names those that are needed, of which there may be none. Batches
	// may have them in any order, and may have others.
	Columns []string
	// Stores finds the object stores that the node may use.
	Stores *objstore.Resolver
}

// Feeder is a [Table] that finds more work while the query runs.
type Feeder interface {
	// Feed yields the splits that follow those of Splits. yield waits until some
	// thread is free to take one, and fails if no more are wanted. The scan ends
	// when Feed returns.
	Feed(ctx context.Context, scan Scan, yield func(Split) error) error
}

// Estimator is a [Table] that can guess its size. Any other is taken to be large.
type Estimator interface {
	Statistics(ctx context.Context) (Statistics, error)
}

// Statistics guide the planner. A wrong one costs time, and never changes an
// answer. Zero means unknown.
type Statistics struct {
	Rows int64
	// Splits is how many a scan without filters has. EXPLAIN ANALYZE reckons
	// from it how many were pruned.
	Splits int
	// Distinct has the number of different values in columns, by name.
	Distinct map[string]int64
}
