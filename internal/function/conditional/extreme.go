package conditional

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// extreme returns the function that keeps the argument that compares to the others with the given sign.
func extreme(name string, sign int, doc string) *function.Func {
	row := func(c *function.Call, args []types.Value) (types.Value, error) { //nolint:unparam // It is a RowFunc.
		best := types.Null
		for _, v := range args {
			if !v.Null && (best.Null || compare(c.Result, v, best)*sign > 0) {
				best = v
			}
		}
		return best, nil
	}
	return &function.Func{
		Name: name, Args: []types.Type{types.AnyCompatible}, Variadic: true, Result: types.AnyCompatible,
		CalledOnNull: true, Infallible: true, Doc: doc,
		Compile: func(c *function.Call) (function.Kernel, error) {
			switch c.Result.Layout() {
			case types.LayoutInt32:
				return extremeIntegers[int32](sign), nil
			case types.LayoutInt64:
				return extremeIntegers[int64](sign), nil
			}
			return function.RowKernel(c, row), nil
		},
	}
}

// compare is [types.Compare], which would make keys of numerics.
func compare(t types.Type, a, b types.Value) int {
	if t.Is(types.KindNumeric) {
		return types.DecimalOf(t, a).Compare(types.DecimalOf(t, b))
	}
	return types.Compare(t, a, b)
}

func extremeIntegers[T int32 | int64](sign int) function.Kernel {
	// Inverting the bits turns the order round, so one loop finds either extreme.
	flip := T(sign >> 1)
	return func(args []*vector.Vector, out *vector.Vector) error {
		best := vector.Values[T](out)
		copy(best, vector.Values[T](args[0]))
		if args[0].Nulls != nil {
			copy(out.MakeNulls(), args[0].Nulls)
		}
		for _, arg := range args[1:] {
			for i, n := range vector.Values[T](arg)[:len(best)] {
				switch {
				case arg.IsNull(i):
				case out.IsNull(i):
					best[i], out.Nulls[i] = n, false
				default:
					best[i] = max(best[i]^flip, n^flip) ^ flip
				}
			}
		}
		return nil
	}
}
