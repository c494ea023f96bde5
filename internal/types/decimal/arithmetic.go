package decimal

import "math/big"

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
	dWeight, dLead := d.leadingGroup()
	eWeight, eLead := e.leadingGroup()
	weight := dWeight - eWeight
	if dLead <= eLead {
		weight--
	}
	scale := max(minSignificant-weight*groupDigits, d.Scale(), e.Scale())
	return d.divide(e, min(scale, maxChosenScale), halfAway), nil
}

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

// leadingGroup writes the magnitude of d in base 10,000, and returns its first
// digit and that digit's power. Both are zero for zero.
func (d Decimal) leadingGroup() (weight int, lead uint64) {
	digits := d.Digits()
	if digits == 0 {
		return 0, 0
	}
	weight = (digits - d.Scale() - 1) >> 2
	switch below := d.Scale() + weight*groupDigits; {
	case d.large != nil:
		n := new(big.Int).Quo(d.large, bigPow10(below))
		return weight, n.Abs(n).Uint64()
	case below <= 0:
		return weight, d.small.Abs().Lo * powersOfTen[-below].Lo
	case digits <= 18:
		return weight, d.small.Abs().Lo / powersOfTen[below].Lo
	default:
		quotient, _ := d.small.Abs().quoRem(powersOfTen[below])
		return weight, quotient.Lo
	}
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
	sign := (x.Hi ^ y.Hi) >> 63
	y = y.Abs()
	quotient, remainder := x.Abs().quoRem(y)
	if mode.goesAway(remainder != Int128{}, !remainder.Less(y.Sub(remainder))) {
		quotient = quotient.Add(Int128{Lo: 1})
	}
	return New(quotient.negatedIf(sign), scale)
}

func divideBig(x, y *big.Int, mode rounding) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(x, y, new(big.Int))
	if mode.goesAway(remainder.Sign() != 0, remainder.Lsh(remainder, 1).CmpAbs(y) >= 0) {
		quotient.Add(quotient, big.NewInt(int64(x.Sign()*y.Sign())))
	}
	return quotient
}
