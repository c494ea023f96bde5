package elementary

import "math"

const (
	ln2Hi    = 0x1.62e42fefa39efp-1
	ln2Lo    = math.Ln2 - ln2Hi
	log10EHi = 0x1.bcb7b1526e50ep-2
	log10ELo = math.Log10E - log10EHi
	// ln2Short has so few bits that its product with an exponent, or a count of steps, is exact.
	ln2Short = 0x1.62e42fefp-1
	ln2Rest  = math.Ln2 - ln2Short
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
func exp(x pair) (mantissa float64, power int) {
	n := math.RoundToEven(x.hi * (steps / math.Ln2))
	r := sum(x.hi-n*(ln2Short/steps), x.lo-n*(ln2Rest/steps))
	t, square := r.hi, r.hi*r.hi
	tail := square * (1.0/2 + t*(1.0/6) + square*(1.0/24+t*(1.0/120)+square*(1.0/720+t*(1.0/5040))))
	base := powersOfTwo[int(n)&(steps-1)]
	linear := product(base.hi, t)
	head := normal(base.hi, linear.hi)
	return head.hi + (head.lo + linear.lo + base.lo*(1+t) + base.hi*(r.lo+t*r.lo+tail)), int(n) >> stepBits
}

// scale returns a mantissa near 1 times 2^power.
func scale(mantissa float64, power int) float64 {
	if power < -1000 || power > 1000 {
		return math.Ldexp(mantissa, power)
	}
	return mantissa * math.Float64frombits(uint64(power+1023)<<52)
}

// The floats from leastFraction up to twice that are cut into spans, by the top bits of their mantissas.
const (
	leastFraction = 0x3FE6000000000000 // the bits of 0.6875
	spanBits      = 7
)

// spans has for each a short number whose product with any float of the span
// is within 2^-7 of 1, and minus the logarithm of that number.
var spans = func() (table [1 << spanBits]struct {
	inverse float64
	log     pair
}) {
	for i := range table {
		middle := math.Float64frombits(leastFraction + uint64(2*i+1)<<(51-spanBits))
		inverse := math.Round(256/middle) / 256
		if middle < 1+0x1p-7 {
			inverse = max(math.Round(128/middle)/128, 1)
		}
		// One step of Newton's method doubles the digits of the guess.
		guess := -math.Log(inverse)
		excess := taylor(pair{hi: guess}, [4]float64{1, 1, 1, 1}).mul(pair{hi: inverse}).add(pair{hi: -1})
		// The high part is cut short, so that adding a multiple of ln2Short is exact.
		short := math.Round(guess*0x1p40) * 0x1p-40
		table[i].inverse, table[i].log = inverse, pair{short, guess - short - excess.hi}
	}
	return table
}()

// log returns the natural logarithm of a positive, finite x.
func log(x float64) pair {
	const leastNormal = 0x1p-1022
	power := 0.0
	if x < leastNormal {
		x, power = x*0x1p52, -52
	}
	offset := math.Float64bits(x) - leastFraction
	power += float64(int64(offset) >> 52)
	fraction := math.Float64frombits(leastFraction + offset&(1<<52-1))
	span := &spans[offset>>(52-spanBits)%uint64(len(spans))]

	// What remains is the logarithm of 1+t, where t is exact.
	t := math.FMA(fraction, span.inverse, -1)
	square := t * t
	tail := t * square * (1.0/3 - t*(1.0/4) +
		square*(1.0/5-t*(1.0/6)+square*(1.0/7-t*(1.0/8)+square*(1.0/9-t*(1.0/10)))))
	linear := normal(power*ln2Short+span.log.hi, t)
	quadratic := product(t, -0.5*t)
	head := normal(linear.hi, quadratic.hi)
	return normal(head.hi, power*ln2Rest+span.log.lo+linear.lo+head.lo+quadratic.lo+tail)
}

func isPositive(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// Exp returns e^x.
func Exp(x float64) float64 {
	if math.IsNaN(x) || math.Abs(x) > maxExponent {
		return math.Exp(x)
	}
	return scale(exp(pair{hi: x}))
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
	return sign * scale(exp(logarithm.mul(pair{hi: y})))
}
