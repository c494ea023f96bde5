package metrics

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table/files"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/objstore"
	"github.com/dfd-sql/dfd/source"
)

// openers has an opener, with its cache of footers, for each engine's stores.
type openers struct {
	mu       sync.Mutex
	byStores map[*objstore.Resolver]*files.Opener
}

func (o *openers) of(stores *objstore.Resolver) *files.Opener {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byStores == nil {
		o.byStores = map[*objstore.Resolver]*files.Opener{}
	}
	if o.byStores[stores] == nil {
		o.byStores[stores] = files.NewOpener(stores)
	}
	return o.byStores[stores]
}

// pages recycles the buffers of readers. Each holds a page or two of each
// column, whatever the size of its split.
var pages = sync.OnceValue(func() *memory.Pool { return memory.NewPool(math.MaxInt32) })

// Read implements [source.Reader].
func (f *tableFormat) Read(ctx context.Context, req source.ReadRequest) (array.RecordReader, error) {
	var split splitData
	if err := json.Unmarshal(req.Split.Data, &split); err != nil {
		return nil, fmt.Errorf("decoding a split: %w", err)
	}
	columns, err := sqlarrow.Columns(req.Table.Columns)
	if err != nil {
		return nil, err
	}
	// The other options are the metastore's.
	options := maps.Clone(req.Table.Options)
	maps.DeleteFunc(options, func(name, _ string) bool { return !files.IsStoreOption(name) })
	t, err := f.openers.of(req.Stores).OpenFile(ctx, files.Spec{Format: "parquet", Options: options, Columns: columns}, split.object())
	if err != nil {
		return nil, err
	}
	r := &reader{ctx: ctx, bounds: boundsOf(req.Filters, columns)}
	if r.pending, err = t.Splits(ctx, plan.SplitRequest{Bounds: r.bounds}); err != nil {
		return nil, err
	}
	read := plan.ReadRequest{Stores: req.Stores}
	var fields []arrow.Field
	for i, c := range columns {
		if slices.Contains(req.Columns, c.Name) {
			read.Fields, read.Types = append(read.Fields, i), append(read.Types, c.Type)
			fields = append(fields, exportedField(c))
		}
	}
	r.schema, r.exporters, r.account = arrow.NewSchema(fields, nil), make([]exporter, len(fields)), pages().Open()
	read.Memory = r.account
	if r.rows, err = t.Source().NewReader(read); err != nil {
		r.account.Close()
		return nil, err
	}
	r.Retain()
	return r, nil
}

// boundsOf returns what lets a reader skip row groups and pages.
func boundsOf(filters []source.Filter, columns []types.Field) (bounds []plan.Bound) {
	r := regionOf(source.Filter{Op: source.And, Operands: usableFilters(filters, columns)})
	for i, c := range columns {
		if values := r.values[c.Name]; len(values) > 0 {
			bound := plan.Bound{Field: i, Min: types.TextValue(values[0]), Max: types.TextValue(values[len(values)-1])}
			for _, v := range values {
				bound.Values = append(bound.Values, types.TextValue(v))
			}
			bounds = append(bounds, bound)
		} else if c.Name == timeColumn && c.Type.Is(types.KindInt8) && (r.from > math.MinInt64 || r.to < math.MaxInt64) {
			bounds = append(bounds, plan.Bound{Field: i, Min: limit(r.from, math.MinInt64), Max: limit(r.to, math.MaxInt64)})
		}
	}
	return bounds
}

func limit(n, none int64) types.Value {
	if n == none {
		return types.Null
	}
	return types.IntValue(n)
}

// reader implements [array.RecordReader] for one split.
type reader struct {
	references atomic.Int64
	ctx        context.Context
	account    *memory.Account
	rows       plan.Reader
	bounds     []plan.Bound
	// pending are the pieces of the file that follow the one that is open, if one is.
	pending []plan.Split
	open    bool

	schema    *arrow.Schema
	exporters []exporter
	record    arrow.RecordBatch
	err       error
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.record }
func (r *reader) Record() arrow.RecordBatch      { return r.record }
func (r *reader) Err() error                     { return r.err }
func (r *reader) Retain()                        { r.references.Add(1) }

func (r *reader) Release() {
	if r.references.Add(-1) == 0 {
		r.rows.Close()
		r.account.Close()
	}
}

func (r *reader) Next() bool {
	n := 0
	for n == 0 && r.err == nil && (r.open || len(r.pending) > 0) {
		if r.open {
			n, r.err = r.rows.Next()
			r.open = n > 0
		} else {
			r.open, r.err = r.rows.Open(r.ctx, r.pending[0], r.bounds)
			r.pending = r.pending[1:]
		}
	}
	if r.record = nil; n > 0 && r.err == nil {
		r.record, r.err = r.export(n)
	}
	return r.record != nil
}

func (r *reader) export(rows int) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(r.exporters))
	for i := range columns {
		v, err := r.rows.Column(i, nil)
		if err == nil {
			columns[i], err = r.exporters[i].export(r.schema.Field(i).Type, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(r.schema, columns, int64(rows)), nil
}
