// Package vector holds columns of values, which are what operators pass to
// each other and what kernels loop over.
//
// A [Vector] is a slice of one of six Go types, by its type's layout, with
// NULLs marked beside it. A [Batch] is a few vectors of one length. Batches are
// dense: a filter copies the rows that it keeps with [Vector.Gather], so a
// kernel is one plain loop and never meets a row that was filtered out.
//
// # Lifetime
//
// Whoever made a vector owns it and reuses it, so steady state allocates
// nothing. A vector that was passed to you is read-only and valid until you
// return, and so are the strings in it and its dictionary. Gather, Flatten and
// Slice borrow from their source. To keep rows, append them to a [Store].
package vector

import (
	"sync/atomic"
	"unsafe"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
)

// BatchSize is the most rows in a batch.
const BatchSize = 2048

// Batch is some rows, held by column. It can have rows and no columns.
type Batch struct {
	Rows    int
	Columns []*Vector
}

// NewBatch returns an empty batch that owns a vector of each type.
func NewBatch(columns []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columns))}
	for i, t := range columns {
		b.Columns[i] = New(t)
	}
	return b
}

// Like returns an empty batch that owns vectors of the same types as b's.
func (b *Batch) Like() *Batch {
	like := &Batch{Columns: make([]*Vector, len(b.Columns))}
	for i, c := range b.Columns {
		like.Columns[i] = New(c.Type)
	}
	return like
}

// Pick makes b the columns of src at the given positions, sharing their vectors.
func (b *Batch) Pick(src *Batch, positions []int) *Batch {
	b.Rows, b.Columns = src.Rows, b.Columns[:0]
	for _, p := range positions {
		b.Columns = append(b.Columns, src.Columns[p])
	}
	return b
}

// Reset resets every column to n rows.
func (b *Batch) Reset(n int) {
	b.Rows = n
	for _, c := range b.Columns {
		c.Reset(n)
	}
}

// Gather makes b the given rows of src.
func (b *Batch) Gather(src *Batch, rows []int32) {
	b.Rows = len(rows)
	for i, c := range b.Columns {
		c.Gather(src.Columns[i], rows)
	}
}

// Slice makes b the rows of src from index from up to to, without copying.
func (b *Batch) Slice(src *Batch, from, to int) {
	b.Rows = to - from
	for i, c := range b.Columns {
		c.Slice(src.Columns[i], from, to)
	}
}

// Vector is a column of values of one type.
//
// The slot of a NULL holds an arbitrary value that is safe to load: a view
// there is in bounds and a code is in the dictionary, but the bytes need not
// be a valid encoding of the type.
type Vector struct {
	Type types.Type
	// Nulls marks the rows that are NULL. It may be nil if none is.
	Nulls []bool
	// Const says that every row is known to hold the same value. The rows are
	// all there regardless, so only code that gains from it need look.
	Const bool
	// Dict, if not nil, holds the values, and the vector holds their Codes.
	// Only LayoutBytes has dictionaries.
	Dict *Dictionary
	// Buffers hold the strings that are too long to fit in their views.
	Buffers [][]byte

	n    int
	data []byte

	// What the vector owns, kept for reuse while the fields above borrow.
	ownData    []byte
	ownNulls   []bool
	ownBuffers [][]byte
	heap       []byte // the buffer that SetBytes is filling
	heapListed bool   // heap is the last of Buffers
}

// Dictionary is a flat vector that has at least one value and no NULL. Its
// contents never change while its ID stays the same.
type Dictionary struct {
	ID     uint64
	Values *Vector
}

var lastDictionaryID atomic.Uint64

// NewDictionary returns values as a dictionary with a new ID.
func NewDictionary(values *Vector) *Dictionary {
	return &Dictionary{ID: lastDictionaryID.Add(1), Values: values}
}

// New returns an empty vector.
func New(t types.Type) *Vector { return &Vector{Type: t} }

// Of returns a vector of the given values.
func Of(t types.Type, values ...types.Value) *Vector {
	v := New(t)
	v.Reset(len(values))
	for i, value := range values {
		v.Set(i, value)
	}
	return v
}

// Len returns the number of rows.
func (v *Vector) Len() int { return v.n }

// Reset makes v a flat, writable vector of n rows, none of them NULL. Strings
// start empty; other values start arbitrary.
func (v *Vector) Reset(n int) {
	layout := v.Type.Layout()
	v.resize(n, layout.Size())
	if layout == types.LayoutBytes {
		clear(v.data)
	} else if layout != types.LayoutBool {
		memory.Poison(v.data)
	}
}

// ResetCodes makes v a writable vector of n arbitrary codes into d.
func (v *Vector) ResetCodes(n int, d *Dictionary) {
	v.resize(n, codeSize)
	v.Dict = d
}

// Borrow makes v a read-only vector of the rows in data, none of them NULL:
// codes into d, or values in the type's layout if d is nil. It copies nothing.
func (v *Vector) Borrow(data []byte, d *Dictionary) {
	v.Nulls, v.Const, v.Dict, v.Buffers = nil, false, d, nil
	v.n, v.data = len(data)/v.width(), data
}

