package elementary

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestPowersOfTenAreExact(t *testing.T) {
	for n := -22; n <= 22; n++ {
		power, _ := strconv.ParseFloat("1e"+strconv.Itoa(n), 64)
		if got := Pow(10, float64(n)); got != power {
			t.Errorf("Pow(10, %d) = %v", n, got)
		}
		if got := Log10(power); got != float64(n) {
			t.Errorf("Log10(%v) = %v", power, got)
		}
	}
}

func TestPowRoundsToNearest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		x, n := 20*random.Float64()-10, random.IntN(30)
		exact := big.NewRat(1, 1)
		for range n {
			exact.Mul(exact, new(big.Rat).SetFloat64(x))
		}
		if want, _ := exact.Float64(); Pow(x, float64(n)) != want {
			t.Errorf("Pow(%v, %d) = %v, want %v", x, n, Pow(x, float64(n)), want)
		}
	}
}

func TestKnownValues(t *testing.T) {
	for i, test := range []struct{ got, want float64 }{
		{Exp(1), math.E}, {Exp(710), math.Inf(1)}, {Exp(-746), 0}, {Log(2), math.Ln2}, {Log(10), math.Ln10}, {Log(1), 0},
		{Pow(2, 0.5), math.Sqrt2}, {Pow(2, -1074), math.SmallestNonzeroFloat64}, {Pow(-2, 1e300), math.Inf(1)},
		{Sin(math.Pi), 1.2246467991473532e-16}, {Cos(math.Pi / 2), 6.123233995736766e-17}, {Tan(math.Pi / 4), 0.9999999999999999},
		{Sin(1), 0.8414709848078965}, {Cos(-100), 0.8623188722876839},
		{Atan(1), math.Pi / 4}, {Atan2(0, -1), math.Pi}, {Asin(0.5), 0.5235987755982989}, {Acos(-1), math.Pi},
	} {
		if test.got != test.want {
			t.Errorf("case %d: got %v, want %v", i, test.got, test.want)
		}
	}
}
