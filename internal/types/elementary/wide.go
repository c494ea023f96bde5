package elementary

import "math"

// Wide is a number of about 100 bits, with which a numeric's functions are tried before they take to long arithmetic.
type Wide struct{ pair }

// WideError bounds the absolute error of [Wide.Log], and the relative error of [Wide.Exp], for logarithms below MaxLog.
// Any other method is closer by far.
const (
	WideError = 0x1p-92
	MaxLog    = 100
)

// WideOf returns the sum of some floats.
func WideOf(parts ...float64) (w Wide) {
	for _, part := range parts {
		w.pair = w.add(pair{hi: part})
	}
	return w
}

// Parts returns the float nearest w, and the rest.
func (w Wide) Parts() (hi, lo float64) { return w.hi, w.lo }

// Mul returns w times v.
func (w Wide) Mul(v Wide) Wide { return Wide{w.mul(v.pair)} }

// Div returns w divided by v.
func (w Wide) Div(v Wide) Wide { return Wide{w.div(v.pair)} }

// Sqrt returns the square root of a positive w.
func (w Wide) Sqrt() Wide { return Wide{w.sqrt()} }

// inverseFactorials has those of 4 down to 0.
var inverseFactorials = [...]pair{
	pair{hi: 1}.div(pair{hi: 24}), pair{hi: 1}.div(pair{hi: 6}), {hi: 0.5}, {hi: 1}, {hi: 1},
}

// Exp returns e^w.
func (w Wide) Exp() Wide {
	n := math.RoundToEven(w.hi * (steps / math.Ln2))
	r := w.add(pair{ln2Hi / steps, ln2Lo / steps}.mul(pair{hi: -n}))
	// The later terms of the series are small enough for plain floats.
	t := r.hi
	series := pair{hi: 1.0/120 + t*(1.0/720+t*(1.0/5040+t*(1.0/40320+t*(1.0/362880+t*(1.0/3628800)))))}
	for _, coefficient := range &inverseFactorials {
		series = coefficient.add(series.mul(r))
	}
	result, factor := series.mul(powersOfTwo[int(n)&(steps-1)]), scale(1, int(n)>>stepBits)
	return Wide{pair{result.hi * factor, result.lo * factor}}
}

// Log returns the natural logarithm of a positive w.
func (w Wide) Log() Wide {
	// One step of Newton's method doubles the digits of the guess.
	guess := log(w.hi).hi
	excess := w.Mul(Wide{pair{hi: -guess}}.Exp()).add(pair{hi: -1})
	return Wide{pair{hi: guess}.add(pair{excess.hi, excess.lo - excess.hi*excess.hi/2})}
}
