package decimal

import (
	"bytes"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/pgerror"
)

func mustParse(t *testing.T, text string) Decimal {
	t.Helper()
	d, err := Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// outcome returns a result's text, or else its SQLSTATE.
func outcome(d Decimal, err error) string {
	if err != nil {
		return string(pgerror.CodeOf(err))
	}
	return d.String()
}

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		" -001.50 ": "-1.50", ".5": "0.5", "5.": "5", "-0.00": "0.00", "1.5e3": "1500", "1.5E-3": "0.0015", "0e5": "0",
		"1_000.000_1": "1000.0001", "0x_fF": "255", "-0b101": "-5", "0o17": "15", "nan": "NaN", "-inf": "-Infinity",
		"": "22P02", ".": "22P02", "1e": "22P02", "1_": "22P02", "1__0": "22P02", "1._5": "22P02", "-nan": "22P02",
		"1 2": "22P02", "0x": "22P02", "--1": "22P02", "1e131072": "22003",
		"1e-16384": "22003", "0e99999999999": "22003",
	} {
		if got := outcome(Parse(text)); got != want {
			t.Errorf("Parse(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestResultScales(t *testing.T) {
	unary := func(f func(Decimal) (Decimal, error)) func(Decimal, Decimal) (Decimal, error) {
		return func(d, _ Decimal) (Decimal, error) { return f(d) }
	}
	operations := map[string]func(Decimal, Decimal) (Decimal, error){
		"div": Decimal.Div, "mod": Decimal.Mod, "power": Decimal.Power, "log": Decimal.Log,
		"sqrt": unary(Decimal.Sqrt), "exp": unary(Decimal.Exp), "ln": unary(Decimal.Ln),
	}
	for call, want := range map[string]string{
		"div 1 3": "0.33333333333333333333", "div 10 3": "3.3333333333333333", "div 100000 3": "33333.333333333333",
		"div 0 7": "0.00000000000000000000", "div -2 3": "-0.66666666666666666667", "div 1 0": "22012",
		"div nan 0": "NaN", "div 1 inf": "0", "div inf -2": "-Infinity",
		"mod -7.5 2": "-1.5", "mod 7 inf": "7", "mod inf 0": "22012",
		"sqrt 2 0": "1.414213562373095", "sqrt -1 0": "2201F",
		"exp 1 0": "2.7182818284590452", "exp 6000 0": "22003", "exp -inf 0": "0",
		"ln 2 0": "0.6931471805599453", "ln 0 0": "2201E", "log 1000 10": "3.0000000000000000", "log 5 1": "22012",
		"power 2 10": "1024.0000000000000", "power 2 0.5": "1.4142135623730950", "power 10 -2": "0.010000000000000000",
		"power -8 0.5": "2201F", "power 0 -1": "2201F", "power 10 200000": "22003", "power -inf 3": "-Infinity",
	} {
		words := strings.Fields(call)
		if got := outcome(operations[words[0]](mustParse(t, words[1]), mustParse(t, words[2]))); got != want {
			t.Errorf("%s = %s, want %s", call, got, want)
		}
	}
}

// decimals favours the sizes at which the representation changes.
func decimals() *rapid.Generator[Decimal] {
	return rapid.Custom(func(t *rapid.T) Decimal {
		n := new(big.Int).Lsh(big.NewInt(1), uint(rapid.SampledFrom([]int{0, 20,
			63, 64, 88, 100, 126, 127, 128, 200}).Draw(t, "bits")))
		if rapid.Bool().Draw(t, "scatter") {
			n.Mul(n, big.NewInt(rapid.Int64().Draw(t, "factor"))).Rsh(n, 40)
		}
		n.Add(n, big.NewInt(rapid.Int64().Draw(t, "offset")))
		if rapid.Bool().Draw(t, "negative") {
			n.Neg(n)
		}
		return FromBig(n, rapid.SampledFrom([]int{0, 1, 2, 5, 20, 38, 124, 125, 300}).Draw(t, "scale"))
	})
}

func rational(d Decimal) *big.Rat {
	return new(big.Rat).SetFrac(d.BigCoefficient(), bigPow10(d.Scale()))
}

func TestArithmeticAgreesWithRationals(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			a, b := decimals().Draw(t, "a"), decimals().Draw(t, "b")
			x, y := rational(a), rational(b)
			check := func(name string, got Decimal, exact *big.Rat) {
				// FloatString too rounds halves away from zero.
				if want, _ := new(big.Rat).SetString(exact.FloatString(got.Scale())); rational(got).Cmp(want) != 0 {
					t.Fatalf("%s of %s and %s = %s, want %s", name, a, b, got, want.FloatString(got.Scale()))
				}
			}
			check("sum", a.Add(b), new(big.Rat).Add(x, y))
			check("difference", a.Sub(b), new(big.Rat).Sub(x, y))
			check("product", a.Mul(b), new(big.Rat).Mul(x, y))
			check("rounding", a.Round(b.Scale()), x)
			if quotient, err := a.Div(b); err == nil {
				check("quotient", quotient, new(big.Rat).Quo(x, y))
			}
			if a.Compare(b) != x.Cmp(y) || bytes.Compare(a.AppendKey(nil), b.AppendKey(nil)) != x.Cmp(y) {
				t.Fatalf("%s and %s are out of order", a, b)
			}
			if want, _ := x.Float64(); a.Float64() != want {
				t.Fatalf("%s as a float = %v, want %v", a, a.Float64(), want)
			}
		}
	})
}

