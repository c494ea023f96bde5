package decimal

import (
	"math"
	"math/big"

	"github.com/dfd-sql/dfd/pgerror"
)

// Power returns d raised to exponent.
func (d Decimal) Power(exponent Decimal) (Decimal, error) {
	switch {
	case d.IsZero() && exponent.Sign() < 0:
		return Decimal{}, pgerror.New(pgerror.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	case d.Sign() < 0 && !exponent.IsNaN() && !exponent.IsInteger():
		return Decimal{}, pgerror.New(pgerror.InvalidArgumentForPower,
			"a negative number raised to a non-integer power yields a complex result")
	case d.class != finite || exponent.class != finite:
		return d.powerSpecial(exponent), nil
	}
	if n, ok := exponent.Int64(); ok && n == int64(int32(n)) && exponent.IsInteger() {
		return d.powerInteger(n, exponent)
	}
	if d.IsZero() {
		return New(Int128{}, minSignificant), nil
	}
	result, err := d.Abs().powerByLogarithm(exponent)
	if d.Sign() < 0 && exponent.isOdd() {
		result = result.Neg()
	}
	return result, err
}

// isOdd is for a finite d that is an integer.
func (d Decimal) isOdd() bool { return d.Trunc(0).BigCoefficient().Bit(0) == 1 }

// powerSpecial follows IEEE 754, where an argument is NaN or infinite.
func (d Decimal) powerSpecial(exponent Decimal) Decimal {
	one := FromInt64(1)
	switch size := d.Abs().Compare(one); {
	case exponent.IsZero() || d.Compare(one) == 0:
		return one
	case d.IsNaN() || exponent.IsNaN():
		return NaN()
	case size == 0:
		return one
	case size != exponent.Sign():
		return Decimal{}
	case d.Sign() < 0 && exponent.class == finite && exponent.isOdd():
		return Inf(-1)
	}
	return Inf(1)
}

func (d Decimal) powerByLogarithm(exponent Decimal) (Decimal, error) {
	// A logarithm of eight significant digits tells the size of the result.
	roughScale := max(8-d.lnMagnitude(), 0)
	rough := d.lnAt(roughScale).Mul(exponent).Round(roughScale).Float64()
	if rough > maxExponent+20 {
		return Decimal{}, errOverflow()
	}
	if rough < -maxExponent-20 {
		return New(Int128{}, maxChosenScale), nil
	}
	magnitude := int(rough * math.Log10E)
	scale := chooseScale(magnitude, d, exponent)
	working := scale + max(magnitude, 0) + max(exponent.Digits()-exponent.Scale(), 0)
	if d.Compare(FromInt64(1)) == 0 {
		return FromInt64(1).Round(scale), nil
	}
	if power, ok := d.estimatePower(exponent, scale); ok {
		return power, nil
	}
	return d.ln(working).Mul(exponent).expAt(scale)
}

// estimatePower is for a d that is not negative.
func (d Decimal) estimatePower(exponent Decimal, scale int) (Decimal, bool) {
	if d.IsZero() {
		return Decimal{}, false
	}
	return d.estimate().ln().mul(exponent.estimate()).exp().round(scale)
}

func (d Decimal) powerInteger(n int64, exponent Decimal) (Decimal, error) {
	var magnitude float64
	if !d.IsZero() {
		magnitude = float64(n) * d.log10()
	}
	if magnitude > MaxWhole {
		return Decimal{}, errOverflow()
	}
	if magnitude+1 < -maxChosenScale {
		return New(Int128{}, maxChosenScale), nil
	}
	scale := chooseScale(int(magnitude), d, exponent)
	count := max(n, -n)
	if int64(max(d.Digits(), d.Scale()))*count <= maxDigits && count <= maxDigits && n >= 0 {
		result := FromInt64(1)
		for range count {
			result = result.Mul(d)
		}
		return result.Round(scale), nil
	}
	if power, ok := d.Abs().estimatePower(exponent, scale); ok {
		if d.Sign() < 0 && n%2 != 0 {
			power = power.Neg()
		}
		return power, nil
	}
	digits := max(scale+int(magnitude), 0) + 2*guardDigits
	result, square := floating{big.NewInt(1), 0}, floating{d.BigCoefficient(), -d.Scale()}
	for ; count > 0; count >>= 1 {
		if count&1 != 0 {
			result = result.mul(square, digits)
		}
		if count > 1 {
			square = square.mul(square, digits)
		}
	}
	power := FromBig(result.coefficient, 0).Shift(result.exponent)
	if n < 0 {
		power = FromInt64(1).divide(power, scale, halfAway)
	}
	power = power.Round(scale)
	return power, power.Check()
}

// floating is coefficient times 10^exponent, free of the type's limits.
type floating struct {
	coefficient *big.Int
	exponent    int
}

// mul returns the product, cut to so many significant digits.
func (f floating) mul(g floating, digits int) floating {
	product := floating{new(big.Int).Mul(f.coefficient, g.coefficient), f.exponent + g.exponent}
	if product.coefficient.Sign() == 0 {
		return floating{product.coefficient, 0}
	}
	if excess := FromBig(product.coefficient, 0).Digits() - digits; excess > 0 {
		product.coefficient.Quo(product.coefficient, bigPow10(excess))
		product.exponent += excess
	}
	return product
}
