package parquet

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/vectortest"
)

// Each shape takes another way through a chunk: the dictionary holds, is dropped, or is kept for the first page.
func TestAnotherReaderReadsEveryShapeOfChunk(t *testing.T) {
	const batches = 24
	r := rand.New(rand.NewPCG(1, 2))
	shapes := map[string]func(batch int) int{
		"few":      func(int) int { return 5 },
		"distinct": func(int) int { return 1 << 30 },
		"changing": func(batch int) int { return 3 + batch/(batches-5)<<30 },
	}
	for name, distinct := range shapes {
		for _, sqlType := range []types.Type{types.Bool, types.Int4, types.Int8, types.Text} {
			var out bytes.Buffer
			fields := []Field{{Name: "c", Type: sqlType}}
			w, err := NewExportWriter(&out, fields, []string{"none", "snappy", "gzip", "zstd"}[r.IntN(4)])
			if err != nil {
				t.Fatal(err)
			}
			w.chunks[0].dictionary.mostEntries = 3000
			var want []string
			for batch := range batches {
				values := vectortest.Values(r, sqlType, vector.BatchSize, distinct(batch))
				for _, v := range values {
					want = append(want, arrowText(sqlType, v))
				}
				column := vectortest.Vector(r, sqlType, values)
				if err := w.Write(&vector.Batch{Rows: len(values), Columns: []*vector.Vector{column}}); err != nil {
					t.Fatal(err)
				}
			}
			if err := w.Close(); err != nil {
				t.Fatal(err)
			}
			if got := readWithArrow(t, out.Bytes()); !slices.Equal(got, want) {
				t.Errorf("%s values of %s are read back wrongly", name, sqlType)
			}
		}
	}
}

func arrowText(t types.Type, v types.Value) string {
	switch {
	case v.Null:
		return "(null)"
	case t.Is(types.KindBool):
		return strconv.FormatBool(v.Bool())
	}
	return types.Format(t, v, nil)
}

func readWithArrow(t *testing.T, data []byte) []string {
	read, err := file.NewParquetReader(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	column, err := read.RowGroup(0).Column(0)
	if err != nil {
		t.Fatal(err)
	}
	switch c := column.(type) {
	case *file.BooleanColumnChunkReader:
		return readTexts(t, read.NumRows(), c.ReadBatch)
	case *file.Int32ColumnChunkReader:
		return readTexts(t, read.NumRows(), c.ReadBatch)
	case *file.Int64ColumnChunkReader:
		return readTexts(t, read.NumRows(), c.ReadBatch)
	}
	return readTexts(t, read.NumRows(), column.(*file.ByteArrayColumnChunkReader).ReadBatch)
}

func readTexts[T any](t *testing.T, rows int64, read func(int64, []T, []int16, []int16) (int64, int, error)) []string {
	values, definitions := make([]T, rows), make([]int16, rows)
	if _, _, err := read(rows, values, definitions, nil); err != nil {
		t.Fatal(err)
	}
	texts := slices.Repeat([]string{"(null)"}, int(rows))
	for i, definition := range definitions {
		if definition > 0 {
			texts[i], values = fmt.Sprint(values[0]), values[1:]
		}
	}
	return texts
}

func TestFieldIDsAtEveryDepth(t *testing.T) {
	member := func(id int32, members ...Field) Field { return Field{ID: id, Members: members} }
	inner := types.StructOf(types.Field{Name: "m", Type: types.MapOf(types.Text, types.ArrayOf(types.Int4))})
	var out bytes.Buffer
	w, err := NewExportWriter(&out, []Field{
		{Name: "a", ID: 1, Type: types.ArrayOf(types.Text), Members: []Field{member(2)}},
		{Name: "l", ID: 3, Type: types.ListOf(inner),
			Members: []Field{member(4, member(5, member(6), member(7, member(8))))}},
	}, "")
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	read, err := file.NewParquetReader(bytes.NewReader(out.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	var walk func(n schema.Node)
	walk = func(n schema.Node) {
		if n.FieldID() > 0 {
			got = append(got, fmt.Sprint(n.Name(), n.FieldID()))
		}
		if group, ok := n.(*schema.GroupNode); ok {
			for i := range group.NumFields() {
				walk(group.Field(i))
			}
		}
	}
	walk(read.MetaData().Schema.Root())
	if want := "a1 element2 l3 element4 m5 key6 value7 element8"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestRowGroupsShrinkToFitTheirAccount(t *testing.T) {
	const batches = 16
	for limit, wantGroups := range map[int64]int{1 << 30: 1, 4 << 20: 4} {
		pool := memory.NewPool(limit)
		var out bytes.Buffer
		w, err := NewExportWriter(&out, []Field{{Name: "c", Type: types.Text, Unique: true}}, "none")
		if err != nil {
			t.Fatal(err)
		}
		w.ChargeTo(pool.Open())
		column := vector.New(types.Text)
		column.Fill(types.TextValue(strings.Repeat("x", 256)), vector.BatchSize)
		for range batches {
			if err := w.Write(&vector.Batch{Rows: column.Len(), Columns: []*vector.Vector{column}}); err != nil {
				t.Fatal(err)
			}
		}
		charged := pool.Used()
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		if charged == 0 || pool.Used() != 0 || len(w.groups) != wantGroups {
			t.Errorf("limit %d: charged %d and kept %d bytes, in %d groups", limit, charged, pool.Used(), len(w.groups))
		}
		if rows := len(readWithArrow(t, out.Bytes())); rows != batches*vector.BatchSize {
			t.Errorf("limit %d: read %d rows", limit, rows)
		}
	}
}

func TestChunksWithNaNHaveNoBounds(t *testing.T) {
	for value, wantRange := range map[float64]bool{2: true, math.NaN(): false} {
		var out bytes.Buffer
		values := []types.Value{types.FloatValue(1), types.FloatValue(value)}
		if err := write(&out, Field{Name: "c", Type: types.Float8}, values); err != nil {
			t.Fatal(err)
		}
		if stats := new(scan).must(t, out.Bytes()).described.Parts[0].Chunks[0].Stats; stats.HasRange != wantRange {
			t.Errorf("with %v, the statistics are %+v", value, stats)
		}
	}
}
