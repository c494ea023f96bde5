// Package arrowconv converts batches from and to Arrow records, by layout.
//
// Each of the six layouts has an Arrow type that holds its values bit for bit,
// so a conversion moves no value: only NULL marks and booleans change, between
// a byte and a bit for each row. A record says nothing of SQL types; whoever
// reads it knows them from the plan.
package arrowconv

import (
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Schema returns the schema of records that hold columns of the given types.
func Schema(columns []types.Type) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, t := range columns {
		fields[i] = arrow.Field{Name: strconv.Itoa(i), Type: arrowType(t), Nullable: true}
	}
	return arrow.NewSchema(fields, nil)
}

func arrowType(t types.Type) arrow.DataType {
	switch t.Layout() {
	case types.LayoutBool:
		return arrow.FixedWidthTypes.Boolean
	case types.LayoutInt32:
		return arrow.PrimitiveTypes.Int32
	case types.LayoutInt64:
		return arrow.PrimitiveTypes.Int64
	case types.LayoutInt128:
		return &arrow.Decimal128Type{Precision: types.MaxDigits128, Scale: int32(t.Scale)}
	case types.LayoutFloat64:
		return arrow.PrimitiveTypes.Float64
	}
	return arrow.BinaryTypes.BinaryView
}

// Record returns the rows of b, which may be any number, under a schema from
// [Schema]. The record borrows the memory of b, whose columns are flat.
func Record(schema *arrow.Schema, b *vector.Batch) arrow.RecordBatch {
	columns := make([]arrow.Array, len(b.Columns))
	for i, v := range b.Columns {
		data := columnData(schema.Field(i).Type, v)
		columns[i] = array.MakeFromData(data)
		data.Release()
		defer columns[i].Release()
	}
	return array.NewRecordBatch(schema, columns, int64(b.Rows))
}

func columnData(t arrow.DataType, v *vector.Vector) arrow.ArrayData {
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(v.Raw())}
	nulls := 0
	if v.Nulls != nil {
		buffers[0], nulls = memory.NewBufferBytes(pack(v.Nulls, false)), array.UnknownNullCount
	}
	switch v.Type.Layout() {
	case types.LayoutBool:
		buffers[1] = memory.NewBufferBytes(pack(v.Bools(), true))
	case types.LayoutBytes:
		for i, used := range usedLengths(v) {
			buffers = append(buffers, memory.NewBufferBytes(v.Buffers[i][:used]))
		}
	}
	return array.NewData(t, v.Len(), buffers, nil, nulls, 0)
}

// usedLengths returns where the last string ends in each of v's buffers, so
// that the spare room after it is not sent.
func usedLengths(v *vector.Vector) []int {
	if len(v.Buffers) == 0 {
		return nil
	}
	used, views := make([]int, len(v.Buffers)), v.Views()
	for i := range views {
		if w := &views[i]; w.Len() > vector.MaxInline {
			used[uint32(w.Tail)] = max(used[uint32(w.Tail)], int(w.Tail>>32)+w.Len())
		}
	}
	return used
}

// pack returns a bitmap with the bits set at which marks equals want.
func pack(marks []bool, want bool) []byte {
	bitmap := make([]byte, (len(marks)+7)/8)
	for i, mark := range marks {
		bitmap[i/8] |= byte(vector.Bit(mark == want)) << (i % 8)
	}
	return bitmap
}

// unpack reverses pack, from the given bit on.
func unpack(marks []bool, bitmap []byte, first uint, want bool) {
	for i := range marks {
		bit := first + uint(i)
		marks[i] = (bitmap[bit/8]>>(bit%8)&1 != 0) == want
	}
}

// Check returns an error unless [Read] can read record into columns of the given types.
func Check(record arrow.RecordBatch, columns []types.Type) error {
	if int(record.NumCols()) != len(columns) {
		return pgerror.Internal("received %d columns instead of %d", record.NumCols(), len(columns))
	}
	for i, t := range columns {
		if got, want := record.Column(i).DataType(), arrowType(t); got.ID() != want.ID() {
			return pgerror.Internal("received %s instead of %s in column %d", got, want, i+1)
		}
	}
	return nil
}

// Read makes b the rows of record from index from up to to. It borrows the long strings.
func Read(b *vector.Batch, record arrow.RecordBatch, from, to int) {
	b.Reset(to - from)
	for i, v := range b.Columns {
		column := record.Column(i)
		buffers, first := column.Data().Buffers(), column.Data().Offset()+from
		if column.NullN() > 0 {
			unpack(v.MakeNulls(), buffers[0].Bytes(), uint(first), false)
		}
		if v.Type.Layout() == types.LayoutBool {
			unpack(v.Bools(), buffers[1].Bytes(), uint(first), true)
			continue
		}
		copy(v.Raw(), buffers[1].Bytes()[first*v.Type.Layout().Size():][:len(v.Raw())])
		for _, strings := range buffers[2:] {
			if strings == nil { // how an empty buffer may arrive
				v.AddBuffer(nil)
			} else {
				v.AddBuffer(strings.Bytes())
			}
		}
	}
}
