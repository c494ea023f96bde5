package parquet

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"
)

// summary collects what a chunk's statistics and its Bloom filter say.
type summary struct {
	// seen says that there has been a value other than NaN. Those lie within one of the pairs.
	seen                  bool
	leastInt, mostInt     int64
	leastFloat, mostFloat float64
	least, most           []byte

	nans   int64
	hashes []uint64
}

// valueBounds has the least and the greatest value in the plain encoding, if known is set.
type valueBounds struct {
	known       bool
	least, most string
	// noNaN says that the values are floats, and that none is NaN.
	noNaN bool
}

// add takes values in the plain encoding, but for a boolean taking a byte.
func (s *summary) add(l *writtenLeaf, plain []byte) {
	if len(plain) == 0 {
		return
	}
	switch l.physical {
	case physicalBoolean:
		addIntegers(s, plain)
	case physicalInt32:
		addIntegers(s, as[int32](plain))
	case physicalInt64:
		addIntegers(s, as[int64](plain))
	case physicalFloat:
		addFloats(s, as[float32](plain))
	case physicalDouble:
		addFloats(s, as[float64](plain))
	default:
		s.addStrings(l, plain)
	}
	for rest := plain; l.sought && len(rest) > 0; {
		var value []byte
		value, rest = cutPlain(rest, l.width())
		s.hashes = append(s.hashes, xxhash.Sum64(value))
	}
}

// cutPlain takes off the first value, which follows its length if width is zero.
func cutPlain(plain []byte, width int) (value, rest []byte) {
	if width == 0 {
		width, plain = int(binary.LittleEndian.Uint32(plain)), plain[4:]
	}
	return plain[:width], plain[width:]
}

func addIntegers[T byte | int32 | int64](s *summary, values []T) {
	least, most := values[0], values[0]
	for _, n := range values {
		least, most = min(least, n), max(most, n)
	}
	if !s.seen {
		s.seen, s.leastInt, s.mostInt = true, int64(least), int64(most)
	}
	s.leastInt, s.mostInt = min(s.leastInt, int64(least)), max(s.mostInt, int64(most))
}

func addFloats[T float32 | float64](s *summary, values []T) {
	for _, value := range values {
		switch f := float64(value); {
		case math.IsNaN(f):
			s.nans++
		case !s.seen:
			s.seen, s.leastFloat, s.mostFloat = true, f, f
		case f < s.leastFloat:
			s.leastFloat = f
		case f > s.mostFloat:
			s.mostFloat = f
		}
	}
}

func (s *summary) addStrings(l *writtenLeaf, plain []byte) {
	// A decimal has a sign, and orders as its bytes do once that is flipped.
	var sign byte
	if l.logical == logicalDecimal {
		sign = 0x80
	}
	less := func(a, b []byte) bool {
		if len(a) > 0 && len(b) > 0 && a[0] != b[0] {
			return a[0]^sign < b[0]^sign
		}
		return string(a) < string(b)
	}
	width, least, most := l.width(), s.least, s.most
	if !s.seen {
		least, _ = cutPlain(plain, width)
		most = least
	}
	for len(plain) > 0 {
		var value []byte
		value, plain = cutPlain(plain, width)
		if less(value, least) {
			least = value
		} else if less(most, value) {
			most = value
		}
	}
	// One byte too many is enough to show that a bound will be left out.
	s.seen = true
	s.least = bytes.Clone(least[:min(len(least), longestBound+1)])
	s.most = bytes.Clone(most[:min(len(most), longestBound+1)])
}

// longestBound is the size of the longest string that a footer gives as a bound.
const longestBound = 4096

func (s *summary) bounds(l *writtenLeaf) valueBounds {
	// Bounds leave NaN out, so a reader for which it is the greatest number would skip its rows.
	b := valueBounds{known: s.seen && s.nans == 0 && max(len(s.least), len(s.most)) <= longestBound}
	least, most := uint64(s.leastInt), uint64(s.mostInt)
	// A reader cannot know which zeros there are, so the bounds take in both.
	leastFloat, mostFloat := s.leastFloat, s.mostFloat
	if leastFloat == 0 {
		leastFloat = math.Copysign(0, -1)
	}
	if mostFloat == 0 {
		mostFloat = 0
	}
	switch l.physical {
	case physicalBytes, physicalFixedBytes:
		b.least, b.most = string(s.least), string(s.most)
		return b
	case physicalFloat:
		least, most = uint64(math.Float32bits(float32(leastFloat))), uint64(math.Float32bits(float32(mostFloat)))
		b.noNaN = s.nans == 0
	case physicalDouble:
		least, most = math.Float64bits(leastFloat), math.Float64bits(mostFloat)
		b.noNaN = s.nans == 0
	}
	b.least = string(binary.LittleEndian.AppendUint64(nil, least)[:l.width()])
	b.most = string(binary.LittleEndian.AppendUint64(nil, most)[:l.width()])
	return b
}
