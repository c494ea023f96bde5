package parquet

import (
	"encoding/binary"
	"math"
	"math/big"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/datetime"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// toSQL converts raw, a flat vector, into dst.
func (l *leaf) toSQL(dst, raw *vector.Vector) error {
	dst.Type = l.sqlType
	dst.Reset(raw.Len())
	dst.Nulls = raw.Nulls
	return l.convert(l, dst, raw)
}

func outOfRange(l *leaf) error {
	code := pgerror.NumericValueOutOfRange
	if l.sqlType.Category() == types.CategoryDatetime {
		code = pgerror.DatetimeFieldOverflow
	}
	return pgerror.New(code, "a value is out of range for type %s", types.FormatType(l.sqlType))
}

// eachString sets each row of dst that is not NULL to f of the row of src.
func eachString(dst, src *vector.Vector, f func([]byte) (types.Value, error)) error {
	for i := range src.Len() {
		if src.IsNull(i) {
			continue
		}
		v, err := f(src.Bytes(i))
		if err != nil {
			return err
		}
		dst.Set(i, v)
	}
	return nil
}

func convertText(l *leaf, dst, src *vector.Vector) error {
	var settings types.Settings
	return eachString(dst, src, func(b []byte) (types.Value, error) {
		return types.Parse(l.sqlType, types.BytesValue(b).S, &settings)
	})
}

func convertFloat32(_ *leaf, dst, src *vector.Vector) error {
	out := dst.Float64s()
	for i, bits := range src.Int32s() {
		out[i] = float64(math.Float32frombits(uint32(bits)))
	}
	return nil
}

func convertFloat16(_ *leaf, dst, src *vector.Vector) error {
	return eachString(dst, src, func(b []byte) (types.Value, error) {
		bits := binary.LittleEndian.Uint16(b)
		exponent, fraction := int(bits>>10&0x1F), float64(bits&0x3FF)
		f := math.Ldexp(1024+fraction, exponent-25)
		switch {
		case exponent == 0:
			f = math.Ldexp(fraction, -24)
		case exponent == 0x1F && fraction == 0:
			f = math.Inf(1)
		case exponent == 0x1F:
			f = math.NaN()
		}
		if bits>>15 != 0 {
			f = -f
		}
		return types.FloatValue(f), nil
	})
}

func convertInt16(l *leaf, dst, src *vector.Vector) error {
	out := dst.Int32s()
	for i, n := range src.Int32s() {
		if out[i] = n; n != int32(int16(n)) {
			return outOfRange(l)
		}
	}
	return nil
}

func convertUint32(_ *leaf, dst, src *vector.Vector) error {
	out := dst.Int64s()
	for i, n := range src.Int32s() {
		out[i] = int64(uint32(n))
	}
	return nil
}

func convertUint64(_ *leaf, dst, src *vector.Vector) error {
	out := dst.Int128s()
	for i, n := range src.Int64s() {
		out[i] = types.Int128{Lo: uint64(n)}
	}
	return nil
}

func convertDecimal(l *leaf, dst, src *vector.Vector) error {
	switch layout := l.sqlType.Layout(); {
	case l.physical == physicalInt32 && layout == types.LayoutInt64:
		out := dst.Int64s()
		for i, n := range src.Int32s() {
			out[i] = int64(n)
		}
	case l.physical == physicalInt32 || l.physical == physicalInt64:
		for i := range src.Len() {
			if src.IsNull(i) {
				continue
			}
			v, err := types.NumericValue(l.sqlType, decimal.New(types.Int128Of(src.Value(i).N), int(l.scale)))
			if err != nil {
				return err
			}
			dst.Set(i, v)
		}
	case layout == types.LayoutInt64:
		out := dst.Int64s()
		for i := range out {
			n, ok := bigEndian(src.Bytes(i))
			if out[i] = int64(n.Lo); !ok || !n.IsInt64() {
				return outOfRange(l)
			}
		}
	case layout == types.LayoutInt128:
		out, ok := dst.Int128s(), false
		for i := range out {
			if out[i], ok = bigEndian(src.Bytes(i)); !ok {
				return outOfRange(l)
			}
		}
	default:
		return eachString(dst, src, func(b []byte) (types.Value, error) {
			n := new(big.Int).SetBytes(b)
			if len(b) > 0 && int8(b[0]) < 0 {
				n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
			}
			return types.NumericValue(l.sqlType, decimal.FromBig(n, int(l.scale)))
		})
	}
	return nil
}

// bigEndian reads a signed integer of any length, and reports whether it fits.
func bigEndian(b []byte) (n types.Int128, ok bool) {
	switch {
	case len(b) == 0:
		return n, true
	case len(b) <= 8 && cap(b) >= 8:
		return types.Int128Of(int64(binary.BigEndian.Uint64(b[:8])) >> (64 - 8*len(b))), true
	case len(b) > 8 && len(b) <= 16:
		return types.Int128{Lo: binary.BigEndian.Uint64(b[len(b)-8:]), Hi: int64(binary.BigEndian.Uint64(b)) >> (128 - 8*len(b))}, true
	}
	n, ok = types.Int128Of(int64(int8(b[0]))), true
	for _, next := range b[1:] {
		ok = ok && n.Hi<<8>>8 == n.Hi
		n = types.Int128{Lo: n.Lo<<8 | uint64(next), Hi: n.Hi<<8 | int64(n.Lo>>56)}
	}
	return n, ok
}

// The greatest integer is infinity to every writer that has one. Some take its
// negation for minus infinity, and some the least integer.

func convertDate(l *leaf, dst, src *vector.Vector) error {
	out := dst.Int32s()
	for i, days := range src.Int32s() {
		switch {
		case datetime.ValidDate(int64(days)) || days == datetime.DateInfinity:
			out[i] = days
		case days <= -datetime.DateInfinity:
			out[i] = datetime.DateNegInfinity
		default:
			return outOfRange(l)
		}
	}
	return nil
}

func convertTimestamp(l *leaf, dst, src *vector.Vector) error {
	out := dst.Int64s()
	for i, n := range src.Int64s() {
		switch ts, ok := l.unit.toMicros(n); {
		case n == datetime.Infinity:
			out[i] = n
		case n <= -datetime.Infinity:
			out[i] = datetime.NegInfinity
		case ok && datetime.ValidTimestamp(ts):
			out[i] = ts
		default:
			return outOfRange(l)
		}
	}
	return nil
}

func convertTime(l *leaf, dst, src *vector.Vector) error {
	out := dst.Int64s()
	for i := range out {
		clock, ok := l.unit.toMicros(src.Value(i).N)
		if out[i] = clock; !ok || clock < 0 || clock > datetime.Day {
			return outOfRange(l)
		}
	}
	return nil
}

func (u timeUnit) toMicros(n int64) (int64, bool) {
	switch u {
	case seconds:
		return n * 1e6, n >= math.MinInt64/1_000_000 && n <= math.MaxInt64/1_000_000
	case millis:
		return n * 1000, n >= math.MinInt64/1000 && n <= math.MaxInt64/1000
	case nanos:
		return datetime.FloorDiv(n, 1000), true
	}
	return n, true
}

// convertInt96 reads nanoseconds and a Julian day. The sum may wrap, which
// undoes the overflow that Spark commits in writing distant years.
func convertInt96(l *leaf, dst, src *vector.Vector) error {
	out, views := dst.Int64s(), src.Views()
	for i := range out {
		if src.IsNull(i) {
			continue
		}
		b := views[i].Bytes(nil)
		days := int64(int32(binary.LittleEndian.Uint32(b[8:]))) - datetime.JulianEpoch
		out[i] = days*datetime.Day + datetime.FloorDiv(int64(binary.LittleEndian.Uint64(b)), 1000)
		if !datetime.ValidTimestamp(out[i]) {
			return outOfRange(l)
		}
	}
	return nil
}

func convertInterval(_ *leaf, dst, src *vector.Vector) error {
	return eachString(dst, src, func(b []byte) (types.Value, error) {
		return types.IntervalValue(datetime.Interval{
			Months: int32(binary.LittleEndian.Uint32(b)),
			Days:   int32(binary.LittleEndian.Uint32(b[4:])),
			Micros: int64(binary.LittleEndian.Uint32(b[8:])) * 1000,
		}), nil
	})
}

func convertDuration(l *leaf, dst, src *vector.Vector) error {
	var encoded []byte
	for i, n := range src.Int64s() {
		length, ok := l.unit.toMicros(n)
		if !ok {
			return pgerror.New(pgerror.DatetimeFieldOverflow, "interval out of range")
		}
		if !src.IsNull(i) {
			encoded = datetime.Interval{Micros: length}.Encode(encoded[:0])
			dst.Set(i, types.BytesValue(encoded))
		}
	}
	return nil
}
