package managed

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"github.com/dfd-sql/dfd/internal/faultstore"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/objstore"
)

// tester is what testing and rapid have in common.
type tester interface {
	Helper()
	Context() context.Context
	Fatalf(format string, args ...any)
}

// countingStore counts the files that are opened.
type countingStore struct {
	objstore.Store
	opens atomic.Int64
}

func (s *countingStore) Open(ctx context.Context, req objstore.OpenRequest) (objstore.Reader, error) {
	s.opens.Add(1)
	return s.Store.Open(ctx, req)
}

// fixture is a table's columns, and a store in memory for its files.
type fixture struct {
	tester
	store   *countingStore
	where   Files
	columns []Column
}

func newFixture(t tester, columnTypes ...types.Type) *fixture {
	f := &fixture{tester: t, store: &countingStore{Store: faultstore.New(1)}}
	connector := func(context.Context, objstore.ResolveRequest) (objstore.Store, error) { return f.store, nil }
	stores := &objstore.Resolver{Schemes: map[string]objstore.Connector{"test": connector}}
	f.where = Files{Cache: table.NewCache(nil), Stores: stores, Folder: "test://data"}
	for i, t := range columnTypes {
		f.columns = append(f.columns, Column{ID: int32(i + 1), Name: string(rune('a' + i)), Type: t, Missing: types.Null})
	}
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatalf("%v", err)
	}
}

func (f *fixture) target() Target { return Target{Folder: f.where.Folder, Columns: f.columns} }

// segment writes some columns of values, and returns them as the log would.
func (f *fixture) segment(inFile bool, columns ...[]types.Value) *Segment {
	w := f.target().Writer(f.Context(), f.where.Stores)
	w.oneFile = inFile
	b := &vector.Batch{Rows: len(columns[0])}
	for i, values := range columns {
		b.Columns = append(b.Columns, vector.Of(f.columns[i].Type, values...))
	}
	f.check(w.Write(b))
	segments, err := w.Segments()
	f.check(err)
	stored, err := json.Marshal(segments[0])
	f.check(err)
	read := &Segment{}
	f.check(json.Unmarshal(stored, read))
	return read
}

func (f *fixture) open(data Data) plan.Table {
	t, err := Open(f.Context(), f.where, data, f.columns)
	f.check(err)
	return t
}

// scan returns the rows of the splits that a request leaves, each with its locator last.
func (f *fixture) scan(t plan.Table, req plan.SplitRequest) (rows [][]types.Value) {
	read := plan.ReadRequest{Memory: memory.NewPool(1 << 30).Open(), Stores: f.where.Stores}
	defer read.Memory.Close()
	for i, field := range t.Fields() {
		read.Fields, read.Types = append(read.Fields, i), append(read.Types, field.Type)
	}
	r, err := t.Source().NewReader(read)
	f.check(err)
	defer r.Close()
	for batch, err := range t.Splits(f.Context(), req) {
		f.check(err)
		for _, split := range batch.Splits {
			open, err := r.Open(f.Context(), split, nil)
			f.check(err)
			for open {
				run := f.readRun(r, len(read.Fields))
				rows, open = append(rows, run...), len(run) > 0
			}
		}
	}
	return rows
}

func (f *fixture) readRun(r plan.Reader, width int) [][]types.Value {
	n, err := r.Next()
	f.check(err)
	rows := make([][]types.Value, n)
	for i := 0; i < width && n > 0; i++ {
		column, err := r.Column(i, nil)
		f.check(err)
		for row := range rows {
			rows[row] = append(rows[row], column.Value(row).Clone())
		}
	}
	return rows
}

func integers(first, count int) []types.Value {
	values := make([]types.Value, count)
	for i := range values {
		values[i] = types.IntValue(first + i)
	}
	return values
}
