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
	for {
		end := plainEnd(s, 0)
		dst = append(dst, s[:end]...)
		if end == len(s) {
			return append(dst, '"')
		}
		if j := strings.IndexByte(escapedCharacters, s[end]); j >= 0 {
			dst = append(dst, '\\', escapeLetters[j])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, s[end])
		}
		s = s[end+1:]
	}
}

// Text returns the characters of a string, and any other value as JSON. It
// fails on escapes that JSON allows and text cannot hold.
func (v Value) Text() (string, error) {
	s := string(v)
	if s[0] <= ' ' || s[len(s)-1] <= ' ' {
		s = string(v.Trim())
	}
	if s[0] != '"' {
		return s, nil
	}
	s = s[1 : len(s)-1]
	if strings.IndexByte(s, '\\') < 0 {
		return s, nil
	}
	text := make([]byte, 0, len(s))
	for {
		plain, rest, found := strings.Cut(s, `\`)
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
	if strings.IndexByte(string(v), '\\') < 0 || !strings.Contains(string(v), `\u`) {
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
