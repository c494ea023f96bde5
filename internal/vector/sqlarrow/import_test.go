package sqlarrow_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/sqlarrow"
	"github.com/dfd-sql/dfd/pgerror"
)

func TestImport(t *testing.T) {
	text, point := arrow.BinaryTypes.String, arrow.StructOf(arrow.Field{Name: "x", Type: &arrow.Decimal128Type{Precision: 3, Scale: 1}})
	for _, tt := range []struct {
		dt                 arrow.DataType
		named, value, want string
	}{
		{arrow.PrimitiveTypes.Int8, "", `-128`, "smallint -128"},
		{arrow.PrimitiveTypes.Uint32, "", `4294967295`, "bigint 4294967295"},
		{arrow.PrimitiveTypes.Uint64, "", `"18446744073709551615"`, "numeric 18446744073709551615"},
		{&arrow.Decimal256Type{Precision: 50, Scale: 2}, "", `"-1.25"`, "numeric -1.25"},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, "", `-1`, "timestamp without time zone 1969-12-31 23:59:59.999999"},
		{&arrow.TimestampType{Unit: arrow.Second, TimeZone: "UTC"}, "", `60`, "timestamp with time zone 1970-01-01 00:01:00+00"},
		{&arrow.TimestampType{Unit: arrow.Second}, "", `100000000000000`, "22008"},
		{arrow.FixedWidthTypes.Duration_ms, "", `1500`, "interval 00:00:01.5"},
		{&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: text}, "", `"longer than a view"`, "text longer than a view"},
		{arrow.BinaryTypes.StringView, "", `"a\u0000b"`, "22021"},
		{text, "jsonb", `"{\"b\":1,\"a\":2}"`, `jsonb {"a": 2, "b": 1}`},
		{text, "character varying(2)", `"abc"`, "character varying abc"},
		{text, "uuid", `"no"`, "22P02"},
		{text, "colour", `"red"`, "42704"},
		{arrow.LargeListOf(arrow.FixedWidthTypes.Boolean), "", `[true, null]`, "boolean[] {t,NULL}"},
		{point, "", `{"x": "1.5"}`, "record (1.5)"},
		{arrow.ListOf(arrow.ListOf(text)), "", `[]`, "0A000"},
	} {
		// The rows are read from a slice, so that offsets count.
		whole, _, err := array.FromJSON(memory.DefaultAllocator, tt.dt, strings.NewReader("[null, null, "+tt.value+", null]"))
		if err != nil {
			t.Fatalf("%s: %v", tt.dt, err)
		}
		field := arrow.Field{Name: "c", Type: tt.dt}
		if tt.named != "" {
			field.Metadata = arrow.MetadataFrom(map[string]string{sqlarrow.TypeKey: tt.named})
		}
		sqlType, err := sqlarrow.TypeOf(field)
		v := vector.New(sqlType)
		if err == nil {
			err = new(sqlarrow.Importer).Read(v, array.NewSlice(whole, 1, 4), 1, 3)
		}
		got := string(pgerror.CodeOf(err))
		if err == nil && !v.IsNull(0) && v.IsNull(1) && sqlarrow.Fits(tt.dt, sqlType) {
			got = sqlType.String() + " " + types.Format(sqlType, v.Value(0), new(types.Settings))
		}
		if got != tt.want {
			t.Errorf("%s %s: got %q, want %q", tt.dt, tt.value, got, tt.want)
		}
	}
}
