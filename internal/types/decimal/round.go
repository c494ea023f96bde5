package decimal

import "github.com/dfd-sql/dfd/pgerror"

type rounding uint8

const (
	halfAway rounding = iota
	towardZero
	awayFromZero
)

// goesAway reports whether a truncated magnitude must be raised by one.
func (r rounding) goesAway(inexact, halfOrMore bool) bool {
	return r == halfAway && halfOrMore || r == awayFromZero && inexact
}

// divide returns x over y, which is not zero.
func (r rounding) divide(x, y Int128) Int128 {
	sign := (x.Hi ^ y.Hi) >> 63
	y = y.Abs()
	quotient, remainder := x.Abs().quoRem(y)
	var away uint64
	switch r {
	case halfAway:
		// This goes either way as often, so it must not branch.
		away = uint64(^remainder.Sub(y.Sub(remainder)).Hi) >> 63
	case awayFromZero:
		away = min(remainder.Lo|uint64(remainder.Hi), 1)
	}
	return quotient.Add(Int128{Lo: away}).negatedIf(sign)
}

// Round returns d with the given number of digits after the point, rounding
// halves away from zero. A negative number rounds to tens, hundreds and so on.
func (d Decimal) Round(scale int) Decimal { return d.rescale(scale, halfAway) }

// Trunc is like Round, but drops digits.
func (d Decimal) Trunc(scale int) Decimal { return d.rescale(scale, towardZero) }

// Ceil returns the least integer that is not below d.
func (d Decimal) Ceil() Decimal {
	if d.Sign() > 0 {
		return d.rescale(0, awayFromZero)
	}
	return d.Trunc(0)
}

// Floor returns the greatest integer that is not above d.
func (d Decimal) Floor() Decimal {
	if d.Sign() < 0 {
		return d.rescale(0, awayFromZero)
	}
	return d.Trunc(0)
}

func (d Decimal) rescale(scale int, mode rounding) Decimal {
	scale = max(min(scale, MaxScale), -MaxWhole-1)
	switch {
	case d.class != finite || scale == d.Scale():
		return d
	case scale < 0:
		return d.Shift(scale).rescale(0, mode).Shift(-scale)
	case scale < d.Scale() && d.large == nil && d.Scale()-scale <= maxDigits:
		return New(mode.divide(d.small, powersOfTen[d.Scale()-scale]), scale)
	case scale < d.Scale():
		return d.divide(FromInt64(1), scale, mode)
	}
	if coefficient, ok := d.smallAt(int32(scale)); ok {
		return New(coefficient, scale)
	}
	return FromBig(d.bigAt(int32(scale)), scale)
}

// Shift moves the point of a finite d to the right by n places.
func (d Decimal) Shift(n int) Decimal {
	d.scale -= int32(n)
	if d.scale >= 0 {
		return d
	}
	if coefficient, ok := d.smallAt(0); ok {
		return New(coefficient, 0)
	}
	return FromBig(d.bigAt(0), 0)
}

// Trim returns d without the zeros that end its fraction.
func (d Decimal) Trim() Decimal {
	if d.Sign() == 0 || d.scale == 0 {
		return d.Trunc(0)
	}
	var buf [maxDigits + 1]byte
	digits := d.appendDigits(buf[:0])
	return d.Trunc(max(d.Scale()-(len(digits)-len(trimZeros(digits))), 0))
}

// IsInteger reports whether d has no fraction. The infinities have none.
func (d Decimal) IsInteger() bool {
	return !d.IsNaN() && (d.scale == 0 || d.Trunc(0).Compare(d) == 0)
}

// Fit returns d as a column of type numeric(precision, scale) would hold it.
func (d Decimal) Fit(precision, scale int) (Decimal, error) {
	d = d.Round(scale)
	if d.IsNaN() || d.IsFinite() && (d.IsZero() || d.Digits()-d.Scale() <= precision-scale) {
		return d, nil
	}
	err := pgerror.New(pgerror.NumericValueOutOfRange, "numeric field overflow")
	switch {
	case d.IsInf():
		err = err.WithDetail("A field with precision %d, scale %d cannot hold an infinite value.", precision, scale)
	case precision == scale:
		err = err.WithDetail("A field with precision %d, scale %d must round to an absolute value less than 1.",
			precision, scale)
	default:
		err = err.WithDetail("A field with precision %d, scale %d must round to an absolute value less than 10^%d.",
			precision, scale, precision-scale)
	}
	return Decimal{}, err
}

// Int64 returns d rounded to an integer, if it is finite and that fits.
func (d Decimal) Int64() (int64, bool) {
	n, ok := d.Round(0).Coefficient()
	return int64(n.Lo), ok && n.IsInt64()
}
