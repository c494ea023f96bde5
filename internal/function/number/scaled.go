package number

import (
	"math"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
)

// This file has the loops for numerics that, within one batch, share a scale and fit in 64 bits.
// Most do, whatever their form. Any other batch goes through package decimal, a row at a time.

// scaled is the rows of a numeric vector, as integers to be divided by 10^scale.
type scaled struct {
	values []int64
	scale  int
	own    []int64
}

// read reports false if the rows of v cannot be held so. A NULL gets any value.
func (s *scaled) read(v *vector.Vector) bool {
	s.scale = int(v.Type.Scale)
	if v.Type.Layout() == types.LayoutInt64 {
		s.values = v.Int64s()
		return true
	}
	s.own = vector.Sized(s.own, v.Len())
	s.values = s.own
	if !v.Type.IsFixed() {
		return s.readDynamic(v)
	}
	values := s.values
	for i, n := range v.Int128s()[:len(values)] {
		if !n.IsInt64() && !v.IsNull(i) {
			return false
		}
		values[i] = int64(n.Lo)
	}
	return true
}

func (s *scaled) readDynamic(v *vector.Vector) bool {
	first := true
	for i := range s.values {
		if v.IsNull(i) {
			s.values[i] = 0
			continue
		}
		d := v.Decimal(i)
		if first {
			s.scale, first = d.Scale(), false
		}
		n, ok := d.Coefficient()
		if !ok || !n.IsInt64() || d.Scale() != s.scale {
			return false
		}
		s.values[i] = int64(n.Lo)
	}
	return s.scale <= types.MaxDigits128
}

// rounding says, for each sign, how many halves of a unit to add to a magnitude before it is truncated.
type rounding struct{ positive, negative uint64 }

var (
	halfAway   = rounding{1, 1}
	towardZero = rounding{0, 0}
	upward     = rounding{2, 0}
	downward   = rounding{0, 2}
)

// rescale brings the values to another scale, and reports whether they all still fit.
func (s *scaled) rescale(scale int, r rounding) bool {
	shift := scale - s.scale
	if shift == 0 {
		return true
	}
	if scale < 0 || max(shift, -shift) > types.MaxDigits64 {
		return false
	}
	from, unit := s.values, decimal.Pow10(max(shift, -shift)).Lo
	s.own = vector.Sized(s.own, len(from))
	s.values, s.scale = s.own, scale
	to := s.own[:len(from)]
	if shift > 0 {
		var lost int64
		for i, n := range from {
			product := decimal.Product(n, int64(unit))
			lost |= product.Hi ^ int64(product.Lo)>>63
			to[i] = int64(product.Lo)
		}
		return lost == 0
	}
	// A whole unit is one short, so that an exact value stays.
	bias := [2]uint64{min(r.positive*unit/2, unit-1), min(r.negative*unit/2, unit-1)}
	for i, n := range from {
		sign := n >> 63
		magnitude := (uint64((n^sign)-sign) + bias[sign&1]) / unit
		to[i] = (int64(magnitude) ^ sign) - sign
	}
	return true
}

// within reports whether the values lie from least to greatest.
func (s *scaled) within(least, greatest int64) bool {
	for _, n := range s.values {
		if n < least || n > greatest {
			return false
		}
	}
	return true
}

// write stores the values in a vector of integers, or of numerics, that has room for them.
func (s *scaled) write(out *vector.Vector) {
	switch out.Type.Layout() {
	case types.LayoutInt32:
		result := out.Int32s()[:len(s.values)]
		for i, n := range s.values {
			result[i] = int32(n)
		}
	case types.LayoutInt64:
		copy(out.Int64s(), s.values)
	case types.LayoutInt128:
		result := out.Int128s()[:len(s.values)]
		for i, n := range s.values {
			result[i] = decimal.Int128Of(n)
		}
	default:
		for i, n := range s.values {
			out.SetDecimal(i, decimal.New(decimal.Int128Of(n), s.scale))
		}
	}
}

// attempt rounds its first argument to the scale that a constant second one gives, or else to zero.
func (r rounding) attempt() attempt {
	var s scaled
	return func(args []*vector.Vector, out *vector.Vector) bool {
		scale := 0
		if len(args) > 1 {
			if !args[1].Const {
				return false
			}
			scale = int(args[1].Int32s()[0])
		}
		if !s.read(args[0]) || !s.rescale(scale, r) {
			return false
		}
		s.write(out)
		return true
	}
}

// fitScaled casts a numeric to an integer type, or to a numeric in any form.
func fitScaled(to types.Type) attempt {
	digits, scale, bounded := types.NumericPrecision(to.Typmod())
	if to.IsFixed() {
		digits, scale, bounded = int(to.Digits), int(to.Scale), true
	}
	least, greatest := int64(math.MinInt64), int64(math.MaxInt64)
	switch {
	case to.IsInteger():
		scale, bounded = 0, true
		least, greatest = types.IntegerRange(to)
	case bounded && digits <= types.MaxDigits64:
		greatest = int64(decimal.Pow10(digits).Lo) - 1
		least = -greatest
	}
	var s scaled
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if !s.read(args[0]) || bounded && !s.rescale(scale, halfAway) || !s.within(least, greatest) {
			return false
		}
		s.write(out)
		return true
	}
}

// scaledToFloat divides one exact float by another, which rounds correctly.
func scaledToFloat() attempt {
	const maxExact, maxExactPower = 1 << 53, 22
	var s scaled
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if !s.read(args[0]) || s.scale > maxExactPower || !s.within(-maxExact, maxExact) {
			return false
		}
		divisor, result := math.Pow10(s.scale), out.Float64s()[:len(s.values)]
		for i, n := range s.values {
			result[i] = float64(n) / divisor
		}
		return true
	}
}

func divideScaled() attempt {
	var a, b scaled
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if !a.read(args[0]) || !b.read(args[1]) {
			return false
		}
		divisors, result := b.values[:len(a.values)], out.Views()[:len(a.values)]
		for i, x := range a.values {
			if quotient, ok := decimal.Quotient(x, a.scale, divisors[i], b.scale); ok {
				result[i] = vector.PackedView(quotient)
			} else if !out.IsNull(i) {
				return false
			}
		}
		return true
	}
}

func moduloScaled() attempt {
	var a, b scaled
	return func(args []*vector.Vector, out *vector.Vector) bool {
		if !a.read(args[0]) || !b.read(args[1]) {
			return false
		}
		scale := max(a.scale, b.scale)
		if !a.rescale(scale, towardZero) || !b.rescale(scale, towardZero) {
			return false
		}
		for i, x := range a.values {
			if y := b.values[i]; y != 0 {
				out.SetDecimal(i, decimal.New(decimal.Int128Of(x%y), scale))
			} else if !out.IsNull(i) {
				return false
			}
		}
		return true
	}
}
