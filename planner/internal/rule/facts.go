package rule

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// ExactlyOneRow reports whether n always yields a single row.
func ExactlyOneRow(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Values:
		return len(n.Rows) == 1
	}
	traits := n.Traits()
	return traits.AddsNoRows && traits.DropsNoRows && ExactlyOneRow(plan.Inputs(n)[0])
}

// AtMostOneRow reports whether n never yields a second row.
func AtMostOneRow(n plan.Node) bool {
	if limit, ok := n.(*plan.Limit); ok {
		if count, known := RowCount(limit.Count); known && count <= 1 {
			return true
		}
	}
	if n.Traits().AddsNoRows {
		return AtMostOneRow(plan.Inputs(n)[0])
	}
	return ExactlyOneRow(n)
}

// ComputesNothing reports whether p only passes columns on.
func ComputesNothing(p *plan.Project) bool {
	return !slices.ContainsFunc(p.Items, func(it plan.Item) bool { return !it.Kept() })
}

// NullWith reports whether e is NULL whenever all of columns are.
func NullWith(e plan.Expr, columns plan.ColumnSet) bool {
	null := func(e plan.Expr) bool { return NullWith(e, columns) }
	switch e := e.(type) {
	case *plan.Ref:
		return columns.Has(e.ID)
	case *plan.Call:
		return !e.Func.CalledOnNull && slices.ContainsFunc(e.Args, null)
	case *plan.Compare:
		return e.Op < plan.Distinct && (null(e.Left) || null(e.Right))
	case *plan.Cast:
		return null(e.Arg)
	case *plan.InList:
		return null(e.Arg)
	case *plan.Not:
		return null(e.Arg)
	}
	return false
}

// RejectsNulls reports whether one of conds is never true when all of columns are NULL.
func RejectsNulls(conds []plan.Expr, columns plan.ColumnSet) bool {
	return slices.ContainsFunc(conds, func(cond plan.Expr) bool {
		switch e := cond.(type) {
		case *plan.And:
			return RejectsNulls(e.Args, columns)
		case *plan.Or:
			return !slices.ContainsFunc(e.Args, func(arg plan.Expr) bool {
				return !RejectsNulls([]plan.Expr{arg}, columns)
			})
		case *plan.Not:
			if isNull, ok := e.Arg.(*plan.IsNull); ok {
				return NullWith(isNull.Arg, columns)
			}
		}
		return NullWith(cond, columns)
	})
}

// NeverNull reports whether a column of n is proven to hold no NULL.
func (c *Context) NeverNull(n plan.Node, column plan.Column) bool {
	if plan.IndexOf(n.Columns(), column.ID) < 0 {
		return false
	}
	only := plan.SetOf(column)
	switch n := n.(type) {
	case *plan.Scan:
		return RejectsNulls(n.Conds, only) || n.Table.Stats(c, n.Fields[plan.IndexOf(n.Cols, column.ID)]).NotNull
	case *plan.Filter:
		return RejectsNulls(n.Conds, only) || c.NeverNull(n.Input, column)
	case *plan.Aggregate:
		return c.NeverNull(n.Input, column)
	case *plan.Join:
		if n.Kind == plan.InnerJoin && (RejectsNulls(n.On, only) || c.NeverNull(n.Right, column)) {
			return true
		}
		return n.Kind != plan.FullJoin && c.NeverNull(n.Left, column)
	}
	traits := n.Traits()
	return (traits.RowWise || traits.AddsNoRows) && c.NeverNull(plan.Inputs(n)[0], column)
}

// Equality recognises a condition that equates an expression of left columns
// with one of right columns.
func Equality(cond plan.Expr, left, right plan.ColumnSet) (*plan.Compare, bool) {
	if c, ok := cond.(*plan.Compare); !ok || c.Op != plan.Eq && c.Op != plan.NotDistinct {
		return nil, false
	}
	return Comparison(cond, left, right)
}

// Comparison is Equality for any operator. The result has the left columns on its left.
func Comparison(cond plan.Expr, left, right plan.ColumnSet) (*plan.Compare, bool) {
	c, ok := cond.(*plan.Compare)
	if !ok || plan.IsVolatile(c) {
		return nil, false
	}
	only := func(e plan.Expr, side, other plan.ColumnSet) bool {
		reads := plan.Reads(e)
		return reads.Intersects(side) && !reads.Intersects(other)
	}
	if only(c.Left, right, left) {
		c = &plan.Compare{Op: c.Op.Flipped(), Left: c.Right, Right: c.Left}
	}
	return c, only(c.Left, left, right) && only(c.Right, right, left)
}

// EqualColumns recognises the condition that two different columns are equal.
func EqualColumns(cond plan.Expr) (a, b plan.Column, ok bool) {
	if c, isCompare := cond.(*plan.Compare); isCompare && c.Op == plan.Eq {
		left, leftIsRef := c.Left.(*plan.Ref)
		right, rightIsRef := c.Right.(*plan.Ref)
		if leftIsRef && rightIsRef && left.ID != right.ID {
			return left.Column, right.Column, true
		}
	}
	return a, b, false
}

// EqualClasses returns the sets of columns that conds make equal to each other.
func EqualClasses(conds []plan.Expr) [][]plan.Column {
	var classes [][]plan.Column
	classOf := func(c plan.Column) int {
		i := slices.IndexFunc(classes, func(class []plan.Column) bool { return plan.IndexOf(class, c.ID) >= 0 })
		if i < 0 {
			i, classes = len(classes), append(classes, []plan.Column{c})
		}
		return i
	}
	for _, cond := range conds {
		if a, b, ok := EqualColumns(cond); ok {
			if i, j := classOf(a), classOf(b); i != j {
				classes[i] = append(classes[i], classes[j]...)
				classes = slices.Delete(classes, j, j+1)
			}
		}
	}
	return classes
}

// HasVariants reports whether two values of a column can be equal and yet be
// told apart, as 1.0 and 1.00 can.
func HasVariants(c plan.Column) bool { return c.T.NeedsKey() || c.T.Layout() == types.LayoutFloat64 }

// RowCount returns the value of a LIMIT or OFFSET, if it is a valid constant.
func RowCount(e plan.Expr) (int64, bool) {
	if c, ok := e.(*plan.Const); ok && !c.Value.Null && c.Value.N >= 0 {
		return c.Value.N, true
	}
	return 0, false
}
