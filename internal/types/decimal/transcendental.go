package decimal

import (
	"math"
	"math/big"

	"github.com/dfd-sql/dfd/pgerror"
)

// The functions here first choose the scale of their result, from a rough
// estimate of its size, and then compute it with guardDigits to spare.
const guardDigits = 20

// maxExponent is the least power of e that counts as overflow.
const maxExponent = 6000

// chooseScale returns the scale for a result of about 10^magnitude, which is
// never less than that of an argument.
func chooseScale(magnitude int, args ...Decimal) int {
	scale := minSignificant - magnitude
	for _, d := range args {
		scale = max(scale, d.Scale())
	}
	return min(scale, maxChosenScale)
}

// Sqrt returns the square root of d.
func (d Decimal) Sqrt() (Decimal, error) {
	if d.Sign() < 0 {
		return Decimal{}, pgerror.New(pgerror.InvalidArgumentForPower, "cannot take square root of a negative number")
	}
	if d.class != finite {
		return d, nil
	}
	weight := d.leadingGroup().weight
	return d.SqrtAt(chooseScale(weight*groupDigits/2+1, d)), nil
}

// SqrtAt returns the square root of a finite d that is not negative, at the given scale.
func (d Decimal) SqrtAt(scale int) Decimal {
	if root, ok := d.estimate().sqrt().round(scale); ok {
		return root
	}
	if root, ok := d.sqrtWide(scale + 1); ok {
		return root.Round(scale)
	}
	root := new(big.Int).Sqrt(d.Trunc(2 * (scale + 1)).BigCoefficient())
	return FromBig(root, scale+1).Round(scale)
}

// Exp returns e to the power d.
func (d Decimal) Exp() (Decimal, error) {
	switch {
	case d.IsInf() && d.Sign() < 0:
		return Decimal{}, nil
	case d.class != finite:
		return d, nil
	}
	magnitude := max(min(d.Float64(), maxExponent), -maxExponent) * math.Log10E
	scale := chooseScale(int(magnitude), d)
	if power, ok := d.estimate().exp().round(scale); ok {
		return power, nil
	}
	return d.expAt(scale)
}

func (d Decimal) expAt(scale int) (Decimal, error) {
	x := d.Float64()
	if x >= maxExponent {
		return Decimal{}, errOverflow()
	}
	if x <= -maxExponent {
		return New(Int128{}, scale), nil
	}
	// Halve the argument until the series is short, and square the sum as often.
	halvings := max(math.Ilogb(math.Abs(x)+1e-3)+9, 0)
	working := scale + max(int(x*math.Log10E), 0) + halvings/3 + guardDigits
	unit := bigPow10(working)
	reduced := new(big.Int).Rsh(d.Round(working).BigCoefficient(), uint(halvings))
	sum, term := new(big.Int).Set(unit), new(big.Int).Set(unit)
	for n := int64(1); term.Sign() != 0; n++ {
		term.Mul(term, reduced).Quo(term, unit).Quo(term, big.NewInt(n))
		sum.Add(sum, term)
	}
	for range halvings {
		sum.Mul(sum, sum).Quo(sum, unit)
	}
	return FromBig(sum, working).Round(scale), nil
}

func (d Decimal) checkLogarithm() error {
	switch {
	case d.IsZero():
		return pgerror.New(pgerror.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	case d.Sign() < 0:
		return pgerror.New(pgerror.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	}
	return nil
}

// Ln returns the natural logarithm of d.
func (d Decimal) Ln() (Decimal, error) {
	if err := d.checkLogarithm(); err != nil || d.class != finite {
		return d, err
	}
	return d.lnAt(chooseScale(d.lnMagnitude(), d)), nil
}

func (d Decimal) lnAt(scale int) Decimal {
	if logarithm, ok := d.estimate().ln().round(scale); ok {
		return logarithm
	}
	return d.ln(scale).Round(scale)
}

// Log returns the logarithm of d to a base.
func (d Decimal) Log(base Decimal) (Decimal, error) {
	if d.IsNaN() || base.IsNaN() {
		return NaN(), nil
	}
	for _, arg := range [...]Decimal{base, d} {
		if err := arg.checkLogarithm(); err != nil {
			return Decimal{}, err
		}
	}
	switch {
	case d.IsInf() && base.IsInf():
		return NaN(), nil
	case base.IsInf():
		return Decimal{}, nil
	case d.IsInf():
		return d, nil
	case base.Compare(FromInt64(1)) == 0:
		return Decimal{}, errDivisionByZero()
	}
	magnitude := d.lnMagnitude() - base.lnMagnitude()
	scale := chooseScale(magnitude, d, base)
	if logarithm, ok := d.estimate().ln().div(base.estimate().ln()).round(scale); ok {
		return logarithm, nil
	}
	working := scale + max(magnitude, 0) + max(-base.lnMagnitude(), 0)
	return d.ln(working).divide(base.ln(working), scale, halfAway), nil
}

// log10 estimates the common logarithm of the magnitude of d, which is not
// zero. It is exact for powers of ten.
func (d Decimal) log10() float64 {
	exponent := d.Digits() - d.Scale() - 1
	return math.Log10(d.Abs().Shift(-exponent).Trunc(minSignificant-1).Float64()) + float64(exponent)
}

// lnMagnitude estimates the power of ten of the natural logarithm of a positive d.
func (d Decimal) lnMagnitude() int {
	offset := d.Sub(FromInt64(1))
	switch {
	case offset.IsZero():
		return 0
	case offset.Abs().Compare(New(Int128{Lo: 1}, 1)) <= 0:
		return offset.Digits() - offset.Scale() - 1
	}
	return int(math.Log10(math.Abs(d.log10() * math.Ln10)))
}

// ln returns the natural logarithm of a positive d, right to well past scale.
func (d Decimal) ln(scale int) Decimal {
	// The exponent multiplies the error by up to 10^6, and each square root doubles it.
	working := scale + guardDigits + 6 + int(math.Sqrt(float64(scale)))
	unit := bigPow10(working)
	exponent := int(math.Round(d.log10()))
	mantissa := d.Shift(-exponent)
	result := lnNearOne(divideBig(new(big.Int).Mul(mantissa.BigCoefficient(), unit),
		bigPow10(mantissa.Scale()), halfAway), unit)
	if exponent != 0 {
		ten := lnNearOne(bigPow10(working+1), unit)
		result.Add(result, ten.Mul(ten, big.NewInt(int64(exponent))))
	}
	return FromBig(result, working)
}

// lnNearOne returns the logarithm of x, both counted in parts of unit. It takes
// square roots until the series for 2 atanh((x-1)/(x+1)) is short. It spoils x.
func lnNearOne(x, unit *big.Int) *big.Int {
	roots := uint(0)
	z := new(big.Int)
	zeroBits := 4 + int(math.Sqrt(float64(unit.BitLen())))/4
	for ; z.Sub(x, unit).BitLen() > unit.BitLen()-zeroBits; roots++ {
		x.Sqrt(x.Mul(x, unit))
	}
	z.Mul(z, unit).Quo(z, x.Add(x, unit))
	square := new(big.Int).Mul(z, z)
	square.Quo(square, unit)
	sum, term := new(big.Int), new(big.Int)
	for n := int64(1); z.Sign() != 0; n += 2 {
		sum.Add(sum, term.Quo(z, big.NewInt(n)))
		z.Mul(z, square).Quo(z, unit)
	}
	return sum.Lsh(sum, roots+1)
}
