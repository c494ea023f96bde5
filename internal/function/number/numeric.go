package number

import (
	"context"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/decimal"
	"github.com/dfd-sql/dfd/internal/vector"
)

func numericOperators() []*function.Func {
	pair := []types.Type{types.Numeric, types.Numeric}
	modulo := withAttempt(moduloScaled, numericBinary("%", "", decimal.Decimal.Mod))
	abs := sameForm("abs", decimal.Decimal.Abs, absInt[int64])
	return []*function.Func{
		{Name: "+", Args: pair, Result: types.Numeric, Infallible: true, Resolve: resolveSum, Compile: compileAdd},
		{Name: "-", Args: pair, Result: types.Numeric, Infallible: true, Resolve: resolveSum, Compile: compileSub},
		{Name: "*", Args: pair, Result: types.Numeric, Infallible: true, Resolve: resolveProduct, Compile: compileMul},
		withAttempt(divideScaled, numericBinary("/", "", decimal.Decimal.Div)),
		modulo, alias("mod", modulo), abs, alias("@", abs),
		sameForm("-", decimal.Decimal.Neg, negateInt[int64]),
		sameForm("+", func(d decimal.Decimal) decimal.Decimal { return d }, nil),
	}
}

// ownForms returns the numeric forms that the arguments reach most cheaply, and
// whether all are fixed.
func ownForms(args []types.Type) (params []types.Type, allFixed bool) {
	params, allFixed = make([]types.Type, len(args)), true
	for i, t := range args {
		var fixed bool
		if params[i], fixed = types.AsFixed(t); !fixed {
			params[i], allFixed = types.Numeric, false
		}
	}
	return params, allFixed
}

// resolveDynamic is for kernels that read any form, and write the dynamic one.
func resolveDynamic(args []types.Type) ([]types.Type, types.Type, error) {
	params, _ := ownForms(args)
	return params, types.Numeric, nil
}

// resolveSum brings both arguments to the scale and the width of a fixed result.
func resolveSum(args []types.Type) ([]types.Type, types.Type, error) {
	params, _ := ownForms(args)
	common := types.ComparableNumeric(params[0], params[1])
	if !common.IsFixed() || common.Digits == types.MaxDigits128 {
		return params, types.Numeric, nil
	}
	result := types.Fixed(int(common.Digits)+1, int(common.Scale))
	for i, t := range params {
		if !t.Interchangeable(result) {
			params[i] = result
		}
	}
	return params, result, nil
}

// resolveProduct leaves the scales alone, and widens an argument only if the other is wide.
func resolveProduct(args []types.Type) ([]types.Type, types.Type, error) {
	params, fixed := ownForms(args)
	a, b := params[0], params[1]
	result := types.NumericOfDigits(int(a.Digits+b.Digits), int(a.Scale+b.Scale))
	if !fixed || !result.IsFixed() {
		return params, types.Numeric, nil
	}
	if a.Layout() != b.Layout() {
		for i := range params {
			params[i].Digits = max(params[i].Digits, types.MaxDigits64+1)
		}
	}
	return params, result, nil
}

func compileAdd(c *function.Call) (function.Kernel, error) {
	switch c.Result.Layout() {
	case types.LayoutInt64:
		return addFixed64, nil
	case types.LayoutInt128:
		return addFixed128, nil
	}
	return binaryKernel(c, exactly(decimal.Decimal.Add)), nil
}

func compileSub(c *function.Call) (function.Kernel, error) {
	switch c.Result.Layout() {
	case types.LayoutInt64:
		return subFixed64, nil
	case types.LayoutInt128:
		return subFixed128, nil
	}
	return binaryKernel(c, exactly(decimal.Decimal.Sub)), nil
}

func compileMul(c *function.Call) (function.Kernel, error) {
	switch {
	case !c.Result.IsFixed():
		return binaryKernel(c, exactly(decimal.Decimal.Mul)), nil
	case c.Result.Layout() == types.LayoutInt64:
		return mulFixed64, nil
	case c.Args[0].Layout() == types.LayoutInt64:
		return mulFixedWidening, nil
	}
	return mulFixed128, nil
}

