package eval

import (
	"context"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// callNode runs a kernel under the contract of [function.Kernel].
type callNode struct {
	kernel           function.Kernel
	strict, volatile bool
	args             []node
	values           []*vector.Vector
	out              *vector.Vector

	// A single row of the arguments and of the result.
	rowArgs []*vector.Vector
	rowOut  *vector.Vector
}

func (c *compiler) newCall(args []plan.Expr, result types.Type) (*callNode, error) {
	n := &callNode{values: make([]*vector.Vector, len(args)), out: vector.New(result)}
	for _, arg := range args {
		compiled, err := c.compileFlat(arg)
		if err != nil {
			return nil, err
		}
		n.args = append(n.args, compiled)
	}
	return n, nil
}

func (c *compiler) compileCall(f *function.Func, args []plan.Expr, result types.Type, explicit bool) (*callNode, error) {
	n, err := c.newCall(args, result)
	if err != nil {
		return nil, err
	}
	call := &function.Call{Context: c.Context, Env: c.Env, Block: c.Block, Hold: c.large.hold, Result: result, Explicit: explicit}
	for _, arg := range args {
		call.Args = append(call.Args, arg.Type())
	}
	n.strict, n.volatile = !f.CalledOnNull, f.Volatility == function.Volatile
	n.kernel, err = f.Kernel(call)
	return n, err
}

// chainedArgs appends the arguments of e, with those of any call that it chains with in that call's place.
func chainedArgs(dst []plan.Expr, e *plan.Call) []plan.Expr {
	for _, arg := range e.Args {
		if inner, ok := arg.(*plan.Call); ok && e.Func.Chains && inner.Func.Chains && inner.Func.Name == e.Func.Name {
			dst = chainedArgs(dst, inner)
		} else {
			dst = append(dst, arg)
		}
	}
	return dst
}

func (n *callNode) eval(b *vector.Batch) (*vector.Vector, error) {
	if err := evalAll(n.args, b, n.values); err != nil {
		return nil, err
	}
	if b.Rows > 1 && !n.volatile && allConst(n.values) {
		value, err := n.evalRow(0)
		n.out.Fill(value, b.Rows)
		return n.out, err
	}
	return n.out, n.apply(n.values, n.out, b.Rows)
}

func allConst(values []*vector.Vector) bool {
	for _, v := range values {
		if !v.Const {
			return false
		}
	}
	return true
}

func (n *callNode) apply(args []*vector.Vector, out *vector.Vector, rows int) error {
	out.Reset(rows)
	if n.strict {
		for _, arg := range args {
			addNulls(out, arg.Nulls)
		}
	}
	return n.kernel(args, out)
}

// evalRow returns the result for one row of the current arguments.
func (n *callNode) evalRow(i int) (types.Value, error) {
	if n.rowOut == nil {
		n.rowOut = vector.New(n.out.Type)
		n.rowArgs = (&vector.Batch{Columns: n.values}).Like().Columns
	}
	for j, arg := range n.rowArgs {
		arg.Slice(n.values[j], i, i+1)
	}
	if err := n.apply(n.rowArgs, n.rowOut, 1); err != nil {
		return types.Null, err
	}
	return n.rowOut.Value(0), nil
}

// addNulls makes the marked rows of out NULL.
func addNulls(out *vector.Vector, marks []bool) {
	switch {
	case marks == nil:
	case out.Nulls == nil:
		copy(out.MakeNulls(), marks)
	default:
		vector.Or(out.Nulls, marks)
	}
}

func onlyRelabels(e *plan.Cast) bool {
	from := e.Arg.Type()
	return from.Interchangeable(e.T) && from.Digits <= e.T.Digits && (e.T.Mod == 0 || e.T.Mod == from.Mod)
}

func (c *compiler) compileCast(e *plan.Cast) (node, error) {
	if onlyRelabels(e) {
		return c.compile(e.Arg)
	}
	cast, ok := c.Env.Functions.Cast(e.Arg.Type(), e.T)
	if !ok {
		return nil, pgerror.New(pgerror.CannotCoerce, "cannot cast type %s to %s", e.Arg.Type(), e.T)
	}
	n, err := c.compileCall(cast.Func, []plan.Expr{e.Arg}, e.T, e.Explicit)
	if e.Try {
		return &tryNode{callNode: n, ctx: c.Context}, err
	}
	return n, err
}

// tryNode makes the rows for which its call reports bad data NULL.
type tryNode struct {
	*callNode
	ctx context.Context
}

func (n *tryNode) eval(b *vector.Batch) (*vector.Vector, error) {
	if err := evalAll(n.args, b, n.values); err != nil {
		return nil, err
	}
	if n.apply(n.values, n.out, b.Rows) == nil {
		return n.out, nil
	}
	n.out.Reset(b.Rows)
	for i := range b.Rows {
		value, err := n.evalRow(i)
		if err != nil && !IsDataError(err) {
			return nil, err
		}
		n.out.Set(i, value)
	}
	return n.out, context.Cause(n.ctx)
}

// IsDataError reports whether err is due to the values that a query met, as
// opposed to its text or its surroundings.
func IsDataError(err error) bool {
	code := pgerror.CodeOf(err)
	return code == pgerror.CardinalityViolation || strings.HasPrefix(string(code), "22")
}
