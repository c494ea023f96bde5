package encoding

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// Allocator returns a buffer of n arbitrary bytes, with Padding to spare.
type Allocator func(n int) ([]byte, error)

// StreamsToPlain rewrites n values of size bytes from BYTE_STREAM_SPLIT as PLAIN.
func StreamsToPlain(data []byte, n, size int, alloc Allocator) ([]byte, error) {
	if len(data) < n*size {
		return nil, errShort
	}
	plain, err := alloc(n * size)
	if err != nil {
		return nil, err
	}
	stride := len(data) / size
	for b := range size {
		for i, value := range data[b*stride:][:n] {
			plain[i*size+b] = value
		}
	}
	return plain, nil
}

// BooleansToBytes rewrites n booleans, which are bits or else runs, as a byte each.
func BooleansToBytes(data []byte, n int, runs bool, scratch, alloc Allocator) (plain []byte, err error) {
	if runs && len(data) >= 4 { // the length of the runs comes first
		h := Hybrid{rest: data[4:], width: 1}
		if data, err = scratch(BitmapSize(n)); err != nil {
			return nil, err
		}
		clear(data)
		if err := h.ReadBits(data, n); err != nil {
			return nil, err
		}
	} else if runs || 8*len(data) < n {
		return nil, errShort
	}
	if plain, err = alloc(n); err == nil {
		Bitmap(data).Expand(unsafe.Slice((*bool)(unsafe.Pointer(unsafe.SliceData(plain))), n), 0, true)
	}
	return plain, err
}

// DeltasToPlain rewrites n integers of 4 or 8 bytes from DELTA_BINARY_PACKED as PLAIN.
func DeltasToPlain(data []byte, n, size int, alloc Allocator) ([]byte, error) {
	plain, err := alloc(n * size)
	if err == nil {
		_, err = decodeDeltas(plain, data, size)
	}
	return plain, err
}

// varints reads variable-length integers until one is bad.
type varints struct {
	data []byte
	bad  bool
}

func (v *varints) unsigned() uint64 {
	n, size := binary.Uvarint(v.data)
	v.data, v.bad = v.data[max(size, 0):], v.bad || size <= 0
	return n
}

// signed returns a signed integer's two's complement.
func (v *varints) signed() uint64 {
	n := v.unsigned()
	return n>>1 ^ -(n & 1)
}

// decodeDeltas fills dst, which has Padding, with integers of size bytes, and
// returns the bytes that follow them in data.
func decodeDeltas(dst, data []byte, size int) (rest []byte, err error) {
	in := varints{data: data}
	blockLength, miniblocks, total, value := in.unsigned(), in.unsigned(), in.unsigned(), in.signed()
	if in.bad || miniblocks == 0 || blockLength > math.MaxInt32 || blockLength < miniblocks || blockLength/miniblocks%8 != 0 {
		return nil, errHeader
	}
	if total < uint64(len(dst)/size) {
		return nil, errShort
	}
	length := uint(blockLength / miniblocks)
	// Every store is of eight bytes; the next one overwrites the excess.
	binary.LittleEndian.PutUint64(dst[:8], value)
	for at := size; at < len(dst); {
		least := in.signed()
		if in.bad || miniblocks > uint64(len(in.data)) {
			return nil, errShort
		}
		widths := in.data[:miniblocks]
		in.data = in.data[miniblocks:]
		for ; len(widths) > 0 && at < len(dst); widths = widths[1:] {
			width, n := uint(widths[0]), min(length, uint((len(dst)-at)/size))
			if width > 64 || (n*width+7)/8 > uint(len(in.data)) {
				return nil, errShort
			}
			for i := range n {
				value += least + wideBitsAt(in.data, i, width)
				binary.LittleEndian.PutUint64(dst[at:at+8], value)
				at += size
			}
			in.data = in.data[min(length/8*width, uint(len(in.data))):]
		}
	}
	return in.data, nil
}

// wideBitsAt is bitsAt for a width up to 64.
func wideBitsAt(packed []byte, index, width uint) uint64 {
	bit := index * width
	b := packed[bit/8 : bit/8+9]
	return (binary.LittleEndian.Uint64(b)>>(bit%8) | uint64(b[8])<<(64-bit%8)) & (1<<width - 1)
}

// Strings says how a page of strings is delta-encoded.
type Strings struct {
	// Count is the number of strings.
	Count int
	// Prefixed is set for DELTA_BYTE_ARRAY, and not for DELTA_LENGTH_BYTE_ARRAY.
	Prefixed bool
	// Size, if not zero, is the length of every string, which PLAIN then omits.
	Size int
}

// ToPlain rewrites the strings as PLAIN. It calls scratch and alloc once each.
func (s Strings) ToPlain(data []byte, scratch, alloc Allocator) ([]byte, error) {
	both, err := scratch(8*s.Count + Padding)
	if err != nil {
		return nil, err
	}
	prefixes, suffixes := both[:4*s.Count], both[4*s.Count+Padding:]
	if !s.Prefixed {
		clear(prefixes)
	} else if data, err = decodeDeltas(prefixes, data, 4); err != nil {
		return nil, err
	}
	if data, err = decodeDeltas(suffixes, data, 4); err != nil {
		return nil, err
	}
	lengths := func(i int) (prefix, suffix int) {
		return int(binary.LittleEndian.Uint32(prefixes[4*i:])), int(binary.LittleEndian.Uint32(suffixes[4*i:]))
	}

	total, stored, length := 0, 0, 0
	for i := range s.Count {
		prefix, suffix := lengths(i)
		if stored += suffix; stored > len(data) || prefix > length || s.Size != 0 && prefix+suffix != s.Size {
			return nil, errShort
		}
		length = prefix + suffix
		total += 4 + length
	}
	plain, err := alloc(total)
	if err != nil {
		return nil, err
	}
	plain, previous := plain[:0], 0
	for i := range s.Count {
		prefix, suffix := lengths(i)
		if s.Size == 0 {
			plain = binary.LittleEndian.AppendUint32(plain, uint32(prefix+suffix))
		}
		plain, previous = append(plain, plain[previous:previous+prefix]...), len(plain)
		plain, data = append(plain, data[:suffix]...), data[suffix:]
	}
	return plain, nil
}
