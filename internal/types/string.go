package types

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/pgerror"
)

// stringCodec returns the codec of a type that is neither a number nor a time.
func stringCodec(t Type) codec {
	switch t.Kind {
	case KindArray:
		return arrayCodec{}
	case KindEnum:
		return enumCodec{}
	case KindBit, KindVarbit:
		return bitCodec{}
	case KindInet, KindCIDR:
		return networkCodec{}
	case KindCollated:
		return collatedCodec{}
	case KindChar:
		return charCodec{}
	case KindBytea:
		return byteaCodec{}
	case KindUUID:
		return uuidCodec{}
	case KindJSON:
		return jsonCodec{}
	case KindJSONB:
		return jsonbCodec{}
	case KindJSONPath:
		return jsonPathCodec{}
	case KindRecord:
		return recordCodec{}
	}
	return textCodec{}
}

// textCodec serves the types whose values are their own text. A character(n)
// is held with its padding.
type textCodec struct{}

func (textCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	switch {
	case t.Kind == KindVoid:
		return Value{}, nil
	case t.Polymorphic():
		return Null, pgerror.New(pgerror.FeatureNotSupported, "cannot accept a value of type %s", t)
	}
	if err := CheckText(text); err != nil {
		return Null, err
	}
	text, err := FitString(t, text, false)
	return TextValue(text), err
}

func (c textCodec) parseBinary(t Type, data []byte) (Value, error) {
	return c.parse(t, string(data), nil)
}

func (textCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	return append(dst, v.S...)
}

func (textCodec) appendBinary(dst []byte, _ Type, v Value) []byte { return append(dst, v.S...) }

// key serves character(n), whose padding does not count.
func (textCodec) key(dst []byte, _ Type, v Value) []byte {
	return appendBytesKey(dst, strings.TrimRight(v.S, " "))
}

// CheckText refuses what text cannot hold: invalid UTF-8, and the zero byte.
func CheckText(s string) error {
	if utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 {
			return pgerror.New(pgerror.CharacterNotInRepertoire,
				"invalid byte sequence for encoding \"UTF8\": 0x%02x", s[0])
		}
		s = s[size:]
	}
}

const (
	// maxNameSize is the most bytes in a name.
	maxNameSize = 63
	// typmodHeader is what PostgreSQL adds to a declared length to make a modifier.
	typmodHeader = 4
)

// FitString cuts or pads s to the length that a string type declares. Unless
// cut is set, it is an error to lose anything but spaces.
func FitString(t Type, s string, cut bool) (string, error) {
	if t.Kind == KindName && len(s) > maxNameSize {
		end := maxNameSize
		for end > 0 && !utf8.RuneStart(s[end]) {
			end--
		}
		return s[:end], nil
	}
	room := int(t.Typmod()) - typmodHeader
	if room < 0 || t.Kind != KindBpchar && len(s) <= room {
		return s, nil
	}
	for i := range s {
		if room == 0 {
			if !cut && strings.TrimLeft(s[i:], " ") != "" {
				return "", pgerror.New(pgerror.StringDataRightTruncation, "value too long for type %s", FormatType(t))
			}
			return s[:i], nil
		}
		room--
	}
	if t.Kind == KindBpchar {
		s += strings.Repeat(" ", room)
	}
	return s, nil
}

// charCodec serves "char", which is one byte. The zero byte is held as no byte.
type charCodec struct{}

func (c charCodec) parse(t Type, text string, _ *Settings) (Value, error) {
	if b, ok := octalEscape(text); ok && len(text) == 4 {
		return c.parseBinary(t, []byte{b})
	}
	return TextValue(text[:min(len(text), 1)]), nil
}

func (charCodec) parseBinary(t Type, data []byte) (Value, error) {
	if len(data) != 1 {
		return Null, invalidBinary(t)
	}
	return TextValue(strings.TrimLeft(string(data), "\x00")), nil
}

func (charCodec) appendText(dst []byte, _ Type, v Value, _ *Settings) []byte {
	if v.S != "" && v.S[0] >= utf8.RuneSelf {
		return fmt.Appendf(dst, `\%03o`, v.S[0])
	}
	return append(dst, v.S...)
}

func (charCodec) appendBinary(dst []byte, _ Type, v Value) []byte {
	if v.S == "" {
		return append(dst, 0)
	}
	return append(dst, v.S...)
}
