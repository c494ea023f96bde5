package delta_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// addVariants adds a file whose column v has {"a": 1} and "x", in a group of some logical type.
func (w *writer) addVariants(name string, logical schema.LogicalType) string {
	required := parquet.Repetitions.Required
	fields := schema.FieldList{schema.NewByteArrayNode("metadata", required, -1), schema.NewByteArrayNode("value", required, -1)}
	v, err := schema.NewGroupNodeLogical("v", required, fields, logical, -1)
	w.check(err)
	root, err := schema.NewGroupNode("schema", required, schema.FieldList{v}, -1)
	w.check(err)
	var data bytes.Buffer
	out := file.NewParquetWriter(&data, root)
	rows, err := out.AppendRowGroupChecked()
	w.check(err)
	keys := parquet.ByteArray("\x01\x01\x00\x01a")
	for _, values := range [][]parquet.ByteArray{{keys, keys}, {[]byte("\x02\x01\x00\x00\x02\x0c\x01"), []byte("\x05x")}} {
		column, err := rows.NextColumn()
		w.check(err)
		_, err = column.(*file.ByteArrayColumnChunkWriter).WriteBatch(values, nil, nil)
		w.check(err)
	}
	w.check(out.Close())
	w.put(name, data.Bytes())
	return action("add", name, fmt.Sprintf(`"size":%d`, data.Len()))
}

func TestAVariantIsJSON(t *testing.T) {
	w := create(t, protocol("variantType"), metadata(structOf(field("v", "variant"))))
	w.commit(w.addVariants("marked", schema.VariantLogicalType{}))
	w.expect("SELECT v FROM t WHERE v->>'a' = '1' OR v = '\"x\"'", `{"a": 1}, "x"`)
	w.commit(w.addVariants("unmarked", nil))
	w.expectError("SELECT v FROM t", "42804", "unmarked")
}
