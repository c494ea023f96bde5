// Package feed is a source whose work is found while the query runs.
//
//	CREATE EXTERNAL TABLE logs STORED AS lines LOCATION '/var/log/shop';
//
// gives a table of the lines in all the files under a folder. Walking a large
// tree takes long, so the workers start on each file as soon as it is found.
package feed

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/source"
)

// Extension adds the format "lines".
func Extension() dfd.Extension {
	return dfd.Extension{Name: "lines", Formats: map[string]source.Format{"lines": format{}}}
}

var schema = arrow.NewSchema([]arrow.Field{
	{Name: "path", Type: arrow.BinaryTypes.String},
	{Name: "line", Type: arrow.BinaryTypes.String},
}, nil)

type format struct{}

// Locate makes the location mean the same on every node.
func (format) Locate(location string) (string, error) { return objstore.Absolute(location) }

func (format) Open(ctx context.Context, req source.OpenRequest) (source.Table, error) {
	store, err := req.Stores.Resolve(ctx, objstore.ResolveRequest{Location: req.Location})
	return tree{store, req.Location}, err
}

// Read runs on a worker, which knows only the path in the split.
func (format) Read(ctx context.Context, req source.ReadRequest) (array.RecordReader, error) {
	path := string(req.Split.Data)
	store, err := req.Stores.Resolve(ctx, objstore.ResolveRequest{Location: path})
	if err != nil {
		return nil, err
	}
	data, err := objstore.Get(ctx, store, path)
	if err != nil {
		return nil, err
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for line := range strings.Lines(string(data)) {
		b.Field(0).(*array.StringBuilder).Append(path)
		b.Field(1).(*array.StringBuilder).Append(strings.TrimSuffix(line, "\n"))
	}
	return array.NewRecordReader(schema, []arrow.RecordBatch{b.NewRecordBatch()})
}

// tree is a table, with a split for each file.
type tree struct {
	store  objstore.Store
	folder string
}

func (tree) Schema() *arrow.Schema { return schema }

// Splits knows of none before the query runs.
func (tree) Splits(context.Context, source.Scan) ([]source.Split, error) { return nil, nil }

// Exact takes on the conditions "path = ...", which Feed can decide.
func (tree) Exact(f source.Filter) bool { return f.Column == "path" && f.Op == source.Eq }

func (t tree) Feed(ctx context.Context, scan source.Scan, yield func(source.Split) error) error {
	children, err := t.store.List(ctx, objstore.ListRequest{Path: t.folder})
	for i := 0; i < len(children) && err == nil; i++ {
		path := children[i].Path
		rulesOut := func(f source.Filter) bool { return t.Exact(f) && f.Values.ValueStr(0) != path }
		if children[i].Folder {
			err = tree{t.store, path}.Feed(ctx, scan, yield)
		} else if !slices.ContainsFunc(scan.Filters, rulesOut) {
			err = yield(source.Split{Data: []byte(path)})
		}
	}
	return err
}
