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
	"encoding/json"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/objstore"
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
func New(metastore Metastore) source.Format { return &tableFormat{metastore: metastore} }

// tableFormat implements [source.Format].
type tableFormat struct {
	metastore Metastore
	openers   openers
}

// Locate implements [source.Locator].
func (f *tableFormat) Locate(location string) (string, error) {
	if locator, ok := f.metastore.(source.Locator); ok {
		return locator.Locate(location)
	}
	return location, nil
}

func (f *tableFormat) Open(ctx context.Context, req source.OpenRequest) (source.Table, error) {
	t := &table{metastore: f.metastore, id: Table{Location: req.Location, Options: req.Options, Stores: req.Stores}, schema: req.Columns}
	var err error
	if t.summary, err = f.metastore.Describe(ctx, DescribeRequest{Table: t.id, Refresh: req.Refresh}); err != nil {
		return nil, err
	}
	if t.schema == nil {
		t.schema = arrow.NewSchema(append(sqlarrow.Schema(fixedColumns).Fields(), t.summary.Tags...), nil)
	}
	t.columns, err = sqlarrow.Columns(t.schema)
	return t, err
}

// table implements [source.Table] and [source.Estimator].
type table struct {
	metastore Metastore
	id        Table
	summary   Summary
	schema    *arrow.Schema
	columns   []types.Field
}

func (t *table) Schema() *arrow.Schema { return t.schema }

func (t *table) Statistics(context.Context) (source.Statistics, error) {
	return source.Statistics{Rows: t.summary.Rows, Splits: t.summary.Splits}, nil
}

func (t *table) Splits(ctx context.Context, scan source.Scan) ([]source.Split, error) {
	req := ListRequest{Table: t.id, Filters: usableFilters(scan.Filters, t.columns)}
	if !req.summarise() {
		return nil, nil
	}
	listed, err := t.metastore.List(ctx, req)
	if err != nil {
		return nil, err
	}
	splits, seen := make([]source.Split, 0, len(listed)), make(map[string]bool, len(listed))
	for _, s := range listed {
		if seen[s.Path] {
			continue // listed for two metrics, say
		}
		seen[s.Path] = true
		data, err := json.Marshal(splitData{[]byte(s.Path), s.Version, s.Size})
		if err != nil {
			return nil, fmt.Errorf("encoding split \"%s\": %w", s.Path, err)
		}
		splits = append(splits, source.Split{Data: data, Rows: s.Rows})
	}
	return splits, nil
}

// splitData is what a reader is told of a split. A path need not be UTF-8.
type splitData struct {
	Path    []byte
	Version string
	Size    int64
}

func (s splitData) object() objstore.Object {
	return objstore.Object{Path: string(s.Path), Version: s.Version, Size: s.Size}
}
