package json

import (
	"bytes"

	"github.com/dfd-sql/dfd/internal/format/textfile"
)

// incomplete is the end of a value that needs more text.
const incomplete = -1

func skipSpace(text []byte, at int) int {
	for at < len(text) && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t') {
		at++
	}
	return at
}

// cellAt locates the value that starts at text[at].
func cellAt(text []byte, at int) textfile.Cell {
	c := textfile.Cell{Start: int32(at), End: int32(valueEnd(text, at)), Kind: textfile.Bare}
	switch {
	case c.End == incomplete:
	case text[at] == '"':
		c.Start, c.End, c.Kind = c.Start+1, c.End-1, textfile.Quoted
		if bytes.IndexByte(text[c.Start:c.End], '\\') >= 0 {
			c.Kind = textfile.Escaped
		}
	case text[at] == '{' || text[at] == '[':
		c.Kind = textfile.Nested
	case text[at] == 'n':
		c.Kind = textfile.Absent
	}
	return c
}

// valueEnd returns where the value at text[at:] ends, without checking it.
func valueEnd(text []byte, at int) int {
	for depth := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
			if depth == 0 && at < len(text) {
				return at + 1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return at
			}
			if depth--; depth == 0 {
				return at + 1
			}
		case ',', ' ', '\n', '\r', '\t':
			if depth == 0 {
				return at
			}
		}
	}
	return incomplete
}
