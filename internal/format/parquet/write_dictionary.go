package parquet

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// maxDictionaryBytes bounds the page of a dictionary, which a reader must hold whole.
const maxDictionaryBytes = 4 << 20

// dictionaryBuilder numbers the distinct values of a chunk, which it knows only by their bytes.
type dictionaryBuilder struct {
	// mostEntries is below 65,535, so that a code and a slot each take 16 bits.
	mostEntries int
	// hasLengths says that the page has each value's length before it.
	hasLengths bool

	// page has the entries in the plain encoding, each from one of starts on.
	page   []byte
	starts []int32
	// keys has each entry that is a number. For a string it has the hash, and views has the string.
	keys  []uint64
	views []vector.View
	// slots is a hash table with linear probing, of one more than each code.
	slots []uint16
	shift uint

	// recoded has one more than the code of each entry met so far of the input's dictionary, whose ID is source.
	source  uint64
	recoded []uint16
}

func (d *dictionaryBuilder) reset() {
	d.page, d.starts, d.keys, d.views, d.source = d.page[:0], d.starts[:0], d.keys[:0], d.views[:0], 0
	d.rehash(max(len(d.slots), 64))
}

func (d *dictionaryBuilder) len() int { return len(d.keys) }

// overhead returns about how much memory it takes to find the entries.
func (d *dictionaryBuilder) overhead() int { return 32 * d.len() }

func (d *dictionaryBuilder) home(key uint64) uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	return key * goldenRatio >> (d.shift & 63)
}

func (d *dictionaryBuilder) rehash(size int) {
	d.slots, d.shift = vector.Sized(d.slots, size), uint(64-bits.TrailingZeros(uint(size)))
	clear(d.slots)
	for code := range d.keys {
		d.place(code)
	}
}

func (d *dictionaryBuilder) place(code int) {
	at := d.home(d.keys[code])
	for d.slots[at] != 0 {
		at = (at + 1) & uint64(len(d.slots)-1)
	}
	d.slots[at] = uint16(code + 1)
}

// insert adds an entry, and returns one more than its code, or 0 if there is no room.
func (d *dictionaryBuilder) insert(key uint64, value []byte) uint16 {
	// A sparse table spares nearly every lookup a second probe, whose branch would be mispredicted.
	const slotsPerEntry, mostSlots = 8, 1 << 17
	if d.len() == d.mostEntries || len(d.page)+len(value) > maxDictionaryBytes {
		return 0
	}
	d.keys, d.starts = append(d.keys, key), append(d.starts, int32(len(d.page)))
	if d.hasLengths {
		d.page = binary.LittleEndian.AppendUint32(d.page, uint32(len(value)))
	}
	d.page = append(d.page, value...)
	if d.len()*slotsPerEntry > len(d.slots) && len(d.slots) < mostSlots {
		d.rehash(2 * len(d.slots))
	} else {
		d.place(d.len() - 1)
	}
	return uint16(d.len())
}

// encode appends the code of each value, and returns the size that the values would
// have in a plain page. It reports false if the dictionary has no room for them all.
func (d *dictionaryBuilder) encode(dst []uint16, v *vector.Vector) (_ []uint16, size int, fits bool) {
	start := len(dst)
	dst = slices.Grow(dst, v.Len())[:start+v.Len()]
	switch codes := dst[start:]; {
	case v.Dict != nil:
		size, fits = d.recode(codes, v)
	case v.Type.Layout() == types.LayoutBytes:
		size, fits = d.encodeStrings(codes, v)
	case v.Type.Layout() == types.LayoutInt32:
		size, fits = len(v.Raw()), encodeNumbers(d, codes, v.Int32s())
	default:
		size, fits = len(v.Raw()), encodeNumbers(d, codes, v.Int64s())
	}
	return dst, size, fits
}

func encodeNumbers[T int32 | int64](d *dictionaryBuilder, codes []uint16, values []T) bool {
	for i, n := range values[:len(codes)] {
		key := uint64(n)
		at := d.home(key)
		slot := d.slots[at]
		for slot != 0 && d.keys[slot-1] != key {
			at = (at + 1) & uint64(len(d.slots)-1)
			slot = d.slots[at]
		}
		if slot == 0 {
			var plain [8]byte
			binary.LittleEndian.PutUint64(plain[:], key)
			slot = d.insert(key, plain[:unsafe.Sizeof(n)])
			if slot == 0 {
				return false
			}
		}
		codes[i] = slot - 1
	}
	return true
}

func (d *dictionaryBuilder) encodeStrings(codes []uint16, v *vector.Vector) (size int, fits bool) {
	views := v.Views()[:len(codes)]
	for i := range views {
		slot := d.findString(&views[i], v.Buffers)
		if slot == 0 {
			return 0, false
		}
		codes[i] = slot - 1
		size += 4 + views[i].Len()
	}
	return size, true
}

// recode looks up each entry of the input's dictionary only once.
func (d *dictionaryBuilder) recode(codes []uint16, v *vector.Vector) (size int, fits bool) {
	entries := v.Dict.Values
	if d.source != v.Dict.ID {
		d.source, d.recoded = v.Dict.ID, vector.Sized(d.recoded, entries.Len())
		clear(d.recoded)
	}
	views, recoded := entries.Views(), d.recoded
	for i, code := range v.Codes()[:len(codes)] {
		if recoded[code] == 0 {
			recoded[code] = d.findString(&views[code], entries.Buffers)
			if recoded[code] == 0 {
				return 0, false
			}
		}
		codes[i] = recoded[code] - 1
		size += 4 + views[code].Len()
	}
	return size, true
}

// findString returns what insert does, for a string that may be there already.
func (d *dictionaryBuilder) findString(w *vector.View, buffers [][]byte) uint16 {
	isShort := w.Len() <= vector.MaxInline
	key := w.Head + bits.RotateLeft64(w.Tail*0xC2B2AE3D27D4EB4F, 31)
	if !isShort {
		key = xxh3.Hash(w.Bytes(buffers))
	}
	for at := d.home(key); d.slots[at] != 0; at = (at + 1) & uint64(len(d.slots)-1) {
		code := d.slots[at] - 1
		if d.keys[code] != key || d.views[code].Head != w.Head {
			continue
		}
		if isShort && d.views[code].Tail == w.Tail || !isShort && bytes.HasSuffix(d.entry(code), w.Bytes(buffers)) {
			return code + 1
		}
	}
	slot := d.insert(key, w.Bytes(buffers))
	if slot != 0 {
		d.views = append(d.views, *w) // Only the head of a long one stays valid.
	}
	return slot
}

// entry returns one in the plain encoding.
func (d *dictionaryBuilder) entry(code uint16) []byte {
	if int(code)+1 == len(d.starts) {
		return d.page[d.starts[code]:]
	}
	return d.page[d.starts[code]:d.starts[code+1]]
}

func (d *dictionaryBuilder) appendPlain(dst []byte, codes []uint16) []byte {
	for _, code := range codes {
		dst = append(dst, d.entry(code)...)
	}
	return dst
}
