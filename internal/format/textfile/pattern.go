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
type pattern struct{ first, second uint64 }

const patternSize = 16

// patternOf returns the pattern of the first n bytes, of which none is zero.
func patternOf(b *[patternSize]byte, n uint) pattern {
	first, second := binary.LittleEndian.Uint64(b[:]), binary.LittleEndian.Uint64(b[8:])
	mask := &patternMasks[n%(2*patternSize)]
	first, second = first&mask.first, second&mask.second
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

// addKinds takes in how some values are written, which matters to a typed grammar.
func (g *Guess) addKinds(cells []Cell) {
	kinds := g.kinds
	for i := range cells {
		kinds |= 1 << (cells[i].Kind % 8)
	}
	g.kinds = kinds
}

// addCells takes in the values of some cells.
func (g *Guess) addCells(text []byte, cells []Cell, o *Options) {
	var judged patterns
	for len(cells) > 0 && !g.plainlyText() {
		var known int
		if g.ruledOut&asAny == asAny&^asDate {
			known = g.passDates(text, cells)
		} else {
			known = g.passNumbers(text, cells, &judged)
		}
		if known == len(cells) {
			return
		}
		c := cells[known]
		cells = cells[known+1:]
		if g.add(text[c.Start:c.End], int(c.Start), o) && c.End-c.Start <= patternSize && int(c.Start)+patternSize <= len(text) {
			p := patternOf((*[patternSize]byte)(text[c.Start:]), uint(c.End-c.Start))
			*judged.slot(p) = p
		}
	}
}

// patterns is a small cache of patterns.
type patterns [64]pattern

func (ps *patterns) slot(p pattern) *pattern {
	return &ps[(p.first^bits.RotateLeft64(p.second, 7))*0x9e3779b97f4a7c15>>58]
}

// passNumbers counts the values at the start of cells that tell nothing new,
// and returns the index of the first that might.
func (g *Guess) passNumbers(text []byte, cells []Cell, judged *patterns) (i int) {
	empty := 0
	for ; i < len(cells); i++ {
		start, n := int(cells[i].Start), uint(cells[i].End-cells[i].Start)
		if n == 0 {
			empty++
			continue
		}
		if n > patternSize || start+patternSize > len(text) {
			break
		}
		if p := patternOf((*[patternSize]byte)(text[start:]), n); *judged.slot(p) != p {
			break
		}
	}
	g.typed += int64(i - empty)
	return i
}

// passDates is passNumbers for a column of dates in no proven order.
func (g *Guess) passDates(text []byte, cells []Cell) (i int) {
	for ; i < len(cells); i++ {
		switch s := text[cells[i].Start:cells[i].End]; {
		case len(s) == 0:
		case len(s) == isoDateSize && isISODate(s), g.has(hasClock) && isISOTimestamp(s, g.has(hasZone)):
			g.typed++
		default:
			return i
		}
	}
	return i
}
