package substrait

import (
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	pb "github.com/substrait-io/substrait-protobuf/go/substraitpb"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

func integer(n int) *plan.Const { return &plan.Const{T: types.Int4, Value: types.IntValue(n)} }

// untyped returns a string that takes its type from its surroundings, as in SQL.
func untyped(s string) *plan.Const { return &plan.Const{T: types.Unknown, Value: types.TextValue(s)} }

func (b *binder) literal(l *pb.Expression_Literal) plan.Expr {
	switch v := l.GetLiteralType().(type) {
	case *pb.Expression_Literal_Null:
		return b.Cast(plan.Null(types.Unknown), b.typeOf(v.Null))
	case *pb.Expression_Literal_Boolean:
		return plan.Bool(v.Boolean)
	case *pb.Expression_Literal_I8:
		return b.smallint(v.I8, l.TypeVariationReference)
	case *pb.Expression_Literal_I16:
		return b.smallint(v.I16, l.TypeVariationReference)
	case *pb.Expression_Literal_I32:
		if b.isUnsigned(l.TypeVariationReference) {
			return plan.Int8(int64(uint32(v.I32)))
		}
		return integer(int(v.I32))
	case *pb.Expression_Literal_I64:
		if b.isUnsigned(l.TypeVariationReference) && v.I64 < 0 {
			return b.Cast(untyped(strconv.FormatUint(uint64(v.I64), 10)), types.Numeric)
		}
		return plan.Int8(v.I64)
	case *pb.Expression_Literal_Fp32:
		return &plan.Const{T: types.Float4, Value: types.FloatValue(float64(v.Fp32))}
	case *pb.Expression_Literal_Fp64:
		return &plan.Const{T: types.Float8, Value: types.FloatValue(v.Fp64)}
	case *pb.Expression_Literal_Decimal_:
		return b.decimal(v.Decimal)
	case *pb.Expression_Literal_String_:
		return b.text(v.String_)
	case *pb.Expression_Literal_FixedChar:
		e := b.text(v.FixedChar)
		b.padded[e] = strings.HasSuffix(v.FixedChar, " ")
		return e
	case *pb.Expression_Literal_VarChar_:
		return b.text(v.VarChar.Value)
	case *pb.Expression_Literal_Binary:
		return &plan.Const{T: types.Bytea, Value: types.BytesValue(v.Binary)}
	case *pb.Expression_Literal_FixedBinary:
		return &plan.Const{T: types.Bytea, Value: types.BytesValue(v.FixedBinary)}
	case *pb.Expression_Literal_Uuid:
		value, err := types.ParseBinary(types.UUID, v.Uuid)
		if err != nil {
			return b.malformed("a UUID has %d bytes", len(v.Uuid))
		}
		return &plan.Const{T: types.UUID, Value: value}
	case *pb.Expression_Literal_Struct_:
		return b.Record(mapSlice(v.Struct.Fields, b.literal))
	case *pb.Expression_Literal_List_:
		return b.list(mapSlice(v.List.Values, b.literal))
	case *pb.Expression_Literal_EmptyList:
		return b.Cast(untyped("{}"), types.ArrayOf(b.typeOf(v.EmptyList.Type)))
	}
	return b.timeLiteral(l)
}

func (b *binder) timeLiteral(l *pb.Expression_Literal) plan.Expr {
	switch v := l.GetLiteralType().(type) {
	case *pb.Expression_Literal_Date:
		return b.moment(types.Date, int64(v.Date))
	case *pb.Expression_Literal_Time:
		return b.moment(types.Time, v.Time)
	case *pb.Expression_Literal_Timestamp:
		return b.moment(types.Timestamp, v.Timestamp)
	case *pb.Expression_Literal_TimestampTz:
		return b.moment(types.TimestampTZ, v.TimestampTz)
	case *pb.Expression_Literal_PrecisionTime_:
		return b.moment(types.Time, b.micros(v.PrecisionTime.Value, v.PrecisionTime.Precision))
	case *pb.Expression_Literal_PrecisionTimestamp_:
		return b.moment(types.Timestamp, b.micros(v.PrecisionTimestamp.Value, v.PrecisionTimestamp.Precision))
	case *pb.Expression_Literal_PrecisionTimestampTz:
		return b.moment(types.TimestampTZ, b.micros(v.PrecisionTimestampTz.Value, v.PrecisionTimestampTz.Precision))
	case *pb.Expression_Literal_IntervalYearToMonth_:
		return b.interval(v.IntervalYearToMonth, nil)
	case *pb.Expression_Literal_IntervalDayToSecond_:
		return b.interval(nil, v.IntervalDayToSecond)
	case *pb.Expression_Literal_IntervalCompound_:
		return b.interval(v.IntervalCompound.IntervalYearToMonth, v.IntervalCompound.IntervalDayToSecond)
	}
	return b.Fail(errUnhandled("literal", l))
}

// smallint binds an integer of 8 or 16 bits, which protobuf holds in 32.
func (b *binder) smallint(n int32, variation uint32) plan.Expr {
	return b.Cast(integer(int(n)), b.integerType(variation, types.Int2, types.Int4))
}

func (b *binder) text(s string) plan.Expr {
	if err := types.CheckText(s); err != nil {
		return b.Fail(err)
	}
	return untyped(s)
}

// comparand returns e as a side of a comparison. Calcite writes every string as
// one of fixed length, and pads it to that of a column. Only here do the blanks not count.
func (b *binder) comparand(e plan.Expr) plan.Expr {
	if b.padded[e] {
		return b.Cast(e, types.Bpchar)
	}
	return e
}

func (b *binder) compare(op plan.CompareOp, left, right plan.Expr) plan.Expr {
	return b.Compare(op, b.comparand(left), b.comparand(right))
}

func (b *binder) decimal(d *pb.Expression_Literal_Decimal) plan.Expr {
	if len(d.Value) != 16 || d.Scale < 0 || d.Scale > types.MaxDigits128 {
		return b.malformed("a decimal has %d bytes and the scale %d", len(d.Value), d.Scale)
	}
	digits := types.Int128{Lo: binary.LittleEndian.Uint64(d.Value), Hi: int64(binary.LittleEndian.Uint64(d.Value[8:]))}
	if limit := decimal.Pow10(types.MaxDigits128); !digits.Less(limit) || !limit.Neg().Less(digits) {
		return b.malformed("a decimal has more than %d digits", types.MaxDigits128)
	}
	t, value := types.NarrowestNumeric(decimal.New(digits, int(d.Scale)))
	return &plan.Const{T: t, Value: value}
}

func (b *binder) list(elements []plan.Expr) plan.Expr {
	if len(elements) == 0 {
		return b.malformed("a list has no elements, and so no type")
	}
	return b.Array(elements)
}

// moment returns a date, time or timestamp, given as days or microseconds.
func (b *binder) moment(t types.Type, n int64) plan.Expr {
	valid := datetime.ValidTimestamp(n)
	switch t.Kind {
	case types.KindDate:
		valid = datetime.ValidDate(n)
	case types.KindTime:
		valid = 0 <= n && n <= datetime.Day
	}
	if !valid {
		return b.Fail(pgerror.New(pgerror.DatetimeFieldOverflow, "%s out of range", t))
	}
	return &plan.Const{T: t, Value: types.IntValue(n)}
}

// micros rounds a number of 10^-precision seconds to microseconds.
func (b *binder) micros(n int64, precision int32) int64 {
	if precision < 0 || precision > 12 {
		b.malformed("a time has the precision %d", precision)
		return 0
	}
	if precision > microseconds {
		unit := int64(math.Pow10(int(precision - microseconds)))
		return datetime.FloorDiv(n, unit) + 2*datetime.FloorMod(n, unit)/unit
	}
	unit := int64(math.Pow10(int(microseconds - precision)))
	if n*unit/unit != n {
		b.Fail(pgerror.New(pgerror.DatetimeFieldOverflow, "time out of range"))
	}
	return n * unit
}

// interval joins two parts, either of which may be nil.
func (b *binder) interval(long *pb.Expression_Literal_IntervalYearToMonth, short *pb.Expression_Literal_IntervalDayToSecond) plan.Expr {
	months := 12*int64(long.GetYears()) + int64(long.GetMonths())
	fraction := b.micros(short.GetSubseconds(), short.GetPrecision())
	if months != int64(int32(months)) || fraction > math.MaxInt64/2 || fraction < math.MinInt64/2 {
		return b.Fail(pgerror.New(pgerror.DatetimeFieldOverflow, "interval out of range"))
	}
	micros := int64(short.GetSeconds())*datetime.Second + int64(short.GetMicroseconds()) + fraction
	return &plan.Const{T: types.Interval, Value: types.IntervalValue(datetime.Interval{Months: int32(months), Days: short.GetDays(), Micros: micros})}
}
