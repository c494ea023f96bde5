package encoding

import (
	"unsafe"

	"github.com/dfd-sql/dfd/internal/vector"
)

// Spread moves the first count of values to the rows that are not NULL, of
// which there are so many. Some row must be NULL. Its slot gets zero, or
// another row's value.
func Spread[T any](values []T, count int, nulls []bool) {
	var zero T
	values = values[:len(nulls)]
	values[count] = zero
	// Working backwards never overwrites a value that is still needed.
	rest := vectorRows(len(nulls), unsafe.Sizeof(zero))
	count = spreadPortable(values, count, nulls, rest)
	if rest > 0 {
		spreadVectors(unsafe.Pointer(&values[0]), unsafe.Sizeof(zero), count, nulls[:rest])
	}
}

// spreadPortable fills the rows from first on, and returns how many values are left.
func spreadPortable[T any](values []T, count int, nulls []bool, first int) int {
	for i := len(nulls) - 1; i >= first; i-- {
		count -= 1 - vector.Bit(nulls[i])
		values[i] = values[count]
	}
	return count
}
