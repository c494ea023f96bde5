package number

import (
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
)

// integerOperator is one arithmetic operator for all three widths.
type integerOperator struct {
	name, doc    string
	narrow, wide attempt // for 32 and for 64 bits
	exact        func(a, b int64) types.Int128
	divides      bool
}

func integerOperators() []*function.Func {
	widen := types.Int128Of
	var funcs []*function.Func
	for _, op := range []integerOperator{
		{"+", "Addition.", addInt32, addInt64, func(a, b int64) types.Int128 { return widen(a).Add(widen(b)) }, false},
		{"-", "Subtraction.", subInt32, subInt64, func(a, b int64) types.Int128 { return widen(a).Sub(widen(b)) }, false},
		{"*", "Multiplication.", mulInt32, mulInt64, decimal.Product, false},
		{"/", "Division; for integers, truncated towards zero.", divInt[int32], divInt[int64], exactQuotient, true},
	} {
		for _, left := range integerTypes() {
			for _, right := range integerTypes() {
				funcs = append(funcs, op.overload(left, right))
			}
		}
	}
	modulo := integerOperator{
		"%", "The remainder of a division, with the sign of the dividend.",
		modInt[int32], modInt[int64], func(a, b int64) types.Int128 { return widen(a % b) }, true,
	}
	for _, t := range integerTypes() {
		remainder, abs := modulo.overload(t, t), integerAbs(t)
		funcs = append(funcs, remainder, alias("mod", remainder), abs, alias("@", abs), integerNegation(t), identity(t))
	}
	return funcs
}

func (op integerOperator) overload(left, right types.Type) *function.Func {
	result := left
	if right.Length() > left.Length() {
		result = right
	}
	f := &function.Func{Name: op.name, Args: []types.Type{left, right}, Result: result, Doc: op.doc}
	f.Compile = optimistic(byWidth(result, op.narrow, op.wide), func(c *function.Call, args []types.Value) (types.Value, error) {
		if op.divides && args[1].N == 0 {
			return types.Null, errDivisionByZero()
		}
		return integerValue(c.Result, op.exact(args[0].N, args[1].N))
	})
	if left.Layout() != right.Layout() {
		f.Resolve = func([]types.Type) ([]types.Type, types.Type, error) {
			return []types.Type{result, result}, result, nil
		}
	}
	return f
}

// byWidth picks the loop for a result of type t.
func byWidth(t types.Type, narrow, wide attempt) attempt {
	switch t.Kind {
	case types.KindInt8:
		return wide
	case types.KindInt4:
		return narrow
	}
	return func(args []*vector.Vector, out *vector.Vector) bool {
		return narrow(args, out) && allFitInt16(out.Int32s())
	}
}

func allFitInt16(values []int32) bool {
	var lost int32
	for _, n := range values {
		lost |= n ^ int32(int16(n))
	}
	return lost == 0
}

// integerValue returns n as a value of t, if it is in range.
func integerValue(t types.Type, n types.Int128) (types.Value, error) {
	least, greatest := types.IntegerRange(t)
	if value := int64(n.Lo); n.IsInt64() && least <= value && value <= greatest {
		return types.IntValue(value), nil
	}
	return types.Null, errOutOfRange(t)
}

func exactQuotient(a, b int64) types.Int128 {
	if b == -1 {
		return types.Int128Of(a).Neg()
	}
	return types.Int128Of(a / b)
}

func addInt32(args []*vector.Vector, out *vector.Vector) bool {
	return addInt(operands[int32, int32](args, out))
}
func addInt64(args []*vector.Vector, out *vector.Vector) bool {
	return addInt(operands[int64, int64](args, out))
}
func subInt32(args []*vector.Vector, out *vector.Vector) bool {
	return subInt(operands[int32, int32](args, out))
}
func subInt64(args []*vector.Vector, out *vector.Vector) bool {
	return subInt(operands[int64, int64](args, out))
}

func addInt[T int32 | int64](a, b, out []T) bool {
	var overflow T // in its sign bit
	for i := range out {
		sum := a[i] + b[i]
		overflow |= (a[i] ^ sum) & (b[i] ^ sum)
		out[i] = sum
	}
	return overflow >= 0
}

func subInt[T int32 | int64](a, b, out []T) bool {
	var overflow T
	for i := range out {
		difference := a[i] - b[i]
		overflow |= (a[i] ^ b[i]) & (a[i] ^ difference)
		out[i] = difference
	}
	return overflow >= 0
}

func mulInt32(args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[int32, int32](args, out)
	var lost int64
	for i := range result {
		product := int64(a[i]) * int64(b[i])
		lost |= product ^ int64(int32(product))
		result[i] = int32(product)
	}
	return lost == 0
}

func mulInt64(args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[int64, int64](args, out)
	var lost int64
	for i := range result {
		product := decimal.Product(a[i], b[i])
		lost |= product.Hi ^ int64(product.Lo)>>63
		result[i] = int64(product.Lo)
	}
	return lost == 0
}

func divInt[T int32 | int64](args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[T, T](args, out)
	var overflow T // only the least integer over -1 makes a negative of two negatives
	for i := range result {
		if b[i] != 0 {
			quotient := a[i] / b[i]
			overflow |= a[i] & b[i] & quotient
			result[i] = quotient
		} else if !out.IsNull(i) {
			return false
		}
	}
	return overflow >= 0
}

func modInt[T int32 | int64](args []*vector.Vector, out *vector.Vector) bool {
	a, b, result := operands[T, T](args, out)
	for i := range result {
		if b[i] != 0 {
			result[i] = a[i] % b[i]
		} else if !out.IsNull(i) {
			return false
		}
	}
	return true
}

func integerNegation(t types.Type) *function.Func {
	return &function.Func{
		Name: "-", Args: []types.Type{t}, Result: t,
		Compile: optimistic(byWidth(t, negateInt[int32], negateInt[int64]), func(_ *function.Call, args []types.Value) (types.Value, error) {
			return integerValue(t, types.Int128Of(args[0].N).Neg())
		}),
	}
}

func negateInt[T int32 | int64](args []*vector.Vector, out *vector.Vector) bool {
	a, result := operand[T, T](args, out)
	var overflow T
	for i, n := range a {
		overflow |= n & -n
		result[i] = -n
	}
	return overflow >= 0
}

func integerAbs(t types.Type) *function.Func {
	return &function.Func{
		Name: "abs", Args: []types.Type{t}, Result: t, Doc: "The absolute value.",
		Compile: optimistic(byWidth(t, absInt[int32], absInt[int64]), func(_ *function.Call, args []types.Value) (types.Value, error) {
			return integerValue(t, types.Int128Of(args[0].N).Abs())
		}),
	}
}

func absInt[T int32 | int64](args []*vector.Vector, out *vector.Vector) bool {
	a, result := operand[T, T](args, out)
	var overflow T
	for i, n := range a {
		result[i] = max(n, -n)
		overflow |= result[i]
	}
	return overflow >= 0
}

// identity returns the prefix operator + for a type of fixed size.
func identity(t types.Type) *function.Func {
	return &function.Func{Name: "+", Args: []types.Type{t}, Result: t, Infallible: true, Compile: always(copyArgument)}
}
