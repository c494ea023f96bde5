package substrait

import (
	"strconv"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/types"
)

const (
	// microseconds is the precision of every time here.
	microseconds = 6
	// lengthOffset is what a string's type modifier adds to its length.
	lengthOffset = 4
	maxLength    = 10 << 20
)

// typeOf returns the SQL type for t. Whether it is nullable does not matter.
func (b *binder) typeOf(t *pb.Type) types.Type {
	sqlType, err := b.tryType(t)
	if err != nil {
		b.Fail(err)
		return types.Text
	}
	return sqlType
}

func (b *binder) tryType(t *pb.Type) (types.Type, error) {
	switch k := t.GetKind().(type) {
	case *pb.Type_Bool:
		return types.Bool, nil
	case *pb.Type_I8_:
		return types.Int2, nil
	case *pb.Type_I16_:
		return b.integerType(k.I16.TypeVariationReference, types.Int2, types.Int4), nil
	case *pb.Type_I32_:
		return b.integerType(k.I32.TypeVariationReference, types.Int4, types.Int8), nil
	case *pb.Type_I64_:
		return b.integerType(k.I64.TypeVariationReference, types.Int8, types.Numeric), nil
	case *pb.Type_Fp32:
		return types.Float4, nil
	case *pb.Type_Fp64:
		return types.Float8, nil
	case *pb.Type_Decimal_:
		typmod, err := types.NumericTypmod(int(k.Decimal.Precision), int(k.Decimal.Scale))
		return types.Numeric.WithTypmod(typmod), err
	case *pb.Type_String_:
		return types.Text, nil
	case *pb.Type_Varchar:
		return withLength(types.Varchar, k.Varchar.Length), nil
	case *pb.Type_FixedChar_:
		return withLength(types.Bpchar, k.FixedChar.Length), nil
	case *pb.Type_Binary_, *pb.Type_FixedBinary_:
		return types.Bytea, nil
	case *pb.Type_Uuid:
		return types.UUID, nil
	case *pb.Type_Date_:
		return types.Date, nil
	case *pb.Type_Time_:
		return types.Time, nil
	case *pb.Type_Timestamp_:
		return types.Timestamp, nil
	case *pb.Type_TimestampTz:
		return types.TimestampTZ, nil
	case *pb.Type_PrecisionTime_:
		return withPrecision(types.Time, k.PrecisionTime.Precision), nil
	case *pb.Type_PrecisionTimestamp_:
		return withPrecision(types.Timestamp, k.PrecisionTimestamp.Precision), nil
	case *pb.Type_PrecisionTimestampTz:
		return withPrecision(types.TimestampTZ, k.PrecisionTimestampTz.Precision), nil
	case *pb.Type_IntervalYear_, *pb.Type_IntervalDay_, *pb.Type_IntervalCompound_:
		return types.Interval, nil
	case *pb.Type_List_:
		element, err := b.tryType(k.List.Type)
		return types.ArrayOf(element), err
	case *pb.Type_Struct_:
		return b.recordType(k.Struct)
	}
	return types.Unknown, errUnhandled("type", t)
}

func (b *binder) recordType(t *pb.Type_Struct) (_ types.Type, err error) {
	fields := make([]types.Field, len(t.Types))
	for i, field := range t.Types {
		fields[i].Name = "f" + strconv.Itoa(i+1)
		if fields[i].Type, err = b.tryType(field); err != nil {
			break
		}
	}
	return types.RecordOf(fields...), err
}

func withLength(t types.Type, length int32) types.Type {
	if length < 1 || length > maxLength {
		return t
	}
	return t.WithTypmod(length + lengthOffset)
}

func withPrecision(t types.Type, digits int32) types.Type {
	if digits < 0 || digits >= microseconds {
		return t
	}
	return t.WithTypmod(digits)
}

func isString(t types.Type) bool { return t.Category() == types.CategoryString }

func isFloat(t types.Type) bool { return t.Is(types.KindFloat4) || t.Is(types.KindFloat8) }

// hasSubstraitType reports whether a producer has a better type for t than a string.
func hasSubstraitType(t types.Type) bool {
	switch t.Category() {
	case types.CategoryBoolean, types.CategoryNumeric, types.CategoryDatetime, types.CategoryTimespan:
		return !t.Is(types.KindTimeTZ)
	}
	return t.Is(types.KindBytea)
}
