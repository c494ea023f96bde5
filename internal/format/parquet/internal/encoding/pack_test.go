package encoding

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAppendedRunsAreReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		width := 1 + r.IntN(16)
		var values []uint16
		for range r.IntN(40) {
			values = append(values, slices.Repeat([]uint16{uint16(r.IntN(1 << width))}, 1+r.IntN(2)*r.IntN(100))...)
		}
		var runs Hybrid
		got := make([]uint32, len(values))
		if err := runs.Reset(slices.Grow(AppendHybrid(nil, values, width), Padding), width); err != nil {
			t.Fatal(err)
		}
		_, err := runs.Read(got, 0)
		if err != nil || !slices.EqualFunc(got, values, func(a uint32, b uint16) bool { return a == uint32(b) }) {
			t.Fatalf("%v in %d bits is read as %v, %v", values, width, got, err)
		}
	}
}
