package vector

import (
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
)

// Decimal returns row i of a flat vector of either numeric form.
func (v *Vector) Decimal(i int) decimal.Decimal {
	switch digits := v.Type.Digits; {
	case digits > types.MaxDigits64:
		return decimal.New(v.Int128s()[i], int(v.Type.Scale))
	case digits > 0:
		return decimal.New(decimal.Int128Of(v.Int64s()[i]), int(v.Type.Scale))
	}
	if w := &v.Views()[i]; w.Len() <= MaxInline {
		if d, ok := decimal.Unpack(uint32(w.Head>>32), w.Tail); ok {
			return d
		}
	}
	return decimal.Decode(v.String(i))
}

// SetDecimal writes row i of a flat, writable vector of either numeric form.
// d must already fit the type, as after [types.FitNumeric].
func (v *Vector) SetDecimal(i int, d decimal.Decimal) {
	coefficient, _ := d.Coefficient()
	switch digits := v.Type.Digits; {
	case digits > types.MaxDigits64:
		v.Int128s()[i] = coefficient
	case digits > 0:
		v.Int64s()[i] = int64(coefficient.Lo)
	default:
		if first, rest, length := d.Pack(); length > 0 {
			v.Views()[i] = View{Head: uint64(length) | uint64(first)<<32, Tail: rest}
			return
		}
		var buf [32]byte
		v.SetBytes(i, d.Encode(buf[:0]))
	}
}
