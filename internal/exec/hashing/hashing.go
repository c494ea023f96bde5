// Package hashing hashes the key columns of a batch, for hash tables, runtime
// filters and shuffles.
//
// A hash depends only on the values and their layout, and is the same on every
// node. Its users take different bits, so that the rows which one of them has
// brought together still spread evenly for the next: tables index by the low
// bits, local partitions take the top ones, and [Route] mixes the hash afresh.
package hashing

import (
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

const (
	multiplier = 0x9E3779B97F4A7C15
	seed       = 0xD6E8FEB86659FD93
	nullHash   = 0xBF58476D1CE4E5B9
)

// Int returns the hash of an integer.
func Int(n int64) uint64 {
	hi, lo := bits.Mul64(uint64(n)^seed, multiplier)
	return (hi ^ lo) * multiplier
}

func pair(a, b uint64) uint64 { return Int(int64(Int(int64(a)) + b)) }

// Route returns which of n destinations a row with the given hash goes to.
func Route(hash uint64, n int) int { return int(Int(int64(hash)) >> 32 * uint64(n) >> 32) }

// Hasher hashes batches on one thread. The zero value is ready for use.
type Hasher struct {
	hashes, column []uint64
	key            []byte
	dictionaries   []hashedDictionary // by the position of the key
}

type hashedDictionary struct {
	id     uint64
	hashes []uint64
}

// Hash returns the hash of each of the n rows of keys. NULLs hash alike. The
// result is valid until the next call.
func (h *Hasher) Hash(keys []*vector.Vector, n int) []uint64 {
	h.hashes = vector.Sized(h.hashes, n)
	if len(keys) == 0 {
		clear(h.hashes)
		return h.hashes
	}
	for len(h.dictionaries) < len(keys) {
		h.dictionaries = append(h.dictionaries, hashedDictionary{})
	}
	h.hashColumn(h.hashes, keys[0], &h.dictionaries[0])
	for k := 1; k < len(keys); k++ {
		h.column = vector.Sized(h.column, n)
		h.hashColumn(h.column, keys[k], &h.dictionaries[k])
		hashes := h.hashes[:len(h.column)]
		for i, next := range h.column {
			hashes[i] = bits.RotateLeft64(hashes[i], 23)*multiplier + next
		}
	}
	return h.hashes
}

func (h *Hasher) hashColumn(dst []uint64, v *vector.Vector, cache *hashedDictionary) {
	if v.Dict != nil {
		if cache.id != v.Dict.ID {
			cache.id, cache.hashes = v.Dict.ID, vector.Sized(cache.hashes, v.Dict.Values.Len())
			h.hashFlat(cache.hashes, v.Dict.Values)
		}
		vector.Gather(dst, cache.hashes, v.Codes())
	} else {
		h.hashFlat(dst, v)
	}
	for i, null := range v.Nulls {
		if null {
			dst[i] = nullHash
		}
	}
}

func (h *Hasher) hashFlat(dst []uint64, v *vector.Vector) {
	switch v.Type.Layout() {
	case types.LayoutBool:
		for i, b := range v.Bools() {
			dst[i] = Int(int64(vector.Bit(b)))
		}
	case types.LayoutInt32:
		hashInts(dst, v.Int32s())
	case types.LayoutInt64:
		hashInts(dst, v.Int64s())
	case types.LayoutInt128:
		for i, n := range v.Int128s() {
			dst[i] = pair(uint64(n.Hi), n.Lo)
		}
	case types.LayoutFloat64:
		for i, f := range v.Float64s() {
			dst[i] = Int(types.FloatKey(f))
		}
	case types.LayoutBytes:
		h.hashStrings(dst, v)
	}
}

func hashInts[T int32 | int64](dst []uint64, values []T) {
	dst = dst[:len(values)]
	for i, n := range values {
		dst[i] = Int(int64(n))
	}
}

func (h *Hasher) hashStrings(dst []uint64, v *vector.Vector) {
	if !v.Type.EqualAsBytes() {
		for i := range dst {
			if !v.IsNull(i) {
				h.key = types.AppendKey(h.key[:0], v.Type, v.Value(i))
				dst[i] = xxh3.Hash(h.key)
			}
		}
		return
	}
	views := v.Views()
	for i := range views {
		if w := &views[i]; w.Len() <= vector.MaxInline {
			dst[i] = pair(w.Head, w.Tail)
		} else {
			dst[i] = xxh3.Hash(w.Bytes(v.Buffers))
		}
	}
}
