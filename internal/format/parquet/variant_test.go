package parquet

import (
	"strings"
	"testing"

	arrow "github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/dfd-sql/dfd/pgerror"
)

// variantKeys is the metadata of the keys b and a, in that order.
const variantKeys = "\x01\x02\x00\x01\x02ba"

func variantColumn(r arrow.Repetition, fields ...schema.Node) schema.Node {
	metadata := primitive("metadata", arrow.Repetitions.Required, arrow.Types.ByteArray, nil, -1)
	fields = append([]schema.Node{metadata}, fields...)
	return schema.MustGroup(schema.NewGroupNodeLogical("c", r, fields, schema.VariantLogicalType{}, -1))
}

func unshredded(t *testing.T, value string) []byte {
	column := variantColumn(arrow.Repetitions.Required, primitive("value", arrow.Repetitions.Required,
		arrow.Types.ByteArray, nil, -1))
	return build(t, column, []leafData{plain(byteArrays(variantKeys)...), plain(byteArrays(value)...)})
}

func TestVariantValues(t *testing.T) {
	for value, want := range map[string]string{
		"\x00":                                     "null",
		"\x04":                                     "true",
		"\x10\xfe\xff":                             "-2",
		"\x1c\x00\x00\x00\x00\x00\x00\xf8\x3f":     "1.5",
		"\x20\x02\x96\x00\x00\x00":                 "1.50",
		"\x28\x01" + strings.Repeat("\xff", 16):    "-0.1",
		"\x2c\xff\xff\xff\xff":                     `"1969-12-31"`,
		"\x48\xe9\x03\x00\x00\x00\x00\x00\x00":     `"1970-01-01T00:00:00.000001+00:00"`,
		"\x3c\x01\x00\x00\x00\xff":                 `"\\xff"`,
		"\x09hi":                                   `"hi"`,
		"\x03\x02\x00\x01\x03\x08\x0c\x07":         "[false, 7]",
		"\x02\x02\x00\x01\x00\x01\x03\x00\x0c\x01": `{"a": 1, "b": null}`, // out of order, as DuckDB writes
	} {
		new(scan).must(t, unshredded(t, value)).expect(t, "jsonb", want)
	}
}

func TestMalformedVariants(t *testing.T) {
	for value, code := range map[string]pgerror.Code{
		"":                                       pgerror.DataCorrupted,
		"\x18\x01":                               pgerror.DataCorrupted,
		"\x13\xff\xff\xff\xff":                   pgerror.DataCorrupted,
		"\x02\x01\x09\x00\x01\x00":               pgerror.DataCorrupted,
		"\x05\xff":                               pgerror.CharacterNotInRepertoire,
		"\xfc":                                   pgerror.FeatureNotSupported,
		strings.Repeat("\x03\x01\x00\x00", 5000): pgerror.ProgramLimitExceeded,
		// Both elements of each array are the next one.
		strings.Repeat("\x03\x02\x00\x00\x00", 100) + "\x00": pgerror.DataCorrupted,
	} {
		expectCode(t, new(scan), unshredded(t, value), code)
	}
}

func TestShreddedVariant(t *testing.T) {
	optional, required := arrow.Repetitions.Optional, arrow.Repetitions.Required
	value := func() schema.Node { return primitive("value", optional, arrow.Types.ByteArray, nil, -1) }
	group := func(name string, r arrow.Repetition, fields ...schema.Node) schema.Node {
		return schema.MustGroup(schema.NewGroupNode(name, r, fields, -1))
	}
	element := group("element", required, value(), primitive("typed_value", optional, arrow.Types.Int64, nil, -1))
	list := schema.MustGroup(schema.NewGroupNodeLogical("typed_value", optional,
		schema.FieldList{group("list", arrow.Repetitions.Repeated, element)}, schema.NewListLogicalType(), -1))
	column := variantColumn(optional, value(), group("typed_value", optional, group("a", required, value(), list)))
	contents := build(t, column, []leafData{
		data(byteArrays(variantKeys, variantKeys, variantKeys, variantKeys, variantKeys), []int16{1, 1, 1, 1, 0, 1}, nil),
		data(byteArrays("\x02\x01\x00\x00\x01\x04", "\x0c\x07"), []int16{2, 1, 1, 2, 0, 1}, nil),
		data(byteArrays("\x00"), []int16{2, 3, 2, 1, 0, 2}, nil),
		data(byteArrays("\x05x"), []int16{4, 5, 2, 2, 1, 0, 3}, []int16{0, 1, 0, 0, 0, 0, 0}),
		data([]int64{1}, []int16{5, 4, 2, 2, 1, 0, 3}, []int16{0, 1, 0, 0, 0, 0, 0}),
	})
	new(scan).must(t, contents).expect(t, "jsonb", `{"a": [1, "x"], "b": true}`, `{"a": null}`, "{}", "7", "NULL",
		`{"a": []}`)
}
