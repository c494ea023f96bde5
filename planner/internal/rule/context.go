// Package rule holds what the planner's rules share: their context, and the
// facts that they prove about plans before changing them.
package rule

import (
	"context"
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Context is the state of planning one statement.
type Context struct {
	context.Context
	Env *function.Env
	IDs *plan.IDs
	// Extensions, if not nil, applies the rules that extensions have registered.
	Extensions func(context.Context, plan.Node, *plan.IDs) (plan.Node, error)
	// Failure is an error that planning has found in the query. It ends planning
	// after the current rule.
	Failure error

	// fallible has the keys of the CTEs that might raise an error when they are read.
	fallible map[int32]bool
}

// NewContext returns the context for planning q.
func NewContext(ctx context.Context, env *function.Env, q *plan.Query) *Context {
	c := &Context{Context: ctx, Env: env, IDs: &q.IDs, fallible: map[int32]bool{}}
	plan.Walk(q.Root, func(n plan.Node) {
		if with, ok := n.(*plan.With); ok {
			c.fallible[with.Key] = c.PlanCanFail(with.Def)
		}
	})
	return c
}

// Fail records err, unless there is an earlier one.
func (c *Context) Fail(err error) {
	if c.Failure == nil {
		c.Failure = err
	}
}

// CanFail reports whether e might raise an error for some row.
func (c *Context) CanFail(e plan.Expr) bool { return eval.CanFail(e, c.Env.Functions) }

// IsHarmless reports whether e may run on any row, any number of times.
func (c *Context) IsHarmless(e plan.Expr) bool { return !c.CanFail(e) && !plan.IsVolatile(e) }

// PlanCanFail reports whether running n might raise an error that depends on its rows.
func (c *Context) PlanCanFail(n plan.Node) bool {
	fails := false
	plan.Walk(n, func(n plan.Node) {
		fails = fails || !n.Traits().Pure
		plan.EachExpr(n, func(e plan.Expr) { fails = fails || c.CanFail(e) })
		plan.EachFunc(n, func(f *function.Func) { fails = fails || !f.Infallible })
		switch n := n.(type) {
		case *plan.Join:
			fails = fails || n.Kind == plan.SingleJoin && !AtMostOneRow(n.Right)
		case *plan.Shared:
			fails = fails || c.fallible[n.Key]
		}
	})
	return fails
}

// Extend returns n with more columns.
func Extend(n plan.Node, items ...plan.Item) plan.Node {
	if len(items) == 0 {
		return n
	}
	return &plan.Project{Input: n, Items: append(plan.Keep(n.Columns()...), items...)}
}

// Compute returns n extended so that e is one of its columns, and that column.
func (c *Context) Compute(n plan.Node, name string, e plan.Expr) (plan.Node, plan.Column) {
	if ref, ok := e.(*plan.Ref); ok && plan.IndexOf(n.Columns(), ref.ID) >= 0 {
		return n, ref.Column
	}
	column := c.IDs.Column(name, e.Type())
	return Extend(n, plan.Item{Column: column, Expr: e}), column
}

// Where returns the rows of n that satisfy conds.
func Where(n plan.Node, conds ...plan.Expr) plan.Node {
	if len(conds) == 0 {
		return n
	}
	return &plan.Filter{Input: n, Conds: conds}
}

// Split returns the elements for which test holds, and the others.
func Split[T any](list []T, test func(T) bool) (yes, no []T) {
	for _, element := range list {
		if test(element) {
			yes = append(yes, element)
		} else {
			no = append(no, element)
		}
	}
	return yes, no
}

// HasExpr reports whether list has an expression that is written like e.
func HasExpr(list []plan.Expr, e plan.Expr) bool {
	return slices.ContainsFunc(list, func(other plan.Expr) bool { return plan.Equal(other, e) })
}

// Outputs returns the set of the columns of n.
func Outputs(n plan.Node) plan.ColumnSet { return plan.SetOf(n.Columns()...) }

// BottomUp applies f to every node under n, children first.
func BottomUp(n plan.Node, f func(plan.Node) plan.Node) plan.Node {
	return f(plan.MapInputs(n, func(input plan.Node) plan.Node { return BottomUp(input, f) }))
}

// MapSubqueries returns n with f applied to the plan of each subquery in its own expressions.
func MapSubqueries(n plan.Node, f func(*plan.Subquery) plan.Node) plan.Node {
	var visit func(plan.Expr) plan.Expr
	visit = func(e plan.Expr) plan.Expr {
		e = plan.MapArgs(e, visit)
		if sub, ok := e.(*plan.Subquery); ok {
			return &plan.Subquery{Kind: sub.Kind, Input: f(sub), Result: sub.Result, Test: sub.Test}
		}
		return e
	}
	return plan.MapExprs(n, visit)
}
