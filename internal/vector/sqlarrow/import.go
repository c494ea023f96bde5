package sqlarrow

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Importer copies the arrays of one column into vectors. Its zero value is ready.
type Importer struct {
	// Batches often share a dictionary, which is converted once.
	source     arrow.ArrayData
	dictionary *vector.Dictionary
}

// Fits reports whether arrays of type dt can be imported as values of t.
func Fits(dt arrow.DataType, t types.Type) bool {
	switch dt := dt.(type) {
	case *arrow.NullType:
		return true
	case *arrow.DictionaryType:
		return Fits(dt.ValueType, t)
	case arrow.ExtensionType:
		return Fits(dt.StorageType(), t)
	case *arrow.StringType, *arrow.LargeStringType, *arrow.StringViewType:
		return t.Is(types.KindNumeric) || dataType(t).ID() == arrow.STRING
	case *arrow.Uint32Type:
		return t.Is(types.KindOID) || t.Is(types.KindInt8)
	case arrow.ListLikeType:
		return t.IsArray() && Fits(dt.Elem(), t.Element())
	case *arrow.StructType:
		fits := t.Is(types.KindRecord) && dt.NumFields() == len(t.Fields())
		for i := 0; fits && i < len(t.Fields()); i++ {
			fits = Fits(dt.Field(i).Type, t.Fields()[i].Type)
		}
		return fits
	}
	own, err := TypeOf(arrow.Field{Type: dt})
	if own.IsInteger() && t.IsInteger() {
		return own.Length() <= t.Length()
	}
	return err == nil && (t.Is(own.Kind) || own.Is(types.KindFloat4) && t.Is(types.KindFloat8))
}

// Read makes v the rows of a from index from up to to. It refuses values that
// are not valid for v's type. The type of a is that of a field from which
// [TypeOf] gave v's, or one that [Fits] it.
func (im *Importer) Read(v *vector.Vector, a arrow.Array, from, to int) error {
	if encoded, ok := a.(*array.Dictionary); ok && im.keepsDictionary(v.Type, encoded) {
		return im.readCodes(v, encoded, from, to)
	}
	return ReadFlat(v, a, from, to)
}

// ReadFlat is [Importer.Read] for a vector that must have no dictionary.
func ReadFlat(v *vector.Vector, a arrow.Array, from, to int) error {
	v.Reset(to - from)
	if !copyPlain(v, a, from, to) {
		read := readerOf(a, v.Type)
		for i := from; i < to; i++ {
			value, err := read(i)
			if err != nil {
				return err
			}
			v.Set(i-from, value)
		}
		return nil
	}
	markNulls(v, a, from)
	return nil
}

// copyPlain copies values that have the same layout on both sides, if they do.
func copyPlain(v *vector.Vector, a arrow.Array, from, to int) bool {
	switch a := a.(type) {
	case *array.Int32:
		if v.Type.Layout() != types.LayoutInt32 {
			return false
		}
		copy(v.Int32s(), a.Int32Values()[from:to])
	case *array.Int64:
		copy(v.Int64s(), a.Int64Values()[from:to])
	case *array.Float64:
		copy(v.Float64s(), a.Float64Values()[from:to])
	default:
		return false
	}
	return true
}

func markNulls(v *vector.Vector, a arrow.Array, from int) {
	if a.NullN() > 0 {
		nulls := v.MakeNulls()
		for i := range nulls {
			nulls[i] = a.IsNull(from + i)
		}
	}
}

func (*Importer) keepsDictionary(t types.Type, a *array.Dictionary) bool {
	return t.Is(types.KindText) && a.Dictionary().Len() > 0 && a.Dictionary().NullN() == 0
}

