// Package variant turns values in Parquet's VARIANT encoding into jsonb.
//
// A value starts with a byte that gives its kind. An object or an array then has
// a count, a table of offsets and its members; an object names its keys by their
// numbers in a dictionary, the metadata, which is stored apart.
//
// arrow-go reads the metadata. It would refuse the values that DuckDB writes, whose
// objects do not have their keys in order.
package variant

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/dfd-sql/dfd/internal/format/internal/rowwise"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/types/jsonb"
	"github.com/dfd-sql/dfd/internal/types/nested"
	"github.com/dfd-sql/dfd/internal/types/rawjson"
	"github.com/dfd-sql/dfd/pgerror"
)

// ErrMalformed is the error for a value that breaks the encoding.
var ErrMalformed = errors.New("a VARIANT is malformed")

// Decoder writes values to an encoder. Even after an error, it leaves no array or
// object open there. Its zero value is ready to use.
type Decoder struct {
	metadata variant.Metadata
	out      *nested.Encoder
	// unspent counts down the bytes of a value, which offsets that overlap could use many times.
	unspent int
	err     error
}

// SetMetadata takes the dictionary of the values that follow.
func (d *Decoder) SetMetadata(data string) (err error) {
	// Rows often have the same.
	if len(data) > 0 && data == string(d.metadata.Bytes()) {
		return nil
	}
	if d.metadata, err = variant.NewMetadata([]byte(data)); err != nil {
		d.metadata = variant.Metadata{}
	}
	return err
}

// Add writes a value.
func (d *Decoder) Add(out *nested.Encoder, value string) error {
	d.out, d.unspent, d.err = out, len(value), nil
	d.add(value, 0)
	return d.err
}

// AddMembers writes the keys and values of an object.
func (d *Decoder) AddMembers(out *nested.Encoder, value string) error {
	if len(value) == 0 || basicType(value[0]) != variant.BasicObject {
		return ErrMalformed
	}
	d.out, d.unspent, d.err = out, len(value)-1, nil
	d.addMembers(value[0], value[1:], 0)
	return d.err
}

func basicType(header byte) variant.BasicType { return variant.BasicType(header & 3) }

