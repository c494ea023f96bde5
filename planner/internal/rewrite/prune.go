package rewrite

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// PruneColumns stops every node from reading, computing or passing on columns
// that nothing above it uses.
func PruneColumns(_ *rule.Context, root plan.Node) plan.Node {
	p := pruner{sharedUses: map[int32]plan.ColumnSet{}}
	return projected(root.Columns(), p.prune(root, rule.Outputs(root)))
}

type pruner struct {
	// sharedUses has the columns that readers take from each With.
	sharedUses map[int32]plan.ColumnSet
	// isIdle, if set, picks the joins to replace by their left input.
	isIdle func(j *plan.Join, needed plan.ColumnSet) bool
}

// prune returns n with just those of its columns that are needed.
func (p pruner) prune(n plan.Node, needed plan.ColumnSet) plan.Node {
	n = rule.MapSubqueries(p.dropOutputs(n, needed), func(sub *plan.Subquery) plan.Node {
		return p.prune(sub.Input, plan.Reads(sub.Test).Union(plan.SetOf(sub.Result)))
	})
	switch node := n.(type) {
	case *plan.With:
		with := *node
		with.Body = p.prune(node.Body, needed)
		with.Def = p.prune(node.Def, p.sharedUses[node.Key])
		return &with
	case *plan.Join:
		if p.isIdle != nil && p.isIdle(node, needed) {
			return p.prune(node.Left, needed)
		}
		j := *node
		uses := needed.Union(plan.Operands(node))
		j.Right = p.prune(node.Right, uses)
		if j.Lateral {
			uses = uses.Union(plan.SetOf(plan.OuterColumns(j.Right)...))
		}
		j.Left = p.prune(node.Left, uses)
		n = &j
	default:
		uses := needed.Union(plan.Operands(n))
		n = plan.MapInputs(n, func(input plan.Node) plan.Node { return p.prune(input, uses) })
	}
	if project, ok := n.(*plan.Project); ok && rule.ComputesNothing(project) {
		n = project.Input
	}
	return withColumns(needed.Pick(n.Columns()), n)
}

// dropOutputs removes the columns that n itself would make in vain.
func (p pruner) dropOutputs(n plan.Node, needed plan.ColumnSet) plan.Node {
	switch n := plan.Copy(n).(type) {
	case *plan.Scan:
		used := usedAt(n.Cols, needed.Union(plan.Operands(n)))
		n.Cols, n.Fields = pick(n.Cols, used), pick(n.Fields, used)
		return n
	case *plan.Values:
		used := usedAt(n.Cols, needed)
		n.Cols, n.Rows = pick(n.Cols, used), pickEach(n.Rows, used)
		return n
	case *plan.Union:
		used := usedAt(n.Cols, needed)
		n.Cols, n.From = pick(n.Cols, used), pickEach(n.From, used)
		return n
	case *plan.Shared:
		used := usedAt(n.Cols, needed)
		n.Cols, n.From = pick(n.Cols, used), pick(n.From, used)
		p.sharedUses[n.Key] = p.sharedUses[n.Key].Union(plan.SetOf(n.From...))
		return n
	case *plan.Project:
		var seen plan.ColumnSet
		n.Items, _ = rule.Split(n.Items, func(it plan.Item) bool {
			defer seen.Add(it.ID)
			return !seen.Has(it.ID) && (needed.Has(it.ID) || plan.IsVolatile(it.Expr))
		})
		return n
	case *plan.Aggregate:
		n.Calls, _ = rule.Split(n.Calls, func(c plan.AggregateCall) bool { return needed.Has(c.ID) })
		return n
	case *plan.Window:
		n.Calls, _ = rule.Split(n.Calls, func(c plan.WindowCall) bool { return needed.Has(c.ID) })
		if len(n.Calls) == 0 {
			return p.dropOutputs(n.Input, needed)
		}
		return n
	default:
		return n
	}
}

func usedAt(columns []plan.Column, needed plan.ColumnSet) []int {
	var positions []int
	for i, c := range columns {
		if needed.Has(c.ID) {
			positions = append(positions, i)
		}
	}
	return positions
}

func pick[T any](list []T, positions []int) []T {
	if len(positions) == len(list) {
		return list
	}
	picked := make([]T, len(positions))
	for i, position := range positions {
		picked[i] = list[position]
	}
	return picked
}

func pickEach[T any](lists [][]T, positions []int) [][]T {
	picked := make([][]T, len(lists))
	for i, list := range lists {
		picked[i] = pick(list, positions)
	}
	return picked
}
