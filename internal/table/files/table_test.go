package files

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/dfd-sql/dfd/internal/plan"
	tables "github.com/dfd-sql/dfd/internal/table"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func TestSplitsHoldEachRowOnce(t *testing.T) {
	for _, sizes := range [][]int{{1}, {5}, {3, 1, 20}, {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2}, {5000, 10}} {
		f, total := newFolder(t), 0
		for i, n := range sizes {
			f.write(fmt.Sprintf("%02d.parquet", i), series("n", n, from(total)))
			total += n
		}
		table := f.open("")
		for _, atLeast := range []int{0, 2, 8} {
			splits := f.splits(table, plan.SplitRequest{AtLeast: atLeast})
			if atLeast == 0 && len(splits) != 1 || len(splits) < min(atLeast, total) {
				t.Errorf("%v: %d splits for at least %d", sizes, len(splits), atLeast)
			}
			for i, split := range splits {
				var wire bytes.Buffer
				splits[i] = new(tables.Split)
				f.check(gob.NewEncoder(&wire).Encode(split))
				f.check(gob.NewDecoder(&wire).Decode(splits[i]))
			}
			if rows, err := f.scan(table, splits, nil, 1); err != nil || !slices.Equal(rows, series("n", total, from(0)).texts) {
				t.Errorf("%v, at least %d: got %d rows, %v", sizes, atLeast, len(rows), err)
			}
		}
	}
}

func TestBoundsPruneWhenSplittingAndWhenOpening(t *testing.T) {
	f := newFolder(t)
	f.write("a.parquet", col("n", types.Int4, "1", "2"))
	f.write("b.parquet", col("n", types.Int8, "10", "20"))
	f.write("c.parquet", col("n", types.Int8, "NULL"))
	table, n := f.open(""), types.IntValue[int]
	for _, c := range []struct {
		bound plan.Bound
		want  []string
	}{
		{plan.Bound{Min: n(2), Max: n(9)}, []string{"1", "2"}},
		{plan.Bound{Min: n(3), Max: n(1 << 40)}, []string{"10", "20"}},
		{plan.Bound{Min: types.Null, Max: types.Null, Values: []types.Value{n(5), n(1<<32 + 1)}}, nil},
		{plan.Bound{Min: types.Null, Max: n(1 << 32)}, []string{"1", "2", "10", "20"}},
	} {
		bounds := []plan.Bound{c.bound}
		early, err := f.scan(table, f.splits(table, within(c.bound)), nil, 1)
		f.check(err)
		late, err := f.scan(table, f.splits(table, plan.SplitRequest{}), bounds, 1)
		if err != nil || !slices.Equal(early, c.want) || !slices.Equal(late, c.want) {
			t.Errorf("%v: got %v and %v, %v", c.bound, early, late, err)
		}
	}
}

func TestNumericsAreNarrowed(t *testing.T) {
	f := newFolder(t)
	f.write("a.parquet", col("d", numeric(38, 2), "-123.45", "NULL"))
	f.write("b.parquet", col("d", numeric(38, 2), "0.01"))
	table := f.open("", types.Field{Name: "d", Type: numeric(38, 2).Dynamic()})
	f.expect(table, "d numeric(38,2)", "-123.45", "NULL", "0.01")
	if digits := table.Fields()[0].Type.Digits; digits != 5 {
		t.Errorf("%d digits", digits)
	}
	f.write("c.parquet", col("d", numeric(38, 2).Dynamic(), "NaN"))
	f.expect(f.open("", types.Field{Name: "d", Type: numeric(38, 2)}), "d numeric(38,2)", "-123.45", "NULL", "0.01", "NaN")
}

func TestStats(t *testing.T) {
	const rows = 10_000
	f, random := newFolder(t), rand.New(rand.NewPCG(1, 1))
	for i := range 3 {
		id := from(i * rows)
		f.write(fmt.Sprint(i, ".parquet"), series("id", rows, id),
			series("runs", rows, func(i int) int { return id(i) / 4 * 32 }),
			series("few", rows, func(int) int { return 1000 * random.IntN(20) }),
			series("many", rows, func(int) int { return 1000 * random.IntN(3000) }))
	}
	table := f.open("")
	ids := table.Stats(t.Context(), 0)
	if !ids.NotNull || !ids.HasRange || ids.Min.N != 0 || ids.Max.N != 3*rows-1 || ids.Sample.Len() != vector.BatchSize {
		t.Errorf("got %+v", ids)
	}
	for i, run := range table.Stats(t.Context(), 1).Sample.Int64s() {
		if id := ids.Sample.Int64s()[i]; run != id/4*32 || id < int64(i-1)*3*rows/vector.BatchSize {
			t.Fatalf("sampled row %d has id %d and %d", i, id, run)
		}
	}
	for field, want := range []float64{3 * rows, 3 * rows / 4, 20, 3000} {
		if got := table.Stats(t.Context(), field).Distinct; got < want*0.7 || got > want*1.4 {
			t.Errorf("field %d has %v distinct values, want about %v", field, got, want)
		}
	}
	f.write("3.parquet", series("other", 1, from(0)))
	if f.open("").Stats(t.Context(), 0).NotNull {
		t.Error("a column that a file lacks is promised not to be NULL")
	}
}
