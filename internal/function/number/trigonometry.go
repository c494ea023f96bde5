package number

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/elementary"
	"github.com/dfd-sql/dfd/pgerror"
)

const radiansPerDegree = math.Pi / 180

func trigonometricFuncs() []*function.Func {
	angle := func(name, doc string, f func(float64) float64) *function.Func {
		return floatUnary(name, doc, within(-math.MaxFloat64, math.MaxFloat64, f))
	}
	ratio := func(name, doc string, f func(float64) float64) *function.Func {
		return floatUnary(name, doc, within(-1, 1, f))
	}
	return []*function.Func{
		{
			Name: "pi", Result: types.Float8, Infallible: true, Doc: "The ratio of a circle's circumference to its diameter.",
			Row: func(*function.Call, []types.Value) (types.Value, error) { return types.FloatValue(math.Pi), nil },
		},
		floatUnary("degrees", "Converts radians to degrees.", func(x float64) (float64, error) {
			return checkFloat(x/radiansPerDegree, !math.IsInf(x, 0), x != 0)
		}),
		floatUnary("radians", "Converts degrees to radians.", func(x float64) (float64, error) {
			return checkFloat(x*radiansPerDegree, !math.IsInf(x, 0), x != 0)
		}),
		angle("sin", "The sine of an angle in radians.", elementary.Sin),
		angle("cos", "The cosine of an angle in radians.", elementary.Cos),
		angle("tan", "The tangent of an angle in radians.", elementary.Tan),
		angle("cot", "The cotangent of an angle in radians.", func(x float64) float64 { return 1 / elementary.Tan(x) }),
		ratio("asin", "The inverse sine, in radians.", elementary.Asin),
		ratio("acos", "The inverse cosine, in radians.", elementary.Acos),
		totalFloat("atan", "The inverse tangent, in radians.", elementary.Atan),
		floatBinary("atan2", "The inverse tangent of y/x, in radians.", func(y, x float64) (float64, error) { return elementary.Atan2(y, x), nil }),

		angle("sind", "The sine of an angle in degrees.", func(x float64) float64 { sin, _ := sinCosDegrees(x); return sin }),
		angle("cosd", "The cosine of an angle in degrees.", func(x float64) float64 { _, cos := sinCosDegrees(x); return cos }),
		angle("tand", "The tangent of an angle in degrees.", func(x float64) float64 { return sideRatio(sinCosDegrees(x)) }),
		angle("cotd", "The cotangent of an angle in degrees.", func(x float64) float64 {
			sin, cos := sinCosDegrees(x)
			return sideRatio(cos, sin)
		}),
		ratio("asind", "The inverse sine, in degrees.", asinDegrees),
		ratio("acosd", "The inverse cosine, in degrees.", acosDegrees),
		totalFloat("atand", "The inverse tangent, in degrees.", func(x float64) float64 { return atan2Degrees(x, 1) }),
		floatBinary("atan2d", "The inverse tangent of y/x, in degrees.", func(y, x float64) (float64, error) { return atan2Degrees(y, x), nil }),

		totalFloat("sinh", "The hyperbolic sine.", math.Sinh),
		totalFloat("cosh", "The hyperbolic cosine.", math.Cosh),
		totalFloat("tanh", "The hyperbolic tangent.", math.Tanh),
		totalFloat("asinh", "The inverse hyperbolic sine.", math.Asinh),
		floatUnary("acosh", "The inverse hyperbolic cosine.", within(1, math.Inf(1), math.Acosh)),
		ratio("atanh", "The inverse hyperbolic tangent.", math.Atanh),
	}
}

// within restricts f to its domain. NaN gives NaN.
func within(least, greatest float64, f func(float64) float64) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		if x < least || x > greatest {
			return 0, pgerror.New(pgerror.NumericValueOutOfRange, "input is out of range")
		}
		return f(x), nil
	}
}

// The functions in degrees are exact at 0, 30, 45, 60 and 90, because each is
// scaled by what the function in radians gives at such an angle.
var (
	sin30     = elementary.Sin(inRadians(30))
	versine60 = 1 - elementary.Cos(inRadians(60))
	asinHalf  = elementary.Asin(0.5)
	acosHalf  = elementary.Acos(0.5)
	tan45     = acuteSin(45) / acuteCos(45)
)

func inRadians(degrees float64) float64 { return degrees * radiansPerDegree }

func acuteSin(x float64) float64 {
	if x > 30 {
		return cosUpTo60(90 - x)
	}
	return sinUpTo30(x)
}

func acuteCos(x float64) float64 {
	if x > 60 {
		return sinUpTo30(90 - x)
	}
	return cosUpTo60(x)
}

func sinUpTo30(x float64) float64 { return elementary.Sin(inRadians(x)) / sin30 / 2 }

func cosUpTo60(x float64) float64 { return 1 - (1-elementary.Cos(inRadians(x)))/versine60/2 }

func sinCosDegrees(x float64) (sin, cos float64) {
	sinSign, cosSign := 1.0, 1.0
	if x = math.Mod(x, 360); x < 0 {
		x, sinSign = -x, -1
	}
	if x > 180 {
		x, sinSign = 360-x, -sinSign
	}
	if x > 90 {
		x, cosSign = 180-x, -1
	}
	return sinSign * acuteSin(x), cosSign * acuteCos(x)
}

// sideRatio returns a tangent or a cotangent, which is never a negative zero.
func sideRatio(a, b float64) float64 {
	if a == 0 {
		return 0
	}
	return a / b / tan45
}

func asinDegrees(x float64) float64 {
	if math.Abs(x) > 0.5 {
		return math.Copysign(90-float64(elementary.Acos(math.Abs(x))/acosHalf*60), x)
	}
	return elementary.Asin(x) / asinHalf * 30
}

func acosDegrees(x float64) float64 {
	if x > 0.5 {
		return elementary.Acos(x) / acosHalf * 60
	}
	return 90 - float64(asinDegrees(x))
}

func atan2Degrees(y, x float64) float64 { return elementary.Atan2(y, x) / (math.Pi / 4) * 45 }
