package number

import (
	"math"
	"strconv"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Casts returns the conversions among the number types and boolean.
func Casts() []function.Cast {
	var casts []function.Cast
	add := func(context function.CastContext, from, to types.Type, f function.Func) {
		f.Name, f.Args, f.Result = function.CastName, []types.Type{from}, to
		casts = append(casts, function.Cast{Context: context, Func: &f})
	}
	// A conversion is implicit if it goes up this ladder.
	ladder := []types.Type{types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8}
	for i, from := range ladder {
		for j, to := range ladder {
			switch {
			case i > j:
				add(function.Assignment, from, to, function.Func{Compile: compileCast})
			case i < j || from.Kind == types.KindNumeric:
				infallible := from.Kind != types.KindNumeric && to.Kind != types.KindNumeric
				add(function.Implicit, from, to, function.Func{Compile: compileCast, Infallible: infallible})
			}
		}
	}
	total := func(f func(n int64) types.Value) function.Func {
		return function.Func{Infallible: true, Row: func(_ *function.Call, args []types.Value) (types.Value, error) {
			return f(args[0].N), nil
		}}
	}
	unsigned := total(func(n int64) types.Value { return types.IntValue(uint32(n)) })
	signed := total(func(n int64) types.Value { return types.IntValue(int32(n)) })
	add(function.Implicit, types.Int2, types.OID, unsigned)
	add(function.Implicit, types.Int4, types.OID, unsigned)
	add(function.Implicit, types.Int8, types.OID, function.Func{Row: integerToInteger})
	add(function.Assignment, types.OID, types.Int4, signed)
	add(function.Assignment, types.OID, types.Int8, unsigned)
	add(function.Explicit, types.Bool, types.Int4, signed)
	add(function.Explicit, types.Int4, types.Bool, total(func(n int64) types.Value { return types.BoolValue(n != 0) }))
	for _, to := range []types.Type{types.Text, types.Varchar, types.Bpchar} {
		add(function.Assignment, types.Bool, to, function.Func{Row: boolToString, Infallible: to.Kind == types.KindText})
	}
	return casts
}

func boolToString(c *function.Call, args []types.Value) (types.Value, error) {
	s, err := types.FitString(c.Result, strconv.FormatBool(args[0].Bool()), c.Explicit)
	return types.TextValue(s), err
}

func compileCast(c *function.Call) (function.Kernel, error) {
	from, to := c.Args[0], c.Result
	_, exact := types.AsFixed(to)
	switch {
	case exact && function.CastIsLossless(from, to):
		return widenKernel(from, to), nil
	case from.IsInteger():
		return castInteger(c)
	case from.Kind == types.KindNumeric:
		return castNumeric(c), nil
	}
	return castFloat(c)
}

// widenKernel converts among integers and fixed numerics, where the result has room.
func widenKernel(from, to types.Type) function.Kernel {
	factor := decimal.Pow10(int(to.Scale - from.Scale))
	if from.Layout() == to.Layout() && from.Scale == to.Scale {
		return copyArgument
	}
	switch from.Layout() {
	case types.LayoutInt32:
		return widenFrom[int32](to, factor)
	case types.LayoutInt64:
		return widenFrom[int64](to, factor)
	}
	return func(args []*vector.Vector, out *vector.Vector) error {
		a, result := operand[types.Int128, types.Int128](args, out)
		for i, n := range a {
			result[i] = n.Mul(factor)
		}
		return nil
	}
}

func widenFrom[T int32 | int64](to types.Type, factor types.Int128) function.Kernel {
	if to.Layout() == types.LayoutInt64 {
		return func(args []*vector.Vector, out *vector.Vector) error {
			a, result := operand[T, int64](args, out)
			for i, n := range a {
				result[i] = int64(n) * int64(factor.Lo)
			}
			return nil
		}
	}
	return func(args []*vector.Vector, out *vector.Vector) error {
		a, result := operand[T, types.Int128](args, out)
		for i, n := range a {
			result[i] = decimal.Int128Of(int64(n)).Mul(factor)
		}
		return nil
	}
}

func castInteger(c *function.Call) (function.Kernel, error) {
	if c.Args[0].Layout() == types.LayoutInt32 {
		return castIntegerOf[int32](c)
	}
	return castIntegerOf[int64](c)
}

func castIntegerOf[T int32 | int64](c *function.Call) (function.Kernel, error) {
	switch c.Result.Kind {
	case types.KindFloat4:
		return integerToFloat[T, float32], nil
	case types.KindFloat8:
		return integerToFloat[T, float64], nil
	case types.KindNumeric:
		return toNumeric(c, func(v *vector.Vector, i int) decimal.Decimal {
			return decimal.FromInt64(int64(vector.Values[T](v)[i]))
		}), nil
	}
	return optimistic(byWidth(c.Result, narrowInteger[T], nil), integerToInteger)(c)
}

func narrowInteger[T int32 | int64](args []*vector.Vector, out *vector.Vector) bool {
	a, result := operand[T, int32](args, out)
	var lost T
	for i, n := range a {
		lost |= n ^ T(int32(n))
		result[i] = int32(n)
	}
	return lost == 0
}

func integerToInteger(c *function.Call, args []types.Value) (types.Value, error) {
	return integerValue(c.Result, types.Int128Of(args[0].N))
}

func integerToFloat[T int32 | int64, F float32 | float64](args []*vector.Vector, out *vector.Vector) error {
	a, result := operand[T, float64](args, out)
	for i, n := range a {
		result[i] = float64(F(n))
	}
	return nil
}

// toNumeric fits what read finds in each row to the form and modifier of the result.
func toNumeric(c *function.Call, read func(v *vector.Vector, i int) decimal.Decimal) function.Kernel {
	unconstrained := !c.Result.IsFixed() && c.Result.Typmod() < 0
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			d := read(args[0], i)
			if !unconstrained {
				if d, err = types.FitNumeric(c.Result, d); err != nil {
					return err
				}
			}
			out.SetDecimal(i, d)
		}
		return nil
	}
}

