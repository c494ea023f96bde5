package types

import (
	"encoding/binary"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/pgerror"
)

// bitCodec serves bit and bit varying, which are held as the characters 0 and 1. That
// orders them rightly, and makes most of their functions those of strings.
type bitCodec struct{ textCodec }

func (bitCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	bits, length, err := AppendBits(nil, text, MaxValueSize)
	if err != nil {
		return Null, err
	}
	return BytesValue(bits), CheckBitLength(t, length)
}

// nibbles has the four characters of each hexadecimal digit, in little-endian order, and 0 for any other byte.
var nibbles = func() (table [256]uint32) {
	for n, digit := range []byte("0123456789abcdef") {
		word := uint32(0x30303030 | n>>3&1 | n>>2&1<<8 | n>>1&1<<16 | n&1<<24)
		table[digit] = word
		if digit >= 'a' {
			table[digit-'a'+'A'] = word
		}
	}
	return table
}()

// AppendBits reads binary digits, or hexadecimal ones after an x. It checks them all and
// returns how many bits they make, but appends no more than limit.
func AppendBits(dst []byte, text string, limit int) (_ []byte, length int, err error) {
	if text == "" || text[0] != 'x' && text[0] != 'X' {
		if text != "" && (text[0] == 'b' || text[0] == 'B') {
			text = text[1:]
		}
		if rest := strings.TrimLeft(text, "01"); rest != "" {
			return dst, 0, invalidDigit(rest, "binary")
		}
		return append(dst, text[:min(len(text), limit)]...), len(text), nil
	}
	digits := text[1:]
	for i := range len(digits) {
		if nibbles[digits[i]] == 0 {
			return dst, 0, invalidDigit(digits[i:], "hexadecimal")
		}
	}
	length = 4 * len(digits)
	if err := CheckSize(length); err != nil {
		return dst, 0, err
	}
	start, kept := len(dst), min(length, limit)
	for i := range (kept + 3) / 4 {
		dst = binary.LittleEndian.AppendUint32(dst, nibbles[digits[i]])
	}
	return dst[:start+kept], length, nil
}

func invalidDigit(rest, base string) error {
	c, _ := utf8.DecodeRuneInString(rest)
	return pgerror.New(pgerror.InvalidTextRepresentation, "\"%c\" is not a valid %s digit", c, base)
}

// CheckBitLength refuses a bit string of a length that t does not allow.
func CheckBitLength(t Type, length int) error {
	switch declared := int(t.Typmod()); {
	case declared < 0:
	case t.Is(KindBit) && length != declared:
		return pgerror.New(pgerror.StringDataLengthMismatch,
			"bit string length %d does not match type bit(%d)", length, declared)
	case length > declared:
		return pgerror.New(pgerror.StringDataRightTruncation, "bit string too long for type bit varying(%d)", declared)
	}
	return nil
}

func (bitCodec) parseBinary(t Type, data []byte) (Value, error) {
	r := wireReader{data: data}
	length := r.int32()
	if r.short || length < 0 || (length+7)/8 != len(r.data) {
		return Null, invalidBinary(t)
	}
	if err := CheckSize(length); err != nil {
		return Null, err
	}
	bits := make([]byte, length)
	for i := range bits {
		bits[i] = '0' | r.data[i/8]>>(7-i%8)&1
	}
	return BytesValue(bits), CheckBitLength(t, length)
}

func (bitCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(v.S)))
	for i := range len(v.S) {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= v.S[i] & 1 << (7 - i%8)
	}
	return dst
}
