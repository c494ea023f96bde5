package number

import (
	"math"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// floatOperator is one arithmetic operator for both sizes. Computing a real in
// double precision and rounding again gives the same result as rounding once.
type floatOperator struct {
	name string
	loop attempt
	// compute also says whether a zero result can only mean underflow.
	compute func(a, b float64) (result float64, nonzero bool)
}

func floatOperators() []*function.Func {
	floats := []types.Type{types.Float4, types.Float8}
	var funcs []*function.Func
	for _, op := range []floatOperator{
		{"+", addFloat, func(a, b float64) (float64, bool) { return a + b, false }},
		{"-", subFloat, func(a, b float64) (float64, bool) { return a - b, false }},
		{"*", mulFloat, func(a, b float64) (float64, bool) { return a * b, a != 0 && b != 0 }},
		{"/", divFloat, func(a, b float64) (float64, bool) { return a / b, a != 0 && !math.IsInf(b, 0) }},
	} {
		for _, left := range floats {
			for _, right := range floats {
				funcs = append(funcs, op.overload(left, right))
			}
		}
	}
	for _, t := range floats {
		one := []types.Type{t}
		abs := &function.Func{Name: "abs", Args: one, Result: t, Infallible: true, Compile: always(absFloat)}
		funcs = append(funcs, abs, alias("@", abs), identity(t),
			&function.Func{Name: "-", Args: one, Result: t, Infallible: true, Compile: always(negateFloat)})
	}
	return funcs
}

func (op floatOperator) overload(left, right types.Type) *function.Func {
	result, fast := types.Float8, op.loop
	if left.Kind == types.KindFloat4 && right.Kind == types.KindFloat4 {
		result = types.Float4
		fast = func(args []*vector.Vector, out *vector.Vector) bool {
			return op.loop(args, out) && roundToReal(out.Float64s(), out.Float64s())
		}
	}
	return &function.Func{
		Name: op.name, Args: []types.Type{left, right}, Result: result,
		Compile: optimistic(fast, func(_ *function.Call, args []types.Value) (types.Value, error) {
			a, b := args[0].Float(), args[1].Float()
			if op.name == "/" && b == 0 && !math.IsNaN(a) {
				return types.Null, errDivisionByZero()
			}
			f, nonzero := op.compute(a, b)
			if result.Kind == types.KindFloat4 {
				f = float64(float32(f))
			}
			f, err := checkFloat(f, !math.IsInf(a, 0) && !math.IsInf(b, 0), nonzero)
			return types.FloatValue(f), err
		}),
	}
}

// checkFloat fails if f is infinite or zero where the exact result is not.
func checkFloat(f float64, finite, nonzero bool) (float64, error) {
	switch {
	case finite && math.IsInf(f, 0):
		return 0, pgerror.New(pgerror.NumericValueOutOfRange, "value out of range: overflow")
	case nonzero && f == 0:
		return 0, pgerror.New(pgerror.NumericValueOutOfRange, "value out of range: underflow")
	}
	return f, nil
}

// notFinite returns 1 for an infinity or a NaN, and otherwise 0.
func notFinite(f float64) int { return int((math.Float64bits(f)<<1>>53 + 1) >> 11) }

func addFloat(args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[float64, float64](args, out)
	suspect := 0
	for i := range result {
		result[i] = a[i] + b[i]
		suspect |= notFinite(result[i])
	}
	return suspect == 0
}

func subFloat(args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[float64, float64](args, out)
	suspect := 0
	for i := range result {
		result[i] = a[i] - b[i]
		suspect |= notFinite(result[i])
	}
	return suspect == 0
}

func mulFloat(args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[float64, float64](args, out)
	suspect := 0
	for i := range result {
		f := a[i] * b[i]
		suspect |= notFinite(f) | vector.Bit(f == 0)&vector.Bit(a[i] != 0)&vector.Bit(b[i] != 0)
		result[i] = f
	}
	return suspect == 0
}

func divFloat(args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[float64, float64](args, out)
	for i := range result {
		f := a[i] / b[i]
		// The slots of NULLs often hold zero, and must not spoil the batch.
		if notFinite(f)|vector.Bit(f == 0)&vector.Bit(a[i] != 0) != 0 && !out.IsNull(i) {
			return false
		}
		result[i] = f
	}
	return true
}

// roundToReal reports false if any value may have overflowed or underflowed.
func roundToReal(values, out []float64) bool {
	suspect := 0
	for i, f := range values {
		rounded := float64(float32(f))
		suspect |= notFinite(rounded) | vector.Bit(rounded == 0)&vector.Bit(f != 0)
		out[i] = rounded
	}
	return suspect == 0
}

func negateFloat(args []*vector.Vector, out *vector.Vector) error {
	a, result := operand[float64, float64](args, out)
	for i, f := range a {
		result[i] = -f
	}
	return nil
}

func absFloat(args []*vector.Vector, out *vector.Vector) error {
	a, result := operand[float64, float64](args, out)
	for i, f := range a {
		result[i] = math.Abs(f)
	}
	return nil
}
