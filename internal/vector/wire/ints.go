package wire

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/vector"
)

// A list of integers is a header and a number of a few bits for each value. That
// number, times a factor, plus a base, is the value or its step from the one before.
// All of it wraps around in 64 bits, so any values come back as they were.
//
//	width | byDeltas, [value before the first], base, factor, numbers

const (
	wordSize = 8
	byDeltas = 0x80
	// widestPacked is the most bits that one load finds at any offset within a byte.
	widestPacked = 56
	// probed is how many values say whether deltas or a common factor are worth a pass.
	probed = 16
)

// packer is scratch space for lists of up to a batch.
type packer struct {
	deltas, quotients [vector.BatchSize]int64
}

// appendInts appends at least one value.
func (p *packer) appendInts(dst []byte, values []int64) []byte {
	header := len(dst)
	dst = append(dst, 0)
	base, spread := rangeOf(values)
	if deltas := p.deltasIfCloser(values, spread); deltas != nil {
		dst[header] = byDeltas
		dst = binary.AppendVarint(dst, values[0]-deltas[0])
		values = deltas
		base, spread = rangeOf(values)
	}
	dst = binary.AppendVarint(dst, base)
	factor := p.divide(values, base, spread)
	if factor > 1 {
		values, base, spread = p.quotients[:len(values)], 0, spread/factor
	}
	width := bits.Len64(spread)
	if width > widestPacked {
		width = 64
	}
	dst[header] |= byte(width)
	return pack(binary.AppendUvarint(dst, factor), values, base, width)
}

func rangeOf(values []int64) (least int64, spread uint64) {
	least, most := values[0], values[0]
	for _, n := range values {
		least, most = min(least, n), max(most, n)
	}
	return least, uint64(most - least)
}

// deltasIfCloser returns the step to each value, or nil if those differ nearly as much as the values do.
func (p *packer) deltasIfCloser(values []int64, spread uint64) []int64 {
	if len(values) <= probed {
		return nil
	}
	var deltas []int64
	for _, n := range [...]int{probed, len(values)} {
		deltas = p.deltas[:n]
		for i := 1; i < n; i++ {
			deltas[i] = values[i] - values[i-1]
		}
		deltas[0] = deltas[1]
		if _, closer := rangeOf(deltas); closer >= spread/4 {
			return nil
		}
	}
	return deltas
}

// divide returns a factor that all the values' distances from base share, such as
// the million of timestamps in whole seconds. Unless that is 1, it sets the quotients.
func (p *packer) divide(values []int64, base int64, spread uint64) uint64 {
	factor := spread
	for i := 0; i < len(values) && factor > 1; i += len(values)/probed + 1 {
		for rest := uint64(values[i] - base); rest != 0; {
			factor, rest = rest, factor%rest
		}
	}
	if factor <= 1 {
		return 1
	}
	// Multiplying by the inverse divides a multiple exactly, and makes any other number too large.
	twos := bits.TrailingZeros64(factor)
	inverse, largest := inverseOf(factor>>twos), uint64(0)
	quotients := p.quotients[:len(values)]
	for i, n := range values {
		quotient := bits.RotateLeft64(uint64(n-base)*inverse, -twos)
		quotients[i], largest = int64(quotient), max(largest, quotient)
	}
	if largest > spread/factor {
		return 1
	}
	return factor
}

// inverseOf returns what gives 1 when multiplied by odd. Each step doubles the bits that are right.
func inverseOf(odd uint64) uint64 {
	inverse := odd
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	return inverse
}

func packedSize(count, width int) int { return (count*width + 7) / 8 }

// pack appends the low bits of each value's distance from base.
func pack(dst []byte, values []int64, base int64, width int) []byte {
	size := packedSize(len(values), width)
	dst = slices.Grow(dst, size+wordSize)
	out := dst[len(dst):][:size+wordSize]
	switch width {
	case 0:
	case 64:
		for i, n := range values {
			binary.LittleEndian.PutUint64(out[wordSize*i:], uint64(n-base))
		}
	default:
		var word uint64
		var at, used uint
		for _, n := range values {
			word |= uint64(n-base) << (used & 63)
			binary.LittleEndian.PutUint64(out[at:at+wordSize], word)
			used += uint(width)
			at, word, used = at+used/8, word>>(used&56), used%8
		}
	}
	return dst[:len(dst)+size]
}

// readInts fills values from the next list.
func (r *reader) readInts(values []int64) {
	header, previous := r.byte(), int64(0)
	if header&byDeltas != 0 {
		previous = r.varint()
	}
	base, factor, width := r.varint(), int64(r.uvarint()), int(header&^byDeltas)
	size := packedSize(len(values), width)
	if width > 64 || size+wordSize > len(r.data) {
		r.fail()
		clear(values)
		return
	}
	unpack(values, r.data, base, factor, uint(width))
	r.data = r.data[size:]
	if header&byDeltas != 0 {
		for i, delta := range values {
			previous += delta
			values[i] = previous
		}
	}
}

func unpack(values []int64, packed []byte, base, factor int64, width uint) {
	if width == 0 {
		for i := range values {
			values[i] = base
		}
		return
	}
	mask, bit := uint64(1)<<width-1, uint(0)
	for i := range values {
		word := binary.LittleEndian.Uint64(packed[bit/8 : bit/8+wordSize])
		values[i] = base + factor*int64(word>>(bit%8)&mask)
		bit += width
	}
}
