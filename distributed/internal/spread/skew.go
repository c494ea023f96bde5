package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// balanced returns a shuffled join whose hot keys are spread, or false if it has
// none. Afterwards nothing is known of which task has a key.
func (c *cutter) balanced(n *plan.Join, left, right placed) (placed, bool) {
	balance, skewed := c.Balancer.Balance(n, c.Tasks*c.PerTask)
	if !skewed {
		return placed{}, false
	}
	if balance.Deduplicate {
		keys := plan.Operands(n).Pick(right.node.Columns())
		right.node = &plan.Aggregate{
			Info: c.info(right.node.Meta().Estimate), Input: right.node, Keys: keys, Phase: plan.Partial,
		}
	}
	left, right = c.routed(n, left, leftOf, balance.Left), c.routed(n, right, rightOf, balance.Right)
	var node plan.Node = joined(n, left, right)
	if balance.Left.Marked {
		// A mark is true in a copy, and NULL where the join has padded. So their AND is
		// NULL just for a copy without a match, which is its owner's business.
		marks := &plan.And{Args: []plan.Expr{lastColumn(left.node).Ref(), lastColumn(right.node).Ref()}}
		counts := &plan.Not{Arg: &plan.IsNull{Arg: marks}}
		node = &plan.Filter{Info: c.info(n.Estimate), Input: node, Conds: []plan.Expr{counts}}
		unmarked := slices.DeleteFunc(slices.Clone(node.Columns()), func(column plan.Column) bool {
			return column.ID == lastColumn(left.node).ID || column.ID == lastColumn(right.node).ID
		})
		node = &plan.Project{Info: c.info(n.Estimate), Input: node, Items: plan.Keep(unmarked...)}
	}
	return placed{node: node, spread: true}, true
}

// routed shuffles one side of a join by all its keys, as routing says.
func (c *cutter) routed(n *plan.Join, p placed, side func(plan.JoinKey) plan.Column, routing stage.Routing) placed {
	if routing.Marked {
		mark := plan.Item{Column: c.ids.Column("is_copy", types.Bool), Expr: plan.Bool(false)}
		items := append(plan.Keep(p.node.Columns()...), mark)
		p.node = &plan.Project{Info: c.info(p.node.Meta().Estimate), Input: p.node, Items: items}
	}
	output := stage.Exchange{Kind: plan.Shuffle, Partitions: c.Tasks * c.PerTask, PerConsumer: c.PerTask}
	for _, key := range n.Keys {
		position := plan.IndexOf(p.node.Columns(), side(key).ID)
		output.Keys = append(output.Keys, position)
		if !key.NullsEqual {
			routing.Strict = append(routing.Strict, position)
		}
	}
	output.Routing = routing
	return placed{node: c.cut(p, output), spread: true}
}

func lastColumn(n plan.Node) plan.Column {
	columns := n.Columns()
	return columns[len(columns)-1]
}
