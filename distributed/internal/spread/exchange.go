package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/plan"
)

// gather returns the rows of p on the coordinator.
func (c *cutter) gather(p placed) placed {
	if !p.spread {
		return p
	}
	if p.ranged != nil {
		return placed{node: c.merge(p, []plan.SortKey{{Column: p.ranged.number}}).node}
	}
	return placed{node: c.cut(p, stage.Exchange{Kind: plan.Gather, Partitions: 1})}
}

// merge gathers rows that each task has sorted by keys, and keeps them so.
func (c *cutter) merge(p placed, keys []plan.SortKey) placed {
	receive := c.cut(p, stage.Exchange{Kind: plan.Gather, Partitions: 1})
	receive.Order = keys
	return placed{node: receive, ordered: true}
}

// shuffle returns the rows of p spread by the hash of keys.
func (c *cutter) shuffle(p placed, keys []plan.Column) placed {
	shuffled := placed{spread: true, node: c.cut(p, stage.Exchange{
		Kind: plan.Shuffle, Keys: plan.Positions(p.node.Columns(), keys),
		Partitions: c.Tasks * c.PerTask, PerConsumer: c.PerTask,
	})}
	for _, key := range keys {
		shuffled.hash = append(shuffled.hash, plan.SetOf(key))
	}
	return shuffled
}

// scatter returns the rows of p spread anyhow.
func (c *cutter) scatter(p placed) placed {
	if p.spread {
		return p
	}
	return c.shuffle(p, nil)
}

// broadcast returns a plan that yields all the rows of p in every task.
func (c *cutter) broadcast(p placed) placed {
	// Few rows go by way of the coordinator, which takes two streams for each task and not one for each pair.
	const manyTasks = 16
	if c.Tasks >= manyTasks && stage.Bytes(p.node) <= streamCost {
		p = c.gather(p)
	}
	return placed{node: c.cut(p, stage.Exchange{Kind: plan.Broadcast, Partitions: c.Tasks, PerConsumer: 1})}
}

// together returns the rows of p with those that agree on keys in one task.
func (c *cutter) together(p placed, keys []plan.Column) placed {
	p.divisible = false
	switch {
	case !p.spread || p.hashedWithin(keys):
		return p
	case len(keys) == 0:
		return c.gather(p)
	}
	return c.shuffle(p, c.hashKeys(keys))
}

// readers leaves the rows of p where they are, and returns them so many times. Each
// reader has the columns of p, so no two may meet under those.
func (c *cutter) readers(p placed, count int) []placed {
	source := c.cut(p, stage.Exchange{Kind: plan.Reuse, Partitions: count})
	readers := make([]placed, count)
	for i := range readers {
		receive := *source
		receive.Info, receive.Reader, receive.InOrder = c.info(source.Estimate), i, p.ordered
		readers[i] = placed{node: &receive, spread: p.spread, hash: p.hash}
	}
	return readers
}

// cut makes a stage of p, and returns the node that reads it.
func (c *cutter) cut(p placed, output stage.Exchange) *plan.Receive {
	s := stage.Whole(p.node)
	s.Output = output
	if output.Kind != plan.Reuse {
		s.Output.Compression = c.Compression
	}
	if p.spread {
		s.Spread, s.Tasks, s.PerTask = true, c.Tasks, c.PerTask
	}
	c.stages = append(c.stages, s)
	return &plan.Receive{
		Info: c.info(p.node.Meta().Estimate), Kind: output.Kind, Stage: len(c.stages) - 1, Cols: p.node.Columns(),
	}
}

// renumber returns the stages in the order in which a reader of the plan meets
// them. It changes the Receive nodes, which are the cutter's own.
func renumber(stages stage.Plan) stage.Plan {
	var ordered stage.Plan
	numbers := map[int]int{}
	var visit func(old int)
	visit = func(old int) {
		numbers[old], ordered = len(ordered), append(ordered, stages[old])
		plan.Walk(stages[old].Root, func(n plan.Node) {
			if receive, ok := n.(*plan.Receive); ok {
				if _, seen := numbers[receive.Stage]; !seen {
					visit(receive.Stage)
				}
				receive.Stage = numbers[receive.Stage]
			}
		})
	}
	visit(0)
	return ordered
}

// hashedBy reports whether the rows are spread by the hash of just these columns, in this order.
func (p placed) hashedBy(columns []plan.Column) bool {
	return slices.EqualFunc(p.hash, columns, func(holders plan.ColumnSet, c plan.Column) bool {
		return holders.Has(c.ID)
	})
}
