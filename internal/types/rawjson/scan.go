package rawjson

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// The functions here take an offset into a text, and return the offset after what starts there.

// plainEnd passes over the characters that a string holds as they are, eight at a time.
func plainEnd(s string, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		word := binary.LittleEndian.Uint64(unsafe.Slice(unsafe.StringData(s), len(s))[i : i+8])
		// A byte borrows if it is a quote, a backslash or a control character.
		found := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones) | (word - ' '*ones)) &^ word & highs
		if found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i] >= ' ' && s[i] != '"' && s[i] != '\\' {
		i++
	}
	return i
}

// stringEnd passes over a valid string.
func stringEnd(s string, i int) int {
	for i = plainEnd(s, i+1); s[i] != '"'; {
		i = plainEnd(s, i+2)
	}
	return i + 1
}

// wordEnd passes over a valid number, true, false or null.
func wordEnd(s string, i int) int {
	for i < len(s) && s[i] > ' ' && s[i] != ',' && s[i] != '}' && s[i] != ']' {
		i++
	}
	return i
}

// valueEnd passes over a valid value.
func valueEnd(s string, i int) int {
	switch s[i] {
	case '"':
		return stringEnd(s, i)
	case '{', '[':
	default:
		return wordEnd(s, i)
	}
	for depth := 0; ; i++ {
		switch s[i] {
		case '"':
			i = stringEnd(s, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
}

// separatorsEnd passes over white space, commas and colons. Valid JSON can be read without them.
func separatorsEnd(s string, i int) int {
	for i < len(s) && (s[i] <= ' ' || s[i] == ',' || s[i] == ':') {
		i++
	}
	return i
}
