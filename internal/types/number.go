package types

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/pgerror"
)

func numberCodec(t Type) codec {
	switch t.Kind {
	case KindBool:
		return boolCodec{}
	case KindFloat4, KindFloat8:
		return floatCodec{}
	case KindNumeric:
		return numericCodec{}
	}
	return integerCodec{}
}

// trimNumber drops the white space that may surround a number.
func trimNumber(text string) string {
	if text != "" && text[0] > ' ' && text[len(text)-1] > ' ' {
		return text
	}
	return strings.Trim(text, " \t\n\r\f\v")
}

func cutNumberSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

type boolCodec struct{}

func (boolCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	// Any prefix that belongs to one word alone will do.
	if word := strings.ToLower(trimNumber(text)); word != "" && word != "o" {
		for i, full := range [...]string{"false", "true", "no", "yes", "off", "on", "0", "1"} {
			if strings.HasPrefix(full, word) {
				return IntValue(i % 2), nil
			}
		}
	}
	return Value{}, invalidText(t, text)
}

func (boolCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return append(dst, "ft"[v.N&1])
}

func (boolCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != 1 {
		return Value{}, invalidBinary(t)
	}
	return BoolValue(data[0] != 0), nil
}

func (boolCodec) appendBinary(dst []byte, _ Type, v Value) []byte { return append(dst, byte(v.N)) }

// IntegerRange returns the least and greatest values of an integer type or oid.
func IntegerRange(t Type) (least, greatest int64) {
	switch t.Kind {
	case KindInt2:
		return math.MinInt16, math.MaxInt16
	case KindInt4:
		return math.MinInt32, math.MaxInt32
	case KindInt8:
		return math.MinInt64, math.MaxInt64
	}
	return 0, math.MaxUint32
}

// integerCodec serves the integer types and oid.
type integerCodec struct{}

func (integerCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	least, greatest := IntegerRange(t)
	unsigned := least == 0
	if d, ok := decimal.ParsePlain(text); ok && d.Scale() == 0 && !unsigned {
		if n, _ := d.Coefficient(); least <= int64(n.Lo) && int64(n.Lo) <= greatest {
			return IntValue(int64(n.Lo)), nil
		}
	}
	digits, negative := cutNumberSign(trimNumber(text))
	base := uint64(10)
	if len(digits) > 1 && digits[0] == '0' {
		switch prefix := digits[1] | ' '; {
		case prefix == 'x':
			base, digits = 16, digits[2:]
		case unsigned: // an oid is written as in C
			base = 8
		case prefix == 'o':
			base, digits = 8, digits[2:]
		case prefix == 'b':
			base, digits = 2, digits[2:]
		}
	}
	if digits == "" || digits[0] == '_' && base == 10 || unsigned && strings.Contains(digits, "_") {
		return Value{}, invalidText(t, text)
	}
	limit := uint64(greatest)
	if negative {
		limit = -uint64(least)
		if unsigned {
			limit = -math.MinInt32
		}
	}
	magnitude, ok := parseMagnitude(digits, base)
	switch {
	case magnitude > limit:
		return Value{}, pgerror.New(pgerror.NumericValueOutOfRange, "value \"%s\" is out of range for type %s", text, t)
	case !ok:
		return Value{}, invalidText(t, text)
	case negative && unsigned:
		return IntValue(uint32(-magnitude)), nil
	case negative:
		return IntValue(int64(-magnitude)), nil
	}
	return IntValue(int64(magnitude)), nil
}

// parseMagnitude reads digits, each of which may follow an underscore, up to
// the first fault. It saturates above 2^63.
func parseMagnitude(digits string, base uint64) (n uint64, ok bool) {
	for i := 0; i < len(digits); i++ {
		if digits[i] == '_' && i+1 < len(digits) {
			i++
		}
		digit := uint64(digits[i] - '0')
		if digit > 9 {
			digit = uint64((digits[i]|' ')-'a') + 10
		}
		if digit >= base {
			return n, false
		}
		if n >= 1<<59 && n > 1<<63/base {
			return math.MaxUint64, true
		}
		n = n*base + digit
	}
	return n, true
}

func (integerCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return decimal.AppendScaled(dst, v.N, 0)
}

func (integerCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != int(t.Length()) {
		return Value{}, invalidBinary(t)
	}
	switch t.Kind {
	case KindInt2:
		return IntValue(int16(binary.BigEndian.Uint16(data))), nil
	case KindInt4:
		return IntValue(int32(binary.BigEndian.Uint32(data))), nil
	case KindInt8:
		return IntValue(int64(binary.BigEndian.Uint64(data))), nil
	}
	return IntValue(binary.BigEndian.Uint32(data)), nil
}

func (integerCodec) appendBinary(dst []byte, t Type, v Value) []byte {
	switch t.Kind {
	case KindInt2:
		return binary.BigEndian.AppendUint16(dst, uint16(v.N))
	case KindInt8:
		return binary.BigEndian.AppendUint64(dst, uint64(v.N))
	}
	return binary.BigEndian.AppendUint32(dst, uint32(v.N))
}
