package wire

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/vector"
)

// A list of strings is their lengths, and then their bytes. A section of strings starts with
// the size of its dictionary and, unless that is zero, the dictionary's values. Its blocks
// then hold codes.

// dictionary finds the distinct strings of one column.
type dictionary struct {
	// A slot holds the upper half of a hash, and below it one more than a code; zero is empty.
	slots    []uint64
	distinct []vector.View
	codes    []int32
}

// appendDictionary also reports whether the column has one.
func (e *encoder) appendDictionary(dst []byte, v *vector.Vector, rows int) ([]byte, bool) {
	if !e.build(v, rows) {
		return append(dst, 0), false
	}
	dst = binary.AppendUvarint(dst, uint64(len(e.distinct)))
	for views := range slices.Chunk(e.distinct, vector.BatchSize) {
		dst = e.appendStrings(dst, views, v.Buffers, nil)
	}
	return dst, true
}

// build sets the codes and distinct values, and reports whether they are worth sending.
func (d *dictionary) build(v *vector.Vector, rows int) bool {
	views := v.Views()[:rows]
	d.slots = vector.Sized(d.slots, 1<<bits.Len(uint(rows+rows/2)))
	clear(d.slots)
	d.distinct, d.codes = d.distinct[:0], vector.Sized(d.codes, rows)
	present := 0
	for row := range views {
		if row == vector.BatchSize && len(d.distinct) > present-present/16 && !sharesBytes(v, views) {
			return false
		}
		if !v.IsNull(row) {
			d.codes[row] = d.codeOf(&views[row], v.Buffers)
			present++
		}
	}
	return len(d.distinct) < present
}

// sharesBytes reports whether some views point to the same strings, which may then
// take far more room one by one than they do in memory.
func sharesBytes(v *vector.Vector, views []vector.View) bool {
	spare := 0
	for _, buffer := range v.Buffers {
		spare += len(buffer)
	}
	for i := range views {
		spare -= views[i].Len() * vector.Bit(views[i].Len() > vector.MaxInline)
	}
	return spare < 0
}

func (d *dictionary) codeOf(w *vector.View, buffers [][]byte) int32 {
	var hash uint64
	if w.Len() <= vector.MaxInline {
		hi, lo := bits.Mul64(w.Head^0x9E3779B97F4A7C15, w.Tail^0xD6E8FEB86659FD93)
		hash = (hi ^ lo) * 0x9E3779B97F4A7C15
	} else {
		hash = xxh3.Hash(w.Bytes(buffers))
	}
	mask := uint64(len(d.slots) - 1)
	for at := hash >> 32 & mask; ; at = (at + 1) & mask {
		slot := d.slots[at]
		if slot == 0 {
			d.distinct = append(d.distinct, *w)
			d.slots[at] = hash>>32<<32 | uint64(len(d.distinct))
			return int32(len(d.distinct) - 1)
		}
		code := int32(slot) - 1
		known := &d.distinct[code]
		if (slot^hash)>>32 == 0 && (*known == *w || vector.EqualViews(known, buffers, w, buffers)) {
			return code
		}
	}
}

// appendStrings appends up to a batch of strings. A NULL is an empty one.
func (e *encoder) appendStrings(dst []byte, views []vector.View, buffers [][]byte, nulls []bool) []byte {
	lengths := e.values[:len(views)]
	for i := range views {
		lengths[i] = int64(views[i].Len())
	}
	for i, null := range nulls {
		lengths[i] *= int64(vector.Bit(!null))
	}
	dst = e.appendInts(dst, lengths)
	for i, length := range lengths {
		if length > 0 {
			dst = append(dst, views[i].Bytes(buffers)...)
		}
	}
	return dst
}

// readStrings fills up to a batch of the views of v, which borrows their bytes.
func (r *reader) readStrings(v *vector.Vector, views []vector.View, lengths []int64) {
	lengths = lengths[:len(views)]
	r.readInts(lengths)
	data, offset, index := r.data, 0, -1
	for i, length := range lengths {
		if uint64(length) > uint64(len(data)-offset) {
			r.fail()
			return
		}
		if length > vector.MaxInline && index < 0 {
			index = v.AddBuffer(nil)
		}
		views[i] = vector.MakeView(data, index, offset, int(length))
		offset += int(length)
	}
	if index >= 0 {
		v.Buffers[index] = data[:offset:offset]
	}
	r.data = data[offset:]
}
