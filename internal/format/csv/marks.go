package csv

import "encoding/binary"

// markSpan is how many bytes one word of marks stands for.
const markSpan = 64

// findMarksPortable sets a bit in marks for each byte of text that is the
// delimiter, the quote, CR or LF. The text has markSpan bytes for each word.
func findMarksPortable(marks []uint64, text []byte, delimiter, quote byte) {
	const low = ones * 0x7f
	// differs sets the high bit of each byte of word that is not b.
	differs := func(word uint64, b byte) uint64 {
		word ^= ones * uint64(b)
		return (word&low + low) | word
	}
	for i := range marks {
		var found uint64
		for j := 0; j < markSpan; j += 8 {
			word := binary.LittleEndian.Uint64(text[i*markSpan+j:])
			equal := ^(differs(word, delimiter)&differs(word, quote)&differs(word, '\r')&differs(word, '\n') | low)
			found |= (equal >> 7) * 0x0102040810204080 >> 56 << j
		}
		marks[i] = found
	}
}
