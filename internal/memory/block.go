package memory

import (
	"context"
	"math/bits"
	"sync"
	"unsafe"
)

const minBlockSize = 256

// idle holds freed blocks by size class. The collector empties it over time,
// so a quiet node gives its memory back.
var idle [2 * bits.UintSize]sync.Pool

// blockSize rounds n up to a power of two, or to one and a half times one.
func blockSize(n int) int {
	size := 1 << bits.Len(uint(max(n, minBlockSize)-1))
	if smaller := size / 4 * 3; n <= smaller {
		return smaller
	}
	return size
}

func sizeClass(size int) int { return 2*bits.Len(uint(size)) + bits.OnesCount(uint(size)) - 1 }

func obtain(size int) *byte {
	if first, ok := idle[sizeClass(size)].Get().(*byte); ok {
		return first
	}
	block := make([]byte, size)
	Poison(block)
	return &block[0]
}

func recycle(first *byte, size int) {
	Poison(unsafe.Slice(first, size))
	idle[sizeClass(size)].Put(first)
}

// Alloc returns n elements with arbitrary contents, and perhaps spare
// capacity. T must hold no pointers.
func Alloc[T any](a *Account, n int) ([]T, error) {
	var element T
	width := int(unsafe.Sizeof(element))
	first, size, err := a.alloc(n * width)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(unsafe.Pointer(first)), size/width)[:n], nil
}

// Zeroed is [Alloc] with the n elements cleared.
func Zeroed[T any](a *Account, n int) ([]T, error) {
	return ExtendZeroed[T](a, nil, n)
}

// Copy copies src to dst, unless the account's work is cancelled first.
func Copy[T any](a *Account, dst, src []T) error {
	return a.InSteps(len(src), func(from, to int) { copy(dst[from:to], src[from:to]) })
}

// InSteps calls work for consecutive ranges that cover 0 to n, and between them
// stops if the account's work has been cancelled.
func (a *Account) InSteps(n int, work func(from, to int)) error {
	const step = 1 << 17
	for from := 0; from < n; from += step {
		if from > 0 && a.ctx.Err() != nil {
			return context.Cause(a.ctx)
		}
		work(from, min(from+step, n))
	}
	return nil
}

// Free returns a slice that came from a, or is nil, before the account closes.
func Free[T any](a *Account, s []T) {
	if cap(s) > 0 {
		a.free((*byte)(unsafe.Pointer(unsafe.SliceData(s))))
	}
}

// Extend lengthens s, which came from a or is nil, to n elements. The new ones
// have arbitrary contents. If it has to move s, it frees the old block.
func Extend[T any](a *Account, s []T, n int) ([]T, error) {
	if n <= cap(s) {
		return s[:n], nil
	}
	moved, err := Alloc[T](a, max(n, 2*cap(s)))
	if err == nil {
		err = Copy(a, moved, s)
	}
	if err != nil {
		return s, err
	}
	Free(a, s)
	return moved[:n], nil
}

// ExtendZeroed is [Extend] with the new elements cleared.
func ExtendZeroed[T any](a *Account, s []T, n int) ([]T, error) {
	old := len(s)
	s, err := Extend(a, s, n)
	if err == nil && n > old {
		err = a.InSteps(n-old, func(from, to int) { clear(s[old+from : old+to]) })
	}
	return s, err
}
