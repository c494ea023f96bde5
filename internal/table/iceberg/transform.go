package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file computes the partition of a row, and writes single values as bounds are written.

func (t transform) isTemporal() bool {
	return slices.Contains([]string{year, month, day, hour}, t.name)
}

// check fails unless the transform is known, and takes the values of a column.
func (t transform) check(source *field) error {
	takes := func(families ...string) bool { return slices.Contains(families, source.Type.family()) }
	var fits bool
	switch {
	case t.n == 0 && (t.name == identity || t.name == void):
		fits = true
	case t.n > 0 && t.name == bucket:
		fits = !takes("boolean", "float", "double")
	case t.n > 0 && t.name == truncate:
		fits = takes("int", "long", "decimal", "string", "binary")
	case t.n == 0 && t.isTemporal():
		fits = takes("timestamp", "timestamptz") || takes("date") && t.name != hour
	default:
		return pgerror.Unsupported("the Iceberg partition transform \"%s\"", t)
	}
	if !fits {
		return pgerror.New(pgerror.DatatypeMismatch,
			"the partition transform %s does not take column \"%s\", of type %s", t.name, source.Name, source.Type.Name)
	}
	return nil
}

// result returns the type of the transform's values.
func (t transform) result(source dataType) dataType {
	switch t.name {
	case identity, truncate, void:
		return source
	case day:
		return dataType{Name: "date"}
	}
	return dataType{Name: "int"}
}

// appendResult appends the transform of a value that is not NULL, in the form of a bound.
func (t transform) appendResult(dst []byte, of types.Type, v types.Value) []byte {
	var n int64
	switch t.name {
	case identity:
		return appendBound(dst, of, v)
	case truncate:
		return appendTruncated(dst, of, v, t.n)
	case bucket:
		var known bool
		if n, known = table.BucketOf(of, v, t.n); !known { // A decimal is hashed as the bytes of its bound.
			n, _ = table.BucketOf(types.Bytea, types.BytesValue(appendBound(nil, of, v)), t.n)
		}
	case hour:
		n = datetime.FloorDiv(v.N, datetime.Day/24)
	default:
		n = t.periodOf(of, v)
	}
	return binary.LittleEndian.AppendUint32(dst, uint32(n))
}

// periodOf returns the years, months or days since 1970.
func (t transform) periodOf(of types.Type, v types.Value) int64 {
	days := v.N
	if !of.Is(types.KindDate) {
		days = datetime.FloorDiv(v.N, datetime.Day)
	}
	if t.name == day {
		return days
	}
	y, m, _ := datetime.Civil(days)
	if t.name == year {
		return y - 1970
	}
	return (y-1970)*12 + m - 1
}

func appendTruncated(dst []byte, of types.Type, v types.Value, width int64) []byte {
	switch {
	case of.IsInteger():
		return appendBound(dst, of, types.IntValue(v.N-datetime.FloorMod(v.N, width)))
	case of.IsFixed():
		n := types.DecimalOf(of, v).BigCoefficient()
		rest := new(big.Int).Mod(n, big.NewInt(width))
		return appendBig(dst, rest.Sub(n, rest))
	}
	return append(dst, prefixOf(of, v.S, width)...)
}

// prefixOf returns the first characters of a text, or the first bytes of a bytea.
func prefixOf(t types.Type, s string, length int64) string {
	if int64(len(s)) <= length {
		return s
	}
	if t.Is(types.KindBytea) {
		return s[:length]
	}
	for i := range s {
		if length == 0 {
			return s[:i]
		}
		length--
	}
	return s
}

// appendBound undoes [scalar.decode].
func appendBound(dst []byte, t types.Type, v types.Value) []byte {
	order := binary.LittleEndian
	switch t.Kind {
	case types.KindBool:
		return append(dst, byte(v.N))
	case types.KindInt4, types.KindDate:
		return order.AppendUint32(dst, uint32(v.N))
	case types.KindFloat4:
		return order.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	case types.KindInt8, types.KindFloat8, types.KindTime, types.KindTimestamp, types.KindTimestampTZ:
		return order.AppendUint64(dst, uint64(v.N))
	case types.KindNumeric:
		return appendBig(dst, types.DecimalOf(t, v).BigCoefficient())
	}
	return append(dst, v.S...)
}

// appendBig undoes decodeBig, with as few bytes as it can.
func appendBig(dst []byte, n *big.Int) []byte {
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	data := magnitude.FillBytes(make([]byte, magnitude.BitLen()/8+1))
	if n.Sign() < 0 {
		for i := range data {
			data[i] = ^data[i]
		}
	}
	return append(dst, data...)
}

// PartitionKey is a field of the spec that a [Target] writes.
type PartitionKey struct {
	// Column is the position of its source.
	Column    int
	Transform string
	N         int64
}

// A partition's key has, for each field, a length and then a value. The length of NULL is nullLength.
const nullLength = math.MaxUint32

// Groups returns what computes the key of each row's partition, for one thread, or nil if
// writers may take rows in any order. They need the rows of a partition one after another.
func (t Target) Groups() func(rows *vector.Batch) *vector.Vector {
	if len(t.Partition) == 0 && !t.FewFiles {
		return nil
	}
	keys := vector.New(types.Bytea)
	var key []byte
	return func(rows *vector.Batch) *vector.Vector {
		keys.Reset(rows.Rows)
		for row := range rows.Rows {
			key = t.appendKey(key[:0], rows, row)
			keys.SetBytes(row, key)
		}
		return keys
	}
}

func (t Target) appendKey(key []byte, rows *vector.Batch, row int) []byte {
	for _, f := range t.Partition {
		key = binary.BigEndian.AppendUint32(key, nullLength)
		if f.Transform == void {
			continue
		}
		if v := rows.Columns[f.Column].Value(row); !v.Null {
			start := len(key)
			key = transform{f.Transform, f.N}.appendResult(key, t.Columns[f.Column].Type, v)
			binary.BigEndian.PutUint32(key[start-4:], uint32(len(key)-start))
		}
	}
	return key
}

// valuesOfKey returns the values in a partition's key. NULL is nil.
func valuesOfKey(key []byte) (values [][]byte) {
	for len(key) > 0 {
		length := binary.BigEndian.Uint32(key)
		key = key[4:]
		if length == nullLength {
			values = append(values, nil)
			continue
		}
		values = append(values, append([]byte{}, key[:length]...))
		key = key[length:]
	}
	return values
}
