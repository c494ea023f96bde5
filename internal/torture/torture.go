// Package torture lets one test serve as a quick check and as a long one.
//
// "make test" runs every test with its quick size and a fixed seed. "make
// torture" runs those whose names start with TestTorture, with their full sizes
// and the seed in the variable TORTURE_SEED. docs/reliability.md lists them.
package torture

import (
	"os"
	"strconv"
	"testing"
)

const seedVariable = "TORTURE_SEED"

// Size returns full under "make torture", and otherwise quick.
func Size[T any](quick, full T) T {
	if os.Getenv(seedVariable) != "" {
		return full
	}
	return quick
}

// Seed returns what a test seeds its random choices with, and logs it.
func Seed(t testing.TB) uint64 {
	t.Helper()
	seed, err := strconv.ParseUint(Size("1", os.Getenv(seedVariable)), 10, 64)
	if err != nil {
		t.Fatalf("%s: %v", seedVariable, err)
	}
	t.Logf("seed %d", seed)
	return seed
}
