package sqllogictest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd"
	"github.com/dfd-sql/dfd/internal/format/parquet"
	"github.com/dfd-sql/dfd/internal/s3mock"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func field(name string, t types.Type) types.Field { return types.Field{Name: name, Type: t} }

func decimal(precision, scale int) types.Type {
	return types.NumericFor(must(types.NumericTypmod(precision, scale)))
}

// writeRows writes a Parquet file. In a row, bars stand between the values' texts, and NULL has none.
func writeRows(t *testing.T, path string, columns []types.Field, rows ...string) {
	t.Helper()
	var fields []parquet.Field
	batch := &vector.Batch{Rows: len(rows)}
	for i, c := range columns {
		values := make([]types.Value, len(rows))
		for j, row := range rows {
			values[j] = types.Null
			if text := strings.Split(row, "|")[i]; text != "" {
				values[j] = must(types.Parse(c.Type, text, &types.Settings{}))
			}
		}
		fields = append(fields, parquet.Field{Name: c.Name, Type: c.Type})
		batch.Columns = append(batch.Columns, vector.Of(c.Type, values...))
	}
	file := must(os.Create(path))
	defer file.Close()
	w := must(parquet.NewExportWriter(file, fields, ""))
	if err := w.Write(batch); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

// writeNested returns a folder with the files that testdata/nested.template reads.
func writeNested(t *testing.T) string {
	dir, id := t.TempDir(), field("id", types.Int4)
	geo := types.StructOf(field("Country", types.Text), field("lat", types.Float8))
	tags, scores := field("tags", types.ArrayOf(types.Text)), field("scores", types.MapOf(types.Int4, types.Int8))
	item := types.StructOf(field("sku", types.Text), field("price", decimal(9, 2)), tags)
	writeRows(t, filepath.Join(dir, "visits.parquet"),
		[]types.Field{id, field("geo", geo), field("items", types.ListOf(item)), scores},
		`1|{"Country": "DE", "lat": -0}|[{"sku": "a", "price": 1.5, "tags": ["x", null]}, {"sku": "b", "price": 2}]`+
			`|{"7": 9007199254740993}`,
		`2|{"lat": "NaN"}|[null]|{}`,
		`3||[]|`,
		`4|{"Country": "US", "lat": 1.5}||{"7": null, "8": 1}`)

	first := types.StructOf(field("n", types.Int4), field("gone", types.Text), field("price", decimal(5, 1)),
		field("mixed", types.Int4), field("big", types.Int8))
	second := types.StructOf(field("added", types.Date), field("mixed", types.Text), field("price", decimal(5, 2)),
		field("n", types.Int8), field("big", types.Float8))
	for name, file := range map[string]struct {
		element types.Type
		id, row string
	}{
		"event1": {first, "1", `{"n": 1, "gone": "g", "price": 1.5, "mixed": 1, "big": 9007199254740993}`},
		"event2": {second, "2", `{"n": 5000000000, "added": "2024-02-29", "price": 2.25, "mixed": "m", "big": 0.5}`},
	} {
		columns := []types.Field{id, field("e", file.element), field("list", types.ListOf(file.element))}
		writeRows(t, filepath.Join(dir, name+".parquet"), columns, file.id+"|"+file.row+"|["+file.row+"]")
	}
	return dir
}

func alone(t *testing.T) *dfd.Engine { return open(t, dfd.Options{Warehouse: t.TempDir()}) }

func TestNestedData(t *testing.T) {
	script := string(must(os.ReadFile("testdata/nested.template")))
	s3mock.Start(t)
	for name, setup := range map[string]struct{ dsn, out, rules string }{
		"one node":    {serve(t, alone(t)), t.TempDir(), ""},
		"whole":       {serve(t, alone(t)), t.TempDir(), "push_paths"},
		"three nodes": {serveInMemory(t), "s3://" + s3mock.Bucket + "/nested", ""},
	} {
		path := filepath.Join(t.TempDir(), "nested.slt")
		text := strings.NewReplacer("$IN", writeNested(t), "$OUT", setup.out, "$RULES", setup.rules).Replace(script)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		result, err := runner.RunFile(t.Context(), setup.dsn, path, runner.Options{})
		if err != nil || len(result.Failures) > 0 {
			t.Error(name, err, result.Failures)
		}
	}
}

func TestNestedColumnsComeAsArrowTypes(t *testing.T) {
	session := must(alone(t).NewSession(t.Context(), dfd.SessionOptions{}))
	defer session.Close()
	path := filepath.Join(writeNested(t), "visits.parquet")
	query := "SELECT geo, items, scores, geo::jsonb FROM '" + path + "' WHERE id <> 2 ORDER BY id"
	rows := must(session.Query(t.Context(), query))
	defer rows.Close()
	if !rows.Next() {
		t.Fatal(rows.Err())
	}
	for i, want := range []struct {
		id     arrow.Type
		values string
	}{
		{arrow.STRUCT, `{"Country":"DE","lat":-0} (null) {"Country":"US","lat":1.5}`},
		{arrow.LIST, `[{"price":"1.5","sku":"a","tags":["x",null]},{"price":"2","sku":"b","tags":null}] [] (null)`},
		{arrow.MAP, `[{"key":7,"value":9007199254740993}] (null) [{"key":7,"value":null},{"key":8,"value":1}]`},
		{arrow.STRING, `{"lat": 0, "Country": "DE"} (null) {"lat": 1.5, "Country": "US"}`},
	} {
		column := rows.RecordBatch().Column(i)
		got := column.ValueStr(0) + " " + column.ValueStr(1) + " " + column.ValueStr(2)
		name, _ := rows.Schema().Field(i).Metadata.GetValue(dfd.TypeKey)
		if column.DataType().ID() != want.id || got != want.values || name != "jsonb" {
			t.Errorf("column %d is %s of type %s: %s", i, name, column.DataType(), got)
		}
	}
}
