package files

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/source"
)

// column is a column to write, with its values as text.
type column struct {
	parquet.Field
	texts []string
}

func col(name string, t types.Type, texts ...string) column {
	return column{parquet.Field{Name: name, Type: t}, texts}
}

// series returns a bigint column of f(0), f(1) and so on.
func series(name string, n int, f func(int) int) column {
	c := col(name, types.Int8)
	for i := range n {
		c.texts = append(c.texts, fmt.Sprint(f(i)))
	}
	return c
}

func from(first int) func(int) int { return func(i int) int { return first + i } }

func numeric(precision, scale int) types.Type {
	typmod, _ := types.NumericTypmod(precision, scale)
	return types.NumericFor(typmod)
}

// folder is a temporary folder and a Format.
type folder struct {
	*testing.T
	*Format
	root string
}

func newFolder(t *testing.T) *folder { return &folder{t, NewFormat(tables.NewCache(nil)), t.TempDir()} }

func (f *folder) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *folder) path(name string) string { return filepath.Join(f.root, name) }

func (f *folder) put(name string, contents []byte) {
	f.check(os.MkdirAll(filepath.Dir(f.path(name)), 0o777))
	f.check(os.WriteFile(f.path(name), contents, 0o666))
	// A file that was written a moment ago may be taken for unfinished.
	f.check(os.Chtimes(f.path(name), time.Time{}, time.Now().Add(-time.Minute)))
}

func (f *folder) write(name string, columns ...column) {
	f.Helper()
	var out bytes.Buffer
	var fields []parquet.Field
	var columnTypes []types.Type
	for _, c := range columns {
		fields, columnTypes = append(fields, c.Field), append(columnTypes, c.Type)
	}
	w, err := parquet.NewWriter(&out, fields)
	f.check(err)
	b := vector.NewBatch(columnTypes)
	for first, n := 0, len(columns[0].texts); first < n; first += b.Rows {
		b.Reset(min(n-first, vector.BatchSize))
		for i, c := range columns {
			for row, text := range c.texts[first:][:b.Rows] {
				v := types.Null
				if text != "NULL" {
					if v, err = types.Parse(c.Type, text, &types.Settings{}); err != nil {
						f.Fatal(err)
					}
				}
				b.Columns[i].Set(row, v)
			}
		}
		f.check(w.Write(b))
	}
	f.check(w.Close())
	f.put(name, out.Bytes())
}

func (f *folder) open(name string, columns ...types.Field) plan.Table {
	f.Helper()
	table, err := f.Open(f.Context(), tables.Spec{Location: f.path(name), Columns: columns, Declared: columns != nil})
	f.check(err)
	return table
}

func (f *folder) splits(table plan.Table, req plan.SplitRequest) []plan.Split {
	var splits []plan.Split
	for batch, err := range table.Splits(f.Context(), req) {
		f.check(err)
		splits = append(splits, batch.Splits...)
	}
	return splits
}

// within asks for the splits that a bound leaves.
func within(b plan.Bound) plan.SplitRequest {
	all := []plan.Condition{{Op: source.IsNotNull, Field: b.Field}}
	for op, value := range map[source.Op]types.Value{source.Ge: b.Min, source.Le: b.Max} {
		if !value.Null {
			all = append(all, plan.Condition{Op: op, Field: b.Field, Values: []types.Value{value}})
		}
	}
	if len(b.Values) > 0 {
		all = append(all, plan.Condition{Op: source.In, Field: b.Field, Values: b.Values})
	}
	return plan.SplitRequest{Where: plan.Condition{Op: source.And, Operands: all}}
}

// scan returns the rows of some splits as text. With a step above 1, it asks
// only for every step'th row of each run.
func (f *folder) scan(table plan.Table, splits []plan.Split, bounds []plan.Bound, step int) (rows []string, err error) {
	req := plan.ReadRequest{Memory: memory.NewPool(1 << 30).Open()}
	for i, field := range table.Fields() {
		req.Fields, req.Types = append(req.Fields, i), append(req.Types, field.Type)
	}
	r, err := table.Source().NewReader(req)
	f.check(err)
	defer r.Close()
	for _, split := range splits {
		admitted, err := r.Open(f.Context(), split, bounds)
		for admitted && err == nil {
			var run []string
			run, err = readRun(r, req.Types, step)
			rows, admitted = append(rows, run...), len(run) > 0
		}
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

func readRun(r plan.Reader, columns []types.Type, step int) ([]string, error) {
	n, err := r.Next()
	if n == 0 {
		return nil, err
	}
	var wanted []int32
	for row := 0; step > 1 && row < n; row += step {
		wanted = append(wanted, int32(row))
	}
	rows := make([]string, (n+step-1)/step)
	for i, t := range columns {
		v, err := r.Column(i, wanted)
		if err != nil {
			return nil, err
		}
		if !v.Type.Equal(t) || v.Len() != len(rows) {
			return nil, fmt.Errorf("got %d rows of %s, want %d of %s", v.Len(), v.Type, len(rows), t)
		}
		for row := range rows {
			text := "NULL"
			if !v.IsNull(row) {
				text = types.Format(t, v.Value(row), &types.Settings{})
			}
			rows[row] += strings.Repeat(",", min(i, 1)) + text
		}
	}
	return rows, nil
}

// expect compares a table's columns, and its rows in order, with their text.
func (f *folder) expect(table plan.Table, columns string, rows ...string) {
	f.Helper()
	var fields []string
	for _, field := range table.Fields() {
		fields = append(fields, field.Name+" "+types.FormatType(field.Type))
	}
	got, err := f.scan(table, f.splits(table, plan.SplitRequest{}), nil, 1)
	f.check(err)
	if strings.Join(fields, ", ") != columns || strings.Join(got, "|") != strings.Join(rows, "|") {
		f.Errorf("got  %q %q\nwant %q %q", fields, got, columns, rows)
	}
}

func (f *folder) expectError(err error, code pgerror.Code, mentions ...string) {
	f.Helper()
	if pgerror.CodeOf(err) != code {
		f.Fatalf("got %v (%s), want %s", err, pgerror.CodeOf(err), code)
	}
	for _, mention := range mentions {
		if !strings.Contains(err.Error(), mention) {
			f.Errorf("%q does not mention %q", err, mention)
		}
	}
}
