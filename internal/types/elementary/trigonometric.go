package elementary

import "math"

const (
	halfPiHi  = 0x1.921fb54442d18p+0
	halfPiMid = 0x1.1a62633145c07p-54
	halfPiLo  = math.Pi/2 - halfPiHi - halfPiMid
)

// anglesPerRadian is the spacing of the table, which reaches past pi/4.
const anglesPerRadian = 64

var angles = func() (table [52]struct{ sin, cos pair }) {
	for i := range table {
		x := pair{hi: float64(i) / anglesPerRadian}
		table[i].sin, table[i].cos = taylor(x, [4]float64{0, 1, 0, -1}), taylor(x, [4]float64{1, 0, -1, 0})
	}
	return table
}()

// isModerate reports whether x is an angle that sinCos can reduce, and large
// enough to differ from its sine.
func isModerate(x float64) bool { return math.Abs(x) > 0x1p-30 && math.Abs(x) < 0x1p40 }

func sinCos(x float64) (sin, cos pair) {
	quadrant := math.RoundToEven(x * (2 / math.Pi))
	r := pair{hi: x}.add(product(-quadrant, halfPiHi)).add(product(-quadrant, halfPiMid)).add(pair{hi: -quadrant * halfPiLo})
	nearest := math.RoundToEven(r.hi * anglesPerRadian)
	known := angles[int(math.Abs(nearest))]
	if nearest < 0 {
		known.sin = known.sin.neg()
	}
	rest := sum(r.hi-nearest/anglesPerRadian, r.lo)
	t := rest.hi * rest.hi
	restSin := normal(rest.hi, rest.lo-rest.hi*t*(1.0/6-t*(1.0/120-t/5040)))
	restCos := normal(1, -t*(1.0/2-t*(1.0/24-t*(1.0/720-t/40320))))
	sin = known.sin.mul(restCos).add(known.cos.mul(restSin))
	cos = known.cos.mul(restCos).add(known.sin.mul(restSin).neg())
	for range int64(quadrant) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// Sin returns the sine of x radians.
func Sin(x float64) float64 {
	if !isModerate(x) {
		return math.Sin(x)
	}
	sin, _ := sinCos(x)
	return sin.hi
}

// Cos returns the cosine of x radians.
func Cos(x float64) float64 {
	if !isModerate(x) {
		return math.Cos(x)
	}
	_, cos := sinCos(x)
	return cos.hi
}

// Tan returns the tangent of x radians.
func Tan(x float64) float64 {
	if !isModerate(x) {
		return math.Tan(x)
	}
	sin, cos := sinCos(x)
	return sin.div(cos).hi
}

// angleOf improves the angle of the point (x, y) by one step of Newton's method.
func angleOf(y, x pair) float64 {
	guess := math.Atan2(y.hi, x.hi)
	if size := math.Abs(x.hi) + math.Abs(y.hi); isModerate(guess) && size > 1e-250 && size < 1e250 {
		sin, cos := sinCos(guess)
		return guess + y.mul(cos).add(x.mul(sin).neg()).hi/(x.hi*cos.hi+y.hi*sin.hi)
	}
	return guess
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 { return angleOf(pair{hi: y}, pair{hi: x}) }

// Atan returns the angle whose tangent is x.
func Atan(x float64) float64 { return Atan2(x, 1) }

// otherSide returns the square root of 1-x^2, for x strictly between -1 and 1.
func otherSide(x float64) pair { return sum(1, x).mul(sum(1, -x)).sqrt() }

// Asin returns the angle whose sine is x.
func Asin(x float64) float64 {
	if math.Abs(x) < 1 {
		return angleOf(pair{hi: x}, otherSide(x))
	}
	return math.Asin(x)
}

// Acos returns the angle whose cosine is x.
func Acos(x float64) float64 {
	if math.Abs(x) < 1 {
		return angleOf(otherSide(x), pair{hi: x})
	}
	return math.Acos(x)
}
