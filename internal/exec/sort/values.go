package sort

// This file sorts a lone column of 64-bit integers. Equal ones cannot be told
// apart, so the values are sorted themselves: half the bytes, and no gathering.

import (
	"math/bits"
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func isLoneIntegerKey(rows *vector.Batch, keys []Key) bool {
	if len(rows.Columns) != 1 || len(keys) == 0 || keys[0].Descending {
		return false
	}
	column := rows.Columns[0]
	return column.Type.Layout() == types.LayoutInt64 && column.Nulls == nil
}

// sortValues sorts values in place, on all the threads of a task. The caller holds no slot.
func sortValues(task *pipe.Task, values []int64) error {
	scratch, err := memory.Alloc[int64](task.Memory, len(values))
	if err != nil {
		return err
	}
	defer memory.Free(task.Memory, scratch)
	var buckets valueBuckets
	err = task.Serial(func(t *pipe.Thread) error { return buckets.fill(t, values, scratch) })
	if err != nil {
		return err
	}
	return task.Each(buckets.count, func(t *pipe.Thread, i int) error {
		from, to := buckets.bounds(i)
		return sortValuesSerially(t, values[from:to], scratch[from:to])
	})
}

func sortValuesSerially(t *pipe.Thread, values, scratch []int64) error {
	var buckets valueBuckets
	if err := buckets.fill(t, values, scratch); err != nil {
		return err
	}
	for i := range buckets.count {
		if from, to := buckets.bounds(i); to-from > fewRows {
			if err := sortValuesSerially(t, values[from:to], scratch[from:to]); err != nil {
				return err
			}
		}
	}
	// Each value is now within a few places of its own.
	if buckets.count > 0 {
		insertionSort(values)
	}
	return nil
}

// valueBuckets divides values by the highest digit in which they differ.
type valueBuckets struct {
	// count is zero if the values were in order already.
	count int
	ends  [1 << digitBits]int32
}

func (b *valueBuckets) bounds(i int) (from, to int32) {
	if i > 0 {
		from = b.ends[i-1]
	}
	return from, b.ends[i]
}

// fill moves each value to its bucket.
func (b *valueBuckets) fill(t *pipe.Thread, values, scratch []int64) error {
	if slices.IsSorted(values) {
		return nil
	}
	least, most := values[0], values[0]
	for _, v := range values {
		least, most = min(least, v), max(most, v)
	}
	shift := max(bits.Len64(uint64(most-least))-digitBits, 0) & 63
	digit := func(v int64) byte { return byte(uint64(v-least) >> shift) }
	for _, v := range values {
		b.ends[digit(v)]++
	}
	var total int32
	for i, count := range b.ends {
		b.ends[i] = total
		total += count
	}
	for chunk := range slices.Chunk(values, stride) {
		if err := t.Check(); err != nil {
			return err
		}
		for _, v := range chunk {
			next := &b.ends[digit(v)]
			scratch[*next] = v
			*next++
		}
	}
	copy(values, scratch)
	b.count = int(digit(most)) + 1
	return nil
}

func insertionSort(values []int64) {
	for i := 1; i < len(values); i++ {
		v, j := values[i], i
		for ; j > 0 && values[j-1] > v; j-- {
			values[j] = values[j-1]
		}
		values[j] = v
	}
}
