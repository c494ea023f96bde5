package vector_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/internal/vector/vectortest"
)

func randomRows(r *rand.Rand, below int) []int32 {
	rows := make([]int32, r.IntN(100))
	for i := range rows {
		rows[i] = r.Int32N(int32(below))
	}
	return rows
}

func TestStoreKeepsCopiesOfItsRows(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		typ, pool := vectortest.Types[r.IntN(len(vectortest.Types))], memory.NewPool(math.MaxInt64)
		store := vector.NewStore(pool.Open(), []types.Type{typ})
		var want []types.Value
		for range 1 + r.IntN(6) {
			values := vectortest.Values(r, typ, 1+r.IntN(300), 50)
			b := &vector.Batch{Rows: len(values), Columns: []*vector.Vector{vectortest.Vector(r, typ, values)}}
			part, rows := store.Sibling(), randomRows(r, len(values))
			if part.Append(b) != nil || part.AppendRows(b, rows) != nil || store.Absorb(part) != nil {
				t.Fatal("out of memory")
			}
			want = append(want, values...)
			for _, row := range rows {
				want = append(want, values[row])
			}
			b.Columns[0].Fill(types.Null, len(values))
		}
		if got := vectortest.Read(store.Columns[0]); !slices.Equal(got, want) {
			t.Fatalf("seed %d, %s: got %v, want %v", seed, typ, got, want)
		}
		if store.Free(); pool.Used() != 0 {
			t.Fatalf("seed %d: %d bytes are left", seed, pool.Used())
		}
	}
}

func TestScatterUndoesGather(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		typ := vectortest.Types[r.IntN(len(vectortest.Types))]
		values := vectortest.Values(r, typ, 1+r.IntN(300), 50)
		var order []int32
		for _, row := range r.Perm(len(values)) {
			order = append(order, int32(row))
		}
		shuffled, restored := vector.New(typ), vector.New(typ)
		shuffled.Gather(vectortest.Vector(r, typ, values), order)
		restored.Reset(len(values))
		restored.Scatter(shuffled, order)
		if got := vectortest.Read(restored); !slices.Equal(got, values) {
			t.Fatalf("seed %d, %s: got %v, want %v", seed, typ, got, values)
		}
	}
}

func TestViewsCompareAsTheirBytes(t *testing.T) {
	texts := []string{"", "\x00", "a", "a\x00", "abcd", "abcde", "abcdefghijkl", "abcdefghijklm", "abcdefghijkln", "abce", "\xff"}
	v := vector.New(types.Text)
	v.Reset(len(texts))
	for i, text := range texts {
		v.SetString(i, text)
	}
	for i := range texts {
		for j := range texts {
			a, b := &v.Views()[i], &v.Views()[j]
			order, equal := vector.CompareViews(a, v.Buffers, b, v.Buffers), vector.EqualViews(a, v.Buffers, b, v.Buffers)
			if (order < 0) != (i < j) || (order == 0) != (i == j) || equal != (i == j) {
				t.Errorf("%q against %q: order %d, equal %t", texts[i], texts[j], order, equal)
			}
		}
	}
}
