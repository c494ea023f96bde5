package bind

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/pgerror"
)

// setCall is a call of a set-returning function.
type setCall struct {
	resolved
	columns []plan.Column
	// done says that the plan already computes it.
	done bool
}

// spread reports whether the function writes the fields of its result as columns.
func (c *setCall) spread() bool { return len(c.f.Result.Fields()) > 0 }

func (b *binder) newSetCall(r resolved, at int32) *setCall {
	call := &setCall{resolved: r}
	fields := r.result.Fields()
	if !call.spread() {
		fields = []types.Field{{Name: r.f.Name, Type: r.result}}
	}
	for _, field := range fields {
		c := b.ids.Column(field.Name, field.Type)
		b.origins[c.ID] = origin{level: b.level, kind: fromSet, at: at, args: r.args}
		call.columns = append(call.columns, c)
	}
	if len(r.args) == 1 {
		if list, ok := b.partOf(r.args[0]); ok {
			if element, ok := list.Elements(r.f.Name); ok {
				b.notePart(call.columns[0], element)
			}
		}
	}
	return call
}

// setValue returns the expression for a row of call.
func (b *binder) setValue(call *setCall) plan.Expr {
	if len(call.columns) == 1 {
		return call.columns[0].Ref()
	}
	return b.record(mapSlice(call.columns, func(c plan.Column) target { return target{name: c.Name, expr: c.Ref()} }))
}

// setFunc binds a set-returning function outside FROM.
func (b *binder) setFunc(r resolved, at int32) plan.Expr {
	lv := b.level
	switch {
	case lv.clause == inFromFunction:
		return b.fail(at, pgerror.FeatureNotSupported, "set-returning functions must appear at top level of FROM")
	case !lv.clause.allowsSets():
		return b.fail(at, pgerror.FeatureNotSupported, "set-returning functions are not allowed in %s", lv.clause)
	}
	lv.setUses, lv.lastSet = lv.setUses+1, at
	for _, other := range lv.sets {
		if other.f == r.f && slices.EqualFunc(other.args, r.args, b.same) && !slices.ContainsFunc(r.args, plan.IsVolatile) {
			return b.setValue(other)
		}
	}
	call := b.newSetCall(r, at)
	lv.sets = append(lv.sets, call)
	return b.setValue(call)
}

// refuseSets returns a function that fails if a set-returning function was bound since.
func (b *binder) refuseSets(construct string) func() {
	lv, uses := b.level, b.level.setUses
	return func() {
		if lv.setUses != uses {
			b.report(pgerror.New(pgerror.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).
				WithHint("Move the function into FROM, with LATERAL."), lv.lastSet)
		}
	}
}

// expandSets stacks on node the set-returning functions that exprs still need.
// Those at the same depth of nesting run side by side, the innermost first.
func (b *binder) expandSets(node plan.Node, exprs []plan.Expr) plan.Node {
	if len(b.level.sets) == 0 {
		return node
	}
	// A call comes after those in its arguments.
	var needed []*setCall
	wanted := plan.Reads(exprs...)
	for _, call := range slices.Backward(b.level.sets) {
		if !call.done && wanted.Intersects(plan.SetOf(call.columns...)) {
			needed, wanted = append(needed, call), wanted.Union(plan.Reads(call.args...))
		}
	}
	slices.Reverse(needed)
	for len(needed) > 0 {
		var pending plan.ColumnSet
		var ready []*setCall
		for _, call := range needed {
			if call.done = !plan.Reads(call.args...).Intersects(pending); call.done {
				ready = append(ready, call)
			}
			pending = pending.Union(plan.SetOf(call.columns...))
		}
		node = b.unnest(node, ready)
		needed = slices.DeleteFunc(needed, func(call *setCall) bool { return call.done })
	}
	return node
}

func (b *binder) unnest(input plan.Node, calls []*setCall) *plan.Unnest {
	p := b.project(input)
	bound := mapSlice(calls, func(call *setCall) plan.SetCall {
		return plan.SetCall{Func: call.f, Args: p.columns(call.args), Result: call.result, Cols: call.columns}
	})
	return &plan.Unnest{Input: p.node(), Calls: bound}
}
