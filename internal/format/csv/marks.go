package csv

import "encoding/binary"

// markSpan is how many bytes one word of marks stands for.
const markSpan = 64

// marks has a bit for each byte of a span of text that is of some kind.
type marks struct{ delimiters, quotes, returns, feeds uint64 }

// findMarksPortable fills in the marks of text, which has a span for each.
func findMarksPortable(spans []marks, text []byte, delimiter, quote byte) {
	// equal returns a bit for each byte of word that is b.
	equal := func(word uint64, b byte) uint64 {
		const low = ones * 0x7f
		word ^= ones * uint64(b)
		return (^((word&low + low) | word | low) >> 7) * 0x0102040810204080 >> 56
	}
	for i := range spans {
		var m marks
		for j := 0; j < markSpan; j += 8 {
			word := binary.LittleEndian.Uint64(text[i*markSpan+j:])
			m.delimiters |= equal(word, delimiter) << j
			m.quotes |= equal(word, quote) << j
			m.returns |= equal(word, '\r') << j
			m.feeds |= equal(word, '\n') << j
		}
		spans[i] = m
	}
}
