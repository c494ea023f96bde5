// Package number holds the operators, casts and mathematical functions of the
// integer, floating-point and numeric types.
//
// Arithmetic is written twice. A row function says what is right, errors
// included. A vector loop computes a whole batch without branches or regard for
// NULLs, and reports only whether anything looked amiss; if so, the row function
// goes over the batch again. See [optimistic].
//
// Fixed numerics need no checks at all, because the digits of a result follow
// from those of the arguments, and its form is chosen to hold them. Those that
// divide or round have loops for the batches that fit in 64 bits; see [scaled].
package number

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// Funcs returns the operators and functions.
func Funcs() []*function.Func {
	return slices.Concat(
		integerOperators(), bitOperators(), floatOperators(), numericOperators(),
		floatFuncs(), trigonometricFuncs(), numericFuncs(), divisorFuncs(), bucketFuncs(),
		randomFuncs(), seriesFuncs(), formatFuncs(),
	)
}

func integerTypes() []types.Type { return []types.Type{types.Int2, types.Int4, types.Int8} }

// attempt computes a batch, and reports whether every row is surely right.
type attempt func(args []*vector.Vector, out *vector.Vector) bool

// orElse returns the kernel that runs careful on the batches that fast gives up on.
func (fast attempt) orElse(careful function.Kernel) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error {
		if fast(args, out) {
			return nil
		}
		return careful(args, out)
	}
}

// withAttempt makes f try the attempt that create returns on each batch first.
func withAttempt(create func() attempt, f *function.Func) *function.Func {
	compile := f.Compile
	f.Compile = func(c *function.Call) (function.Kernel, error) {
		careful, err := compile(c)
		return create().orElse(careful), err
	}
	return f
}

// optimistic returns a Compile hook that runs row only on the batches that fast gives up on.
func optimistic(fast attempt, row function.RowFunc) func(*function.Call) (function.Kernel, error) {
	return func(c *function.Call) (function.Kernel, error) { return fast.orElse(function.RowKernel(c, row)), nil }
}

// always returns a Compile hook for a kernel that needs nothing of its call.
func always(k function.Kernel) func(*function.Call) (function.Kernel, error) {
	return func(*function.Call) (function.Kernel, error) { return k, nil }
}

// operands returns the rows of two arguments and of the result, cut to one
// length so that loops over them need no bounds checks.
func operands[T, R vector.Element](args []*vector.Vector, out *vector.Vector) (a, b []T, result []R) {
	result = vector.Values[R](out)
	return vector.Values[T](args[0])[:len(result)], vector.Values[T](args[1])[:len(result)], result
}

// operand is operands for one argument.
func operand[T, R vector.Element](args []*vector.Vector, out *vector.Vector) (a []T, result []R) {
	result = vector.Values[R](out)
	return vector.Values[T](args[0])[:len(result)], result
}

// copyArgument is the kernel of a function that changes nothing in a value of fixed size.
func copyArgument(args []*vector.Vector, out *vector.Vector) error {
	copy(out.Raw(), args[0].Raw())
	return nil
}

// alias returns f under another name.
func alias(name string, f *function.Func) *function.Func {
	other := *f
	other.Name = name
	return &other
}

func errOutOfRange(t types.Type) error {
	if t.Kind == types.KindOID {
		return pgerror.New(pgerror.NumericValueOutOfRange, "OID out of range")
	}
	return pgerror.New(pgerror.NumericValueOutOfRange, "%s out of range", t)
}

func errDivisionByZero() error { return pgerror.New(pgerror.DivisionByZero, "division by zero") }
