package rawjson

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/dfd-sql/dfd/pgerror"
)

// The characters that have short escapes, and the letters that stand for them.
const (
	escapedCharacters = "\"\\\b\f\n\r\t/"
	escapeLetters     = `"\bfnrt/`
)

// AppendString appends s as a JSON string.
func AppendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for i := range len(s) {
		if c := s[i]; c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if j := strings.IndexByte(escapedCharacters, c); j >= 0 {
			dst = append(dst, '\\', escapeLetters[j])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}

// Text returns the characters of a string, and any other value as JSON. It
// fails on escapes that JSON allows and text cannot hold.
func (v Value) Text() (string, error) {
	s := string(v.Trim())
	if s[0] != '"' {
		return s, nil
	}
	s = s[1 : len(s)-1]
	var text []byte
	for {
		plain, rest, found := strings.Cut(s, `\`)
		if !found && text == nil {
			return s, nil
		}
		text = append(text, plain...)
		if !found {
			return string(text), nil
		}
		if rest[0] != 'u' {
			text, s = append(text, escapedCharacters[strings.IndexByte(escapeLetters, rest[0])]), rest[1:]
			continue
		}
		r := hexRune(rest[1:5])
		s = rest[5:]
		if r == 0 {
			return "", pgerror.New(pgerror.UntranslatableCharacter, "unsupported Unicode escape sequence").
				WithDetail(`\u0000 cannot be converted to text.`)
		}
		if utf16.IsSurrogate(r) {
			var low rune
			if strings.HasPrefix(s, `\u`) {
				low, s = hexRune(s[2:6]), s[6:]
			}
			r = utf16.DecodeRune(r, low)
			if r == utf8.RuneError {
				return "", invalid("Unicode surrogates must come in pairs, high and then low.")
			}
		}
		text = utf8.AppendRune(text, r)
	}
}

// CheckEscapes returns the error that Text gives for any string within v.
func (v Value) CheckEscapes() error {
	if !strings.Contains(string(v), `\u`) {
		return nil
	}
	for token, rest := v.Token(); token != ""; token, rest = rest.Token() {
		if _, err := token.Text(); err != nil {
			return err
		}
	}
	return nil
}

func hexRune(digits string) rune {
	n, _ := strconv.ParseUint(digits, 16, 16) // Check saw that these are digits
	return rune(n)
}
