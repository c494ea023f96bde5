package keyfilter

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/vectortest"
)

func passing(t *testing.T, f *Filter, v *vector.Vector) []int32 {
	t.Helper()
	rows, err := NewSelector(f).Select(&vector.Batch{Rows: v.Len(), Columns: []*vector.Vector{v}})
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestFiltersPassEveryKeyAndFewOthers(t *testing.T) {
	others, needless := 0, 0
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		typ := vectortest.Types[r.IntN(len(vectortest.Types))]
		var parts []*Filter
		keys := map[string]bool{}
		shares := 1 + r.IntN(3)
		for range shares {
			values := vectortest.Values(r, typ, r.IntN(100), 1000)
			parts = append(parts, Build(vector.Of(typ, values...), shares))
			for _, v := range values {
				keys[vectortest.Key(typ, v)] = !v.Null
			}
		}
		probes := vectortest.Values(r, typ, 500, 1000)
		passed := passing(t, Merge(parts), vectortest.Vector(r, typ, probes))
		for i, v := range probes {
			_, passes := slices.BinarySearch(passed, int32(i))
			if isKey := keys[vectortest.Key(typ, v)]; isKey && !passes {
				t.Fatalf("seed %d: the %s key %v was dropped", seed, typ, v)
			} else if !isKey {
				others, needless = others+1, needless+vector.Bit(passes)
			}
		}
	}
	if needless*20 > others {
		t.Errorf("%d of %d other values passed", needless, others)
	}
}

func TestKeysAtTheEndsOfTheIntegers(t *testing.T) {
	ends := vector.Of(types.Int8, types.IntValue(math.MinInt64), types.IntValue(0), types.IntValue(math.MaxInt64))
	for row := range int32(3) {
		if got := passing(t, Build(vector.Of(types.Int8, ends.Value(int(row))), 1), ends); !slices.Equal(got, []int32{row}) {
			t.Errorf("the filter of row %d passes %v", row, got)
		}
	}
}

func TestManySharesMergeIntoOneSelectiveFilter(t *testing.T) {
	const shares, probes = 50, 2000
	r := rand.New(rand.NewPCG(1, 0))
	random := func(n int) *vector.Vector {
		values := make([]types.Value, n)
		for i := range values {
			values[i] = types.IntValue(r.Int64())
		}
		return vector.Of(types.Int8, values...)
	}
	var keys []*vector.Vector
	var parts []*Filter
	for i := range shares {
		keys = append(keys, random(2+i*i/2))
		parts = append(parts, Build(keys[i], shares))
	}
	merged := Merge(parts)
	if len(merged.Parts) != 1 {
		t.Errorf("the filter has %d parts", len(merged.Parts))
	}
	for i, v := range keys {
		if got := len(passing(t, merged, v)); got != v.Len() {
			t.Errorf("%d of the %d keys of share %d pass", got, v.Len(), i)
		}
	}
	if needless := len(passing(t, merged, random(probes))); needless > probes/50 {
		t.Errorf("%d of %d other values pass", needless, probes)
	}
}

func TestAFilterListsAllItsKeysOrNone(t *testing.T) {
	of := func(count int) *Filter {
		values := []types.Value{types.Null}
		for i := range count {
			values = append(values, types.IntValue(int64(i)))
		}
		return Build(vector.Of(types.Int8, values...), 2)
	}
	for _, c := range []struct{ first, second, want int }{
		{3, 4, 7},
		{3, 0, 3},
		{3, maxFew + 1, 0},
		{maxFew - 1, 2, 0},
	} {
		if got := Merge([]*Filter{of(c.first), of(c.second)}).Few; len(got) != c.want {
			t.Errorf("filters of %d and %d keys list %v", c.first, c.second, got)
		}
	}
}
