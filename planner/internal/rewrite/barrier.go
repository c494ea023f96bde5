package rewrite

import (
	"strings"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// RemoveBarriers drops each [plan.Barrier].
// No later rule may move an expression that can fail below a filter or a join.
func RemoveBarriers(_ *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		if barrier, ok := n.(*plan.Barrier); ok {
			return barrier.Input
		}
		return n
	})
}

// isLeakproof reports whether e may run on hidden rows. An infallible function still fails on a number or a string
// that is too large, which a query can bring about for just the rows that it wants to learn of.
func isLeakproof(c *rule.Context, e plan.Expr) bool {
	return c.IsHarmless(e) && !plan.Contains(e, func(e plan.Expr) bool {
		switch e := e.(type) {
		case *plan.Call:
			return e.T.Layout() == types.LayoutBytes || mayEndInEscape(e)
		case *plan.Cast:
			_, ofColumn := e.Arg.(*plan.Ref)
			return e.T.Layout() == types.LayoutBytes && !ofColumn
		}
		return false
	})
}

// mayEndInEscape recognises a form of LIKE whose pattern may be malformed, which is reported only for some strings.
func mayEndInEscape(call *plan.Call) bool {
	if !strings.Contains(call.Func.Name, "~~") {
		return false
	}
	pattern, isConst := call.Args[1].(*plan.Const)
	return !isConst || strings.HasSuffix(pattern.Value.S, `\`)
}
