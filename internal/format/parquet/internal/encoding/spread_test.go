package encoding

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkSpread[T int16 | int32 | int64](t *testing.T, nulls []bool) {
	t.Helper()
	values, count := slices.Repeat([]T{-1}, len(nulls)), 0
	for i, null := range nulls {
		if !null {
			values[count] = T(i)
			count++
		}
	}
	twin := slices.Clone(values)
	spreadPortable(twin, count, nulls, 0)
	Spread(values, count, nulls)
	for i, null := range nulls {
		if values[i] < 0 || !null && (values[i] != T(i) || twin[i] != T(i)) {
			t.Fatalf("row %d of %v has %d, and %d in the twin", i, nulls, values[i], twin[i])
		}
	}
}

func TestSpreadAgreesWithItsPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		nulls, share := make([]bool, 1+random.IntN(100)), random.Float64()
		for i := range nulls {
			nulls[i] = random.Float64() < share
		}
		nulls[random.IntN(len(nulls))] = true
		checkSpread[int16](t, nulls)
		checkSpread[int32](t, nulls)
		checkSpread[int64](t, nulls)
	}
}
