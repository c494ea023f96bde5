package decimal

import (
	"math"
	"math/rand/v2"
	"testing"
)

// anyInt64 has every length as often.
func anyInt64(r *rand.Rand) int64 {
	n := int64(r.Uint64()) >> r.IntN(64)
	if r.IntN(4) == 0 {
		n -= n % int64(Pow10(r.IntN(maxDigits64)).Lo)
	}
	return n
}

// asLarge returns d in the form that takes no short cut.
func asLarge(d Decimal) Decimal { return Decimal{large: d.BigCoefficient(), scale: d.scale} }

func TestShortcutsAgreeWithBigArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		x, y := anyInt64(r), anyInt64(r)
		a, b := New(Int128Of(x), r.IntN(20)), New(Int128Of(y), r.IntN(20))
		wide, places := New(Product(x, y), r.IntN(40)), r.IntN(22)
		if x == 0 || y == 0 {
			continue
		}
		check := func(what string, got, want Decimal) {
			if got.Scale() != want.Scale() || got.BigCoefficient().Cmp(want.BigCoefficient()) != 0 {
				t.Fatalf("%s of %s, %s, %s and %d is %s, want %s", what, a, b, wide, places, got, want)
			}
		}
		want := asLarge(a).divide(asLarge(b),
			max(quotientScale(bigGroup(a), bigGroup(b)), a.Scale(), b.Scale()), halfAway)
		if got, ok := Quotient(x, a.Scale(), y, b.Scale()); ok {
			if packed, _ := want.Pack(); got != packed {
				t.Fatalf("%s over %s is %v, want %s", a, b, got, want)
			}
		}
		got, _ := a.Div(b)
		check("Div", got, want)
		check("Round", wide.Round(places), asLarge(wide).Round(places))
		check("Floor", wide.Floor(), asLarge(wide).Floor())
		for _, d := range []Decimal{a, wide} {
			text := d.String()
			if want := asLarge(d).String(); text != want {
				t.Fatalf("%s is printed as %s", want, text)
			}
			check("Parse", mustParse(t, text), d)
			if d.Float64() != d.parseFloat(64) || float64(d.Float32()) != d.parseFloat(32) {
				t.Fatalf("%s is %v and %v as a float", d, d.Float64(), d.Float32())
			}
		}
	}
}

// bigGroup is leadingGroup by its definition.
func bigGroup(d Decimal) group {
	weight := (d.Digits() - d.Scale() - 1) >> 2
	digit := asLarge(d).Abs().Shift(-weight * groupDigits).Trunc(0).BigCoefficient()
	return group{digit.Uint64(), weight}
}

func TestScalingAFloatAgreesWithPrintingIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		// Sixteen digits that end in 5 are near a tie, and a short binary fraction can be one.
		f := float64(r.Int64N(1e15)*10+5) / math.Pow10(r.IntN(23))
		switch r.IntN(4) {
		case 0:
			f = math.Ldexp(float64(1+r.Int64N(1<<r.IntN(53))), -r.IntN(24))
		case 1:
			f = math.Float64frombits(math.Float64bits(math.Pow10(r.IntN(24)-8)) + uint64(r.IntN(16)-8))
		}
		for _, precision := range []int{6, 15} {
			if got, ok := scaleFloat(f, precision); ok && got != printFloat(f, precision) {
				t.Fatalf("%v to %d digits is %s, want %s", f, precision, got, printFloat(f, precision))
			}
		}
	}
}

// At 27 digits an estimate often cannot tell, so this tries its margins too.
func TestEstimatesAgreeWithLongArithmetic(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	told := 0
	for range 1500 {
		d := New(Int128Of(1+r.Int64N(1<<r.IntN(63))), r.IntN(20))
		if r.IntN(8) == 0 {
			d = New(Int128Of(r.Int64N(2000)-1000), 4+r.IntN(14)).Add(FromInt64(1))
		}
		exponent, scale := New(Int128Of(r.Int64N(8000)-4000), 2+r.IntN(3)), 12+r.IntN(16)
		check := func(what string, e estimate, exact func() Decimal) {
			got, ok := e.round(scale)
			if !ok {
				return
			}
			told++
			if want := exact(); got.Compare(want) != 0 || got.Scale() != scale {
				t.Fatalf("%s of %s and %s is %s, want %s", what, d, exponent, got, want)
			}
		}
		exp := func(x Decimal) Decimal {
			power, _ := x.expAt(scale)
			return power
		}
		ln := d.estimate().ln()
		check("ln", ln, func() Decimal { return d.ln(scale).Round(scale) })
		check("sqrt", d.estimate().sqrt(), func() Decimal { return asLarge(d).SqrtAt(scale) })
		check("exp", exponent.estimate().exp(), func() Decimal { return exp(exponent) })
		check("power", ln.mul(exponent.estimate()).exp(), func() Decimal { return exp(d.ln(60).Mul(exponent)) })
		check("log", FromInt64(7).estimate().ln().div(ln), func() Decimal {
			return FromInt64(7).ln(60).divide(d.ln(60), scale, halfAway)
		})
	}
	if told < 5000 {
		t.Errorf("only %d estimates told their result", told)
	}
}
