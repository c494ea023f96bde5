package encoding

import (
	"encoding/binary"
	"slices"
)

// groupSize is how many values are packed together, so that they end on a byte.
const groupSize = 8

// AppendHybrid appends the runs that [Hybrid] reads, for values of 1 to 16 bits.
func AppendHybrid(dst []byte, values []uint16, width int) []byte {
	// A shorter run would save less than the headers that it costs.
	shortestRun := max(groupSize, 64/width)
	packed := 0 // the values from here on are not written yet
	for at := 0; at+shortestRun <= len(values); {
		value := values[at]
		if (value^values[at+1])|(value^values[at+3])|(value^values[at+5])|(value^values[at+7]) != 0 {
			at += groupSize
			continue
		}
		end := at + 1
		for end < len(values) && values[end] == value {
			end++
		}
		if end-at < shortestRun {
			at += groupSize
			continue
		}
		dst = AppendRun(appendPacked(dst, values[packed:at], width), value, end-at, width)
		packed, at = end, end
	}
	return appendPacked(dst, values[packed:], width)
}

// AppendRun appends a run of n times one value.
func AppendRun(dst []byte, value uint16, n, width int) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(n)<<1), byte(value))
	if width > 8 {
		dst = append(dst, byte(value>>8))
	}
	return dst
}

func appendPacked(dst []byte, values []uint16, width int) []byte {
	if len(values) == 0 {
		return dst
	}
	groups := (len(values) + groupSize - 1) / groupSize
	return AppendBits(binary.AppendUvarint(dst, uint64(groups)<<1|1), values, width)
}

// AppendBits packs values into 1 to 16 bits each, the first lowest, and fills the last group with zeros.
func AppendBits(dst []byte, values []uint16, width int) []byte {
	const stored = 16 // bytes for each group, of which width count
	at, w := len(dst), uint(width)&31
	dst = slices.Grow(dst, len(values)/groupSize*width+stored)
	room := dst[:cap(dst)]
	var last [groupSize]uint16
	for ; len(values) > 0; values, at = values[groupSize:], at+width {
		if len(values) < groupSize {
			copy(last[:], values)
			values = last[:]
		}
		g := (*[groupSize]uint16)(values)
		low := uint64(g[0]) | (uint64(g[1])|(uint64(g[2])|uint64(g[3])<<w)<<w)<<w
		high := uint64(g[4]) | (uint64(g[5])|(uint64(g[6])|uint64(g[7])<<w)<<w)<<w
		out := (*[stored]byte)(room[at:])
		binary.LittleEndian.PutUint64(out[:], low|high<<(4*w))
		binary.LittleEndian.PutUint64(out[8:], high>>(64-4*w))
	}
	return room[:at]
}
