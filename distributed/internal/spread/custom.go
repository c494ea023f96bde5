package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
)

// custom spreads an extension's node if it can be divided and that pays.
// Otherwise it is whole, and has its inputs gathered.
func (c *cutter) custom(n *plan.Custom) placed {
	inputs := make([]placed, len(n.Inputs))
	pays, pinned := c.Always || IsWorthSpreading(n, n.Estimate), !c.Travels(n)
	keepsOrder := false // which a broadcast does not
	for i, input := range n.Inputs {
		inputs[i] = c.place(input)
		keepsOrder = keepsOrder || n.Needs[i].All && inputs[i].ordered
		pays, pinned = pays || inputs[i].spread && !n.Needs[i].All, pinned || inputs[i].pinned
	}
	spread := pays && !keepsOrder && c.Travels(n) && c.canDivide(n)

	node := *n
	node.Inputs = nil
	for i, p := range inputs {
		switch need := n.Needs[i]; {
		case !spread:
			p = c.gather(p)
		case need.All:
			p = c.broadcast(p)
		case need.Keys == nil:
			p = c.scatter(p)
		default:
			keys := make([]plan.Column, len(need.Keys))
			for j, at := range need.Keys {
				keys[j] = n.From[i][at]
			}
			if !p.hashedBy(keys) {
				p = c.shuffle(p, keys)
			}
		}
		node.Inputs = append(node.Inputs, p.node)
	}
	return placed{node: &node, spread: spread, ordered: n.Ordered, pinned: pinned && !spread}
}

func (c *cutter) canDivide(n *plan.Custom) bool {
	if n.Division != plan.Restrictable {
		return n.Division == plan.Stateless
	}
	// A task with no partition would drop its share of an input.
	if slices.ContainsFunc(n.Needs, func(need plan.Need) bool { return !need.All }) {
		return n.Partitions >= c.Tasks
	}
	return n.Partitions > 1
}
