package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
)

// fewGroups returns the most groups that the coordinator is left to finish alone. Their
// number is often underestimated, and among a few tasks a shuffle costs little.
func (c *cutter) fewGroups() float64 { return float64(min(c.Tasks<<11, 1<<15)) }

// aggregate has each task aggregate its own rows first where it can, so that
// only partial results travel.
func (c *cutter) aggregate(n *plan.Aggregate) placed {
	p := c.input(n, n.Input)
	if p.ranged != nil && slices.ContainsFunc(n.Calls, takesInputOrder) {
		p = c.gather(p)
	}
	k, countable := c.countingOf(n)
	fractions, narrowable := fractionsOf(k)
	repeats := func() bool { return c.repeatsValues(k) }
	switch {
	case !p.spread || p.hashedWithin(n.Keys):
	case countable && narrowable && c.chooses(narrowRanks, func() bool { return !repeats() && c.narrowingPays(k) }):
		return c.byNarrowing(k, p, fractions)
	case countable && c.chooses(countValues, repeats):
		return c.byCounts(k, p)
	case len(n.Keys) > 0 && c.chooses(skipPartial, func() bool { return c.hasUniqueKey(n) }):
	case !slices.ContainsFunc(n.Calls, needsEveryRow):
		return c.inTwoPhases(n, p)
	case !slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return !call.Distinct }):
		// No call counts a row twice, so no task need send one twice.
		keys := plan.Operands(n).Pick(p.node.Columns())
		p = p.under(&plan.Aggregate{Info: c.info(p.node.Meta().Estimate), Keys: keys, Phase: plan.Partial})
	}
	p = c.together(p, n.Keys).under(n)
	p.ordered = false
	return p
}

// hasUniqueKey reports whether n groups the rows of one table by a column that seems never
// to repeat. Partial results would then be as many as the rows, and wider.
func (c *cutter) hasUniqueKey(n *plan.Aggregate) bool {
	const manyRows = 1 << 18
	below := n.Input
	for below.Traits().RowWise && below.Traits().AddsNoRows {
		below = plan.Inputs(below)[0]
	}
	scan, ok := below.(*plan.Scan)
	if !ok || n.Estimate < max(manyRows, 0.9*n.Input.Meta().Estimate) {
		return false
	}
	return slices.ContainsFunc(n.Keys, func(key plan.Column) bool {
		stats, _ := c.statsOf(key)
		count, _ := c.commonest(key)
		return count == 1 && stats.Distinct >= 0.9*scan.Table.Rows()
	})
}

func takesInputOrder(call plan.AggregateCall) bool {
	return call.Func.Aggregate.OrderMatters && len(call.OrderBy) == 0
}

// needsEveryRow reports whether a call cannot be finished from partial results.
// OrderMatters does not count, because spread rows have no order.
func needsEveryRow(call plan.AggregateCall) bool {
	return call.Func.Aggregate.State == nil || call.Distinct || len(call.OrderBy) > 0
}

// phasesOf returns the two halves of n, whose input is p.
func (c *cutter) phasesOf(n *plan.Aggregate, p placed) (partial, final *plan.Aggregate) {
	partial, final = new(*n), new(*n)
	partial.Info = c.info(min(n.Estimate*float64(c.Tasks), max(n.Estimate, p.node.Meta().Estimate)))
	partial.Phase, partial.Calls = plan.Partial, slices.Clone(n.Calls)
	final.Phase, final.Calls = plan.Final, slices.Clone(n.Calls)
	for i, call := range n.Calls {
		for _, t := range call.Func.Aggregate.State(plan.TypesOf(call.Args)) {
			partial.Calls[i].State = append(partial.Calls[i].State, c.ids.Column(call.Name, t))
		}
		final.Calls[i].State, final.Calls[i].Filter = partial.Calls[i].State, plan.Column{}
	}
	return partial, final
}

func (c *cutter) inTwoPhases(n *plan.Aggregate, p placed) placed {
	partial, final := c.phasesOf(n, p)
	partial.Frugal = c.mergingPays(partial)
	p = p.under(partial)
	if len(n.Keys) > 0 && (n.Estimate > c.fewGroups() && !isMereGuess(n) || c.Prefer == PreferShuffle) {
		return c.shuffle(p, c.hashKeys(n.Keys)).under(final)
	}
	return c.gather(p).under(final)
}

// isMereGuess reports whether the groups of n are estimated from no statistics at
// all. Every row then counts as a group, which is no reason to pay for a shuffle.
func isMereGuess(n plan.Node) bool {
	if scan, ok := n.(*plan.Scan); ok {
		return scan.Table.Traits().Unmeasured
	}
	inputs := plan.Inputs(n)
	return len(inputs) == 1 && isMereGuess(inputs[0])
}
