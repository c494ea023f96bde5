package encoding

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// Bitmap is a sequence of bits, the lowest of each byte first.
type Bitmap []byte

// BitmapSize returns the length of a Bitmap of n bits.
func BitmapSize(n int) int { return n/8 + 8 }

// Set sets bit i.
func (b Bitmap) Set(i int) { b[i/8] |= 1 << (i % 8) }

// Mark sets the bit of each of levels that is the greatest, which none exceeds.
func (b Bitmap) Mark(levels []uint32, greatest uint32) {
	// Subtracting from one less borrows the top bit only for the greatest.
	bit := func(level uint32) uint32 { return (greatest - 1 - level) >> 31 }
	i := 0
	for ; i+8 <= len(levels); i += 8 {
		l := (*[8]uint32)(levels[i:])
		b[i/8] = byte(bit(l[0]) | bit(l[1])<<1 | bit(l[2])<<2 | bit(l[3])<<3 |
			bit(l[4])<<4 | bit(l[5])<<5 | bit(l[6])<<6 | bit(l[7])<<7)
	}
	for ; i < len(levels); i++ {
		b[i/8] |= byte(bit(levels[i]) << (i % 8))
	}
}

// merge sets the bits from index at on that are set in a word of up to 56 bits.
func (b Bitmap) merge(at int, word uint64) {
	b = b[uint(at)/8:]
	binary.LittleEndian.PutUint64(b, binary.LittleEndian.Uint64(b)|word<<(uint(at)%8))
}

// Word returns at least 56 bits, from index at on.
func (b Bitmap) Word(at int) uint64 {
	i := uint(at) / 8
	return binary.LittleEndian.Uint64(b[i:i+8]) >> (uint(at) % 8)
}

// Count returns the number of bits that are set from index from up to to.
func (b Bitmap) Count(from, to int) (count int) {
	for ; to-from > 56; from += 56 {
		count += bits.OnesCount64(b.Word(from) << 8)
	}
	return count + bits.OnesCount64(b.Word(from)&(1<<(uint(to-from)%64)-1))
}

// Expand sets each dst[i] to whether bit from+i equals want.
func (b Bitmap) Expand(dst []bool, from int, want bool) {
	const ones, diagonal = 0x0101010101010101, 0x8040201008040201
	var flip uint64
	if !want {
		flip = ones
	}
	out := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(dst))), len(dst))
	for ; len(out) >= 8; from, out = from+8, out[8:] {
		// Keep bit i of the i'th copy of the byte, and carry it to the top.
		spread := (b.Word(from)&0xFF*ones&diagonal + 0x7F*ones) >> 7 & ones
		binary.LittleEndian.PutUint64(out, spread^flip)
	}
	for i := range out {
		out[i] = byte(b.Word(from+i)^flip) & 1
	}
}