func (im *Importer) readCodes(v *vector.Vector, a *array.Dictionary, from, to int) error {
	entries := a.Dictionary()
	if im.source != a.Data().Dictionary() {
		values := vector.New(v.Type)
		if err := ReadFlat(values, entries, 0, entries.Len()); err != nil {
			return err
		}
		im.source, im.dictionary = a.Data().Dictionary(), vector.NewDictionary(values)
	}
	v.ResetCodes(to-from, im.dictionary)
	markNulls(v, a, from)
	codes, size := v.Codes(), uint(entries.Len())
	for i := range codes {
		code := 0
		if !v.IsNull(i) {
			code = a.GetValueIndex(from + i)
		}
		if uint(code) >= size {
			return pgerror.New(pgerror.DataCorrupted, "the index %d is not in a dictionary of %d values", code, size)
		}
		codes[i] = int32(code)
	}
	return nil
}

// Value returns row i of a as a value of t, under the terms of [Importer.Read].
func Value(a arrow.Array, i int, t types.Type) (types.Value, error) {
	v, err := readerOf(a, t)(i)
	return v.Clone(), err
}

// Values is [Value] for many rows. Each value may borrow from the array.
func Values(a arrow.Array, t types.Type) func(i int) (types.Value, error) { return readerOf(a, t) }

// reader returns a row of an array, whose bytes it may borrow.
type reader func(i int) (types.Value, error)

func readerOf(a arrow.Array, t types.Type) reader {
	read := presentReader(a, t)
	if a.NullN() == 0 {
		return read
	}
	return func(i int) (types.Value, error) {
		if a.IsNull(i) {
			return types.Null, nil
		}
		return read(i)
	}
}

// presentReader returns the reader of rows that are not NULL.
func presentReader(a arrow.Array, t types.Type) reader {
	switch a := a.(type) {
	case *array.Null:
		return func(int) (types.Value, error) { return types.Null, nil }
	case array.ExtensionArray:
		return readerOf(a.Storage(), t)
	case *array.Dictionary:
		read := readerOf(a.Dictionary(), t)
		return func(i int) (types.Value, error) { return read(a.GetValueIndex(i)) }
	case *array.Boolean:
		return func(i int) (types.Value, error) { return types.BoolValue(a.Value(i)), nil }
	case interface{ Value(int) string }:
		return textReader(a.Value, t)
	case interface{ Value(int) []byte }:
		return func(i int) (types.Value, error) { return types.BytesValue(a.Value(i)), nil }
	case array.ListLike:
		return listReader(a, t)
	case *array.Struct:
		return structReader(a, t)
	}
	if read := numberReader(a, t); read != nil {
		return read
	}
	return timeReader(a)
}

func numberReader(a arrow.Array, t types.Type) reader {
	switch a := a.(type) {
	case *array.Int8:
		return integerReader(a.Value)
	case *array.Int16:
		return integerReader(a.Value)
	case *array.Int32:
		return integerReader(a.Value)
	case *array.Int64:
		return integerReader(a.Value)
	case *array.Uint8:
		return integerReader(a.Value)
	case *array.Uint16:
		return integerReader(a.Value)
	case *array.Uint32:
		return integerReader(a.Value)
	case *array.Float16:
		return func(i int) (types.Value, error) { return types.FloatValue(float64(a.Value(i).Float32())), nil }
	case *array.Float32:
		return func(i int) (types.Value, error) { return types.FloatValue(float64(a.Value(i))), nil }
	case *array.Float64:
		return func(i int) (types.Value, error) { return types.FloatValue(a.Value(i)), nil }
	case *array.Uint64:
		return decimalReader(a, t, func(i int) types.Int128 { return types.Int128{Lo: a.Value(i)} })
	case *array.Decimal32:
		return decimalReader(a, t, func(i int) types.Int128 { return types.Int128Of(int64(a.Value(i))) })
	case *array.Decimal64:
		return decimalReader(a, t, func(i int) types.Int128 { return types.Int128Of(int64(a.Value(i))) })
	case *array.Decimal128:
		return decimalReader(a, t, func(i int) types.Int128 { return types.Int128{Lo: a.Value(i).LowBits(), Hi: a.Value(i).HighBits()} })
	case *array.Decimal256:
		return func(i int) (types.Value, error) {
			return types.NumericValue(t, decimal.FromBig(a.Value(i).BigInt(), 0).Shift(-scaleOf(a)))
		}
	}
	return nil
}

