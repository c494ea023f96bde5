package sqlarrow

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Record returns a copy of b under a schema that [Schema] made for its types,
// in which any field may have been changed to hold strings.
func Record(schema *arrow.Schema, b *vector.Batch, settings *types.Settings) (arrow.RecordBatch, error) {
	columns := make([]arrow.Array, len(b.Columns))
	for i, v := range b.Columns {
		var err error
		if columns[i], err = Array(schema.Field(i).Type, v, settings); err != nil {
			return nil, err
		}
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, int64(b.Rows)), nil
}

// Array returns a copy of v with the type of its [Field], or as strings.
func Array(dt arrow.DataType, v *vector.Vector, settings *types.Settings) (arrow.Array, error) {
	builder := array.NewBuilder(memory.DefaultAllocator, dt)
	defer builder.Release()
	switch b := builder.(type) {
	case *array.Int32Builder:
		b.AppendValues(v.Int32s(), validity(v))
	case *array.Int64Builder:
		b.AppendValues(v.Int64s(), validity(v))
	case *array.Float64Builder:
		b.AppendValues(v.Float64s(), validity(v))
	default:
		builder.Reserve(v.Len())
		write := writerOf(builder, v.Type, settings)
		for i := range v.Len() {
			if err := write(v.Value(i)); err != nil {
				return nil, err
			}
		}
	}
	return builder.NewArray(), nil
}

func validity(v *vector.Vector) []bool {
	if v.Nulls == nil {
		return nil
	}
	valid := make([]bool, v.Len())
	for i := range valid {
		valid[i] = !v.Nulls[i]
	}
	return valid
}

// writer appends a value to a builder.
type writer func(types.Value) error

func writerOf(builder array.Builder, t types.Type, settings *types.Settings) writer {
	write := presentWriter(builder, t, settings)
	return func(v types.Value) error {
		if v.Null {
			builder.AppendNull()
			return nil
		}
		return write(v)
	}
}

// presentWriter returns the writer of values that are not NULL.
func presentWriter(builder array.Builder, t types.Type, settings *types.Settings) writer {
	if t.IsNested() && builder.Type().ID() != arrow.STRING {
		write := memberWriterOf(builder, t, settings)
		return func(v types.Value) error { return write(jsonb.Value(v.S)) }
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		return func(v types.Value) error { b.Append(v.Bool()); return nil }
	case *array.Int16Builder:
		return integerWriter(b.Append)
	case *array.Int32Builder:
		return integerWriter(b.Append)
	case *array.Int64Builder:
		return integerWriter(b.Append)
	case *array.Uint32Builder:
		return integerWriter(b.Append)
	case *array.Date32Builder:
		return integerWriter(b.Append)
	case *array.Time64Builder:
		return integerWriter(b.Append)
	case *array.TimestampBuilder:
		return integerWriter(b.Append)
	case *array.Float32Builder:
		return func(v types.Value) error { b.Append(float32(v.Float())); return nil }
	case *array.Float64Builder:
		return func(v types.Value) error { b.Append(v.Float()); return nil }
	case *array.Decimal128Builder:
		return decimalWriter(b, t)
	case *array.MonthDayNanoIntervalBuilder:
		return intervalWriter(b)
	case *array.ListBuilder:
		return listWriter(b, t, settings)
	case *array.StructBuilder:
		return structWriter(b, t, settings)
	case *array.BinaryBuilder:
		return bytesWriter(b, func(dst []byte, v types.Value) []byte { return append(dst, v.S...) })
	case *array.StringBuilder:
		codec := types.CodecOf(t)
		return bytesWriter(b.BinaryBuilder, func(dst []byte, v types.Value) []byte { return codec.AppendText(dst, v, settings) })
	}
	return func(types.Value) error { return pgerror.Internal("%s cannot be written as %s", t, builder.Type()) }
}

func integerWriter[T ~int16 | ~int32 | ~int64 | ~uint32](add func(T)) writer {
	return func(v types.Value) error { add(T(v.N)); return nil }
}

// errNoForm is the failure of a value that its column's Arrow type cannot hold.
func errNoForm(what string) error {
	return pgerror.Unsupported("%s in an Arrow column", what).WithHint("Cast the column to text.")
}

func decimalWriter(b *array.Decimal128Builder, t types.Type) writer {
	dt := b.Type().(*arrow.Decimal128Type)
	precision, scale := int(dt.Precision), int(dt.Scale)
	fits := t.IsFixed() && int(t.Scale) == scale && int(t.Digits) <= precision
	return func(v types.Value) (err error) {
		d := types.DecimalOf(t, v)
		if !d.IsFinite() {
			return errNoForm("the numeric " + d.String())
		}
		if !fits {
			if d, err = d.Fit(precision, scale); err != nil {
				return err
			}
		}
		coefficient, _ := d.Coefficient()
		b.Append(decimal128.New(coefficient.Hi, coefficient.Lo))
		return nil
	}
}

func intervalWriter(b *array.MonthDayNanoIntervalBuilder) writer {
	return func(v types.Value) error {
		iv := v.Interval()
		if iv.Micros > math.MaxInt64/1000 || iv.Micros < math.MinInt64/1000 {
			return errNoForm("an interval of so many hours")
		}
		b.Append(arrow.MonthDayNanoInterval{Months: iv.Months, Days: iv.Days, Nanoseconds: iv.Micros * 1000})
		return nil
	}
}

func listWriter(b *array.ListBuilder, t types.Type, settings *types.Settings) writer {
	write := writerOf(b.ValueBuilder(), t.Element(), settings)
	return func(v types.Value) error {
		if v.NumDims() > 1 {
			return errNoForm("an array of several dimensions")
		}
		b.Append(true)
		for _, element := range v.Elements().All() {
			if err := write(element); err != nil {
				return err
			}
		}
		return nil
	}
}

func structWriter(b *array.StructBuilder, t types.Type, settings *types.Settings) writer {
	writers := make([]writer, len(t.Fields()))
	for i, f := range t.Fields() {
		writers[i] = writerOf(b.FieldBuilder(i), f.Type.Dynamic(), settings)
	}
	return func(v types.Value) error {
		b.Append(true)
		for i, field := range v.Fields().All() {
			if err := writers[i](field); err != nil {
				return err
			}
		}
		return nil
	}
}

func bytesWriter(b *array.BinaryBuilder, encode func([]byte, types.Value) []byte) writer {
	var encoded []byte
	return func(v types.Value) error {
		if encoded = encode(encoded[:0], v); b.DataLen()+len(encoded) > math.MaxInt32 {
			return pgerror.New(pgerror.ProgramLimitExceeded, "a batch of rows has more than 2 GB in one Arrow column")
		}
		b.Append(encoded)
		return nil
	}
}
