package types

import (
	"encoding/binary"
	"math"
	"strings"
)

// AppendKey appends bytes that order as v does among the values of t, and are
// equal exactly where the values are. No key is a prefix of another, so keys
// can be joined to compare several values at once. v must not be NULL.
func AppendKey(dst []byte, t Type, v Value) []byte {
	switch t.Layout() {
	case LayoutBool:
		return append(dst, byte(v.N))
	case LayoutInt32:
		return binary.BigEndian.AppendUint32(dst, uint32(v.N)^1<<31)
	case LayoutInt64:
		return appendIntKey(dst, v.N)
	case LayoutInt128:
		return binary.BigEndian.AppendUint64(appendIntKey(dst, v.Hi), uint64(v.N))
	case LayoutFloat64:
		return appendIntKey(dst, FloatKey(v.Float()))
	}
	if !t.NeedsKey() {
		return appendBytesKey(dst, v.S)
	}
	return codecOf(t).(keyer).key(dst, t, v)
}

// FloatKey returns an integer that orders as f does in SQL, where the two
// zeros are equal, and NaN equals itself and exceeds everything else.
func FloatKey(f float64) int64 {
	if f != f {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

func appendIntKey(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

// appendBytesKey ends s with 00 00, and writes a zero within it as 00 01.
func appendBytesKey(dst []byte, s string) []byte {
	for {
		i := strings.IndexByte(s, 0)
		if i < 0 {
			return append(append(dst, s...), 0, 0)
		}
		dst = append(append(dst, s[:i]...), 0, 1)
		s = s[i+1:]
	}
}
