package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// This file makes the plain nodes that the rules put their plans together from.

// keep returns the rows of p with only some columns.
func (c *cutter) keep(p placed, columns ...plan.Column) placed {
	p.node = &plan.Project{Info: c.info(p.node.Meta().Estimate), Input: p.node, Items: plan.Keep(columns...)}
	return p
}

// extend returns the rows of p with more columns.
func (c *cutter) extend(p placed, items ...plan.Item) placed {
	items = append(plan.Keep(p.node.Columns()...), items...)
	p.node = &plan.Project{Info: c.info(p.node.Meta().Estimate), Input: p.node, Items: items}
	return p
}

// filter returns the rows of p for which cond is true.
func (c *cutter) filter(p placed, cond plan.Expr) placed {
	p.node = &plan.Filter{Info: c.info(p.node.Meta().Estimate), Input: p.node, Conds: []plan.Expr{cond}}
	return p
}

// computed returns a new column for an expression.
func (c *cutter) computed(name string, e plan.Expr) plan.Item {
	return plan.Item{Column: c.ids.Column(name, e.Type()), Expr: e}
}

// renamed returns the rows of p with new columns in place of some, which it returns too. It drops
// all but those and the kept ones, so that the rows can be joined to others that have the old columns.
func (c *cutter) renamed(p placed, columns []plan.Column, kept ...plan.Column) (placed, []plan.Column) {
	project := &plan.Project{Info: c.info(p.node.Meta().Estimate), Input: p.node, Items: plan.Keep(kept...)}
	for _, column := range columns {
		project.Items = append(project.Items, c.computed(column.Name, column.Ref()))
	}
	p.node = project
	return p, project.Columns()[len(kept):]
}

// top returns, on the coordinator and in order, the first rows of p by keys.
func (c *cutter) top(p placed, keys []plan.SortKey, count int64) placed {
	estimate := min(p.node.Meta().Estimate, float64(count))
	p = c.sorted(p, &plan.Sort{Info: c.info(estimate), Input: p.node, Keys: keys, Limit: count})
	p.node = &plan.Limit{Info: c.info(estimate), Input: p.node, Count: plan.Int8(count)}
	return p
}

// withFew joins the rows of p, where they are, to a few others.
func (c *cutter) withFew(p placed, kind plan.JoinKind, few placed, estimate float64, keys ...plan.JoinKey) placed {
	if p.spread {
		few = c.broadcast(few)
	} else {
		few = c.gather(few)
	}
	join := &plan.Join{Info: c.info(estimate), Kind: kind, Left: p.node, Right: few.node, Keys: keys}
	return placed{node: join, spread: p.spread, hash: p.hash}
}

// overload returns the built-in function that has exactly these parameters, or nil.
func (c *cutter) overload(name string, args ...types.Type) *function.Func {
	for _, f := range c.Functions.Named(name) {
		if slices.EqualFunc(f.Args, args, types.Type.Equal) {
			return f
		}
	}
	return nil
}

// call returns a new call of an aggregate.
func (c *cutter) call(f *function.Func, result types.Type, args ...plan.Column) plan.AggregateCall {
	return plan.AggregateCall{Column: c.ids.Column(f.Name, result), Func: f, Args: args}
}

// arithmetic applies an operator to two floats.
func (c *cutter) arithmetic(left plan.Expr, operator string, right plan.Expr) plan.Expr {
	f := c.overload(operator, types.Float8, types.Float8)
	return &plan.Call{Func: f, Args: []plan.Expr{left, right}, T: types.Float8}
}

func float(f float64) *plan.Const { return &plan.Const{T: types.Float8, Value: types.FloatValue(f)} }

func compare(left plan.Expr, op plan.CompareOp, right plan.Expr) plan.Expr {
	return &plan.Compare{Op: op, Left: left, Right: right}
}
