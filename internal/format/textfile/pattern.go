package textfile

import (
	"encoding/binary"
	"math"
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
type pattern struct{ first, second uint64 }

// patternOf returns the pattern of a cell's value, unless that is too long or too near the end.
func patternOf(text []byte, c Cell) (pattern, bool) {
	const size = 16
	b, n := text[c.Start:], uint(c.End-c.Start)
	if n > size || len(b) < size {
		return pattern{}, false
	}
	first := binary.LittleEndian.Uint64(b) & (1<<(8*n) - 1)
	second := binary.LittleEndian.Uint64(b[8:]) & (math.MaxUint64 >> (8 * (size - n)))
	digits := digitBits(first)
	// Adding 15 to a digit's low half carries unless it is zero.
	leading := (first&(lowBits*15) + lowBits*15) >> 4 & digits & -digits
	return pattern{first&^(digits*15) | leading, second &^ (digitBits(second) * 15)}, true
}

// digitBits returns the lowest bit of each byte that is a digit.
func digitBits(word uint64) uint64 {
	word ^= lowBits * '0'
	return ^((word&^highBits + lowBits*(0x80-10)) | word) & highBits >> 7
}

// addKinds takes in how some values are written, which matters to a typed grammar.
func (g *Guess) addKinds(cells []Cell) {
	kinds := g.kinds
	for i := range cells {
		kinds |= 1 << (cells[i].Kind % 8)
	}
	g.kinds = kinds
}

// addCells takes in the values of some cells, and only counts those that can tell nothing new.
func (g *Guess) addCells(text []byte, cells []Cell, o *Options) {
	var judged [64]pattern
	for _, c := range cells {
		if c.Start == c.End {
			continue
		}
		if g.seen == asDate && g.isLikeItsDates(text[c.Start:c.End]) {
			g.typed++
			continue
		}
		p, short := patternOf(text, c)
		switch slot := &judged[(p.first^bits.RotateLeft64(p.second, 7))*0x9e3779b97f4a7c15>>58]; {
		case short && *slot == p:
			g.typed++
		case g.plainlyText():
			return
		case g.Add(text[c.Start:c.End], int(c.Start), o) && short:
			*slot = p
		}
	}
}

// isLikeItsDates reports whether a value is an ISO date, with no more of a time than others had.
func (g *Guess) isLikeItsDates(s []byte) bool {
	return len(s) == isoDateSize && isISODate(s) || g.has(hasClock) && isISOTimestamp(s, g.has(hasZone))
}
