package encoding

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// Hybrid decodes a sequence of runs, each either one value repeated or some
// values packed into a fixed number of bits.
type Hybrid struct {
	rest  []byte // the runs after this one
	width uint

	// The current run holds the values from index start up to end.
	start, end int
	packed     []byte // nil if the run repeats
	repeated   uint32
}

// Reset starts on the runs in data, whose values take width bits.
func (h *Hybrid) Reset(data []byte, width int) error {
	if width > 32 {
		return errHeader
	}
	*h = Hybrid{rest: data, width: uint(width)}
	return nil
}

// seek moves forward to the run that holds the value at index.
func (h *Hybrid) seek(index int) error {
	for index >= h.end {
		header, size := binary.Uvarint(h.rest)
		if size <= 0 || header > math.MaxUint32 {
			return errShort
		}
		data, n := h.rest[size:], uint(header>>1)
		length := (h.width + 7) / 8
		if header&1 == 0 {
			if length > uint(len(data)) {
				return errShort
			}
			h.packed, h.repeated = nil, uint32(bitsAt(data, 0, 8*length))
		} else {
			if length, n = n*h.width, n*8; length > uint(len(data)) {
				// Some writers leave out the padding of the last group.
				length = uint(len(data))
				n = length * 8 / h.width
			}
			h.packed = data
		}
		h.rest, h.start, h.end = data[length:], h.end, h.end+int(n)
	}
	return nil
}

// Read fills dst with the values from index first on, and returns the
// greatest. Calls must move forward.
func (h *Hybrid) Read(dst []uint32, first int) (most uint32, err error) {
	for len(dst) > 0 {
		if err := h.seek(first); err != nil {
			return 0, err
		}
		part := dst[:min(len(dst), h.end-first)]
		if h.packed != nil {
			most = max(most, unpack(part, h.packed, uint(first-h.start), h.width))
		} else {
			fill(dst, len(part), h.repeated)
			most = max(most, h.repeated)
		}
		first, dst = first+len(part), dst[len(part):]
	}
	return most, nil
}

// fill sets the first n of dst, and perhaps a few more.
func fill(dst []uint32, n int, value uint32) {
	// Wide steps make the loop's length predictable, since most runs are short.
	pair, i := uint64(value)<<32|uint64(value), 0
	for ; i < n && i+16 <= len(dst); i += 16 {
		d := (*[8]uint64)(unsafe.Pointer(&dst[i]))
		d[0], d[1], d[2], d[3], d[4], d[5], d[6], d[7] = pair, pair, pair, pair, pair, pair, pair, pair
	}
	for ; i < n; i++ {
		dst[i] = value
	}
}

// Pick is Read for only the values at base plus each of the ascending offsets.
func (h *Hybrid) Pick(dst []uint32, base int, offsets []int32) (most uint32, err error) {
	dst = dst[:len(offsets)]
	for i, offset := range offsets {
		index := base + int(offset)
		if index >= h.end {
			if err := h.seek(index); err != nil {
				return 0, err
			}
		}
		value := h.repeated
		if h.packed != nil {
			value = uint32(bitsAt(h.packed, uint(index-h.start), h.width))
		}
		dst[i], most = value, max(most, value)
	}
	return most, nil
}

// Repeats reports whether the first n values are one run of the given value.
func (h *Hybrid) Repeats(value uint32, n int) bool {
	return h.seek(0) == nil && h.packed == nil && h.repeated == value && h.end >= n
}

// ReadBits sets the bits of dst, which are zero, to the first n values. The
// width must be 1.
func (h *Hybrid) ReadBits(dst Bitmap, n int) error {
	const step = 56
	for at := 0; at < n; {
		if err := h.seek(at); err != nil {
			return err
		}
		for end := min(n, h.end); at < end; {
			count := min(step, end-at)
			word := -uint64(h.repeated & 1)
			if h.packed != nil {
				word = bitsAt(h.packed, uint(at-h.start)/step, step)
			}
			dst.merge(at, word&(1<<count-1))
			at += count
		}
	}
	return nil
}

// BitPackedToHybrid rewrites levels from the deprecated BIT_PACKED, in which
// the highest bit comes first, as one run.
func BitPackedToHybrid(data []byte, width int) []byte {
	groups := (len(data) + width - 1) / width
	header := binary.AppendUvarint(nil, uint64(groups)<<1|1)
	run := make([]byte, len(header)+groups*width, len(header)+groups*width+Padding)
	packed := Bitmap(run[copy(run, header):])
	for bit := range len(data) * 8 {
		if data[bit/8]<<(bit%8) >= 0x80 {
			packed.Set(bit/width*width + width - 1 - bit%width)
		}
	}
	return run
}
