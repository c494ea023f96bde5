package types

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

type floatCodec struct{}

// floatFormat describes one of the two sizes of float.
type floatFormat struct {
	size, mantissaBits int
	digits             int // how many decimal digits always survive
}

func floatFormatOf(t Type) floatFormat {
	if t.Kind == KindFloat4 {
		return floatFormat{size: 32, mantissaBits: 24, digits: 6}
	}
	return floatFormat{size: 64, mantissaBits: 53, digits: 15}
}

func (floatCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	number := trimNumber(text)
	unsigned, _ := cutNumberSign(number)
	exponentMarks := "eE"
	if len(unsigned) > 2 && unsigned[0] == '0' && unsigned[1]|' ' == 'x' {
		exponentMarks = "pP"
		if !strings.ContainsAny(unsigned, exponentMarks) {
			number += "p0"
		}
	} else if strings.EqualFold(unsigned, "nan") {
		return FloatValue(math.NaN()), nil
	}
	f, err := strconv.ParseFloat(number, floatFormatOf(t).size)
	if err != nil && !errors.Is(err, strconv.ErrRange) || strings.IndexByte(number, '_') >= 0 {
		return Value{}, invalidText(t, text)
	}
	underflow := false
	if f == 0 {
		rest := strings.TrimLeft(unsigned, "0.xX")
		underflow = rest != "" && !strings.Contains(exponentMarks, rest[:1])
	}
	if err != nil || underflow {
		return Value{}, pgerror.New(pgerror.NumericValueOutOfRange,
			"\"%s\" is out of range for type %s", trimNumber(text), t)
	}
	return FloatValue(f), nil
}

func (floatCodec) appendText(dst []byte, t Type, v Value, s *Settings) []byte {
	f, format := v.Float(), floatFormatOf(t)
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case s != nil && s.ExtraFloatDigits < 0:
		return strconv.AppendFloat(dst, f, 'g', max(format.digits+s.ExtraFloatDigits+1, 1), 64)
	}
	least := 1e-4
	if format.size == 32 {
		least = float64(float32(least))
	}
	if magnitude := math.Abs(f); f == 0 || magnitude >= least && magnitude < math.Pow10(format.digits) {
		return strconv.AppendFloat(dst, f, 'f', -1, format.size)
	}
	return format.appendScientific(dst, f)
}

// appendScientific appends the fewest digits that are nearer to f than to any
// other float. Go would settle for a tie that rounds to f; PostgreSQL does not.
func (format floatFormat) appendScientific(dst []byte, f float64) []byte {
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, format.size)
	for {
		mantissa, exponent, _ := bytes.Cut(dst[start:], []byte{'e'})
		var coefficient uint64
		digits := 0
		for _, c := range mantissa {
			if c >= '0' {
				coefficient, digits = coefficient*10+uint64(c-'0'), digits+1
			}
		}
		power, _ := strconv.Atoi(string(exponent))
		if !format.isTie(coefficient, power-digits+1) {
			return dst
		}
		dst = strconv.AppendFloat(dst[:start], f, 'e', digits, 64)
	}
}

// isTie reports whether the integer coefficient*10^power lies midway between
// two floats, as it does if it needs one bit more than they have.
func (format floatFormat) isTie(coefficient uint64, power int) bool {
	odd := coefficient >> bits.TrailingZeros64(coefficient)
	for ; power > 0 && bits.Len64(odd) <= format.mantissaBits; power-- {
		odd *= 5
	}
	return power == 0 && bits.Len64(odd) == format.mantissaBits+1
}

func (floatCodec) parseBinary(t Type, data []byte) (Value, error) {
	switch {
	case len(data) != int(t.Length()):
		return Value{}, invalidBinary(t)
	case t.Kind == KindFloat4:
		return FloatValue(float64(math.Float32frombits(binary.BigEndian.Uint32(data)))), nil
	}
	return IntValue(int64(binary.BigEndian.Uint64(data))), nil
}

func (floatCodec) appendBinary(dst []byte, t Type, v Value) []byte {
	if t.Kind == KindFloat4 {
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	}
	return binary.BigEndian.AppendUint64(dst, uint64(v.N))
}
