package managed

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/source"
)

func where(op source.Op, field int, values ...types.Value) plan.SplitRequest {
	return plan.SplitRequest{Where: plan.Condition{Op: op, Field: field, Values: values}}
}

func money(precision int) types.Type {
	typmod, _ := types.NumericTypmod(precision, 2)
	return types.NumericFor(typmod)
}

func TestPlanningOverManyFilesOpensNone(t *testing.T) {
	const files, rows = 10_000, 100
	f := newFixture(t, types.Int8, money(15), types.Text)
	kinds := slices.Repeat([]types.Value{types.TextValue("in"), types.TextValue("out")}, rows/2)
	first := f.segment(true, integers(0, rows), integers(0, rows), kinds)
	data := Data{}.Append(first)
	// The other files do not exist, so only their statistics can be read.
	for i := int64(1); i < files; i++ {
		s := *first
		s.File, s.Stats = fmt.Sprint(i, ".parquet"), slices.Clone(first.Stats)
		s.Stats[0].Min, s.Stats[0].Max = types.IntValue(i*rows), types.IntValue(i*rows+rows-1)
		data = data.Append(&s)
	}
	f.store.opens.Store(0)

	table := f.open(data)
	ids, kindStats := table.Stats(t.Context(), 0), table.Stats(t.Context(), 2)
	if !ids.NotNull || ids.Max.N != files*rows-1 || ids.Distinct != files*rows || kindStats.Distinct != 2 {
		t.Errorf("got the statistics %+v and %+v", ids, kindStats)
	}
	if digits := table.Fields()[1].Type.Digits; digits != 2 {
		t.Errorf("the prices have %d digits", digits)
	}
	var listed int64
	for batch, err := range table.Splits(t.Context(), plan.SplitRequest{}) {
		f.check(err)
		for _, split := range batch.Splits {
			listed += split.Rows()
		}
	}
	if opens := f.store.opens.Load(); opens != 0 || listed != files*rows {
		t.Errorf("%d files were opened to list %d rows", opens, listed)
	}
	if got := f.scan(table, where(source.Eq, 0, types.IntValue(42))); len(got) != rows || f.store.opens.Load() != 1 {
		t.Errorf("a lookup read %d rows and opened %d files", len(got), f.store.opens.Load())
	}
}

func TestSegmentsWithoutStatisticsArePrunedAndNarrowed(t *testing.T) {
	f := newFixture(t, types.Int8, money(15))
	var data Data
	for i := range 3 {
		s := f.segment(true, integers(10*i, 10), integers(1000*i, 10))
		s.Stats = nil
		data = data.Append(s)
	}
	table := f.open(data)
	if stats := table.Stats(t.Context(), 0); !stats.NotNull || stats.Distinct != 30 || table.Fields()[1].Type.Digits != 4 {
		t.Errorf("got %+v, and the fields %v", stats, table.Fields())
	}
	if got := f.scan(table, where(source.Gt, 0, types.IntValue(19))); len(got) != 10 || got[0][0].N != 20 {
		t.Errorf("got %v", got)
	}
}

func TestColumnsAreMatchedByID(t *testing.T) {
	f := newFixture(t, types.Int8, types.Int8)
	old := f.segment(true, integers(1, 1), integers(2, 1))
	withoutStats := *old
	withoutStats.Stats = nil
	data := Data{}.Append(old).Append(&withoutStats).Append(f.segment(false, integers(1, 1), integers(2, 1)))
	f.columns = []Column{
		{ID: 2, Name: "a", Type: types.Int8, Missing: types.Null},
		{ID: 3, Name: "b", Type: money(5), Missing: types.IntValue(150)},
	}
	rows := f.scan(f.open(data), where(source.Eq, 1, types.IntValue(150)))
	for i, row := range rows {
		if want := []types.Value{types.IntValue(2), types.IntValue(150), types.IntValue(i)}; !slices.Equal(row, want) {
			t.Errorf("got %v, want %v", row, want)
		}
	}
	if len(rows) != 3 {
		t.Errorf("got %d rows", len(rows))
	}
}

// Whatever a file holds, the statistics in the log must not rule out its own values.
func TestStoredStatisticsAdmitEveryValue(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"", "a", "\x7f", "é", "😀", strings.Repeat("a", 63), strings.Repeat("é", 32)})
	texts := rapid.Map(rapid.SliceOfN(pieces, 0, 4), func(p []string) types.Value {
		return types.TextValue(strings.Join(p, ""))
	})
	special := rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0, 1.5})
	generators := []*rapid.Generator[types.Value]{
		texts, texts, rapid.Map(special, types.FloatValue), rapid.Map(rapid.Int64(), types.IntValue[int64]),
	}
	columnTypes := []types.Type{types.Text, types.Bytea, types.Float8, types.Int8}
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.IntRange(0, len(generators)-1).Draw(t, "kind")
		values := rapid.SliceOfN(rapid.OneOf(generators[kind], rapid.Just(types.Null)), 1, 4).Draw(t, "values")
		f := newFixture(t, columnTypes[kind])
		table := f.open(Data{}.Append(f.segment(true, values)))
		for _, v := range values {
			requests := []plan.SplitRequest{where(source.IsNull, 0)}
			if !v.Null {
				requests = []plan.SplitRequest{where(source.Eq, 0, v), where(source.Ge, 0, v), where(source.Le, 0, v)}
			}
			for _, req := range requests {
				if batch, err := plan.FirstBatch(table.Splits(t.Context(), req)); len(batch.Splits) == 0 {
					t.Fatalf("%+v ruled the file out: %v", req.Where, err)
				}
			}
		}
	})
}

// A table must hold the rows of a plain list, in its order, through any history.
func TestRowsSurviveDeletesAndCompaction(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, types.Int8)
		var data Data
		var want []types.Value
		written := 0
		t.Repeat(map[string]func(*rapid.T){
			"append": func(t *rapid.T) {
				values := integers(written, rapid.IntRange(1, 20).Draw(t, "rows"))
				data = data.Append(f.segment(rapid.Bool().Draw(t, "inFile"), values))
				want, written = append(want, values...), written+len(values)
			},
			"delete": func(t *rapid.T) {
				step := int64(rapid.IntRange(2, 5).Draw(t, "step"))
				locators := roaring64.New()
				for _, row := range f.scan(f.open(data), plan.SplitRequest{}) {
					if row[0].N%step == 0 {
						locators.Add(uint64(row[1].N))
					}
				}
				var err error
				data, err = data.Delete(data.Identify(locators))
				f.check(err)
				want = slices.DeleteFunc(want, func(v types.Value) bool { return v.N%step == 0 })
			},
			"compact": func(t *rapid.T) {
				if data.Rows() == 0 {
					t.Skip()
				}
				account := memory.NewPool(1 << 30).Open()
				defer account.Close()
				target := f.target()
				target.Columns = append(slices.Clip(f.columns), OriginColumn)
				merged, err := Compaction{Files: f.where, Part: data, Target: target, Memory: account}.Run(t.Context())
				f.check(err)
				data, _ = data.Replace(merged)
			},
			"": func(t *rapid.T) {
				var got []types.Value
				for _, row := range f.scan(f.open(data), plan.SplitRequest{AtLeast: rapid.IntRange(0, 4).Draw(t, "splits")}) {
					got = append(got, row[0])
				}
				if !slices.Equal(got, want) {
					t.Fatalf("got %v, want %v", got, want)
				}
			},
		})
	})
}
