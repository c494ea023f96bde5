package aggregation

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// rowsPerPart is about how many rows share one set of statistics.
const rowsPerPart = 1 << 17

// SeekExtremes finds the min or max of a whole table in the few parts whose statistics reach as
// far as the table's. The value always comes from the rows. A bound may be loose, or its row
// deleted, so if no row is found there, the table is read after all.
func SeekExtremes(c *rule.Context, root plan.Node) plan.Node {
	return rule.BottomUp(root, func(n plan.Node) plan.Node {
		a, ok := n.(*plan.Aggregate)
		if !ok || len(a.Keys) > 0 {
			return n
		}
		scan, ok := a.Input.(*plan.Scan)
		if !ok || len(scan.Conds) > 0 || scan.Sample.IsSet() || scan.Table.Rows() < 2*rowsPerPart {
			return n
		}
		// Nothing is gained for a column that another call reads.
		_, others := rule.Split(a.Calls, isExtreme)
		read := plan.Operands(&plan.Aggregate{Calls: others})
		sought, rest := rule.Split(a.Calls, func(call plan.AggregateCall) bool {
			return isExtreme(call) && !read.Has(call.Args[0].ID) && hasRareExtremes(c, scan, call.Args[0])
		})
		if len(sought) == 0 {
			return n
		}
		var result plan.Node = plan.OneRow()
		if len(rest) > 0 {
			result = &plan.Aggregate{Input: scan, Calls: rest}
		}
		for _, call := range sought {
			result = &plan.Join{Left: result, Right: seekExtreme(c, scan, call)}
		}
		return &plan.Project{Input: result, Items: plan.Keep(a.Columns()...)}
	})
}

func isExtreme(call plan.AggregateCall) bool {
	return slices.Contains([]string{"min", "max"}, call.Func.Name) && len(call.Args) == 1 && call.Filter.ID == 0 &&
		len(call.OrderBy) == 0 && call.T.Layout() != types.LayoutBytes // The bounds of strings are often cut short.
}

func statsOf(c *rule.Context, scan *plan.Scan, column plan.Column) plan.FieldStats {
	return scan.Table.Stats(c, scan.Fields[plan.IndexOf(scan.Cols, column.ID)])
}

// hasRareExtremes reports whether most parts of a table should lack a column's least and greatest value.
func hasRareExtremes(c *rule.Context, scan *plan.Scan, column plan.Column) bool {
	stats := statsOf(c, scan, column)
	return stats.HasRange && (stats.Clustered || stats.Distinct >= 2*rowsPerPart)
}

// seekExtreme returns a plan of one row that has the column of call.
func seekExtreme(c *rule.Context, scan *plan.Scan, call plan.AggregateCall) plan.Node {
	column := call.Args[0]
	stats := statsOf(c, scan, column)
	edge := &plan.Compare{Op: plan.Le, Left: column.Ref(), Right: &plan.Const{T: column.T, Value: stats.Min}}
	if call.Func.Name == "max" {
		edge.Op, edge.Right = plan.Ge, &plan.Const{T: column.T, Value: stats.Max}
	}
	over := func(conds ...plan.Expr) (plan.Node, *plan.Ref) {
		filtered := *scan
		filtered.Conds = conds
		clone, rename := plan.Clone(&plan.Aggregate{Input: &filtered, Calls: []plan.AggregateCall{call}}, c.IDs)
		return clone, rename(call.Column).Ref()
	}
	near, found := over(edge)
	whole, fallback := over()
	either := &plan.Join{Kind: plan.SingleJoin, Left: near, Right: whole, Lateral: true, Guard: &plan.IsNull{Arg: found}}
	value := &plan.Coalesce{Args: []plan.Expr{found, fallback}, T: call.T}
	return &plan.Project{Input: either, Items: []plan.Item{{Column: call.Column, Expr: value}}}
}
