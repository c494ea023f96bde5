package sqllogictest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/sqllogictest/internal/runner"
)

// writeVariants writes a VARIANT in a struct, in a list, and in a list of structs. Each has these
// values: {"a": 1}, JSON's null, NULL and "x". The fifth row is NULL, and a list's second is empty.
func writeVariants(t *testing.T, path string) {
	optional, required := parquet.Repetitions.Optional, parquet.Repetitions.Required
	group := func(name string, r parquet.Repetition, logical schema.LogicalType, fields ...schema.Node) schema.Node {
		return must(schema.NewGroupNodeLogical(name, r, fields, logical, -1))
	}
	variant := func(name string) schema.Node {
		return group(name, optional, schema.VariantLogicalType{},
			schema.NewByteArrayNode("metadata", required, -1), schema.NewByteArrayNode("value", required, -1))
	}
	list := func(name string, element schema.Node) schema.Node {
		return group(name, optional, schema.NewListLogicalType(), group("list", parquet.Repetitions.Repeated, nil, element))
	}
	root := must(schema.NewGroupNode("schema", required, schema.FieldList{
		group("s", optional, nil, variant("v")),
		list("l", variant("element")),
		list("items", group("element", required, nil, variant("v"))),
		group("deep", required, nil, list("l", variant("element"))),
	}, -1))

	keys := parquet.ByteArray("\x01\x01\x00\x01a")
	leaves := [][]parquet.ByteArray{{keys, keys, keys}, {[]byte("\x02\x01\x00\x00\x02\x0c\x01"), {0}, []byte("\x05x")}}
	inStruct := [2][]int16{{2, 2, 1, 2, 0}}
	inList := [2][]int16{{3, 3, 2, 1, 0, 3, 0}, {0, 1, 1, 0, 0, 0, 0}}
	w := file.NewParquetWriter(must(os.Create(path)), root)
	rows := must(w.AppendRowGroupChecked())
	for _, levels := range [][2][]int16{inStruct, inList, inList, inList} {
		for _, values := range leaves {
			must(must(rows.NextColumn()).(*file.ByteArrayColumnChunkWriter).WriteBatch(values, levels[0], levels[1]))
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestVariantsWithinNestedColumns(t *testing.T) {
	script := string(must(os.ReadFile("testdata/variant.template")))
	for _, rules := range []string{"", "push_paths"} {
		dir := t.TempDir()
		writeVariants(t, filepath.Join(dir, "variants.parquet"))
		path := filepath.Join(dir, "variant.slt")
		text := strings.NewReplacer("$IN", dir, "$RULES", rules).Replace(script)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		result, err := runner.RunFile(t.Context(), serve(t, alone(t)), path, runner.Options{})
		if err != nil || len(result.Failures) > 0 {
			t.Error(rules, err, result.Failures)
		}
	}
}