func (d *Decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// take returns the first bytes of data, and moves past them. It returns none if there are too few.
func (d *Decoder) take(data *string, size int) string {
	if size > len(*data) || size > d.unspent || d.err != nil {
		d.fail(ErrMalformed)
		return ""
	}
	taken := (*data)[:size]
	*data, d.unspent = (*data)[size:], d.unspent-size
	return taken
}

// unsigned reads a little-endian integer of up to eight bytes.
func unsigned(data string) uint64 {
	var padded [8]byte
	copy(padded[:], data)
	return binary.LittleEndian.Uint64(padded[:])
}

func (d *Decoder) signed(data *string, size int) int64 {
	unused := 64 - 8*size
	return int64(unsigned(d.take(data, size))) << unused >> unused
}

func (d *Decoder) add(data string, depth int) {
	if depth > jsonb.MaxDepth {
		d.fail(pgerror.New(pgerror.ProgramLimitExceeded, "a VARIANT is nested more than %d deep", jsonb.MaxDepth))
	}
	header := byte(unsigned(d.take(&data, 1)))
	switch kind := basicType(header); kind {
	case variant.BasicObject, variant.BasicArray:
		if kind == variant.BasicObject {
			d.out.Open(rawjson.Object)
		} else {
			d.out.Open(rawjson.Array)
		}
		d.addMembers(header, data, depth)
		d.out.Close()
	case variant.BasicShortString:
		d.addScalar(types.Text, types.TextValue(d.take(&data, int(header>>2))))
	default:
		d.addScalar(d.primitive(variant.PrimitiveType(header>>2), data))
	}
}

// addMembers writes those of an object or of an array.
func (d *Decoder) addMembers(header byte, data string, depth int) {
	offsetSize, keySize, isLarge := int(header>>2&3)+1, 0, header>>4&1 != 0
	if basicType(header) == variant.BasicObject {
		keySize, isLarge = int(header>>4&3)+1, header>>6&1 != 0
	}
	countSize := 1
	if isLarge {
		countSize = 4
	}
	count := int(unsigned(d.take(&data, countSize)))
	keys := d.take(&data, count*keySize)
	offsets := d.take(&data, (count+1)*offsetSize)
	for i := 0; i < count && d.err == nil; i++ {
		if keySize > 0 {
			key, err := d.metadata.KeyAt(uint32(unsigned(keys[i*keySize:][:keySize])))
			d.fail(err)
			d.fail(types.CheckText(key))
			d.out.AddString(key)
		}
		offset := int(unsigned(offsets[i*offsetSize:][:offsetSize]))
		d.add(data[min(offset, len(data)):], depth+1)
	}
}

func (d *Decoder) addScalar(t types.Type, v types.Value) {
	v, err := rowwise.CheckRange(t, v)
	if t.Is(types.KindText) {
		err = types.CheckText(v.S)
	}
	if d.fail(err); d.err != nil {
		v = types.Null
	}
	d.out.Add(t, v)
}

// counts are the primitives that are one integer of some bytes, of which so many make one of SQL's unit.
var counts = map[variant.PrimitiveType]struct {
	sqlType types.Type
	size    int
	perUnit int64
}{
	variant.PrimitiveInt8:               {types.Int8, 1, 1},
	variant.PrimitiveInt16:              {types.Int8, 2, 1},
	variant.PrimitiveInt32:              {types.Int8, 4, 1},
	variant.PrimitiveInt64:              {types.Int8, 8, 1},
	variant.PrimitiveDate:               {types.Date, 4, 1},
	variant.PrimitiveTimeMicrosNTZ:      {types.Time, 8, 1},
	variant.PrimitiveTimestampMicros:    {types.TimestampTZ, 8, 1},
	variant.PrimitiveTimestampMicrosNTZ: {types.Timestamp, 8, 1},
	variant.PrimitiveTimestampNanos:     {types.TimestampTZ, 8, 1000},
	variant.PrimitiveTimestampNanosNTZ:  {types.Timestamp, 8, 1000},
}

func (d *Decoder) primitive(kind variant.PrimitiveType, data string) (types.Type, types.Value) {
	const uuidSize = 16
	switch kind {
	case variant.PrimitiveNull:
		return types.Unknown, types.Null
	case variant.PrimitiveBoolTrue, variant.PrimitiveBoolFalse:
		return types.Bool, types.BoolValue(kind == variant.PrimitiveBoolTrue)
	case variant.PrimitiveFloat:
		return types.Float4, types.FloatValue(float64(math.Float32frombits(uint32(d.signed(&data, 4)))))
	case variant.PrimitiveDouble:
		return types.Float8, types.FloatValue(math.Float64frombits(uint64(d.signed(&data, 8))))
	case variant.PrimitiveDecimal4:
		return types.Numeric, d.decimal(data, 4)
	case variant.PrimitiveDecimal8:
		return types.Numeric, d.decimal(data, 8)
	case variant.PrimitiveDecimal16:
		return types.Numeric, d.decimal(data, 16)
	case variant.PrimitiveUUID:
		return types.UUID, types.TextValue(d.take(&data, uuidSize))
	case variant.PrimitiveBinary:
		return types.Bytea, d.sized(data)
	case variant.PrimitiveString:
		return types.Text, d.sized(data)
	}
	count, known := counts[kind]
	if !known {
		d.fail(pgerror.Unsupported("the type %d within a VARIANT", int(kind)))
		return types.Unknown, types.Null
	}
	return count.sqlType, types.IntValue(datetime.FloorDiv(d.signed(&data, count.size), count.perUnit))
}

// sized reads bytes that follow their number.
func (d *Decoder) sized(data string) types.Value {
	size := int(unsigned(d.take(&data, 4)))
	return types.TextValue(d.take(&data, size))
}

func (d *Decoder) decimal(data string, size int) types.Value {
	scale := int(unsigned(d.take(&data, 1)))
	coefficient := types.Int128Of(d.signed(&data, min(size, 8)))
	if size > 8 {
		coefficient.Hi = d.signed(&data, 8)
	}
	return types.DecimalValue(decimal.New(coefficient, scale))
}
