// Package wire encodes rows as frames, for the network and for files that other nodes read.
//
// A frame is a checksum, the number of its rows, and a section for each column. It says
// nothing of types, which whoever reads it knows from the plan. A section holds a block for
// each batch of rows, so a [Decoder] fills vectors that stay in the cache, and never
// holds a whole frame's.
//
// Nearly everything in a block is a list of integers (ints.go): NULL marks, booleans,
// numbers, the lengths of strings and the codes of a dictionary (strings.go). Such a list takes
// only the bits by which its values differ, so a constant costs a few bytes a batch. These
// encodings are about as fast as a copy and always apply. [Compression] comes on top.
package wire

import (
	"encoding/binary"
	"math"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

const checksumSize = 8

// What a block of floats holds.
const (
	floatBits = iota
	wholeFloats
)

// encoder is the scratch space of one call of Append.
type encoder struct {
	packer
	dictionary
	block      vector.Vector
	values     [vector.BatchSize]int64
	section    []byte
	compressed []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// Append appends the frame of b to dst. b may have any number of rows, and its columns are flat.
func Append(dst []byte, b *vector.Batch, compression Compression) []byte {
	e := encoders.Get().(*encoder)
	start := len(dst)
	dst = binary.LittleEndian.AppendUint64(dst, 0)
	dst = binary.AppendUvarint(dst, uint64(b.Rows))
	for _, v := range b.Columns {
		e.section = e.appendColumn(e.section[:0], v, b.Rows)
		dst = e.appendSection(dst, compression)
	}
	binary.LittleEndian.PutUint64(dst[start:], xxh3.Hash(dst[start+checksumSize:]))
	e.block = vector.Vector{}
	encoders.Put(e)
	return dst
}

func (e *encoder) appendColumn(dst []byte, v *vector.Vector, rows int) []byte {
	coded := false
	if v.Type.Layout() == types.LayoutBytes {
		dst, coded = e.appendDictionary(dst, v, rows)
	}
	block := &e.block
	block.Type = v.Type
	for from := 0; from < rows; from += vector.BatchSize {
		block.Slice(v, from, min(from+vector.BatchSize, rows))
		dst = e.appendNulls(dst, block)
		if coded {
			dst = e.appendPresent(dst, widen(e.values[:], e.codes[from:][:block.Len()]), block.Nulls)
		} else {
			dst = e.appendValues(dst, block)
		}
	}
	// The decoder loads whole words, of which the last may reach past its list.
	return append(dst, make([]byte, wordSize)...)
}

func (e *encoder) appendNulls(dst []byte, v *vector.Vector) []byte {
	if v.Nulls == nil {
		return append(dst, 0)
	}
	return e.appendInts(append(dst, 1), widenBools(e.values[:], v.Nulls))
}

func (e *encoder) appendValues(dst []byte, v *vector.Vector) []byte {
	values := e.values[:v.Len()]
	switch v.Type.Layout() {
	case types.LayoutBool:
		widenBools(values, v.Bools())
	case types.LayoutInt32:
		widen(values, v.Int32s())
	case types.LayoutInt64:
		copy(values, v.Int64s())
	case types.LayoutFloat64:
		dst = append(dst, loadFloats(values, v))
	case types.LayoutInt128:
		for i, n := range v.Int128s() {
			values[i] = int64(n.Lo)
		}
		dst = e.appendPresent(dst, values, v.Nulls)
		// This is zero for every number that fits in the low half.
		for i, n := range v.Int128s() {
			values[i] = n.Hi - int64(n.Lo)>>63
		}
	case types.LayoutBytes:
		return e.appendStrings(dst, v.Views(), v.Buffers, v.Nulls)
	}
	return e.appendPresent(dst, values, v.Nulls)
}

// appendPresent first overwrites what lies under each NULL with a neighbour, so that it takes no bits.
func (e *encoder) appendPresent(dst []byte, values []int64, nulls []bool) []byte {
	var last int64
	for i, null := range nulls {
		if !null {
			last = values[i]
			break
		}
	}
	for i, null := range nulls {
		if !null {
			last = values[i]
		}
		values[i] = last
	}
	return e.appendInts(dst, values)
}

// loadFloats fills values with the floats themselves if all are whole, and otherwise with their bits.
func loadFloats(values []int64, v *vector.Vector) (kind byte) {
	for i, f := range v.Float64s() {
		values[i] = int64(f)
		// Converting a float beyond the integers gives another result on each processor.
		whole := math.Abs(f) < 1<<62 && math.Float64bits(float64(values[i])) == math.Float64bits(f)
		if !whole && !v.IsNull(i) {
			copy(values, v.Int64s())
			return floatBits
		}
	}
	return wholeFloats
}

func widen(dst []int64, values []int32) []int64 {
	dst = dst[:len(values)]
	for i, n := range values {
		dst[i] = int64(n)
	}
	return dst
}

func widenBools(dst []int64, values []bool) []int64 {
	dst = dst[:len(values)]
	for i, b := range values {
		dst[i] = int64(vector.Bit(b))
	}
	return dst
}

// Verify returns an error unless frame is just as [Append] made it.
func Verify(frame []byte) error {
	if len(frame) < checksumSize || binary.LittleEndian.Uint64(frame) != xxh3.Hash(frame[checksumSize:]) {
		return damaged("its checksum is wrong")
	}
	return nil
}

func damaged(how string) error {
	return pgerror.New(pgerror.DataCorrupted, "a frame of rows is damaged: %s", how)
}
