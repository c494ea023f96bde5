package aggregate

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run computes an aggregate from the partial results of pieces of so many rows.
func run(t *testing.T, f *function.Func, groupCount int, groups []int32, piece int, args ...*vector.Vector) *vector.Vector {
	t.Helper()
	c := &function.Call{Context: context.Background(), Memory: memory.NewPool(1 << 30).Open(), Result: f.Result}
	defer c.Memory.Close()
	for _, arg := range args {
		c.Args = append(c.Args, arg.Type)
	}
	if f.Resolve != nil {
		var err error
		_, c.Result, err = f.Resolve(c.Args)
		must(t, err)
	}
	input := &vector.Batch{Rows: len(groups), Columns: args}
	batch, states := input.Like(), vector.NewBatch(f.Aggregate.State(c.Args))
	partial, final := f.Aggregate.New(c).(function.Merger), f.Aggregate.New(c).(function.Merger)
	must(t, final.Grow(groupCount))
	for start := 0; start < len(groups); start += piece {
		partial.Clear()
		must(t, partial.Grow(groupCount))
		for from, end := start, min(start+piece, len(groups)); from < end; from += batch.Rows {
			batch.Slice(input, from, min(from+vector.BatchSize, end))
			must(t, partial.Update(groups[from:][:batch.Rows], batch.Columns))
		}
		states.Reset(groupCount)
		must(t, partial.State(0, states.Columns))
		must(t, final.Merge(vector.AllRows(groupCount), states.Columns))
	}
	out := vector.New(c.Result)
	out.Reset(groupCount)
	must(t, final.Result(0, out))
	return out
}

func overload(name string, first types.Type) *function.Func {
	funcs := Funcs()
	return funcs[slices.IndexFunc(funcs, func(f *function.Func) bool {
		return f.Name == name && len(f.Args) > 0 && (f.Args[0].Kind == first.Kind || f.Args[0].Polymorphic() && !f.Args[0].IsArray())
	})]
}

// randomColumn has values that fill their type, and NULLs in its later rows.
func randomColumn(random *rand.Rand, t types.Type, rows int) *vector.Vector {
	v := vector.New(t)
	v.Reset(rows)
	for i := range rows {
		n := int64(random.Uint64())
		switch {
		case t.IsFixed():
			v.SetDecimal(i, decimal.New(decimal.Pow10(int(t.Digits)).Sub(types.Int128Of(1+n&0xFF)).Mul(types.Int128Of(n>>63|1)), int(t.Scale)))
		case t.Kind == types.KindNumeric:
			v.SetDecimal(i, decimal.FromInt64(n).Shift(random.IntN(50)-25))
		case t.Kind == types.KindText:
			v.SetString(i, strconv.FormatInt(n>>random.IntN(64), 3))
		case t.Layout() == types.LayoutFloat64:
			v.Set(i, types.FloatValue(float64(n>>44)))
		case t.Kind == types.KindBool:
			v.Set(i, types.BoolValue(n&0xFF != 0))
		default:
			v.Set(i, types.IntValue(n>>(64-8*t.Length())))
		}
		if i > rows*3/4 && random.IntN(4) == 0 {
			v.MakeNulls()[i] = true
		}
	}
	return v
}

func randomGroups(random *rand.Rand, groupCount, rows int) []int32 {
	groups := make([]int32, rows)
	for i := range groups {
		groups[i] = random.Int32N(int32(max(groupCount-groupCount/8, 1))) // so that some stay empty
	}
	return groups
}

func text(v *vector.Vector, i int) string {
	if v.IsNull(i) {
		return "NULL"
	}
	return types.Format(v.Type, v.Value(i), &types.Settings{})
}