func castNumeric(c *function.Call) function.Kernel {
	switch to := c.Result; {
	case to.Kind == types.KindNumeric:
		return fitScaled(to).orElse(toNumeric(c, (*vector.Vector).Decimal))
	case to.Kind == types.KindInt8:
		return fitScaled(to).orElse(numericToInteger[int64])
	case to.IsInteger():
		return fitScaled(to).orElse(numericToInteger[int32])
	case to.Kind == types.KindFloat8:
		return scaledToFloat().orElse(numericToFloat)
	}
	return numericToFloat
}

func numericToInteger[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	least, greatest := types.IntegerRange(out.Type)
	result := vector.Values[T](out)
	for i := range result {
		if out.IsNull(i) {
			continue
		}
		d := args[0].Decimal(i)
		switch n, ok := d.Int64(); {
		case ok && least <= n && n <= greatest:
			result[i] = T(n)
		case d.IsNaN():
			return pgerror.New(pgerror.FeatureNotSupported, "cannot convert NaN to %s", out.Type)
		case d.IsInf():
			return pgerror.New(pgerror.FeatureNotSupported, "cannot convert infinity to %s", out.Type)
		default:
			return errOutOfRange(out.Type)
		}
	}
	return nil
}

func numericToFloat(args []*vector.Vector, out *vector.Vector) error {
	result := out.Float64s()
	for i := range result {
		if out.IsNull(i) {
			continue
		}
		d := args[0].Decimal(i)
		if out.Type.Kind == types.KindFloat4 {
			result[i] = float64(d.Float32())
		} else {
			result[i] = d.Float64()
		}
		if f := result[i]; f == 0 && !d.IsZero() || math.IsInf(f, 0) && d.IsFinite() {
			return pgerror.New(pgerror.NumericValueOutOfRange, "\"%s\" is out of range for type %s", d, out.Type)
		}
	}
	return nil
}

func castFloat(c *function.Call) (function.Kernel, error) {
	switch c.Result.Kind {
	case types.KindFloat8:
		return copyArgument, nil
	case types.KindFloat4:
		narrow := func(args []*vector.Vector, out *vector.Vector) bool {
			return roundToReal(operand[float64, float64](args, out))
		}
		return optimistic(narrow, func(_ *function.Call, args []types.Value) (types.Value, error) {
			f := args[0].Float()
			rounded, err := checkFloat(float64(float32(f)), !math.IsInf(f, 0), f != 0)
			return types.FloatValue(rounded), err
		})(c)
	case types.KindNumeric:
		size := 8 * int(c.Args[0].Length())
		return toNumeric(c, func(v *vector.Vector, i int) decimal.Decimal { return decimal.FromFloat(v.Float64s()[i], size) }), nil
	case types.KindInt8:
		return floatToInteger[int64], nil
	}
	return floatToInteger[int32], nil
}

func floatToInteger[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	least, _ := types.IntegerRange(out.Type)
	a, result := operand[float64, T](args, out)
	for i, f := range a {
		if f = math.RoundToEven(f); f >= float64(least) && f < -float64(least) {
			result[i] = T(f)
		} else if !out.IsNull(i) {
			return errOutOfRange(out.Type)
		}
	}
	return nil
}
