// Package exec runs a plan on one node.
//
// [Run] turns each plan node into a [pipe.Operator] and runs the root. Package
// pipe explains how operators work together. The small operators are here, and
// the large ones have packages of their own: scan, join, group, sort and window.
package exec

import (
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/scan"
	"github.com/dfd-sql/dfd/internal/plan"
)

// Hooks connect a plan to the other tasks of its query. The zero value runs a
// whole plan by itself.
type Hooks struct {
	// Splits returns the feed that a scan takes its work from. If it is nil,
	// scans read all of their Table.
	Splits func(node *plan.Scan) pipe.SplitFeed
	// Receive returns the operator that yields another stage's rows.
	Receive func(node *plan.Receive) pipe.Operator
	// Filters carries runtime filters from joins to scans. If it is nil, they
	// stay within this plan.
	Filters keyfilter.Board
	// Profile, if not nil, collects measurements of each node.
	Profile *Profile

	headStarts *scan.HeadStarts
}

// Run pushes the rows of root into out, with the columns of root in order.
func Run(task *pipe.Task, hooks Hooks, root plan.Node, out pipe.Sink) (err error) {
	defer pipe.Recover(&err)
	if hooks.Filters == nil {
		hooks.Filters = &keyfilter.LocalBoard{}
	}
	hooks.headStarts = scan.BeginHeadStarts(task, root, hooks.Splits)
	defer hooks.headStarts.Close()
	op, err := builder{task: task, hooks: hooks, root: root}.build(root, root.Columns())
	if err != nil {
		return err
	}
	return op.Run(out)
}
