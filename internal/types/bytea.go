package types

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/dfd-sql/dfd/pgerror"
)

type byteaCodec struct{}

func (byteaCodec) parse(_ Type, text string, _ *Settings) (Value, error) {
	if digits, ok := strings.CutPrefix(text, `\x`); ok {
		return DecodeHex(digits)
	}
	return DecodeEscapes(text)
}

func (byteaCodec) parseBinary(_ Type, data []byte) (Value, error) {
	return TextValue(string(data)), nil
}

func (byteaCodec) appendText(dst []byte, _ Type, v Value, s *Settings) []byte {
	if s == nil || !s.EscapeBytea {
		return hex.AppendEncode(append(dst, `\x`...), []byte(v.S))
	}
	for _, c := range []byte(v.S) {
		switch {
		case c < ' ' || c > '~':
			dst = append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		case c == '\\':
			dst = append(dst, c, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func (byteaCodec) appendBinary(dst []byte, _ Type, v Value) []byte { return append(dst, v.S...) }

// DecodeHex reads a bytea from pairs of hexadecimal digits, between which
// white space may stand.
func DecodeHex(text string) (Value, error) {
	b := make([]byte, 0, len(text)/2)
	for {
		text = strings.TrimLeft(text, " \t\n\r")
		if text == "" {
			return BytesValue(b), nil
		}
		pair := text[:min(len(text), 2)]
		n, err := strconv.ParseUint(pair, 16, 8)
		switch {
		case err != nil:
			return Null, pgerror.New(pgerror.InvalidParameterValue, "invalid hexadecimal digit in %q", pair)
		case len(pair) < 2:
			return Null, pgerror.New(pgerror.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
		}
		b, text = append(b, byte(n)), text[2:]
	}
}

// DecodeEscapes reads a bytea in which a backslash comes before another, or
// before three octal digits.
func DecodeEscapes(text string) (Value, error) {
	b := make([]byte, 0, len(text))
	for {
		i := strings.IndexByte(text, '\\')
		if i < 0 {
			return BytesValue(append(b, text...)), nil
		}
		b, text = append(b, text[:i]...), text[i:]
		if c, ok := octalEscape(text); ok {
			b, text = append(b, c), text[4:]
		} else if strings.HasPrefix(text, `\\`) {
			b, text = append(b, '\\'), text[2:]
		} else {
			return Null, pgerror.New(pgerror.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
}

// octalEscape reads a backslash and three octal digits at the start of s.
func octalEscape(s string) (byte, bool) {
	if len(s) < 4 || s[0] != '\\' {
		return 0, false
	}
	n, err := strconv.ParseUint(s[1:4], 8, 8)
	return byte(n), err == nil
}

// uuidCodec serves uuid, which is held as its sixteen bytes.
type uuidCodec struct{}

const uuidSize = 16

func (uuidCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	rest := text
	if len(rest) >= 2 && rest[0] == '{' && rest[len(rest)-1] == '}' {
		rest = rest[1 : len(rest)-1]
	}
	b := make([]byte, 0, uuidSize)
	for len(b) < uuidSize && len(rest) >= 4 {
		var err error
		if b, err = hex.AppendDecode(b, []byte(rest[:4])); err != nil {
			return Null, invalidText(t, text)
		}
		// A hyphen may follow any group of four digits but the last.
		rest = rest[4:]
		if len(b) < uuidSize {
			rest = strings.TrimPrefix(rest, "-")
		}
	}
	if len(b) < uuidSize || rest != "" {
		return Null, invalidText(t, text)
	}
	return BytesValue(b), nil
}

func (uuidCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != uuidSize {
		return Null, invalidBinary(t)
	}
	return TextValue(string(data)), nil
}

func (uuidCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	const digits = "0123456789abcdef"
	text := [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	for i, at := range [uuidSize]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34} {
		text[at], text[at+1] = digits[v.S[i]>>4], digits[v.S[i]&0xF]
	}
	return append(dst, text[:]...)
}

func (uuidCodec) appendBinary(dst []byte, _ Type, v Value) []byte { return append(dst, v.S...) }
