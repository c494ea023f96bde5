package decimal

import (
	"encoding/binary"
	"math/big"
	"slices"
)

// A Decimal is held in vectors as one tag byte, and then the magnitude of the
// coefficient, from its lowest byte to its highest that is not zero. The tag
// is a sign bit, and either the scale or one of these markers.
const (
	tagLongScale = 125 // the scale follows, in two bytes
	tagInfinite  = 126
	tagNaN       = 127
	tagNegative  = 128
)

// Encode appends the bytes that stand for d in a vector. d must pass Check.
func (d Decimal) Encode(dst []byte) []byte {
	var sign byte
	if d.Sign() < 0 {
		sign = tagNegative
	}
	switch {
	case d.IsNaN():
		return append(dst, tagNaN)
	case d.IsInf():
		return append(dst, sign|tagInfinite)
	case d.scale < tagLongScale:
		dst = append(dst, sign|byte(d.scale))
	default:
		dst = binary.LittleEndian.AppendUint16(append(dst, sign|tagLongScale), uint16(d.scale))
	}
	if d.large != nil {
		magnitude := d.large.Bytes()
		slices.Reverse(magnitude)
		return append(dst, magnitude...)
	}
	n := d.small.Abs()
	end := len(dst) + (n.bitLen()+7)/8
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, n.Lo), uint64(n.Hi))[:end]
}

// Decode undoes Encode. Other bytes give an arbitrary number.
func Decode(s string) Decimal {
	if s == "" {
		return Decimal{}
	}
	sign, scale := int64(int8(s[0]))>>7, int(s[0]&^tagNegative)
	s = s[1:]
	switch {
	case scale == tagNaN:
		return NaN()
	case scale == tagInfinite:
		return Inf(int(sign | 1))
	case scale == tagLongScale && len(s) >= 2:
		scale, s = int(s[0])|int(s[1])<<8, s[2:]
	}
	var buf [16]byte
	if copy(buf[:], s) == len(s) && buf[15] < 1<<7 {
		n := Int128{Lo: binary.LittleEndian.Uint64(buf[:]), Hi: int64(binary.LittleEndian.Uint64(buf[8:]))}
		return New(n.negatedIf(sign), scale)
	}
	magnitude := []byte(s)
	slices.Reverse(magnitude)
	n := new(big.Int).SetBytes(magnitude)
	if sign < 0 {
		n.Neg(n)
	}
	return Decimal{large: n, scale: int32(scale)}
}

// Packed is the encoding of one of the common numbers that take at most twelve
// bytes: the first four and the last eight, lowest first and padded with zeros.
type Packed struct {
	First  uint32
	Rest   uint64
	Length int
}

// packedHighBits is how much of the upper half of a magnitude fits.
const packedHighBits = 24

// Pack is Encode for such a number, and reports false for any other.
func (d Decimal) Pack() (Packed, bool) {
	n := d.small.Abs()
	return pack(n, d.small.Hi < 0, d.Scale()), d.isSmall() && uint64(n.Hi) < 1<<packedHighBits && d.scale < tagLongScale
}

func pack(n Int128, negative bool, scale int) Packed {
	first := uint32(scale) | uint32(n.Lo)<<8
	if negative {
		first |= tagNegative
	}
	return Packed{first, n.Lo>>24 | uint64(n.Hi)<<40, 1 + (n.bitLen()+7)>>3}
}

// Unpack undoes Pack, into a coefficient and a scale. It reports false for bytes that need Decode.
func (p Packed) Unpack() (n Int128, scale int32, ok bool) {
	n, scale = Int128{Lo: uint64(p.First>>8) | p.Rest<<24, Hi: int64(p.Rest >> 40)}, int32(p.First&^tagNegative&0xFF)
	if p.First&tagNegative != 0 {
		n = n.Neg()
	}
	return n, scale, scale < tagLongScale
}

// AppendKey appends bytes that order as d does, whatever its scale. No key is
// a prefix of another.
func (d Decimal) AppendKey(dst []byte) []byte {
	dst = append(dst, byte(d.rank()+2))
	if d.class != finite || d.IsZero() {
		return dst
	}
	var buf [maxDigits + 2]byte
	digits := d.appendDigits(buf[:0])
	start := len(dst)
	exponent := len(digits) - d.Scale() + MaxScale
	dst = append(dst, byte(exponent>>16), byte(exponent>>8), byte(exponent))
	digits = append(trimZeros(digits), '0')
	for ; len(digits) >= 2; digits = digits[2:] {
		dst = append(dst, (digits[0]-'0')*10+(digits[1]-'0')+1)
	}
	dst = append(dst, 0)
	if d.Sign() < 0 {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// The sign field of the protocol's binary form.
const (
	wirePositive    = 0x0000
	wireNegative    = 0x4000
	wireNaN         = 0xC000
	wireInfinity    = 0xD000
	wireNegInfinity = 0xF000
)

// AppendBinary appends the binary form of PostgreSQL's protocol: the count of
// base-10,000 digits, the power of the first, the sign, the scale, and the digits.
func (d Decimal) AppendBinary(dst []byte) []byte {
	sign := [...]uint16{wireNegInfinity, wireNegative, wirePositive, wirePositive, wireInfinity, wireNaN}[d.rank()+2]
	var buf [maxDigits + 2*groupDigits]byte
	digits, weight := buf[:0], 0
	if d.class == finite && !d.IsZero() {
		digits = d.appendDigits(digits)
		whole := len(digits) - d.Scale()
		weight = (whole - 1) >> 2
		digits = trimZeros(padDigits(digits, 0, len(digits)+(weight+1)*groupDigits-whole))
		digits = append(digits, "000"[:-len(digits)&(groupDigits-1)]...)
	}
	for _, field := range [...]uint16{uint16(len(digits) / groupDigits), uint16(weight), sign, uint16(d.scale)} {
		dst = binary.BigEndian.AppendUint16(dst, field)
	}
	for ; len(digits) > 0; digits = digits[groupDigits:] {
		var group uint16
		for _, c := range digits[:groupDigits] {
			group = group*10 + uint16(c-'0')
		}
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

// ParseBinary undoes AppendBinary. It reports false if data is malformed.
func ParseBinary(data []byte) (Decimal, bool) {
	const headerFields = 4
	field := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	if len(data) < 2*headerFields || len(data) != 2*(headerFields+field(0)) || field(3) > MaxScale {
		return Decimal{}, false
	}
	count, weight, sign, scale := field(0), int(int16(field(1))), field(2), field(3)
	var digits []byte
	for i := range count {
		group := field(headerFields + i)
		if group > 9999 {
			return Decimal{}, false
		}
		digits = append(digits, byte('0'+group/1000), byte('0'+group/100%10), byte('0'+group/10%10), byte('0'+group%10))
	}
	d := fromDigits(digits).Shift((weight + 1 - count) * groupDigits).Trunc(scale)
	switch sign {
	case wireNegative:
		return d.Neg(), true
	case wireNaN:
		return NaN(), true
	case wireInfinity:
		return Inf(1), true
	case wireNegInfinity:
		return Inf(-1), true
	}
	return d, sign == wirePositive
}