func TestRootsAgreeWithBigIntegers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d, scale := decimals().Draw(t, "d").Abs(), rapid.IntRange(0, 40).Draw(t, "scale")
		want := FromBig(new(big.Int).Sqrt(d.Trunc(2*(scale+1)).BigCoefficient()), scale+1).Round(scale)
		if got := d.SqrtAt(scale); got.String() != want.String() {
			t.Fatalf("the root of %s = %s, want %s", d, got, want)
		}
	})
}

func TestEveryFormRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		d := rapid.OneOf(decimals(), decimals(), rapid.SampledFrom([]Decimal{{}, NaN(), Inf(1), Inf(-1)})).Draw(t, "d")
		parsed, _ := Parse(d.String())
		received, _ := ParseBinary(d.AppendBinary(nil))
		copies := []Decimal{parsed, received, Decode(string(d.Encode(nil)))}
		if packed, ok := d.Pack(); ok {
			n, scale, _ := packed.Unpack()
			unpacked, length := New(n, int(scale)), packed.Length
			copies = append(copies, unpacked)
			if length != len(d.Encode(nil)) {
				t.Fatalf("%s packs to %d bytes", d, length)
			}
		}
		for i, c := range copies {
			if c.String() != d.String() {
				t.Fatalf("form %d of %s reads back as %s", i, d, c)
			}
		}
		if !bytes.Equal(d.AppendKey(nil), d.Round(d.Scale()+3).AppendKey(nil)) {
			t.Fatalf("the key of %s depends on its scale", d)
		}
	})
}

func TestBinaryForm(t *testing.T) {
	want := []byte{0, 3, 0, 1, 0x40, 0, 0, 3, 0, 1, 0x09, 0x29, 0x1A, 0x7C}
	if got := mustParse(t, "-12345.678").AppendBinary(nil); !bytes.Equal(got, want) {
		t.Errorf("got % x, want % x", got, want)
	}
	for n := range len(want) {
		if _, ok := ParseBinary(want[:n]); ok {
			t.Errorf("the first %d bytes were accepted", n)
		}
	}
}

func TestSmallNumbersDoNotAllocate(t *testing.T) {
	a, b, buf := mustParse(t, "123456789.12"), mustParse(t, "-0.07"), make([]byte, 0, 200)
	allocations := testing.AllocsPerRun(10, func() {
		d, _ := a.Mul(b).Add(a).Div(b)
		d.Round(2).AppendText(d.AppendKey(d.AppendBinary(d.Encode(buf))))
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
