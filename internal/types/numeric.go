package types

import (
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

// A numeric's type modifier is 4 more than its precision, shifted past a scale
// of eleven bits in two's complement.
const (
	numericTypmodOffset = 4
	numericScaleBits    = 11
	maxNumericPrecision = 1000
)

// NumericTypmod returns the type modifier of numeric(precision, scale).
func NumericTypmod(precision, scale int) (int32, error) {
	if precision < 1 || precision > maxNumericPrecision {
		return 0, pgerror.New(pgerror.InvalidParameterValue,
			"NUMERIC precision %d must be between 1 and %d", precision, maxNumericPrecision)
	}
	if scale < -maxNumericPrecision || scale > maxNumericPrecision {
		return 0, pgerror.New(pgerror.InvalidParameterValue, "NUMERIC scale %d must be between %d and %d",
			scale, -maxNumericPrecision, maxNumericPrecision)
	}
	return int32(precision<<16|scale&(1<<numericScaleBits-1)) + numericTypmodOffset, nil
}

// NumericPrecision undoes [NumericTypmod]. It reports false for no modifier.
func NumericPrecision(typmod int32) (precision, scale int, ok bool) {
	packed := typmod - numericTypmodOffset
	return int(packed >> 16), int(packed << (32 - numericScaleBits) >> (32 - numericScaleBits)), packed >= 0
}

// NumericFor returns the type of a numeric column with the given modifier: the
// fixed form wherever the precision and scale allow it.
func NumericFor(typmod int32) Type {
	if precision, scale, ok := NumericPrecision(typmod); ok && 0 <= scale && scale <= precision {
		return NumericOfDigits(precision, scale).WithTypmod(typmod)
	}
	return Numeric.WithTypmod(typmod)
}

// NumericCast returns the type of a cast of from to numeric with the given
// modifier, or -1. It is fixed only if the source is, since that cannot be NaN.
func NumericCast(from Type, typmod int32) Type {
	fixed, ok := AsFixed(from)
	switch {
	case !ok:
		return Numeric.WithTypmod(typmod)
	case typmod < 0:
		return fixed
	}
	return NumericFor(typmod)
}

// NumericOfDigits is [Fixed] if that can hold so many digits, and else [Numeric].
func NumericOfDigits(digits, scale int) Type {
	if max(digits, scale) > MaxDigits128 {
		return Numeric
	}
	return Fixed(digits, scale)
}

// NumericLiteral reads a number, and gives it the narrowest form that holds it.
func NumericLiteral(text string) (Type, Value, error) {
	d, err := decimal.Parse(text)
	if err != nil {
		return Type{}, Value{}, err
	}
	t, v := NarrowestNumeric(d)
	return t, v, nil
}

// NarrowestNumeric returns d as a fixed numeric of just its digits, if there is one.
func NarrowestNumeric(d decimal.Decimal) (Type, Value) {
	if coefficient, ok := d.Coefficient(); ok {
		if t := NumericOfDigits(d.Digits(), d.Scale()); t.IsFixed() {
			return t, fixedValue(t, coefficient)
		}
	}
	return Numeric, DecimalValue(d)
}

// AsFixed returns the fixed numeric, without a modifier, that holds every value
// of an integer type or of a fixed numeric.
func AsFixed(t Type) (Type, bool) {
	switch {
	case t.Is(KindInt2):
		return Fixed(5, 0), true
	case t.Is(KindInt4):
		return Fixed(10, 0), true
	case t.Is(KindInt8):
		return Fixed(19, 0), true
	}
	return t.WithTypmod(-1), t.IsFixed()
}

// ComparableNumeric returns one form that holds the values of two numeric or
// integer types exactly, though perhaps at a larger scale.
func ComparableNumeric(a, b Type) Type {
	a, aFixed := AsFixed(a)
	b, bFixed := AsFixed(b)
	if !aFixed || !bFixed {
		return Numeric
	}
	scale := int(max(a.Scale, b.Scale))
	return NumericOfDigits(int(max(a.Digits-a.Scale, b.Digits-b.Scale))+scale, scale)
}

// CommonNumeric returns one form in which the values of two numeric or integer
// types keep their own scales, as the branches of CASE and UNION must.
func CommonNumeric(a, b Type) Type {
	common := Numeric
	if a.Scale == b.Scale {
		common = ComparableNumeric(a, b)
	}
	if a.Mod == b.Mod {
		common.Mod = a.Mod
	}
	return common
}

// DecimalOf returns a value of an integer type or of either numeric form.
func DecimalOf(t Type, v Value) decimal.Decimal {
	switch {
	case t.Digits > MaxDigits64:
		return decimal.New(v.Int128(), int(t.Scale))
	case t.Digits == 0 && t.Kind == KindNumeric:
		return decimal.Decode(v.S)
	}
	return decimal.New(Int128Of(v.N), int(t.Scale))
}

// DecimalValue returns d, which must pass Check, in the dynamic form.
func DecimalValue(d decimal.Decimal) Value {
	var buf [32]byte
	return TextValue(string(d.Encode(buf[:0])))
}

// NumericValue returns d as a value of t, rounded and checked by [FitNumeric].
func NumericValue(t Type, d decimal.Decimal) (Value, error) {
	d, err := FitNumeric(t, d)
	if err != nil {
		return Value{}, err
	}
	if !t.IsFixed() {
		return DecimalValue(d), nil
	}
	coefficient, _ := d.Coefficient()
	return fixedValue(t, coefficient), nil
}

// FitNumeric rounds d to the form and the modifier of t. It fails if the
// result has too many digits, or is a NaN that the fixed form cannot hold.
func FitNumeric(t Type, d decimal.Decimal) (decimal.Decimal, error) {
	if t.IsFixed() {
		if d.IsNaN() {
			return d, pgerror.Unsupported("NaN in a numeric with a precision of at most %d", MaxDigits128).
				WithHint("Use numeric without a precision.")
		}
		return d.Fit(int(t.Digits), int(t.Scale))
	}
	if precision, scale, ok := NumericPrecision(t.Typmod()); ok {
		return d.Fit(precision, scale)
	}
	return d, d.Check()
}

func fixedValue(t Type, coefficient Int128) Value {
	if t.Digits <= MaxDigits64 {
		return IntValue(int64(coefficient.Lo))
	}
	return Int128Value(coefficient)
}

type numericCodec struct{}

func (numericCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	d, err := decimal.Parse(text)
	if err != nil {
		return Value{}, err
	}
	// Only a modifier allows rounding. Without one, the scale came from a table that is out of date.
	if t.IsFixed() && t.Typmod() < 0 && d.Scale() > int(t.Scale) {
		return Value{}, pgerror.New(pgerror.DatatypeMismatch, "number %s has more decimals than its field's type", text).
			WithHint("If the files have changed, use REFRESH TABLE.")
	}
	return NumericValue(t, d)
}

func (numericCodec) appendText(dst []byte, t Type, v Value, _ *Settings) []byte {
	return DecimalOf(t, v).AppendText(dst)
}

func (numericCodec) parseBinary(t Type, data []byte) (Value, error) {
	d, ok := decimal.ParseBinary(data)
	if !ok {
		return Value{}, invalidBinary(t)
	}
	return NumericValue(t, d)
}

func (numericCodec) appendBinary(dst []byte, t Type, v Value) []byte {
	return DecimalOf(t, v).AppendBinary(dst)
}

func (numericCodec) key(dst []byte, t Type, v Value) []byte { return DecimalOf(t, v).AppendKey(dst) }