func integerReader[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32](at func(int) T) reader {
	return func(i int) (types.Value, error) { return types.IntValue(int64(at(i))), nil }
}

func scaleOf(a arrow.Array) int {
	if dt, ok := a.DataType().(arrow.DecimalType); ok {
		return int(dt.GetScale())
	}
	return 0
}

func decimalReader(a arrow.Array, t types.Type, at func(int) types.Int128) reader {
	scale := scaleOf(a)
	if scale < 0 {
		return func(i int) (types.Value, error) { return types.NumericValue(t, decimal.New(at(i), 0).Shift(-scale)) }
	}
	return func(i int) (types.Value, error) { return types.NumericValue(t, decimal.New(at(i), scale)) }
}

func timeReader(a arrow.Array) reader {
	switch a := a.(type) {
	case *array.Date32:
		return integerReader(a.Value)
	case *array.Date64:
		return integerReader(func(i int) int32 { return int32(floorDiv(int64(a.Value(i)), 86_400_000)) })
	case *array.Time32:
		return microsReader(a, a.Value, types.IntValue)
	case *array.Time64:
		return microsReader(a, a.Value, types.IntValue)
	case *array.Timestamp:
		return microsReader(a, a.Value, types.IntValue)
	case *array.Duration:
		return microsReader(a, a.Value, func(n int64) types.Value { return types.IntervalValue(datetime.Interval{Micros: n}) })
	case *array.MonthDayNanoInterval:
		return func(i int) (types.Value, error) {
			iv := a.Value(i)
			return types.IntervalValue(datetime.Interval{Months: iv.Months, Days: iv.Days, Micros: iv.Nanoseconds / 1000}), nil
		}
	}
	return func(int) (types.Value, error) {
		return types.Null, pgerror.Unsupported("the Arrow type %s", a.DataType())
	}
}

func microsReader[T ~int32 | ~int64](a arrow.Array, at func(int) T, value func(micros int64) types.Value) reader {
	unit := a.DataType().(arrow.TemporalWithUnit).TimeUnit()
	if unit == arrow.Nanosecond {
		return func(i int) (types.Value, error) { return value(floorDiv(int64(at(i)), 1000)), nil }
	}
	factor := unit.Multiplier().Microseconds()
	least, greatest := math.MinInt64/factor, math.MaxInt64/factor
	return func(i int) (types.Value, error) {
		n := int64(at(i))
		if n < least || n > greatest {
			return types.Null, pgerror.New(pgerror.DatetimeFieldOverflow, "the %s %d is out of range", a.DataType(), n)
		}
		return value(n * factor), nil
	}
}

func floorDiv(n, d int64) int64 {
	if n%d < 0 {
		return n/d - 1
	}
	return n / d
}

func textReader(at func(int) string, t types.Type) reader {
	codec, settings, plain := types.CodecOf(t), new(types.Settings), t.Is(types.KindText)
	return func(i int) (types.Value, error) {
		text := at(i)
		if err := types.CheckText(text); err != nil || plain {
			return types.TextValue(text), err
		}
		return codec.Parse(text, settings)
	}
}

func listReader(a array.ListLike, t types.Type) reader {
	read := readerOf(a.ListValues(), t.Element())
	var elements []types.Value
	return func(i int) (types.Value, error) {
		elements = elements[:0]
		for j, end := a.ValueOffsets(i); j < end; j++ {
			element, err := read(int(j))
			if err != nil {
				return types.Null, err
			}
			elements = append(elements, element)
		}
		return types.ArrayValue(elements)
	}
}

func structReader(a *array.Struct, t types.Type) reader {
	readers, fields := make([]reader, len(t.Fields())), make([]types.Value, len(t.Fields()))
	for j, f := range t.Fields() {
		readers[j] = readerOf(a.Field(j), f.Type.Dynamic())
	}
	return func(i int) (_ types.Value, err error) {
		for j, read := range readers {
			if fields[j], err = read(i); err != nil {
				return types.Null, err
			}
		}
		return types.RecordValue(fields)
	}
}
