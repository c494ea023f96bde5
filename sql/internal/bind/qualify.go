package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/pgerror"
	"github.com/dfd-sql/dfd/sql/internal/parse"
)

// cutQualify returns the windows that a query names, and the call that holds its QUALIFY, if any.
func cutQualify(windows []*pg.Node) ([]*pg.Node, *pg.FuncCall) {
	if last := len(windows) - 1; last >= 0 {
		if keys := windows[last].GetWindowDef().PartitionClause; len(keys) == 1 {
			if call := shorthand(keys[0], parse.Qualify); len(call.GetArgs()) == 1 {
				return windows[:last], call
			}
		}
	}
	return windows, nil
}

// qualify binds the condition of QUALIFY, or returns nil if there is none.
func (b *binder) qualify(s *selection, call *pg.FuncCall) plan.Expr {
	if call == nil {
		return nil
	}
	lv := b.level
	lv.outputs = s.targets
	defer func() { lv.outputs = nil }()
	cond := b.condition("QUALIFY", b.exprIn(inQualify, call.Args[0]))
	if !slices.ContainsFunc(lv.windows, func(w *window) bool { return len(w.calls) > 0 }) {
		b.report(pgerror.New(pgerror.WindowingError, "QUALIFY needs a window function, in itself or in the select list").
			WithHint("Use WHERE to filter rows, or HAVING to filter groups."), call.Location)
	}
	return cond
}

// namedOutput binds a name in the QUALIFY of lv as one of its outputs, or returns nil if none has it.
func (b *binder) namedOutput(lv *level, name string, at int32) plan.Expr {
	var found *target
	for i := range lv.outputs {
		switch t := &lv.outputs[i]; {
		case t.name != name:
		case found == nil:
			found = t
		case !b.same(found.expr, t.expr):
			return b.fail(at, pgerror.AmbiguousColumn, "QUALIFY \"%s\" is ambiguous", name)
		}
	}
	if found == nil {
		return nil
	}
	found.expr = b.typed(found.expr)
	_, hasWindow := b.find(lv, fromWindow, found.expr)
	_, hasSet := b.find(lv, fromSet, found.expr)
	switch {
	case hasWindow && !lv.clause.allowsWindows():
		return b.fail(at, pgerror.WindowingError, "window functions are not allowed in %s", lv.clause)
	case hasSet || plan.IsVolatile(found.expr):
		// The name stands for its expression, which would not give the same value twice.
		return b.report(pgerror.Unsupported("naming a volatile or set-returning output in QUALIFY").
			WithHint("Compute \"%s\" in a subquery.", name), at)
	}
	return b.cloneSubqueries(found.expr)
}