func TestExactAggregatesMatchTheirDefinitions(t *testing.T) {
	const rows = 3*vector.BatchSize - 1
	random := rand.New(rand.NewPCG(1, 2))
	for _, form := range []types.Type{types.Int4, types.Int8, types.Fixed(16, 2), types.Fixed(18, 0), types.Fixed(19, 1), types.Fixed(38, 5), types.Numeric} {
		for _, groupCount := range []int{1, 5, 200} {
			v, groups := randomColumn(random, form, rows), randomGroups(random, groupCount, rows)
			members := make([][]decimal.Decimal, groupCount)
			for i, g := range groups {
				if !v.IsNull(i) {
					members[g] = append(members[g], types.DecimalOf(form, v.Value(i)))
				}
			}
			for _, name := range []string{"count", "sum", "avg", "min", "max"} {
				for _, piece := range []int{rows, 700} {
					out := run(t, overload(name, form), groupCount, groups, piece, v)
					for g, values := range members {
						if got, want := text(out, g), define(name, values); got != want {
							t.Fatalf("%s of %#v, group %d of %d: got %s, want %s", name, form, g, groupCount, got, want)
						}
					}
				}
			}
		}
	}
}

func define(name string, values []decimal.Decimal) string {
	var result decimal.Decimal
	for _, d := range values {
		result = result.Add(d)
	}
	switch {
	case name == "count":
		return strconv.Itoa(len(values))
	case len(values) == 0:
		return "NULL"
	case name == "avg":
		result, _ = result.Div(decimal.FromInt64(int64(len(values))))
	case name == "min":
		result = slices.MinFunc(values, decimal.Decimal.Compare)
	case name == "max":
		result = slices.MaxFunc(values, decimal.Decimal.Compare)
	}
	return result.String()
}

func TestSplittingTheWorkChangesNothing(t *testing.T) {
	const rows, groupCount = 3000, 9
	random := rand.New(rand.NewPCG(3, 4))
	groups := randomGroups(random, groupCount, rows)
	supported := []types.Kind{types.KindBool, types.KindInt2, types.KindInt4, types.KindInt8, types.KindNumeric, types.KindFloat8, types.KindText}
	for _, f := range Funcs() {
		var args []*vector.Vector
		for _, param := range f.Args {
			if param.Polymorphic() && !param.IsArray() {
				param = types.Text
			}
			if slices.ContainsFunc(supported, param.Is) {
				args = append(args, randomColumn(random, param, rows))
			}
		}
		if f.Aggregate == nil || f.Aggregate.State == nil || len(args) < len(f.Args) || f.Name == "total of sums" {
			continue
		}
		if f.Name == "approx_percentile" {
			args[1].Fill(types.FloatValue(0.3), rows)
		}
		whole, split := run(t, f, groupCount, groups, rows, args...), run(t, f, groupCount, groups, 13, args...)
		for g := range groupCount {
			a, b := whole.Value(g), split.Value(g)
			near := f.Result.Kind == types.KindFloat8 && a.Null == b.Null && math.Abs(a.Float()-b.Float()) <= 1e-9*math.Abs(a.Float())
			if !near && text(whole, g) != text(split, g) {
				t.Errorf("%s, group %d: %s whole, but %s split", f.Signature(), g, text(whole, g), text(split, g))
			}
		}
	}
}

func TestApproximationsKeepTheirBounds(t *testing.T) {
	for _, n := range []int{1, 512, 513, 5000, 50_000, 200_000} {
		values, fraction := vector.New(types.Float8), vector.New(types.Float8)
		values.Reset(n)
		for i := range n {
			values.Float64s()[i] = float64(n - i)
		}
		fraction.Fill(types.FloatValue(0.9), n)
		groups := make([]int32, n)
		count := run(t, approxCountDistinct(), 1, groups, n/3+1, values).Int64s()[0]
		if n <= maxExactHashes && count != int64(n) || math.Abs(float64(count)/float64(n)-1) > 0.025 {
			t.Errorf("%d distinct values counted as %d", n, count)
		}
		got, want := run(t, approxPercentile(), 1, groups, n/3+1, values, fraction).Float64s()[0], math.Ceil(0.9*float64(n))
		if math.Abs(got/want-1) > 0.001 {
			t.Errorf("the 90th percentile of 1 to %d = %v", n, got)
		}
	}
}

func TestMiddleAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for n := 1; n < 300; n++ {
		values := randomGroups(random, 1+random.IntN(2*n), n)
		sorted := slices.Sorted(slices.Values(values))
		if low, high := middle(values, cmp.Compare); low != sorted[(n-1)/2] || high != sorted[n/2] {
			t.Fatalf("the middle of %v = %d, %d", sorted, low, high)
		}
	}
}
