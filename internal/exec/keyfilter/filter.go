// Package keyfilter implements runtime filters: summaries of the keys on a
// join's build side, with which a scan on the probe side drops rows that cannot
// match before it decodes the rest of them.
//
// A filter may let a row through needlessly, but never drops one that matches.
// Integer keys in a narrow range get an exact bitmap; all others get a Bloom
// filter that tests one word per key.
package keyfilter

import (
	"math"
	"math/bits"

	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Filter is a superset of some keys, none of them NULL. It is plain data, and
// does not change once it is built.
type Filter struct {
	// Parts has more than one part if those of several tasks could not be
	// merged. With none, nothing passes.
	Parts []Part
	// Few lists the keys themselves, unless there are many. A scan can look
	// those up in a file's statistics and Bloom filters.
	Few []types.Value
}

// Part is a superset of some of the keys.
type Part struct {
	// Min and Max bound the keys, if they are integers.
	Min, Max int64
	// Bitmap has a bit for each integer from Min to Max, and then a clear one.
	Bitmap []uint64
	// Bloom is used if there is no Bitmap. With neither, only the bounds apply.
	Bloom []uint64
}

const (
	// A bitmap of up to this many bits stays in cache, however few are set.
	cheapBitmapBits = 1 << 23
	bloomBitsPerKey = 12
	// Past this size, testing a filter misses the cache as the join itself would.
	maxBits = 1 << 27
	// More keys than this would be found in nearly every row group.
	maxFew = 64
)

// IsInteger reports whether a filter on keys of type t has bounds.
func IsInteger(t types.Type) bool {
	return t.Layout() == types.LayoutInt32 || t.Layout() == types.LayoutInt64
}

// Everything returns the filter that passes any key.
func Everything() *Filter { return &Filter{Parts: []Part{{Min: math.MinInt64, Max: math.MaxInt64}}} }

// Build returns the filter of the values in keys, a flat vector of any length.
// It leaves room to be merged with others, so many in all, of about as many keys.
func Build(keys *vector.Vector, shares int) *Filter {
	room := keys.Len() * shares
	part := Part{Min: math.MinInt64, Max: math.MaxInt64}
	switch keys.Type.Layout() {
	case types.LayoutInt32:
		part = buildBitmap(keys.Int32s(), keys.Nulls, room)
	case types.LayoutInt64:
		part = buildBitmap(keys.Int64s(), keys.Nulls, room)
	}
	if keys.Len() == 0 || part.Min > part.Max {
		return &Filter{}
	}
	if part.Bitmap == nil && room*bloomBitsPerKey <= maxBits {
		part.Bloom = buildBloom(keys, room)
	}
	return &Filter{Parts: []Part{part}, Few: listFew(keys)}
}

func listFew(keys *vector.Vector) (few []types.Value) {
	if keys.Len() > maxFew || !keys.Type.Comparable() {
		return nil
	}
	for i := range keys.Len() {
		if !keys.IsNull(i) {
			few = append(few, keys.Value(i).Clone())
		}
	}
	return few
}

func buildBitmap[T int32 | int64](keys []T, nulls []bool, room int) Part {
	part := Part{Min: math.MaxInt64, Max: math.MinInt64}
	for i, key := range keys {
		if nulls == nil || !nulls[i] {
			part.Min, part.Max = min(part.Min, int64(key)), max(part.Max, int64(key))
		}
	}
	if part.Min > part.Max || !bitmapPays(part.Min, part.Max, room) {
		return part
	}
	part.Bitmap = newBitmap(part.Min, part.Max)
	for i, key := range keys {
		if nulls == nil || !nulls[i] {
			bit := uint64(int64(key) - part.Min)
			part.Bitmap[bit/64] |= 1 << (bit % 64)
		}
	}
	return part
}

func bitmapPays(least, most int64, keys int) bool {
	return uint64(most-least) < min(maxBits, max(cheapBitmapBits, uint64(keys)*256))
}

func newBitmap(least, most int64) []uint64 { return make([]uint64, (most-least+1)/64+1) }

func buildBloom(keys *vector.Vector, room int) []uint64 {
	words := make([]uint64, 1<<bits.Len(uint(room*bloomBitsPerKey/64)))
	var hasher hashing.Hasher
	slice := []*vector.Vector{vector.New(keys.Type)}
	for from := 0; from < keys.Len(); from += vector.BatchSize {
		slice[0].Slice(keys, from, min(from+vector.BatchSize, keys.Len()))
		for _, hash := range hasher.Hash(slice, slice[0].Len()) {
			words[hash>>18&uint64(len(words)-1)] |= bloomBits(hash)
		}
	}
	return words
}

func bloomBits(hash uint64) uint64 { return 1<<(hash>>58) | 1<<(hash>>52&63) | 1<<(hash>>46&63) }

// Bounds returns the least and the greatest integer key that can pass.
func (f *Filter) Bounds() (least, most int64) {
	least, most = math.MaxInt64, math.MinInt64
	for _, p := range f.Parts {
		least, most = min(least, p.Min), max(most, p.Max)
	}
	return least, most
}
