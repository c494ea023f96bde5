package metrics

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/source"
)

// Metastore knows the published splits of tables. It is called concurrently.
type Metastore interface {
	// Describe is called for each statement that names a table, before any List.
	Describe(ctx context.Context, req DescribeRequest) (Summary, error)
	// List returns every published split that may hold a wanted row. It may
	// return others too. A path that it repeats is read once.
	List(ctx context.Context, req ListRequest) ([]Split, error)
}

// Table identifies a table to a [Metastore].
type Table struct {
	// Location and Options are those of CREATE EXTERNAL TABLE.
	Location string
	Options  map[string]string
	// Stores finds the object stores that the node may use.
	Stores *objstore.Resolver
}

// DescribeRequest asks about a whole table.
type DescribeRequest struct {
	Table
	// Refresh says that the statement is CREATE or REFRESH, so that no cache should answer.
	Refresh bool
}

// Summary describes a whole table.
type Summary struct {
	// Tags are the columns that follow the four that every table has, unless
	// it declares its columns.
	Tags []arrow.Field
	// Rows and Splits guide the planner, and are zero if unknown.
	Rows   int64
	Splits int
}

// ListRequest says which rows are wanted: those that meet all of its conditions.
type ListRequest struct {
	Table
	// Metrics, unless it is empty, lists the only names wanted.
	Metrics []string
	// From and To limit timestamp_secs, and are inclusive. With no limit they are
	// [math.MinInt64] and [math.MaxInt64].
	From, To int64
	// Tags lists the only values wanted, for some tags that are text.
	Tags map[string][]string
	// Filters are the conditions from which the above were taken, for a metastore
	// that can do more with them. Their values are strings or signed integers.
	Filters []source.Filter
}

// Split is a Parquet file.
type Split struct {
	// Path is an absolute path or a URL that every node can read.
	Path string
	// Version and Size are those of the file's [objstore.Object]. With no
	// version, the reader asks the store.
	Version string
	Size    int64
	// Rows is a guess at the number of rows, or zero.
	Rows int64
}
