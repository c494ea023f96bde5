package scan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// staticBounds returns what the conditions of a scan say of single columns.
func staticBounds(node *plan.Scan) []plan.Bound {
	var bounds []plan.Bound
	for _, cond := range node.Conds {
		if column, bound, ok := boundOf(cond); ok {
			bound.Field = fieldOf(node, column)
			bounds = append(bounds, bound)
		}
	}
	return bounds
}

func fieldOf(node *plan.Scan, column plan.Column) int {
	return node.Fields[plan.IndexOf(node.Cols, column.ID)]
}

func boundOf(cond plan.Expr) (plan.Column, plan.Bound, bool) {
	if in, ok := cond.(*plan.InList); ok {
		ref, isRef := in.Arg.(*plan.Ref)
		values := slices.DeleteFunc(slices.Clone(in.Values), func(v types.Value) bool { return v.Null })
		if !isRef || len(values) == 0 {
			return plan.Column{}, plan.Bound{}, false
		}
		return ref.Column, boundOfValues(ref.T, values), true
	}
	column, op, value, ok := plan.ColumnComparison(cond)
	bound := plan.Bound{Min: types.Null, Max: types.Null}
	switch op {
	case plan.Eq:
		bound = plan.Bound{Min: value, Max: value, Values: []types.Value{value}}
	case plan.Lt, plan.Le:
		bound.Max = value
	case plan.Gt, plan.Ge:
		bound.Min = value
	default:
		ok = false
	}
	return column, bound, ok
}

func boundOfValues(t types.Type, values []types.Value) plan.Bound {
	order := func(a, b types.Value) int { return types.Compare(t, a, b) }
	return plan.Bound{Min: slices.MinFunc(values, order), Max: slices.MaxFunc(values, order), Values: values}
}
