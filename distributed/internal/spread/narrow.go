package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Where values seldom repeat, counting them saves nothing. But a percentile needs only the values
// near one rank. So the values are cut into ranges, and each group's rows are counted by range.
// The rows of the ranges that hold a wanted rank travel. Any other range is one value with its count.

const (
	valueRanges   = 256
	mostFractions = 32
	// rankMargin is how far from its fraction of the rows the ranks that a percentile reads can lie.
	rankMargin = 3
)

// fractionsOf returns the places in the ascending order that k needs, if it ranks one value by constants.
func fractionsOf(k counting) (fractions []float64, ok bool) {
	for _, call := range k.ranked {
		ranked := call.Args[len(call.Args)-1]
		if cast, source := castOf(k.Input, ranked); cast != nil {
			ranked = source
		}
		if call.Filter.ID != 0 || plan.IndexOf(k.values, ranked.ID) < 0 {
			return nil, false
		}
		values := []types.Value{types.FloatValue(0.5)}
		if len(call.Args) > 1 {
			constant := constantOf(k.Input, call.Args[0])
			if constant == nil || constant.Value.Null {
				return nil, false
			}
			values[0] = constant.Value
			if constant.T.IsArray() {
				values = constant.Value.Elements().Values()
			}
		}
		for _, value := range values {
			fraction := value.Float()
			if value.Null || !(fraction >= 0 && fraction <= 1) {
				return nil, false
			}
			if rankOrder(call)[0].Descending {
				fraction = 1 - fraction
			}
			fractions = append(fractions, fraction)
		}
	}
	return fractions, len(k.values) == 1 && len(fractions) > 0 && len(fractions) <= mostFractions
}

// narrowingPays weighs more work on every row against the link, and against a few tasks having all of them.
func (c *cutter) narrowingPays(k counting) bool {
	const manyRows, rowsPerCount = 1 << 20, 64
	const narrowTime, selectTime = 50, 35
	rows, tasks := k.Input.Meta().Estimate, float64(c.Tasks)
	if rows < manyRows || k.Estimate*valueRanges*rowsPerCount > rows {
		return false
	}
	// Groups are seldom of one size.
	busy := min(tasks, max(k.Estimate/4, 1))
	sending := 0.0
	if c.LinkSpeed > 0 {
		sending = c.linkTime(rows * c.wireWidth(k.values[0]) * c.remoteShare())
	}
	return rows*narrowTime/tasks < rows*selectTime/busy+sending
}

// byNarrowing returns the groups of k, whose input is p, on the coordinator.
func (c *cutter) byNarrowing(k counting, p placed, fractions []float64) placed {
	value, estimate := k.values[0], p.node.Meta().Estimate
	p = c.withValues(k, p)
	needed := plan.Operands(&plan.Aggregate{Keys: slices.Concat(k.Keys, k.values), Calls: k.merged})
	p = c.keep(p, needed.Pick(p.node.Columns())...)
	p, number := c.assignRanges(p, []plan.SortKey{{Column: value}}, valueRanges)
	rows := c.readers(p, 2+min(len(k.merged), 1))

	cell := append(slices.Clip(k.Keys), number)
	count := c.call(c.overload("count", types.Any), types.Int8, value)
	example := c.call(c.Functions.Named("any_value")[0], value.T, value)
	counted := c.gather(c.inTwoPhases(&plan.Aggregate{
		Info: c.info(k.Estimate * valueRanges), Input: rows[0].node, Keys: cell,
		Calls: []plan.AggregateCall{count, example},
	}, rows[0]))
	marked, isWanted := c.markWanted(counted, k.Keys, number, count.Column, fractions)
	cells := c.readers(marked, 2)

	wanted, keys := c.renamed(c.filter(cells[0], isWanted.Ref()), cell)
	share := 2 * float64(len(fractions)) / valueRanges
	one := c.computed("count", plan.Int8(1))
	near := c.withFew(rows[1], plan.SemiJoin, wanted, share*estimate, sameGroup(cell, keys)...)
	near = c.extend(c.gather(c.keep(near, slices.Concat(k.Keys, k.values)...)), one)
	far := c.filter(cells[1], &plan.Not{Arg: isWanted.Ref()})
	all := placed{node: &plan.Union{
		Info: c.info(share * estimate), Inputs: []plan.Node{near.node, far.node}, Cols: near.node.Columns(),
		From: [][]plan.Column{near.node.Columns(), append(slices.Clip(k.Keys), example.Column, count.Column)},
	}}

	ranks := placed{node: c.ranksOf(k, all, one.Column)}
	if len(k.merged) == 0 {
		return ranks
	}
	others := c.inTwoPhases(&plan.Aggregate{
		Info: c.info(k.Estimate), Input: rows[2].node, Keys: k.Keys, Calls: k.merged,
	}, rows[2])
	return c.joinGroups(k, ranks, c.gather(others))
}

// markWanted adds a column to the counts of each group's ranges, which says whether one holds a wanted rank.
func (c *cutter) markWanted(
	p placed, keys []plan.Column, number, count plan.Column, fractions []float64,
) (placed, plan.Column) {
	total := func(name string, end plan.BoundKind) plan.WindowCall {
		return plan.WindowCall{
			Column: c.ids.Column(name, types.Int8), Func: c.overload("total of counts", types.Int8),
			Args: []plan.Column{count}, Frame: plan.Frame{Unit: plan.FrameRows, End: plan.FrameBound{Kind: end}},
		}
	}
	upTo, all := total("up_to", plan.CurrentRow), total("total", plan.UnboundedFollowing)
	p.node = &plan.Window{
		Info: c.info(p.node.Meta().Estimate), Input: p.node, PartitionBy: keys,
		OrderBy: []plan.SortKey{{Column: number}}, Calls: []plan.WindowCall{upTo, all},
	}
	first := c.arithmetic(c.arithmetic(asFloat(upTo.Column), "-", asFloat(count)), "-", float(rankMargin))
	last := c.arithmetic(asFloat(upTo.Column), "+", float(rankMargin))
	holdsAny := &plan.Or{}
	for _, fraction := range fractions {
		rank := c.arithmetic(asFloat(all.Column), "*", float(fraction))
		holds := &plan.And{Args: []plan.Expr{compare(first, plan.Le, rank), compare(rank, plan.Le, last)}}
		holdsAny.Args = append(holdsAny.Args, holds)
	}
	isWanted := c.computed("is_wanted", holdsAny)
	return c.extend(p, isWanted), isWanted.Column
}
