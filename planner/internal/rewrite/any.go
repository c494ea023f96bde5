package rewrite

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// anyElement turns x = ANY of a constant array, such as a parameter, into an IN list.
func (s simplifier) anyElement(e *plan.AnyElement) plan.Expr {
	array, ok := e.Array.(*plan.Const)
	if !ok || !array.T.IsArray() {
		return e
	}
	if array.Value.Null {
		return plan.Null(types.Bool)
	}
	if array.Value.Elements().Len() == 0 {
		return plan.Bool(false)
	}
	element := plan.SetOf(e.Element)
	test, ok := e.Test.(*plan.Compare)
	if !ok || test.Op != plan.Eq || plan.IsVolatile(test) || plan.HasSubquery(test) ||
		plan.Reads(test.Left).Intersects(element) || !plan.Reads(test.Right).SubsetOf(element) {
		return e
	}
	values, err := s.mapElements(array.Value, e.Element, test.Right)
	if err != nil {
		return e // Perhaps no row will get that far.
	}
	return s.expr(&plan.InList{Arg: test.Left, Values: values})
}

// mapElements computes an expression of one column for each element of an array.
func (s simplifier) mapElements(array types.Value, element plan.Column, e plan.Expr) ([]types.Value, error) {
	values := array.Elements().Values()
	scope := eval.Scope{Context: s, Env: s.Env, Input: []plan.Column{element}}
	projection, err := eval.NewProjection(scope, []plan.Expr{e})
	if err != nil {
		return nil, err
	}
	for chunk := range slices.Chunk(values, vector.BatchSize) {
		elements := []*vector.Vector{vector.Of(element.T, chunk...)}
		results, err := projection.Eval(&vector.Batch{Rows: len(chunk), Columns: elements})
		if err != nil {
			return nil, err
		}
		for i := range chunk {
			chunk[i] = results.Columns[0].Value(i).Clone()
		}
	}
	return values, nil
}

// JoinElements turns ANY of an array that a subquery makes, once for all the rows, into ANY of
// a subquery. That becomes a join, where each row would otherwise go through all the elements.
func JoinElements(c *rule.Context, root plan.Node) plan.Node {
	var visit func(plan.Expr) plan.Expr
	visit = func(e plan.Expr) plan.Expr {
		e = plan.MapArgs(e, visit)
		if quantified, ok := e.(*plan.AnyElement); ok {
			return overElements(c, quantified)
		}
		return e
	}
	return everywhere(root, func(n plan.Node) plan.Node {
		switch n := n.(type) {
		case *plan.Filter, *plan.Project:
			return plan.MapExprs(n, visit)
		case *plan.Join:
			if n.Kind == plan.InnerJoin {
				return plan.MapExprs(n, visit)
			}
		}
		return n
	})
}

func overElements(c *rule.Context, e *plan.AnyElement) plan.Expr {
	t := e.Array.Type()
	if !t.IsArray() || !plan.HasSubquery(e.Array) || !plan.Reads(e.Array).Empty() || plan.IsVolatile(e) ||
		plan.HasSubquery(e.Test) || !rule.NullWith(e.Test, plan.SetOf(e.Element)) {
		return e
	}
	// No array gives the same answers as an array of NULL.
	null, err := types.ArrayValue([]types.Value{types.Null})
	if err != nil {
		return e
	}
	input, array := c.Compute(plan.OneRow(), "array", &plan.Coalesce{
		Args: []plan.Expr{e.Array, &plan.Const{T: t, Value: null}}, T: t,
	})
	for _, f := range c.Env.Functions.Named("unnest") {
		if len(f.Args) == 1 && f.Args[0].Equal(types.AnyArray) {
			return &plan.Subquery{Kind: plan.AnySubquery, Input: unnest(input, f, array, e.Element), Test: e.Test}
		}
	}
	return e
}

// UnnestJoinedArrays gives a join on x = ANY (array) a key, by repeating the row
// that has the array for each of its different elements.
func UnnestJoinedArrays(c *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		j, ok := n.(*plan.Join)
		if !ok || j.Lateral || j.Kind == plan.FullJoin || j.Kind.IsAsOf() {
			return n
		}
		left, right := rule.Outputs(j.Left), rule.Outputs(j.Right)
		isKey := func(cond plan.Expr) bool { _, ok := rule.Equality(cond, left, right); return ok }
		if slices.ContainsFunc(j.On, isKey) {
			return n
		}
		for i, cond := range j.On {
			unnested := *j
			e, ok := cond.(*plan.AnyElement)
			switch {
			case !ok || !e.Array.Type().IsArray() || plan.IsVolatile(e) || i > 0 && c.CanFail(e):
				continue
			case equatesElement(e, right, left):
				unnested.Right = unnestDistinct(c, j.Right, e)
			case j.Kind == plan.InnerJoin && equatesElement(e, left, right):
				unnested.Left = unnestDistinct(c, j.Left, e)
			default:
				continue
			}
			unnested.On = slices.Clone(j.On)
			unnested.On[i] = e.Test
			return &unnested
		}
		return n
	})
}

// equatesElement reports whether e looks for a value of one side among the elements of an array of the other.
func equatesElement(e *plan.AnyElement, arraySide, valueSide plan.ColumnSet) bool {
	test, ok := e.Test.(*plan.Compare)
	if !ok || test.Op != plan.Eq {
		return false
	}
	element := test.Right
	if inner, ok := widened(element); ok {
		element = inner
	}
	array, value := plan.Reads(e.Array), plan.Reads(test.Left)
	return plan.Equal(element, e.Element.Ref()) &&
		!array.Empty() && array.SubsetOf(arraySide) && !value.Empty() && value.SubsetOf(valueSide)
}

func unnestDistinct(c *rule.Context, n plan.Node, e *plan.AnyElement) plan.Node {
	n, array := c.Compute(n, "array", e.Array)
	return unnest(n, c.Env.Functions.Named("distinct elements")[0], array, e.Element)
}

func unnest(n plan.Node, f *function.Func, array, element plan.Column) plan.Node {
	call := plan.SetCall{Func: f, Args: []plan.Column{array}, Result: element.T, Cols: []plan.Column{element}}
	return &plan.Unnest{Input: n, Calls: []plan.SetCall{call}}
}
