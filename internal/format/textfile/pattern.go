package textfile

import (
	"encoding/binary"
	"math/bits"
)

// A survey spends most of its time judging numbers, and those of one column
// come in few patterns: 12.50 tells no more than 34.75 did. So it remembers the
// patterns that it has judged, and finds a value's without a loop over its bytes.

const (
	lowBits  uint64 = 0x0101010101010101
	highBits        = lowBits << 7
)

// pattern is the bytes of a short value, with every digit made 0, but for a
// first digit that is not 0, which is made 1.
type pattern [2]uint64

const patternSize = 16

// patternOf returns the pattern of the first n bytes, of which none is zero.
func patternOf(b *[patternSize]byte, n uint) pattern {
	first, second := binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])
	mask := &patternMasks[n%(2*patternSize)]
	first, second = first&mask[0], second&mask[1]
	digits := digitBits(first)
	// Adding 15 to a digit's low half carries unless it is zero.
	leading := (first&(lowBits*15) + lowBits*15) >> 4 & digits & -digits
	return pattern{first&^(digits*15) | leading, second &^ (digitBits(second) * 15)}
}

// digitBits returns the lowest bit of each byte that is a digit.
func digitBits(word uint64) uint64 {
	word ^= lowBits * '0'
	return ^((word&^highBits + lowBits*(0x80-10)) | word) & highBits >> 7
}

var patternMasks = func() (masks [2 * patternSize]pattern) {
	for n := range patternSize + 1 {
		masks[n] = pattern{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// addCells takes in the values of some cells.
func (g *Guess) addCells(text []byte, cells []Cell, o *Options) {
	const slotBits = 6
	var judged [1 << slotBits]pattern
	kinds, typed, plainlyText := g.kinds, int64(0), g.plainlyText()
	for i := range cells {
		c := &cells[i]
		start, n := int(c.Start), uint(c.End-c.Start)
		if kinds |= 1 << (c.Kind % 8); c.Kind == Absent || n == 0 || plainlyText {
			continue
		}
		var slot *pattern
		var p pattern
		if n <= patternSize && start+patternSize <= len(text) {
			b := (*[patternSize]byte)(text[start:])
			p = patternOf(b, n)
			slot = &judged[(p[0]^bits.RotateLeft64(p[1], 7))*0x9e3779b97f4a7c15>>(64-slotBits)]
			if *slot == p || int(n) == isoDateSize && g.ruledOut&asAny == asAny&^asDate && isISODate(b[:isoDateSize]) {
				typed++
				continue
			}
		}
		g.typed, typed = g.typed+typed, 0
		if g.add(text[start:c.End], start, o) && slot != nil {
			*slot = p
		}
		plainlyText = g.plainlyText()
	}
	g.kinds, g.typed = kinds, g.typed+typed
}
