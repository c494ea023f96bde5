package number

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

func bitOperators() []*function.Func {
	return slices.Concat(bitOperatorsOf[int32](types.Int2), bitOperatorsOf[int32](types.Int4), bitOperatorsOf[int64](types.Int8))
}

func bitOperatorsOf[T int32 | int64](t types.Type) []*function.Func {
	operator := func(name, doc string, k function.Kernel, args ...types.Type) *function.Func {
		return &function.Func{Name: name, Args: args, Result: t, Infallible: true, Doc: doc, Compile: always(k)}
	}
	return []*function.Func{
		operator("&", "Bitwise AND.", andBits[T], t, t),
		operator("|", "Bitwise OR.", orBits[T], t, t),
		operator("#", "Bitwise exclusive OR.", xorBits[T], t, t),
		operator("~", "Bitwise NOT.", notBits[T], t),
		operator("<<", "Shifts bits to the left.", shiftLeft[T], t, types.Int4),
		operator(">>", "Shifts bits to the right.", shiftRight[T], t, types.Int4),
	}
}

func andBits[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[T, T](args, out)
	for i := range result {
		result[i] = a[i] & b[i]
	}
	return nil
}

func orBits[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[T, T](args, out)
	for i := range result {
		result[i] = a[i] | b[i]
	}
	return nil
}

func xorBits[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[T, T](args, out)
	for i := range result {
		result[i] = a[i] ^ b[i]
	}
	return nil
}

func notBits[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	a, result := operand[T, T](args, out)
	for i, n := range a {
		result[i] = ^n
	}
	return nil
}

// shiftMask takes a count modulo the width of the register, as PostgreSQL's machine code does.
func shiftMask(t types.Type) int32 { return int32(8*t.Layout().Size() - 1) }

func shiftLeft[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	a, result := operand[T, T](args, out)
	mask := shiftMask(out.Type)
	unused := (mask + 1 - 8*int32(out.Type.Length())) & mask // the bits that a smallint leaves over
	for i, count := range args[1].Int32s() {
		result[i] = a[i] << (count & mask) << unused >> unused
	}
	return nil
}

func shiftRight[T int32 | int64](args []*vector.Vector, out *vector.Vector) error {
	a, result := operand[T, T](args, out)
	mask := shiftMask(out.Type)
	for i, count := range args[1].Int32s() {
		result[i] = a[i] >> (count & mask)
	}
	return nil
}
