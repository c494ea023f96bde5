package number

import (
	"math/rand/v2"
	"testing"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// A batch with a number of 30 digits in it goes through package decimal.
func TestScaledLoopsAgreeWithPackageDecimal(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	table := function.NewTable(Funcs(), Casts())
	huge := decimal.New(decimal.Pow10(29), 0)
	draw := func() decimal.Decimal {
		return decimal.New(decimal.Int128Of(int64(r.Uint64())>>r.IntN(64)*[]int64{1, 5}[r.IntN(2)]), r.IntN(8))
	}
	// outcome returns the first row's result. If careful is set, a second row is too long for the loops.
	outcome := func(f *function.Func, result types.Type, careful bool, args ...types.Value) string {
		c := &function.Call{Context: t.Context(), Args: f.Args, Result: result}
		out := vector.New(result)
		out.Reset(1)
		var columns []*vector.Vector
		for i, arg := range args {
			columns = append(columns, vector.New(f.Args[i]))
			columns[i].Fill(arg, 2)
		}
		if careful {
			// The loops read a row that only the output marks as NULL.
			columns[0].Set(1, types.DecimalValue(huge))
			out.Reset(2)
			out.MakeNulls()[1] = true
		} else {
			for _, column := range columns {
				column.Truncate(1)
			}
		}
		kernel, _ := f.Kernel(c)
		if err := kernel(columns, out); err != nil {
			return string(pgerror.CodeOf(err))
		}
		return types.Format(result, out.Value(0), nil)
	}
	for range 500 {
		a := types.DecimalValue(draw())
		check := func(f *function.Func, result types.Type, args ...types.Value) {
			if got, want := outcome(f, result, false, args...), outcome(f, result, true, args...); got != want {
				t.Fatalf("%s of %s and %v as %v is %s, want %s",
					f.Name, decimal.Decode(a.S), args[1:], result, got, want)
			}
		}
		for _, name := range []string{"/", "%", "round", "trunc", "floor", "ceil"} {
			for _, f := range table.Named(name) {
				switch {
				case f.Args[0] != types.Numeric:
				case len(f.Args) == 1:
					check(f, types.Numeric, a)
				case f.Args[1] == types.Int4:
					check(f, types.Numeric, a, types.IntValue(r.IntN(12)-2))
				default:
					check(f, types.Numeric, a, types.DecimalValue(draw()))
				}
			}
		}
		typmod, _ := types.NumericTypmod(1+r.IntN(24), r.IntN(8)-1)
		for _, to := range []types.Type{
			types.Int2, types.Int4, types.Int8, types.Float8,
			types.NumericFor(typmod), types.Numeric.WithTypmod(typmod),
		} {
			cast, _ := table.Cast(types.Numeric, to)
			check(cast.Func, to, a)
		}
	}
}
