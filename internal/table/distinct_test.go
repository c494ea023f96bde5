package table

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestPopulationOfSkewedValues(t *testing.T) {
	const rows = 3_000_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, c := range []struct {
		name        string
		draw        func() float64
		want, slack float64
	}{
		{"even", func() float64 { return random.Float64() * 30_000 }, 30_000, 1.5},
		{"a power", func() float64 { return math.Pow(random.Float64(), 4) * 300_000 }, 286_000, 3},
		{"Zipf's law", func() float64 { return math.Pow(1e6, random.Float64()) }, 440_000, 8},
		{"one common value", func() float64 { return max(0, random.Float64()*40_000-20_000) }, 20_000, 1.5},
	} {
		var seen frequencies[int]
		for range sampleRows {
			seen.add(int(c.draw()))
		}
		if got := seen.population(rows); got < c.want/c.slack || got > c.want*c.slack {
			t.Errorf("%s: estimated %.0f values, of about %.0f", c.name, got, c.want)
		}
	}
}
