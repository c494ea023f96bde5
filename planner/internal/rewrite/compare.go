package rewrite

import (
	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// compare puts a constant on the right, and converts it instead of the other
// side where that gives the same answer. Only a bare column can prune a scan.
func (s simplifier) compare(e *plan.Compare) plan.Expr {
	if isConst(e.Left) {
		e = &plan.Compare{Op: e.Op.Flipped(), Left: e.Right, Right: e.Left}
	}
	constant, ok := e.Right.(*plan.Const)
	if !ok {
		return &plan.Compare{Op: e.Op, Left: withoutRelabel(e.Left), Right: withoutRelabel(e.Right)}
	}
	inner, ok := widened(e.Left)
	if !ok || constant.Value.Null {
		return e
	}
	near, order, ok := s.nearest(constant, inner.Type())
	op := e.Op
	switch below := op == plan.Lt || op == plan.Le; {
	case !ok || order != 0 && (op < plan.Lt || op > plan.Ge):
		return e
	case order > 0 && below:
		op = plan.Lt
	case order > 0:
		op = plan.Ge
	case order < 0 && below:
		op = plan.Le
	case order < 0:
		op = plan.Gt
	}
	return s.compare(&plan.Compare{Op: op, Left: inner, Right: near})
}

func (s simplifier) inList(e *plan.InList) plan.Expr {
	inner, ok := widened(e.Arg)
	if !ok {
		return e
	}
	values := make([]types.Value, len(e.Values))
	for i, value := range e.Values {
		values[i] = value
		if value.Null {
			continue
		}
		near, order, ok := s.nearest(&plan.Const{T: e.Arg.Type(), Value: value}, inner.Type())
		if !ok || order != 0 {
			return e
		}
		values[i] = near.Value
	}
	return &plan.InList{Arg: inner, Values: values}
}

// withoutRelabel strips a cast that leaves values, and their order, as they are.
func withoutRelabel(e plan.Expr) plan.Expr {
	if inner, ok := widened(e); ok {
		from, to := inner.Type(), e.Type()
		if from.Interchangeable(to) || from.Layout() == to.Layout() && from.IsInteger() && to.IsInteger() ||
			from.Category() == types.CategoryString && !from.NeedsKey() && !to.NeedsKey() {
			return inner
		}
	}
	return e
}

// widened returns the operand of a cast that keeps order and distinctness.
func widened(e plan.Expr) (plan.Expr, bool) {
	cast, ok := e.(*plan.Cast)
	if !ok || !function.CastIsLossless(cast.Arg.Type(), cast.T) {
		return nil, false
	}
	return cast.Arg, true
}

// nearest returns a value of the narrower type t with no other between it and
// c, and how it compares with c.
func (s simplifier) nearest(c *plan.Const, t types.Type) (near *plan.Const, order int, ok bool) {
	near = &plan.Const{T: t.WithTypmod(-1)}
	var err error
	if near.Value, err = eval.Constant(s, s.Env, &plan.Cast{Arg: c, T: near.T}); err != nil {
		return nil, 0, false
	}
	back, err := eval.Constant(s, s.Env, &plan.Cast{Arg: near, T: c.T})
	if err != nil {
		return nil, 0, false
	}
	order = types.Compare(c.T, back, c.Value)
	// Cutting a string short does not give its neighbour.
	return near, order, order == 0 || t.Layout() != types.LayoutBytes
}
