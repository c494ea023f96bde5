package avro

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"

	"github.com/twmb/avro"

	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/pgerror"
)

var errRecord = errors.New("a record does not fit its schema")

// decoder reads values from a block. After an error, all that it reads is zero,
// which ends every array.
type decoder struct {
	data   []byte
	err    error
	julian bool

	// These serve the nested value that is being read.
	budget   rowwise.Budget
	depth    int
	encoder  nested.Encoder
	elements []types.Value
}

func (d *decoder) fail(err error) {
	if d.err == nil && err != nil {
		d.data, d.err = nil, err
	}
}

// check returns a value unless making it has failed.
func (d *decoder) check(v types.Value, err error) types.Value {
	if d.fail(err); d.err != nil {
		return types.Null
	}
	return v
}

func (d *decoder) long() int64 {
	n, size := binary.Varint(d.data)
	if size <= 0 {
		d.fail(errRecord)
		return 0
	}
	d.data = d.data[size:]
	return n
}

func (d *decoder) take(size int64) []byte {
	if size < 0 || size > int64(len(d.data)) {
		d.fail(errRecord)
		return nil
	}
	taken := d.data[:size]
	d.data = d.data[size:]
	return taken
}

// index reads a choice among n.
func (d *decoder) index(n int) (int, bool) {
	i := d.long()
	if i < 0 || i >= int64(n) {
		d.fail(errRecord)
	}
	return int(i), d.err == nil
}

var nullNode = &node{wire: wireNull, sqlType: types.Unknown}

// branch returns the type of the value that comes next, which a union has yet to say.
func (d *decoder) branch(n *node) *node {
	if n.wire != wireUnion {
		return n
	}
	if i, ok := d.index(len(n.fields)); ok {
		return n.fields[i].node
	}
	return nullNode
}

// raw reads a scalar without a look at its meaning: a number, or else bytes.
func (d *decoder) raw(n *node) (int64, []byte) {
	switch n.wire {
	case wireLong, wireEnum:
		return d.long(), nil
	case wireBytes:
		return 0, d.take(d.long())
	}
	return 0, d.take(int64(n.size))
}

// scalar reads a value that has no members. It may share the block.
func (d *decoder) scalar(n *node) types.Value {
	number, data := d.raw(n)
	switch {
	case n.wire == wireNull || d.err != nil:
		return types.Null
	case n.wire == wireBool:
		return types.BoolValue(data[0] != 0)
	case n.wire == wireFloat:
		return types.FloatValue(float64(math.Float32frombits(binary.LittleEndian.Uint32(data))))
	case n.wire == wireDouble:
		return types.FloatValue(math.Float64frombits(binary.LittleEndian.Uint64(data)))
	case n.wire == wireEnum && (number < 0 || number >= int64(len(n.symbols))):
		return d.check(types.Null, errRecord)
	case n.wire == wireEnum:
		return d.check(types.TextValue(n.symbols[number]), types.CheckText(n.symbols[number]))
	case n.wire == wireLong:
		return d.check(d.fromLong(n, number))
	}
	return d.check(fromBytes(n, data))
}

func (d *decoder) fromLong(n *node, number int64) (types.Value, error) {
	switch t := n.sqlType; {
	case t.Layout() == types.LayoutInt32 && number != int64(int32(number)):
		return types.Null, errRecord
	case t.IsInteger():
		return types.IntValue(number), nil
	case n.nanos == 1:
		number = datetime.FloorDiv(number, 1000)
	case n.nanos == 1e6 && (number > math.MaxInt64/1000 || number < math.MinInt64/1000):
		return types.Null, rowwise.OutOfRange(t)
	case n.nanos == 1e6:
		number *= 1000
	}
	if d.julian && isAncient(n.sqlType, number) {
		return types.Null, pgerror.Unsupported("so early a date in the old calendar of Spark")
	}
	return rowwise.CheckRange(n.sqlType, types.IntValue(number))
}

// isAncient reports whether Spark's old calendar, or its old time zones, could have shifted a value.
func isAncient(t types.Type, number int64) bool {
	const gregorianStart, year1900 = -141427, -25567 // in days
	if t.Is(types.KindDate) {
		return number < gregorianStart
	}
	return t.Is(types.KindTimestampTZ) && number < year1900*datetime.Day
}

func fromBytes(n *node, data []byte) (types.Value, error) {
	v := types.BytesValue(data)
	switch t := n.sqlType; {
	case t.Is(types.KindText):
		return v, types.CheckText(v.S)
	case t.Is(types.KindNumeric):
		return fromDecimal(n, data)
	case t.Is(types.KindUUID) && n.wire == wireBytes:
		return types.Parse(t, v.S, &types.Settings{})
	case t.Is(types.KindInterval):
		span := avro.DurationFromBytes(data)
		if max(span.Months, span.Days) > math.MaxInt32 {
			return v, rowwise.OutOfRange(t)
		}
		return types.IntervalValue(datetime.Interval{
			Months: int32(span.Months), Days: int32(span.Days), Micros: int64(span.Milliseconds) * 1000,
		}), nil
	}
	return v, nil
}

// fromDecimal reads a big-endian integer in two's complement.
func fromDecimal(n *node, data []byte) (types.Value, error) {
	const mostBytes, mostScale = 4096, 4096
	scale := int64(n.scale)
	if n.ownScale {
		d := decoder{data: data}
		data = d.take(d.long())
		scale = d.long()
		if d.err != nil {
			return types.Null, d.err
		}
	}
	if len(data) > mostBytes || scale > mostScale || scale < -mostScale {
		return types.Null, pgerror.New(pgerror.NumericValueOutOfRange, "value overflows numeric format")
	}
	negative := len(data) > 0 && data[0] >= 0x80
	if len(data) <= 8 && scale >= 0 {
		var small int64
		if negative {
			small = -1
		}
		for _, b := range data {
			small = small<<8 | int64(b)
		}
		return types.NumericValue(n.sqlType, decimal.New(types.Int128Of(small), int(scale)))
	}
	large := new(big.Int).SetBytes(data)
	if negative {
		large.Sub(large, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return types.NumericValue(n.sqlType, decimal.FromBig(large, 0).Shift(int(-scale)))
}
