package number

import (
	"context"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// apply runs f on one row, as the evaluator would. If null is set, the row is
// marked NULL but its slots keep their values.
func apply(f *function.Func, result types.Type, null bool, args ...*vector.Vector) (*vector.Vector, error) {
	c := &function.Call{Context: context.Background(), Result: result}
	for _, arg := range args {
		c.Args = append(c.Args, arg.Type)
	}
	kernel, err := f.Kernel(c)
	if err != nil {
		return nil, err
	}
	out := vector.New(result)
	out.Reset(1)
	if null {
		out.MakeNulls()[0] = true
	}
	return out, kernel(args, out)
}

// operate applies a binary operator, with the conversions that its Resolve asks for.
func operate(table *function.Table, name string, null bool, args ...*vector.Vector) (_ *vector.Vector, err error) {
	f := table.Named(name)[slices.IndexFunc(table.Named(name), func(f *function.Func) bool {
		return slices.EqualFunc(f.Args, args, func(t types.Type, v *vector.Vector) bool { return t.Kind == v.Type.Kind })
	})]
	params, result := f.Args, f.Result
	if f.Resolve != nil {
		if params, result, err = f.Resolve([]types.Type{args[0].Type, args[1].Type}); err != nil {
			return nil, err
		}
	}
	for i, arg := range args {
		if cast, _ := table.Cast(arg.Type, params[i]); !arg.Type.Interchangeable(params[i]) {
			if args[i], err = apply(cast.Func, params[i], false, arg); err != nil {
				return nil, err
			}
		}
	}
	return apply(f, result, null, args...)
}

func TestIntegerLoopsAreExactOrFail(t *testing.T) {
	table := function.NewTable(Funcs(), Casts())
	var edges []*vector.Vector
	for _, width := range integerTypes() {
		least, greatest := types.IntegerRange(width)
		for _, n := range []int64{least, least + 1, least / 2, -2, -1, 0, 1, 2, greatest/2 + 1, greatest} {
			edges = append(edges, vector.Of(width, types.IntValue(n)))
		}
	}
	for name, exact := range map[string]func(a, b decimal.Decimal) (decimal.Decimal, error){
		"+": exactly(decimal.Decimal.Add),
		"-": exactly(decimal.Decimal.Sub),
		"*": exactly(decimal.Decimal.Mul),
		"/": decimal.Decimal.DivTrunc,
	} {
		for _, a := range edges {
			for _, b := range edges {
				out, err := operate(table, name, false, a, b)
				d, wantErr := exact(decimal.FromInt64(a.Value(0).N), decimal.FromInt64(b.Value(0).N))
				var want types.Value
				if wantErr == nil {
					want, wantErr = types.Parse(out.Type, d.String(), nil)
				}
				if pgerror.CodeOf(err) != pgerror.CodeOf(wantErr) || err == nil && out.Value(0) != want {
					t.Errorf("%d %s %d = %v, %v; want %v, %v", a.Value(0).N, name, b.Value(0).N, out.Value(0).N, err, want.N, wantErr)
				}
				if _, err := operate(table, name, true, a, b); err != nil {
					t.Errorf("%s failed on a NULL: %v", name, err)
				}
			}
		}
	}
}

func TestFixedResultsHoldTheirValues(t *testing.T) {
	table := function.NewTable(Funcs(), Casts())
	fixed := rapid.Custom(func(t *rapid.T) *vector.Vector {
		digits := rapid.SampledFrom([]int{1, 9, 10, 17, 18, 19, 20, 37, 38}).Draw(t, "digits")
		form := types.Fixed(digits, rapid.IntRange(0, digits).Draw(t, "scale"))
		largest, _ := decimal.Parse(rapid.SampledFrom([]string{"", "-"}).Draw(t, "sign") + strings.Repeat("9", digits))
		value, _ := types.NumericValue(form, largest.Shift(-int(form.Scale)))
		return vector.Of(form, value)
	})
	rapid.Check(t, func(t *rapid.T) {
		a, b := fixed.Draw(t, "a"), fixed.Draw(t, "b")
		x, y := a.Decimal(0), b.Decimal(0)
		for name, want := range map[string]decimal.Decimal{"+": x.Add(y), "-": x.Sub(y), "*": x.Mul(y)} {
			out, err := operate(table, name, false, a, b)
			if err == nil {
				_, err = types.FitNumeric(out.Type, want)
			}
			if err != nil || out.Decimal(0).String() != want.String() {
				t.Fatalf("%s %s %s = %s, %v; want %s", x, name, y, out.Decimal(0), err, want)
			}
		}
	})
}
