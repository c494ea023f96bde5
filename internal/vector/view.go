package vector

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// MaxInline is the longest string that fits in its view.
const MaxInline = 12

// View locates one string, in the layout of Arrow's string views. Most
// comparisons end at Head, and short strings need no other memory.
type View struct {
	// Head is the length, and above it the first four bytes.
	Head uint64
	// Tail is the rest of a string of up to MaxInline bytes, padded with zeros.
	// For a longer one it is the index of a buffer, and above it an offset.
	Tail uint64
}

// MakeView returns the view of buffer[offset:offset+length], where buffer is
// the one at index in the vector's Buffers.
func MakeView(buffer []byte, index, offset, length int) View {
	if length > MaxInline {
		return LongView(buffer, index, offset, length)
	}
	if offset+MaxInline > len(buffer) {
		return inlineView(buffer[offset : offset+length])
	}
	// Loading twelve bytes and masking them beats a copy of variable length.
	b, mask := buffer[offset:offset+MaxInline], &inlineMasks[length]
	return View{
		uint64(length) | uint64(binary.LittleEndian.Uint32(b))<<32&mask.Head,
		binary.LittleEndian.Uint64(b[4:]) & mask.Tail,
	}
}

// LongView is MakeView for a length above MaxInline. It is small enough to inline.
func LongView(buffer []byte, index, offset, length int) View {
	prefix := binary.LittleEndian.Uint32(buffer[offset : offset+4])
	return View{uint64(length) | uint64(prefix)<<32, uint64(index) | uint64(offset)<<32}
}

var inlineMasks = func() (masks [MaxInline + 1]View) {
	for length := range masks {
		masks[length] = inlineView(bytes.Repeat([]byte{0xFF}, length))
		masks[length].Head &^= 1<<32 - 1
	}
	return masks
}()

// inlineView reads b with loads that may overlap, which beats a copy of variable length.
func inlineView(b []byte) View {
	n := uint64(len(b))
	switch {
	case n >= 8:
		first, last := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint64(b[n-8:])
		return View{n | uint64(first)<<32, last >> (8 * (MaxInline - n) & 63)}
	case n >= 4:
		first, last := binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint32(b[n-4:])
		return View{n | uint64(first)<<32, uint64(last) >> (8 * (8 - n) & 63)}
	case n > 0:
		first := uint64(b[0]) | uint64(b[n/2])<<(n/2*8&63) | uint64(b[n-1])<<((n-1)*8&63)
		return View{Head: n | first<<32}
	}
	return View{}
}

func (w *View) inline() *[MaxInline]byte {
	return (*[MaxInline]byte)(unsafe.Add(unsafe.Pointer(w), 4))
}

// Len returns the length of the string in bytes.
func (w *View) Len() int { return int(uint32(w.Head)) }

// Bytes returns the string, which lies in w itself or in one of buffers.
func (w *View) Bytes(buffers [][]byte) []byte {
	n := uint64(uint32(w.Head))
	if n <= MaxInline {
		return w.inline()[:n]
	}
	return buffers[uint32(w.Tail)][w.Tail>>32:][:n]
}

// Append appends the string to dst, and may overwrite its spare capacity.
func (w *View) Append(dst []byte, buffers [][]byte) []byte {
	n := uint32(w.Head)
	if n <= MaxInline {
		// A copy of a fixed size needs no call.
		return append(dst, w.inline()[:]...)[:len(dst)+int(n)]
	}
	return append(dst, buffers[uint32(w.Tail)][w.Tail>>32:][:n]...)
}

// EqualViews reports whether two strings are the same.
func EqualViews(a *View, aBuffers [][]byte, b *View, bBuffers [][]byte) bool {
	if a.Head != b.Head {
		return false
	}
	if a.Len() <= MaxInline {
		return a.Tail == b.Tail
	}
	return bytes.Equal(a.Bytes(aBuffers), b.Bytes(bBuffers))
}

// CompareViews orders two strings by their bytes.
func CompareViews(a *View, aBuffers [][]byte, b *View, bBuffers [][]byte) int {
	switch x, y := bits.ReverseBytes32(uint32(a.Head>>32)), bits.ReverseBytes32(uint32(b.Head>>32)); {
	case x < y:
		return -1
	case x > y:
		return 1
	}
	return bytes.Compare(a.Bytes(aBuffers), b.Bytes(bBuffers))
}

// Bytes returns row i of a flat vector, borrowed.
func (v *Vector) Bytes(i int) []byte { return v.Views()[i].Bytes(v.Buffers) }

// String is Bytes as a string. It is borrowed too: clone it to keep it.
func (v *Vector) String(i int) string {
	b := v.Bytes(i)
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// SetString is SetBytes for a string.
func (v *Vector) SetString(i int, s string) {
	v.SetBytes(i, unsafe.Slice(unsafe.StringData(s), len(s)))
}

// SetBytes copies b into row i of a flat, writable vector.
func (v *Vector) SetBytes(i int, b []byte) {
	if len(b) <= MaxInline {
		v.Views()[i] = inlineView(b)
		return
	}
	if len(b) > cap(v.heap)-len(v.heap) {
		const least, most = 256, 16 << 20
		v.heap = make([]byte, 0, max(len(b), least, min(2*cap(v.heap), most)))
		v.heapListed = false
	}
	if !v.heapListed {
		v.AddBuffer(v.heap[:cap(v.heap)])
		v.heapListed = true
	}
	offset := len(v.heap)
	v.heap = append(v.heap, b...)
	v.Views()[i] = LongView(v.heap, len(v.Buffers)-1, offset, len(b))
}

// SetPart makes row i the string s without copying it, if that is long and lies
// within row i of src, and reports whether it did. v must share the buffers of src.
func (v *Vector) SetPart(i int, s string, src *Vector) bool {
	w := &src.Views()[i]
	if len(s) <= MaxInline || len(s) > w.Len() {
		return false
	}
	index, start := int(uint32(w.Tail)), int(w.Tail>>32)
	offset := uintptr(unsafe.Pointer(unsafe.StringData(s))) - uintptr(unsafe.Pointer(&src.Buffers[index][start]))
	if offset > uintptr(w.Len()-len(s)) {
		return false
	}
	v.Views()[i] = LongView(src.Buffers[index], index, start+int(offset), len(s))
	return true
}

// AddBuffer lets the views of a writable vector point into buffer, and returns
// its index. The vector borrows it.
func (v *Vector) AddBuffer(buffer []byte) int {
	v.ownBuffers = append(append(v.ownBuffers[:0], v.Buffers...), buffer)
	v.Buffers, v.heapListed = v.ownBuffers, false
	return len(v.Buffers) - 1
}

// ShareBuffers lets a vector that was just reset hold views that are valid in src.
func (v *Vector) ShareBuffers(src *Vector) { v.Buffers, v.heapListed = src.Buffers, false }
