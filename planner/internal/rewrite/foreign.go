package rewrite

import (
	"math"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PruneFiles lets each table drop the files that its scan's conditions rule out.
// It runs before the estimates are made, so that they open none of those files.
func PruneFiles(c *rule.Context, n plan.Node) plan.Node {
	scan, ok := n.(*plan.Scan)
	if !ok {
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return PruneFiles(c, input) })
	}
	pruned, err := scan.Table.Prune(c, scan)
	if err != nil {
		c.Fail(err)
		return n
	}
	return pruned
}

// PushIntoSources tells the tables of extensions of their scans' conditions and
// limits. It runs after the estimates are made, since a condition that a table
// takes on leaves the plan.
func PushIntoSources(c *rule.Context, n plan.Node) plan.Node { return offer(c, n, 0) }

// offer is told how many rows of n are enough, or zero.
func offer(c *rule.Context, n plan.Node, limit int64) plan.Node {
	var below int64
	switch n := n.(type) {
	case *plan.Scan:
		// A table that left out rows would number the others differently.
		if n.Sample.IsSet() {
			return n
		}
		offered, err := n.Table.Offer(c, n, limit)
		if err != nil {
			c.Fail(err)
			return n
		}
		return offered
	case *plan.Project, *plan.Union:
		below = limit
	case *plan.Limit:
		count, hasCount := rule.RowCount(n.Count)
		offset, hasOffset := rule.RowCount(n.Offset)
		if hasCount && (hasOffset || n.Offset == nil) && count <= math.MaxInt64-offset {
			below = count + offset
		}
	}
	return plan.MapInputs(n, func(input plan.Node) plan.Node { return offer(c, input, below) })
}

// ApplyExtensions lets the rules of extensions put their own nodes into the plan.
func ApplyExtensions(c *rule.Context, n plan.Node) plan.Node {
	if c.Extensions == nil {
		return n
	}
	// A rule sees only the columns that are needed, at the price of projections that then go again.
	pruned := PruneColumns(c, n)
	rewritten, err := c.Extensions(c, pruned, c.IDs)
	c.Fail(err)
	if err != nil || rewritten == pruned {
		return n
	}
	return RemoveAliases(c, rewritten)
}
