package decimal

import (
	"math"
	"strconv"
)

// maxExactPower is the greatest power of ten that is a float64.
const maxExactPower = 22

// FromFloat returns f rounded to the digits that a float of its size, 32 or 64
// bits, always preserves.
func FromFloat(f float64, size int) Decimal {
	switch {
	case f == 0:
		return Decimal{}
	case math.IsNaN(f):
		return NaN()
	case f < 0:
		return FromFloat(-f, size).Neg()
	case math.IsInf(f, 1):
		return Inf(1)
	}
	precision := 15
	if size == 32 {
		precision = 6
	}
	if d, ok := scaleFloat(f, precision); ok {
		return d
	}
	return printFloat(f, precision)
}

// printFloat rounds any positive float to so many digits, by way of its text.
func printFloat(f float64, precision int) Decimal {
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], f, 'e', precision-1, 64)
	exponent, _ := parseExponent(string(text[precision+2:]))
	text[1] = text[0] // over the point
	digits := trimZeros(text[1 : precision+1])
	return fromDigits(digits).Shift(exponent + 1 - len(digits))
}

// scaleFloat is printFloat for the floats that an exact power of ten brings to so many whole digits.
func scaleFloat(f float64, precision int) (Decimal, bool) {
	// 78913/2^18 is log10(2), so the scale is right or one too large.
	exponent := int(math.Float64bits(f)>>52) - 1023
	scale := precision - 1 - exponent*78913>>18
	if scale < 1 || scale > maxExactPower {
		return Decimal{}, false
	}
	if f*math.Pow10(scale) >= math.Pow10(precision) {
		scale--
	}
	power := math.Pow10(scale)
	product := float64(f * power)
	whole := math.RoundToEven(product)
	// What looks like a tie is decided by what the product lost.
	if rest := product - whole; math.Abs(rest) == 0.5 && rest*math.FMA(f, power, -product) > 0 {
		whole += 2 * rest
	}
	n := int64(whole)
	for scale >= 4 && n%1e4 == 0 {
		n, scale = n/1e4, scale-4
	}
	for scale > 0 && n%10 == 0 {
		n, scale = n/10, scale-1
	}
	return New(Int128Of(n), scale), true
}

// Float64 returns the nearest float: an infinity if d is too large, and zero if it is too small.
func (d Decimal) Float64() float64 {
	const maxPowerOfFive = 27 // that fits in 63 bits
	n := d.small.Abs()
	switch {
	case !d.isSmall() || d.scale > maxPowerOfFive || n.Hi < 0:
		return d.parseFloat(64)
	case n.Hi == 0 && n.Lo <= 1<<53 && d.scale <= maxExactPower || n == Int128{}:
		// Dividing one exact float by another rounds correctly.
		return float64(int64(d.small.Lo)) / math.Pow10(d.Scale())
	}
	// A power of ten is one of five, which an integer division takes, and one of two.
	fives := powersOfTen[d.scale].shifted(-d.Scale())
	up := 127 - n.bitLen()
	quotient, remainder := n.shifted(up).quoRem(fives)
	down := quotient.bitLen() - 63
	top := quotient.shifted(-down)
	if remainder != (Int128{}) || top.shifted(down) != quotient {
		top.Lo |= 1 // so that it is no tie
	}
	return math.Ldexp(float64(int64(top.Lo)*int64(d.Sign())), down-up-d.Scale())
}

// Float32 is Float64 for the smaller size.
func (d Decimal) Float32() float32 {
	const maxExactPower32 = 10
	if n := d.small.Abs(); d.isSmall() && n.Hi == 0 && n.Lo <= 1<<24 && d.scale <= maxExactPower32 {
		return float32(int64(d.small.Lo)) / float32(math.Pow10(d.Scale()))
	}
	return float32(d.parseFloat(32))
}

func (d Decimal) parseFloat(size int) float64 {
	var buf [2 * maxDigits]byte
	f, _ := strconv.ParseFloat(string(d.AppendText(buf[:0])), size) // a range error comes with the infinity
	return f
}
