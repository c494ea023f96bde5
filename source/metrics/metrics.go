// Package metrics is the format behind STORED AS metrics: data points in wide
// Parquet files, called splits, of which a query should open very few.
//
// Every split has the columns metric_name, metric_type, timestamp_secs and value,
// in any width, and a column for each of its tags. Tags differ between splits,
// and are NULL where a split lacks them.
//
// A [Metastore] knows which splits are published and what they hold. For each
// scan, the format turns the query's filters into a [ListRequest], and gives each
// split that the metastore lists to one thread of one node. The filters are
// still applied to the rows, so listing too many splits costs only time.
//
// An engine has this format with a [FolderMetastore]. To use another metastore,
// register the result of [New] under the name "metrics" in a dfd.Extension, on
// every node. Only the node that plans a query calls it.
package metrics

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// The columns that every table has, unless it declares only some.
const (
	nameColumn  = "metric_name"
	typeColumn  = "metric_type"
	timeColumn  = "timestamp_secs"
	valueColumn = "value"
)

var fixedColumns = []types.Field{
	{Name: nameColumn, Type: types.Text}, {Name: typeColumn, Type: types.Int2},
	{Name: timeColumn, Type: types.Int8}, {Name: valueColumn, Type: types.Float8},
}

// New returns the format for tables whose splits a metastore lists. If that is
// also a [source.Locator], it has its say in a table's LOCATION.
//
// The format is for an engine, which reads the splits as it does any Parquet
// file. Its Read, and the Splits of its tables, fail if they are called directly.
func New(metastore Metastore) source.Format { return &tableFormat{metastore: metastore} }

// tableFormat implements [source.Format].
type tableFormat struct {
	metastore Metastore
}

// Locate implements [source.Locator].
func (f *tableFormat) Locate(location string) (string, error) {
	if locator, ok := f.metastore.(source.Locator); ok {
		return locator.Locate(location)
	}
	return location, nil
}

func (f *tableFormat) Open(ctx context.Context, req source.OpenRequest) (source.Table, error) {
	t := &splitTable{metastore: f.metastore, id: Table{Location: req.Location, Options: req.Options, Stores: req.Stores}, schema: req.Columns}
	var err error
	if t.summary, err = f.metastore.Describe(ctx, DescribeRequest{Table: t.id, Refresh: req.Refresh}); err != nil {
		return nil, err
	}
	if t.schema == nil {
		t.schema = arrow.NewSchema(append(sqlarrow.Schema(fixedColumns).Fields(), t.summary.Tags...), nil)
	}
	return t, nil
}

var errNeedsEngine = pgerror.Unsupported("reading metrics splits outside an engine")

// Read implements [source.Reader].
func (*tableFormat) Read(context.Context, source.ReadRequest) (array.RecordReader, error) {
	return nil, errNeedsEngine
}

// splitTable implements [source.Table] and [extension.FileTable].
type splitTable struct {
	metastore Metastore
	id        Table
	summary   Summary
	schema    *arrow.Schema
}

func (t *splitTable) Schema() *arrow.Schema { return t.schema }

func (*splitTable) Splits(context.Context, source.Scan) ([]source.Split, error) {
	return nil, errNeedsEngine
}
