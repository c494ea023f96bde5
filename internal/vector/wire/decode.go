package wire

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Decoder reads frames that have the same columns, one after another.
type Decoder struct {
	batch   *vector.Batch
	columns []column
	// left counts the rows of the frame that are yet to be read.
	left   int
	values [vector.BatchSize]int64
}

// column is a place in one section.
type column struct {
	reader
	decompressed []byte
	// distinct has the values of the section's dictionary, if it has one. Only
	// one that is small beside its rows is passed on, as dictionary.
	distinct   vector.Vector
	dictionary *vector.Dictionary
	codes      []int32
}

// NewDecoder returns a decoder that has no frame yet.
func NewDecoder(columns []types.Type) *Decoder {
	d := &Decoder{batch: vector.NewBatch(columns), columns: make([]column, len(columns))}
	for i, t := range columns {
		d.columns[i].distinct.Type = t
	}
	return d
}

// Reset starts on a frame, and borrows it. A frame that has been on a network or
// a disk must have passed [Verify], since some damage looks like other rows.
func (d *Decoder) Reset(frame []byte) error {
	r := reader{data: frame}
	r.take(checksumSize)
	rows := r.uvarint()
	d.left = 0
	for i := range d.columns {
		c := &d.columns[i]
		c.reader = reader{data: r.readSection(&c.decompressed)}
		if c.distinct.Type.Layout() == types.LayoutBytes {
			c.readDictionary(rows, d.values[:])
		}
		r.failed = r.failed || c.failed
	}
	if r.failed || len(r.data) > 0 || rows > math.MaxInt32 {
		return damaged("it does not hold the expected columns")
	}
	d.left = int(rows)
	return nil
}

func (c *column) readDictionary(rows uint64, scratch []int64) {
	size := c.uvarint()
	// At most one distinct value is empty, so this bounds the views by the frame's size.
	if size > uint64(len(c.data)) {
		c.fail()
		size = 0
	}
	c.distinct.Reset(int(size))
	for views := range slices.Chunk(c.distinct.Views(), vector.BatchSize) {
		c.readStrings(&c.distinct, views, scratch)
	}
	c.dictionary = nil
	if size > 0 && size <= rows/4 {
		c.dictionary = vector.NewDictionary(&c.distinct)
	}
}

// Next returns the frame's next batch, which is valid until the next call, or nil after the last.
func (d *Decoder) Next() (*vector.Batch, error) {
	if d.left == 0 {
		return nil, nil
	}
	d.batch.Reset(min(d.left, vector.BatchSize))
	d.left -= d.batch.Rows
	for i, v := range d.batch.Columns {
		c := &d.columns[i]
		c.readBlock(v, d.values[:d.batch.Rows])
		if c.failed || d.left == 0 && len(c.data) != wordSize {
			d.left = 0
			return nil, damaged("a column does not hold the expected rows")
		}
	}
	return d.batch, nil
}

// readBlock fills v, which has been reset. values is scratch space of the same length.
func (c *column) readBlock(v *vector.Vector, values []int64) {
	if c.dictionary != nil {
		v.ResetCodes(len(values), c.dictionary)
	}
	if c.byte() != 0 {
		c.readInts(values)
		if slices.Contains(values, 1) {
			narrowBools(v.MakeNulls(), values)
		}
	}
	switch v.Type.Layout() {
	case types.LayoutBool:
		c.readInts(values)
		narrowBools(v.Bools(), values)
	case types.LayoutInt32:
		c.readInts(values)
		narrow(v.Int32s(), values)
	case types.LayoutInt64:
		c.readInts(v.Int64s())
	case types.LayoutFloat64:
		c.readFloats(v)
	case types.LayoutInt128:
		c.readInt128s(v.Int128s(), values)
	case types.LayoutBytes:
		if c.distinct.Len() == 0 {
			c.readStrings(v, v.Views(), values)
		} else {
			c.readCodes(v, values)
		}
	}
}

func (c *column) readFloats(v *vector.Vector) {
	kind, floats := c.byte(), v.Float64s()
	c.readInts(v.Int64s())
	if kind == wholeFloats {
		for i, n := range v.Int64s() {
			floats[i] = float64(n)
		}
	}
}

func (c *column) readInt128s(numbers []types.Int128, values []int64) {
	c.readInts(values)
	for i, n := range values {
		numbers[i] = types.Int128{Lo: uint64(n), Hi: n >> 63}
	}
	c.readInts(values)
	for i, n := range values {
		numbers[i].Hi += n
	}
}

func (c *column) readCodes(v *vector.Vector, values []int64) {
	c.readInts(values)
	var largest uint64
	for _, code := range values {
		largest = max(largest, uint64(code))
	}
	switch {
	case largest >= uint64(c.distinct.Len()):
		c.fail()
	case c.dictionary != nil:
		narrow(v.Codes(), values)
	default:
		c.codes = vector.Sized(c.codes, len(values))
		narrow(c.codes, values)
		vector.Gather(v.Views(), c.distinct.Views(), c.codes)
		v.ShareBuffers(&c.distinct)
	}
}

func narrow(dst []int32, values []int64) {
	dst = dst[:len(values)]
	for i, n := range values {
		dst[i] = int32(n)
	}
}

func narrowBools(dst []bool, values []int64) {
	dst = dst[:len(values)]
	for i, n := range values {
		dst[i] = n != 0
	}
}

// reader takes things from the front of some bytes. Once one is not there, it has failed and yields zeros.
type reader struct {
	data   []byte
	failed bool
}

func (r *reader) fail() { r.data, r.failed = nil, true }

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *reader) byte() byte {
	if taken := r.take(1); taken != nil {
		return taken[0]
	}
	return 0
}

func (r *reader) uvarint() uint64 {
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[size:]
	return n
}

func (r *reader) varint() int64 {
	zigzag := r.uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}
