package csv

import "math/bits"

// indexSpan is how much text is indexed at once. A longer record is not plain.
const indexSpan = 8 << 10

// index lists where the fields of some records end. It is made 64 bytes at a
// time, with no branch on what they hold.
type index struct {
	// ends are the offsets of the delimiters and line breaks outside quotes.
	ends [indexSpan + 8]int32
	// lines has, for each record that has not been passed yet, the position in
	// ends of its line break. The first of them starts at the offset start, and
	// its first field ends at the position first.
	lines        []int32
	start, first int32

	hasQuotes, hasEscapes bool

	lineBuffer [indexSpan]int32
}

// fill indexes the text from the start of a record on. It stops before the last
// few bytes, and at any quote that does not simply enclose a field or double another.
func (x *index) fill(text []byte, at int, d dialect) {
	var buffer [indexSpan / markSpan]marks
	// Leaving one byte out lets a line break be followed without a check.
	spans := buffer[:min(len(buffer), (len(text)-at-1)/markSpan)]
	findMarks(spans, text[at:], d.delimiter, d.quote)
	x.start, x.first = int32(at), 0
	// These carry one bit over from the span before, but for wasInside, which is all or none.
	var wasInside, afterReturn, afterClosing uint64
	var quotes, escapes, irregular uint64
	afterEnd, base, n, lines := uint64(1), int32(at), 0, 0
	for i := 0; i < len(spans) && irregular == 0; i, base = i+1, base+markSpan {
		m := &spans[i]
		inside := runningParity(m.quotes) ^ wasInside
		opening, closing := m.quotes&inside, m.quotes&^inside
		returns, separators := m.returns&^inside, (m.delimiters|m.returns|m.feeds)&^inside
		closed := closing<<1 | afterClosing
		if irregular = opening&^(separators<<1|afterEnd|closed) | closed&^(separators|opening); d.escape != d.quote {
			irregular = m.quotes
		}
		if d.flags&waryOfQuotes != 0 {
			irregular |= m.delimiters & inside
		}
		ends := separators &^ (m.feeds & (returns<<1 | afterReturn)) & (irregular&-irregular - 1)
		quotes, escapes = quotes|m.quotes, escapes|opening&closed
		wasInside, afterReturn, afterClosing, afterEnd = -(inside >> 63), returns>>63, closing>>63, separators>>63

		for breaks := ends &^ m.delimiters; breaks != 0; breaks &= breaks - 1 {
			x.lineBuffer[lines] = int32(n + bits.OnesCount64(ends&(breaks&-breaks-1)))
			lines++
		}
		n += listBits(x.ends[n:], base, ends)
	}
	x.lines, x.hasQuotes, x.hasEscapes = x.lineBuffer[:lines], quotes != 0, escapes != 0
}

// runningParity sets each bit that has an odd number of bits at or below it.
func runningParity(word uint64) uint64 {
	word ^= word << 1
	word ^= word << 2
	word ^= word << 4
	word ^= word << 8
	word ^= word << 16
	return word ^ word<<32
}

// listBits writes the offset from base of each bit, and returns their number.
// Writing eight at a time, whether there are so many or not, spares a branch
// that could not be predicted.
func listBits(dst []int32, base int32, word uint64) int {
	for count := bits.OnesCount64(word); ; dst = dst[8:] {
		out := (*[8]int32)(dst)
		out[0], word = base+lowestBit(word), word&(word-1)
		out[1], word = base+lowestBit(word), word&(word-1)
		out[2], word = base+lowestBit(word), word&(word-1)
		out[3], word = base+lowestBit(word), word&(word-1)
		out[4], word = base+lowestBit(word), word&(word-1)
		out[5], word = base+lowestBit(word), word&(word-1)
		out[6], word = base+lowestBit(word), word&(word-1)
		out[7], word = base+lowestBit(word), word&(word-1)
		if word == 0 {
			return count
		}
	}
}

// lowestBit is [bits.TrailingZeros64], for which the compiler picks an
// instruction that is slow on AMD's processors.
func lowestBit(word uint64) int32 { return int32(bits.OnesCount64((word - 1) &^ word)) }

// pass moves past the first record.
func (x *index) pass(text []byte) {
	end := x.ends[x.lines[0]]
	if x.start, x.first, x.lines = end+1, x.lines[0]+1, x.lines[1:]; text[end] == '\r' && text[end+1] == '\n' {
		x.start++
	}
}