const codeSize = 4

func (v *Vector) resize(n, width int) {
	if size := n * width; size > cap(v.ownData) {
		v.ownData = make([]byte, max(size, 2*cap(v.ownData), 16))
	}
	memory.Poison(v.heap)
	v.n, v.data = n, v.ownData[:n*width]
	v.Nulls, v.Const, v.Dict = nil, false, nil
	v.Buffers, v.heap, v.heapListed = v.ownBuffers[:0], v.heap[:0], false
}

// width returns the bytes of data per row.
func (v *Vector) width() int {
	if v.Dict != nil {
		return codeSize
	}
	return v.Type.Layout().Size()
}

// Truncate drops the rows from n on.
func (v *Vector) Truncate(n int) {
	v.n, v.data = n, v.data[:n*v.width()]
	if v.Nulls != nil {
		v.Nulls = v.Nulls[:n]
	}
}

// MakeNulls returns v.Nulls for writing, first making it all false if it is nil.
func (v *Vector) MakeNulls() []bool {
	if v.Nulls == nil {
		if v.n > cap(v.ownNulls) || v.ownNulls == nil {
			v.ownNulls = make([]bool, max(v.n, 2*cap(v.ownNulls)))
		}
		v.Nulls = v.ownNulls[:v.n]
		clear(v.Nulls)
	}
	return v.Nulls
}

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return v.Nulls != nil && v.Nulls[i] }

// Element is the Go type of one row in some layout.
type Element interface {
	bool | int32 | int64 | types.Int128 | float64 | View
}

// Values returns the rows of a flat vector whose layout has the size of T.
func Values[T Element](v *Vector) []T { return cast[T](v.data) }

func cast[T Element](data []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// Bools returns the rows of a vector of LayoutBool.
func (v *Vector) Bools() []bool { return Values[bool](v) }

// Int32s returns the rows of a vector of LayoutInt32.
func (v *Vector) Int32s() []int32 { return Values[int32](v) }

// Int64s returns the rows of a vector of LayoutInt64.
func (v *Vector) Int64s() []int64 { return Values[int64](v) }

// Int128s returns the rows of a vector of LayoutInt128.
func (v *Vector) Int128s() []types.Int128 { return Values[types.Int128](v) }

// Float64s returns the rows of a vector of LayoutFloat64.
func (v *Vector) Float64s() []float64 { return Values[float64](v) }

// Views returns the rows of a flat vector of LayoutBytes.
func (v *Vector) Views() []View { return Values[View](v) }

// Codes returns the rows of a vector that has a dictionary.
func (v *Vector) Codes() []int32 { return Values[int32](v) }

// Raw returns the memory behind the rows, for copying them in bulk.
func (v *Vector) Raw() []byte { return v.data }

// Value returns row i. Its bytes are borrowed from the vector.
func (v *Vector) Value(i int) types.Value {
	if v.IsNull(i) {
		return types.Null
	}
	switch v.Type.Layout() {
	case types.LayoutBool:
		return types.BoolValue(v.Bools()[i])
	case types.LayoutInt32:
		return types.IntValue(v.Int32s()[i])
	case types.LayoutInt64, types.LayoutFloat64:
		return types.IntValue(v.Int64s()[i])
	case types.LayoutInt128:
		return types.Int128Value(v.Int128s()[i])
	}
	if v.Dict != nil {
		return types.TextValue(v.Dict.Values.String(int(v.Codes()[i])))
	}
	return types.TextValue(v.String(i))
}

// Set copies value into row i of a flat, writable vector.
func (v *Vector) Set(i int, value types.Value) {
	if value.Null || v.Nulls != nil {
		v.MakeNulls()[i] = value.Null
	}
	switch v.Type.Layout() {
	case types.LayoutBool:
		v.Bools()[i] = value.N != 0
	case types.LayoutInt32:
		v.Int32s()[i] = int32(value.N)
	case types.LayoutInt64, types.LayoutFloat64:
		v.Int64s()[i] = value.N
	case types.LayoutInt128:
		v.Int128s()[i] = value.Int128()
	case types.LayoutBytes:
		v.SetString(i, value.S)
	}
}

// SetItem is Set for the item of an array or a record at an index, in a row that is not NULL yet.
func (v *Vector) SetItem(i int, items types.Items, index int) {
	if v.Type.Layout() != types.LayoutBytes {
		v.Set(i, items.At(index))
	} else if s, null := items.String(index); null {
		v.MakeNulls()[i] = true
	} else {
		v.SetString(i, s)
	}
}

// Fill makes v a constant vector of n copies of value.
func (v *Vector) Fill(value types.Value, n int) {
	v.Reset(n)
	v.Const = true
	if n == 0 {
		return
	}
	v.Set(0, value)
	for done := v.width(); done < len(v.data); done *= 2 {
		copy(v.data[done:], v.data[:done])
	}
	for i := range v.Nulls {
		v.Nulls[i] = true
	}
}
