package json

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// maxDepth bounds the recursion over nested values.
const maxDepth = 1000

// scanner checks JSON. Each method takes the offset at which something starts,
// and returns where it ends, or failed.
type scanner struct {
	text []byte
	// fault says why a method failed, and is nil if the text ended too soon.
	fault *textfile.Fault
}

const failed = textfile.Incomplete

func skipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t') {
		at++
	}
	return at
}

// unexpected fails for want of something at an offset.
func (s *scanner) unexpected(at int, wanted string) int {
	if at < len(s.text) {
		s.fault = textfile.Malformed(at, "the JSON is not valid: expected %s, but found %s", wanted, describe(s.text[at:]))
	}
	return failed
}

// describe names what some text starts with, if that is a common mistake, and quotes it.
func describe(text []byte) string {
	kind := ""
	switch {
	case text[0] == '\n' || text[0] == '\r':
		return "a line break"
	case text[0] < ' ':
		return "a control character"
	case bytes.HasPrefix(text, []byte("```")):
		kind = "a Markdown code fence, "
	case text[0] == '/' || text[0] == '#':
		kind = "a comment, "
	case text[0] == '\'':
		kind = "a single quote, "
	}
	return kind + "\"" + textfile.Excerpt(text) + "\""
}

// value locates the value at an offset.
func (s *scanner) value(at, depth int) (c textfile.Cell, end int) {
	if at >= len(s.text) {
		return c, failed
	}
	kind := textfile.Bare
	switch s.text[at] {
	case '"':
		return s.quoted(at)
	case '{', '[':
		kind, end = textfile.Nested, s.nested(at, depth+1)
	case 'n':
		kind, end = textfile.Absent, s.word(at, "null")
	case 't':
		end = s.word(at, "true")
	case 'f':
		end = s.word(at, "false")
	default:
		end = s.number(at, depth)
	}
	return textfile.Cell{Start: int32(at), End: int32(end), Kind: kind}, end
}

func (s *scanner) word(at int, word string) int {
	switch found := s.text[at:min(at+len(word), len(s.text))]; {
	case string(found) != word[:len(found)]:
		return s.unexpected(at, "a value")
	case len(found) < len(word):
		return failed
	}
	return at + len(word)
}

// number also takes NaN and Infinity, as Python writes them, but not within a
// nested value, since jsonb has neither.
func (s *scanner) number(start, depth int) int {
	text, at := s.text, start
	if text[at] == '-' {
		at++
	}
	switch {
	case at == len(text):
		return failed
	case text[at] == 'I' && depth == 0:
		return s.word(at, "Infinity")
	case text[start] == 'N' && depth == 0:
		return s.word(at, "NaN")
	case text[at] == '0':
		at++
	default:
		at = s.digits(at, "a value")
	}
	if at != failed && at < len(text) && text[at] == '.' {
		at = s.digits(at+1, "a digit")
	}
	if at != failed && at < len(text) && text[at]|0x20 == 'e' {
		if at++; at < len(text) && (text[at] == '-' || text[at] == '+') {
			at++
		}
		at = s.digits(at, "a digit")
	}
	return at
}

func (s *scanner) digits(start int, wanted string) int {
	text, at := s.text, start
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	if at == start {
		return s.unexpected(at, wanted)
	}
	return at
}

func (s *scanner) quoted(opening int) (c textfile.Cell, end int) {
	c = textfile.Cell{Start: int32(opening + 1), Kind: textfile.Quoted}
	for at := opening + 1; at != failed; {
		switch at = plainEnd(s.text, at); {
		case at == len(s.text):
			return c, failed
		case s.text[at] == '"':
			c.End = int32(at)
			return c, at + 1
		case s.text[at] != '\\':
			return c, s.unexpected(at, "a closing quote")
		}
		c.Kind, at = textfile.Escaped, s.escape(at+1)
	}
	return c, failed
}

// plainEnd finds the next quote, backslash or control character, eight bytes at a time.
func plainEnd(text []byte, at int) int {
	const ones uint64 = 0x0101010101010101
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		// The lowest high bit that this sets is that of the first such byte.
		if found := (((word ^ ones*'"') - ones) | ((word ^ ones*'\\') - ones) | (word - ones*' ')) &^ word & (ones << 7); found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != '"' && text[at] != '\\' && text[at] >= ' ' {
		at++
	}
	return at
}

// escape checks what follows a backslash.
func (s *scanner) escape(at int) int {
	if at == len(s.text) || bytes.IndexByte([]byte(`"\/bfnrtu`), s.text[at]) < 0 {
		return s.unexpected(at, "an escape after the backslash")
	}
	if s.text[at] != 'u' {
		return at + 1
	}
	for i := at + 1; i < at+5; i++ {
		if i == len(s.text) || s.text[i]-'0' > 9 && (s.text[i]|0x20)-'a' > 5 {
			return s.unexpected(i, "a hexadecimal digit")
		}
	}
	return at + 5
}

func (s *scanner) nested(opening, depth int) int {
	if depth > maxDepth {
		s.fault = textfile.Malformed(opening, "the JSON is nested more than %d deep", maxDepth)
		return failed
	}
	closer := s.text[opening] + ('}' - '{')
	at, more := s.first(opening, closer)
	for more {
		if closer == '}' {
			if _, at = s.key(at); at == failed {
				break
			}
		}
		if _, at = s.value(at, depth); at == failed {
			break
		}
		at, more = s.following(at, closer)
	}
	return at
}

// first returns the start of the first item after an opening bracket or, if
// there is none, the end of the closing one.
func (s *scanner) first(opening int, closer byte) (at int, more bool) {
	if at = skipSpace(s.text, opening+1); at < len(s.text) && s.text[at] == closer {
		return at + 1, false
	}
	return at, true
}

// following is first for the item after the one that ends at an offset.
func (s *scanner) following(end int, closer byte) (at int, more bool) {
	switch at = skipSpace(s.text, end); {
	case at < len(s.text) && s.text[at] == closer:
		return at + 1, false
	case at == len(s.text) || s.text[at] != ',':
		return s.unexpected(at, "a comma or "+string(closer)), false
	}
	next := skipSpace(s.text, at+1)
	if next < len(s.text) && s.text[next] == closer {
		s.fault = textfile.Malformed(at, "the JSON is not valid: there is a trailing comma before %c", closer)
		return failed, false
	}
	return next, true
}

// key locates a member's key, and returns where its value starts.
func (s *scanner) key(at int) (c textfile.Cell, value int) {
	if at == len(s.text) || s.text[at] != '"' {
		return c, s.unexpected(at, "a key in double quotes")
	}
	if c, at = s.quoted(at); at == failed {
		return c, failed
	}
	if at = skipSpace(s.text, at); at == len(s.text) || s.text[at] != ':' {
		return c, s.unexpected(at, "a colon")
	}
	return c, skipSpace(s.text, at+1)
}
