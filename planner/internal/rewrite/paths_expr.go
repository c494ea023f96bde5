package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/types/nested"
)

// expr returns e with a column in place of each longest part that it takes.
func (p *pathPusher) expr(e plan.Expr, reach inReach) plan.Expr {
	switch e := e.(type) {
	case *plan.Call:
		if part, ok := reach.partOf(e); ok && part.As != plan.AsFirst {
			return p.read(part, e.T)
		}
	case *plan.IsNull:
		if exists, ok := p.exists(e.Arg, reach); ok {
			return &plan.IsNull{Arg: exists}
		}
	case *plan.Cast:
		if part, ok := reach.partOf(e.Arg); ok && part.As == plan.AsText && castsAsItsText(part.Shape, e.T) {
			return p.castDirectly(part, *e)
		}
	}
	return plan.MapArgs(e, func(arg plan.Expr) plan.Expr { return p.expr(arg, reach) })
}

// exists returns a column that is NULL just where e is, if e is a nested part. It takes one leaf.
func (p *pathPusher) exists(e plan.Expr, reach inReach) (*plan.Ref, bool) {
	part, ok := reach.partOf(e)
	if !ok || part.As != plan.AsTyped || !part.Shape.IsNested() {
		return nil, false
	}
	part.Path = part.Path.Then(nested.Step{Op: nested.Exists})
	return p.read(part, types.Bool), true
}

// counts spares count the values of a nested part.
func (p *pathPusher) counts(n plan.Aggregate, reach inReach) plan.Node {
	n.Calls = slices.Clone(n.Calls)
	for i, call := range n.Calls {
		if call.Func.Name != "count" || call.Distinct || len(call.Args) != 1 {
			continue
		}
		if exists, ok := p.exists(call.Args[0].Ref(), reach); ok {
			n.Calls[i].Args = []plan.Column{exists.Column}
		}
	}
	return &n
}

// castsAsItsText reports whether a scalar's cast to a type gives what that of its text in JSON does.
func castsAsItsText(from, to types.Type) bool {
	switch from.Kind {
	case types.KindInt2, types.KindInt4, types.KindInt8:
		return to.IsInteger() || to.Is(types.KindNumeric) || to.Is(types.KindFloat8)
	case types.KindNumeric:
		return to.Is(types.KindNumeric) || to.Is(types.KindFloat8)
	case types.KindBool, types.KindFloat4, types.KindFloat8, types.KindDate, types.KindTimestamp, types.KindUUID:
		return to == from
	}
	return false
}

// castDirectly returns a cast of a part's text as one of the part itself.
func (p *pathPusher) castDirectly(part reachable, cast plan.Cast) plan.Expr {
	part.As = plan.AsTyped
	cast.Arg = p.read(part, part.Shape)
	switch {
	case part.Shape.Layout() == types.LayoutFloat64:
		// JSON has no negative zero, and adding zero makes one positive.
		sums, operands := p.Env.Functions.Named("+"), []types.Type{cast.T, cast.T}
		i := slices.IndexFunc(sums, func(f *function.Func) bool { return slices.Equal(f.Args, operands) })
		return &plan.Call{Func: sums[i], Args: []plan.Expr{cast.Arg, &plan.Const{T: cast.T}}, T: cast.T}
	case part.Shape == cast.T:
		return cast.Arg
	}
	return &cast
}
