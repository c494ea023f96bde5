// Package encoding decodes the ways in which Parquet packs values into a page.
//
// Dictionary codes and levels are decoded as they are needed, by [Hybrid]. The
// rarer encodings are rewritten a page at a time as PLAIN, so that the reader
// has only two cases to make fast.
//
// Loops load whole words, and so look past the end of their input. Every input
// must therefore have [Padding] bytes of spare capacity, whose contents do not
// matter.
package encoding

import (
	"encoding/binary"
	"errors"
)

// Padding is the spare capacity that every input must have.
const Padding = 64

var (
	errShort  = errors.New("a page ends before its last value")
	errHeader = errors.New("a page's encoding has an invalid header")
)

// bitsAt returns the index'th value of width bits, for a width up to 56.
func bitsAt(packed []byte, index, width uint) uint64 {
	bit := index * width
	return binary.LittleEndian.Uint64(packed[bit/8:bit/8+8]) >> (bit % 8) & (1<<(width%64) - 1)
}

// unpack fills dst with the values of width bits from the first'th on, and
// returns the greatest.
func unpack(dst []uint32, packed []byte, first, width uint) (most uint32) {
	for ; first%8 != 0 && len(dst) > 0; first, dst = first+1, dst[1:] {
		dst[0] = uint32(bitsAt(packed, first, width))
		most = max(most, dst[0])
	}
	whole := len(dst) &^ 7
	if whole > 0 {
		most = max(most, unpackGroups(dst[:whole], packed[first/8*width:], width))
	}
	for i := whole; i < len(dst); i++ {
		dst[i] = uint32(bitsAt(packed, first+uint(i), width))
		most = max(most, dst[i])
	}
	return most
}

// unpackGroupsPortable is unpack for whole groups of eight values, each of
// which takes width bytes.
func unpackGroupsPortable(dst []uint32, packed []byte, width uint) (most uint32) {
	if width > 16 {
		for i := range dst {
			dst[i] = uint32(bitsAt(packed, uint(i), width))
			most = max(most, dst[i])
		}
		return most
	}
	// Four values fit in a word, wherever in its first byte they start.
	w, mask := width%32, uint32(1)<<width-1
	for bit := uint(0); len(dst) >= 4; bit, dst = bit+4*w, dst[4:] {
		word := binary.LittleEndian.Uint64(packed[bit/8:bit/8+8]) >> (bit % 8)
		a, b, c, d := uint32(word)&mask, uint32(word>>w)&mask, uint32(word>>w>>w)&mask, uint32(word>>w>>w>>w)&mask
		dst[0], dst[1], dst[2], dst[3] = a, b, c, d
		most = max(most, max(a, b), max(c, d))
	}
	return most
}
