// Package sqlarrow converts columns from and to the Arrow types that mean the
// same as their SQL types. It is how values cross the public API: results,
// sources, functions and custom plan nodes. Between nodes, package arrowconv is
// used instead, which moves no value but keeps no meaning.
//
// A SQL type that Arrow lacks crosses as a string in PostgreSQL's text form, and
// the field's metadata says which type it is. Conversions copy, so neither side
// need know how long the other keeps its memory.
package sqlarrow

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// TypeKey is the key, in a field's metadata, of the name of its SQL type.
const TypeKey = "postgres.type"

// Schema returns the schema of records with the given columns.
func Schema(columns []types.Field) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = Field(c.Name, c.Type)
	}
	return arrow.NewSchema(fields, nil)
}

// Field returns the field that holds values of t.
func Field(name string, t types.Type) arrow.Field {
	t = t.Unchecked()
	named := t
	if t.Is(types.KindEnum) { // Whoever reads the field may lack the type.
		named = types.Text
	}
	metadata := arrow.NewMetadata([]string{TypeKey}, []string{types.FormatType(named)})
	return arrow.Field{Name: name, Type: dataType(t), Nullable: true, Metadata: metadata}
}

var scalarTypes = map[types.Kind]arrow.DataType{
	types.KindBool:        arrow.FixedWidthTypes.Boolean,
	types.KindInt2:        arrow.PrimitiveTypes.Int16,
	types.KindInt4:        arrow.PrimitiveTypes.Int32,
	types.KindInt8:        arrow.PrimitiveTypes.Int64,
	types.KindOID:         arrow.PrimitiveTypes.Uint32,
	types.KindFloat4:      arrow.PrimitiveTypes.Float32,
	types.KindFloat8:      arrow.PrimitiveTypes.Float64,
	types.KindBytea:       arrow.BinaryTypes.Binary,
	types.KindDate:        arrow.FixedWidthTypes.Date32,
	types.KindTime:        arrow.FixedWidthTypes.Time64us,
	types.KindTimestamp:   &arrow.TimestampType{Unit: arrow.Microsecond},
	types.KindTimestampTZ: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	types.KindInterval:    arrow.FixedWidthTypes.MonthDayNanoInterval,
}

func dataType(t types.Type) arrow.DataType {
	switch {
	case t.IsArray():
		return arrow.ListOfField(Field("item", t.Element()))
	case t.Kind == types.KindRecord && len(t.Fields()) > 0:
		return arrow.StructOf(Schema(t.Fields()).Fields()...)
	case t.Kind == types.KindNumeric:
		if declared := types.NumericFor(t.Typmod()); declared.IsFixed() {
			t = declared
		}
		if t.IsFixed() {
			return &arrow.Decimal128Type{Precision: int32(max(t.Digits, t.Scale)), Scale: int32(t.Scale)}
		}
	case scalarTypes[t.Kind] != nil:
		return scalarTypes[t.Kind]
	}
	return arrow.BinaryTypes.String
}

// Columns returns the SQL columns that hold the fields of a schema.
func Columns(schema *arrow.Schema) ([]types.Field, error) { return columnsOf(schema.Fields()) }

func columnsOf(fields []arrow.Field) ([]types.Field, error) {
	columns := make([]types.Field, len(fields))
	for i, f := range fields {
		t, err := TypeOf(f)
		if err != nil {
			return nil, err
		}
		columns[i] = types.Field{Name: f.Name, Type: t}
	}
	return columns, nil
}

var sqlTypes = map[arrow.Type]types.Type{
	arrow.NULL: types.Text, arrow.BOOL: types.Bool,
	arrow.INT8: types.Int2, arrow.INT16: types.Int2, arrow.INT32: types.Int4, arrow.INT64: types.Int8,
	arrow.UINT8: types.Int2, arrow.UINT16: types.Int4, arrow.UINT32: types.Int8, arrow.UINT64: types.Fixed(20, 0),
	arrow.FLOAT16: types.Float4, arrow.FLOAT32: types.Float4, arrow.FLOAT64: types.Float8,
	arrow.BINARY: types.Bytea, arrow.LARGE_BINARY: types.Bytea, arrow.BINARY_VIEW: types.Bytea, arrow.FIXED_SIZE_BINARY: types.Bytea,
	arrow.DATE32: types.Date, arrow.DATE64: types.Date, arrow.TIME32: types.Time, arrow.TIME64: types.Time,
	arrow.DURATION: types.Interval, arrow.INTERVAL_MONTH_DAY_NANO: types.Interval,
}

// TypeOf returns the SQL type that holds the values of a field.
func TypeOf(f arrow.Field) (types.Type, error) {
	switch dt := f.Type.(type) {
	case nil:
		return types.Type{}, pgerror.New(pgerror.DatatypeMismatch, "column \"%s\" has no Arrow type", f.Name)
	case *arrow.DictionaryType:
		f.Type = dt.ValueType
		return TypeOf(f)
	case arrow.ExtensionType:
		f.Type = dt.StorageType()
		return TypeOf(f)
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType:
		return textualType(f)
	case *arrow.Uint32Type:
		if name, _ := f.Metadata.GetValue(TypeKey); name == "oid" {
			return types.OID, nil
		}
	case *arrow.TimestampType:
		if dt.TimeZone == "" {
			return types.Timestamp, nil
		}
		return types.TimestampTZ, nil
	case arrow.DecimalType:
		typmod, err := types.NumericTypmod(int(dt.GetPrecision()), int(dt.GetScale()))
		return types.NumericFor(typmod), err
	case *arrow.StructType:
		fields, err := columnsOf(dt.Fields())
		for i := range fields {
			fields[i].Type = fields[i].Type.Dynamic()
		}
		return types.RecordOf(fields...), err
	case arrow.ListLikeType:
		if element, err := TypeOf(dt.ElemField()); err != nil || !element.IsArray() {
			return types.ArrayOf(element.Dynamic()), err
		}
	}
	if t, ok := sqlTypes[f.Type.ID()]; ok {
		return t, nil
	}
	return types.Type{}, pgerror.Unsupported("the Arrow type %s, of column \"%s\",", f.Type, f.Name)
}

// textualType returns the type whose text a field of strings holds. Modifiers
// are dropped, since nothing has checked the values against them.
func textualType(f arrow.Field) (types.Type, error) {
	name, named := f.Metadata.GetValue(TypeKey)
	if !named {
		return types.Text, nil
	}
	if before, rest, modified := strings.Cut(name, "("); modified {
		_, after, _ := strings.Cut(rest, ")")
		name = before + after
	}
	for _, t := range types.All() {
		if !t.Polymorphic() && (t.String() == name || types.FormatType(t) == name || !t.IsArray() && t.Name() == name) {
			return t, nil
		}
	}
	return types.Type{}, pgerror.New(pgerror.UndefinedObject, "type \"%s\", of column \"%s\", does not exist", name, f.Name)
}
