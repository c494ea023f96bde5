package elementary

import "math"

const (
	ln2Hi    = 0x1.62e42fefa39efp-1
	ln2Lo    = math.Ln2 - ln2Hi
	log10EHi = 0x1.bcb7b1526e50ep-2
	log10ELo = math.Log10E - log10EHi
)

const (
	stepBits = 6
	steps    = 1 << stepBits
	// maxExponent is past where e^x overflows, and e^-x underflows.
	maxExponent = 750
)

// powersOfTwo holds 2^(i/steps).
var powersOfTwo = func() (table [steps]pair) {
	for i := range table {
		table[i] = taylor(pair{ln2Hi, ln2Lo}.mul(pair{hi: float64(i) / steps}), [4]float64{1, 1, 1, 1})
	}
	return table
}()

// exp returns e^x as mantissa times 2^power, for x within maxExponent.
func exp(x pair) (mantissa pair, power int) {
	n := math.RoundToEven(x.hi * (steps / math.Ln2))
	r := x.add(pair{ln2Hi / steps, ln2Lo / steps}.mul(pair{hi: -n}))
	t := r.hi
	tail := t * t * (1.0/2 + t*(1.0/6+t*(1.0/24+t*(1.0/120+t*(1.0/720+t*(1.0/5040))))))
	base := powersOfTwo[int(n)&(steps-1)]
	return base.add(base.mul(normal(t, r.lo+t*r.lo+tail))), int(n) >> stepBits
}

// log returns the natural logarithm of a positive, finite x.
func log(x float64) pair {
	fraction, power := math.Frexp(x)
	if fraction < math.Sqrt2/2 {
		fraction, power = 2*fraction, power-1
	}
	var result pair
	if t := fraction - 1; math.Abs(t) < 0x1p-8 {
		tail := t * t * t * (1.0/3 - t*(1.0/4-t*(1.0/5-t*(1.0/6-t*(1.0/7-t*(1.0/8-t/9))))))
		result = product(t, -t/2).add(normal(t, tail))
	} else {
		// One step of Newton's method doubles the digits of the guess.
		guess := math.Log(fraction)
		inverse, shift := exp(pair{hi: -guess})
		result = normal(guess, inverse.mul(pair{hi: math.Ldexp(fraction, shift)}).add(pair{hi: -1}).hi)
	}
	return result.add(pair{ln2Hi, ln2Lo}.mul(pair{hi: float64(power)}))
}

func isPositive(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// Exp returns e^x.
func Exp(x float64) float64 {
	if math.IsNaN(x) || math.Abs(x) > maxExponent {
		return math.Exp(x)
	}
	mantissa, power := exp(pair{hi: x})
	return math.Ldexp(mantissa.hi, power)
}

// Log returns the natural logarithm of x.
func Log(x float64) float64 {
	if !isPositive(x) {
		return math.Log(x)
	}
	return log(x).hi
}

// Log10 returns the logarithm of x to base ten.
func Log10(x float64) float64 {
	if !isPositive(x) {
		return math.Log(x)
	}
	return log(x).mul(pair{log10EHi, log10ELo}).hi
}

// Pow returns x^y.
func Pow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case !isPositive(math.Abs(x)) || !isPositive(math.Abs(y)) || x < 0 && y != math.Trunc(y):
		return math.Pow(x, y)
	}
	sign := 1.0
	if x < 0 && math.Mod(y, 2) != 0 {
		sign = -1
	}
	logarithm := log(math.Abs(x))
	if rough := logarithm.hi * y; math.Abs(rough) > maxExponent {
		return sign * math.Exp(rough)
	}
	mantissa, power := exp(logarithm.mul(pair{hi: y}))
	return sign * math.Ldexp(mantissa.hi, power)
}
