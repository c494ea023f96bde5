package decimal

import (
	"math/big"
	"math/bits"
)

// An inexact result gets at least minSignificant digits, within maxChosenScale.
const (
	minSignificant = 16
	maxChosenScale = 1000
)

// groupDigits is how many digits PostgreSQL stores as one. Its rules for the
// scale of a result count in such groups, and so does its binary form.
const groupDigits = 4

// Neg returns minus d.
func (d Decimal) Neg() Decimal {
	if d.large != nil {
		d.large = new(big.Int).Neg(d.large)
	}
	d.small = d.small.Neg()
	return d
}

// Abs returns the magnitude of d.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Add returns d plus e, at the larger of their scales.
func (d Decimal) Add(e Decimal) Decimal {
	if d.class != finite || e.class != finite {
		switch {
		case e.class == finite:
			return d
		case d.class == finite || d == e:
			return e
		}
		return NaN()
	}
	scale := max(d.scale, e.scale)
	x, xFits := d.smallAt(scale)
	y, yFits := e.smallAt(scale)
	if sum, ok := x.AddChecked(y); ok && xFits && yFits {
		return Decimal{small: sum, scale: scale}
	}
	return FromBig(new(big.Int).Add(d.bigAt(scale), e.bigAt(scale)), int(scale))
}

// Sub returns d minus e, at the larger of their scales.
func (d Decimal) Sub(e Decimal) Decimal { return d.Add(e.Neg()) }

// Mul returns d times e, at the sum of their scales, up to MaxScale.
func (d Decimal) Mul(e Decimal) Decimal {
	if d.class != finite || e.class != finite {
		if sign := d.Sign() * e.Sign(); sign != 0 {
			return Inf(sign)
		}
		return NaN()
	}
	product := Decimal{small: d.small.Mul(e.small), scale: d.scale + e.scale}
	if d.large != nil || e.large != nil || d.small.Abs().bitLen()+e.small.Abs().bitLen() > 127 {
		product = FromBig(new(big.Int).Mul(d.BigCoefficient(), e.BigCoefficient()), product.Scale())
	}
	if product.scale > MaxScale {
		return product.Round(MaxScale)
	}
	return product
}

// Div returns d divided by e, rounded to at least sixteen significant digits.
func (d Decimal) Div(e Decimal) (Decimal, error) {
	if d.class != finite || e.class != finite || e.IsZero() {
		return d.divideSpecial(e)
	}
	scale := max(quotientScale(d.leadingGroup(), e.leadingGroup()), d.Scale(), e.Scale())
	return d.divide(e, min(scale, maxChosenScale), halfAway), nil
}

// quotientScale returns the scale at which a quotient has enough significant digits.
func quotientScale(dividend, divisor group) int {
	weight := dividend.weight - divisor.weight
	if dividend.digit <= divisor.digit {
		weight--
	}
	return minSignificant - weight*groupDigits
}

// Quotient is [Decimal.Div] for coefficients of 64 bits at scales of at most 38.
// It reports false if y is zero, or if the result cannot be packed.
func Quotient(x int64, xScale int, y int64, yScale int) (Packed, bool) {
	a, b := uint64(max(x, -x)), uint64(max(y, -y))
	scale := max(quotientScale(leadingGroup64(a, xScale), leadingGroup64(b, yScale)), xScale, yScale)
	shift := scale + yScale - xScale
	// A digit takes less than 10/3 bits.
	if b == 0 || 3*bits.Len64(a)+10*shift > 3*maxShiftedBits {
		return Packed{}, false
	}
	dividend := powersOfTen[shift].Mul(Int128{Lo: a}).Add(Int128{Lo: b / 2})
	var quotient Int128
	high := uint64(dividend.Hi)
	if high >= b {
		quotient.Hi, high = int64(high/b), high%b
	}
	quotient.Lo, _ = bits.Div64(high, dividend.Lo, b)
	// Only a dividend of zero gives zero, which has no sign.
	return pack(quotient, x != 0 && x^y < 0, scale), quotient.Hi < 1<<packedHighBits
}

// maxShiftedBits leaves room in an Int128 for the sign, and for rounding up.
const maxShiftedBits = 126

// DivTrunc returns the whole part of d divided by e.
func (d Decimal) DivTrunc(e Decimal) (Decimal, error) {
	if d.class != finite || e.class != finite || e.IsZero() {
		return d.divideSpecial(e)
	}
	return d.divide(e, 0, towardZero), nil
}

// Mod returns what DivTrunc leaves over. It has the sign of d.
func (d Decimal) Mod(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN() || e.IsNaN():
		return NaN(), nil
	case e.IsZero():
		return Decimal{}, errDivisionByZero()
	case d.IsInf():
		return NaN(), nil
	case e.IsInf():
		return d, nil
	}
	return d.Sub(d.divide(e, 0, towardZero).Mul(e)), nil
}

func (d Decimal) divideSpecial(e Decimal) (Decimal, error) {
	switch {
	case d.IsNaN() || e.IsNaN() || d.IsInf() && e.IsInf():
		return NaN(), nil
	case e.IsZero():
		return Decimal{}, errDivisionByZero()
	case d.IsInf():
		return Inf(d.Sign() * e.Sign()), nil
	}
	return Decimal{}, nil
}

// group is the first digit of a number in base 10,000, and that digit's power. Both are zero for zero.
type group struct {
	digit  uint64
	weight int
}

func (d Decimal) leadingGroup() group {
	n := d.small.Abs()
	if d.large == nil && n.Hi == 0 {
		return leadingGroup64(n.Lo, d.Scale())
	}
	weight := (d.Digits() - d.Scale() - 1) >> 2
	below := d.Scale() + weight*groupDigits
	if d.large != nil {
		digit := new(big.Int).Quo(d.large, bigPow10(below))
		return group{digit.Abs(digit).Uint64(), weight}
	}
	digit, _ := n.quoRem(powersOfTen[below])
	return group{digit.Lo, weight}
}

func leadingGroup64(n uint64, scale int) group {
	const base = 10000
	if n == 0 {
		return group{}
	}
	// The last group is filled up with zeros, and a number that this could overflow has more groups.
	weight := -((scale + groupDigits - 1) >> 2)
	for ; n >= 1e16; n /= base {
		weight++
	}
	for n *= powersOfTen[-scale&(groupDigits-1)].Lo; n >= base; n /= base {
		weight++
	}
	return group{n, weight}
}

// divide returns a finite d over a finite e that is not zero, at the given scale.
func (d Decimal) divide(e Decimal, scale int, mode rounding) Decimal {
	// Bring the dividend to the scale of the divisor times the quotient.
	common := max(d.scale, e.scale+int32(scale))
	x, xFits := d.smallAt(common)
	y, yFits := e.smallAt(common - int32(scale))
	if !xFits || !yFits {
		if quotient, ok := d.divideWide(e, common, scale, mode); ok {
			return quotient
		}
		return FromBig(divideBig(d.bigAt(common), e.bigAt(common-int32(scale)), mode), scale)
	}
	return New(mode.divide(x, y), scale)
}

func divideBig(x, y *big.Int, mode rounding) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(x, y, new(big.Int))
	if mode.goesAway(remainder.Sign() != 0, remainder.Lsh(remainder, 1).CmpAbs(y) >= 0) {
		quotient.Add(quotient, big.NewInt(int64(x.Sign()*y.Sign())))
	}
	return quotient
}