func addFixed64(args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[int64, int64](args, out)
	for i := range result {
		result[i] = a[i] + b[i]
	}
	return nil
}

func subFixed64(args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[int64, int64](args, out)
	for i := range result {
		result[i] = a[i] - b[i]
	}
	return nil
}

func mulFixed64(args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[int64, int64](args, out)
	for i := range result {
		result[i] = a[i] * b[i]
	}
	return nil
}

func addFixed128(args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[types.Int128, types.Int128](args, out)
	for i := range result {
		result[i] = a[i].Add(b[i])
	}
	return nil
}

func subFixed128(args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[types.Int128, types.Int128](args, out)
	for i := range result {
		result[i] = a[i].Sub(b[i])
	}
	return nil
}

func mulFixedWidening(args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[int64, types.Int128](args, out)
	for i := range result {
		result[i] = decimal.Product(a[i], b[i])
	}
	return nil
}

func mulFixed128(args []*vector.Vector, out *vector.Vector) error {
	a, b, result := operands[types.Int128, types.Int128](args, out)
	for i := range result {
		result[i] = a[i].Mul(b[i])
	}
	return nil
}

// numericBinary returns a function of two numerics in any form, whose result is dynamic.
func numericBinary(name, doc string, f func(a, b decimal.Decimal) (decimal.Decimal, error)) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Numeric, types.Numeric}, Result: types.Numeric, Doc: doc, Resolve: resolveDynamic,
		Compile: func(c *function.Call) (function.Kernel, error) { return binaryKernel(c, f), nil },
	}
}

// sameForm returns a function of one numeric that keeps its digits and scale.
// fixed64, unless nil, is its loop for that form.
func sameForm(name string, f func(decimal.Decimal) decimal.Decimal, fixed64 attempt) *function.Func {
	return &function.Func{
		Name: name, Args: []types.Type{types.Numeric}, Result: types.Numeric, Infallible: true,
		Resolve: func(args []types.Type) ([]types.Type, types.Type, error) {
			params, _ := ownForms(args)
			return params, params[0], nil
		},
		Compile: func(c *function.Call) (function.Kernel, error) {
			kernel := unaryKernel(c, infallibly(f))
			if fixed64 != nil && c.Result.Layout() == types.LayoutInt64 {
				kernel = fixed64.orElse(kernel)
			}
			return kernel, nil
		},
	}
}

// unaryKernel applies f to numerics of any form. Its results must fit the output's.
func unaryKernel(c *function.Call, f func(decimal.Decimal) (decimal.Decimal, error)) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error {
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			d, err := f(args[0].Decimal(i))
			if err == nil {
				err = checkResult(c, i, d)
			}
			if err != nil {
				return err
			}
			out.SetDecimal(i, d)
		}
		return nil
	}
}

// binaryKernel is unaryKernel for two arguments.
func binaryKernel(c *function.Call, f func(a, b decimal.Decimal) (decimal.Decimal, error)) function.Kernel {
	return func(args []*vector.Vector, out *vector.Vector) error {
		for i := range out.Len() {
			if out.IsNull(i) {
				continue
			}
			d, err := f(args[0].Decimal(i), args[1].Decimal(i))
			if err == nil {
				err = checkResult(c, i, d)
			}
			if err != nil {
				return err
			}
			out.SetDecimal(i, d)
		}
		return nil
	}
}

// exactly adapts an operation that cannot fail.
func exactly(f func(a, b decimal.Decimal) decimal.Decimal) func(a, b decimal.Decimal) (decimal.Decimal, error) {
	return func(a, b decimal.Decimal) (decimal.Decimal, error) { return f(a, b), nil }
}

// checkResult applies the type's limits to the result for a row. It also looks
// for cancellation now and then, since numbers of many digits take long.
func checkResult(c *function.Call, row int, d decimal.Decimal) error {
	if _, small := d.Coefficient(); small && row%32 != 0 {
		return nil
	}
	if c.Context.Err() != nil {
		return context.Cause(c.Context)
	}
	return d.Check()
}
