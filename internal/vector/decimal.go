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
		if n, scale, ok := w.Packed().Unpack(); ok {
			return decimal.New(n, int(scale))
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
		if packed, ok := d.Pack(); ok {
			v.Views()[i] = PackedView(packed)
			return
		}
		var buf [32]byte
		v.SetBytes(i, d.Encode(buf[:0]))
	}
}

// Packed returns the dynamic numeric in a view of at most MaxInline bytes.
func (w *View) Packed() decimal.Packed {
	return decimal.Packed{First: uint32(w.Head >> 32), Rest: w.Tail, Length: w.Len()}
}

// PackedView returns the view of a dynamic numeric.
func PackedView(p decimal.Packed) View {
	return View{Head: uint64(p.Length) | uint64(p.First)<<32, Tail: p.Rest}
}
