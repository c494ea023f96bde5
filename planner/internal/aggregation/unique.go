package aggregation

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// RemoveDistinct drops a DISTINCT, or a GROUP BY without aggregates, over rows that differ already.
func RemoveDistinct(_ *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok || len(a.Calls) > 0 || len(a.Keys) == 0 || !rule.IsDistinctOn(a.Input, plan.SetOf(a.Keys...)) {
			return n
		}
		return &plan.Project{Input: a.Input, Items: plan.Keep(a.Keys...)}
	})
}

// GroupByUniqueKeys stops grouping by the other columns of a table whose key is
// grouped by. Each group takes their values from any of its rows.
func GroupByUniqueKeys(c *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok || len(a.Keys) < 2 {
			return n
		}
		dependent := dependentColumns(a.Input, plan.SetOf(a.Keys...))
		var dropped, kept []plan.Column
		for _, key := range a.Keys {
			if !dependent.Has(key.ID) {
				kept = append(kept, key)
			} else if plan.IndexOf(dropped, key.ID) < 0 {
				dropped = append(dropped, key)
			}
		}
		if len(dropped) == 0 {
			return n
		}
		// The calls will define the dropped columns, so those of the input need other IDs.
		inputs := make([]plan.Column, len(dropped))
		for i, key := range dropped {
			inputs[i] = c.IDs.Column(key.Name, key.T)
		}
		narrowed := &plan.Aggregate{Input: a.Input, Keys: kept, Calls: a.Calls}
		narrowed = plan.Rename(narrowed, func(column plan.Column) plan.Column {
			if i := plan.IndexOf(dropped, column.ID); i >= 0 {
				return inputs[i]
			}
			return column
		}).(*plan.Aggregate)
		for i, key := range dropped {
			call := plan.AggregateCall{Column: key, Func: c.Env.Functions.Named("any_value")[0], Args: inputs[i : i+1]}
			narrowed.Calls = append(slices.Clip(narrowed.Calls), call)
		}
		return &plan.Project{Input: narrowed, Items: plan.Keep(a.Columns()...)}
	})
}

// dependentColumns returns the columns of the scans under n that a key among the given columns determines.
// An outer join does no harm: it makes all of a scan's columns NULL at once, as its key is in no other row.
func dependentColumns(n plan.Node, columns plan.ColumnSet) (dependent plan.ColumnSet) {
	switch n := n.(type) {
	case *plan.Scan:
		key := rule.KeyAmong(n, columns, false)
		for _, column := range n.Cols {
			if key != nil && plan.IndexOf(key, column.ID) < 0 {
				dependent.Add(column.ID)
			}
		}
	case *plan.Join:
		if !n.Lateral {
			return dependentColumns(n.Left, columns).Union(dependentColumns(n.Right, columns))
		}
	case *plan.Filter, *plan.Project, *plan.Aggregate:
		return dependentColumns(plan.Inputs(n)[0], columns)
	}
	return dependent
}
