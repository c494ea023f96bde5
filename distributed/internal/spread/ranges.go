package spread

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec/window"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

const (
	// rangesPerTask is enough for a hash of their numbers to share them out evenly.
	rangesPerTask = 64
	// How many rows make a window worth spreading: usually, and under Options.Always.
	largeWindow       = 1 << 16
	largeWindowAlways = 1 << 12
	largeSort         = 1 << 20
	// longestReach bounds the rows that a range's summary has of each of its ends.
	longestReach = 1 << 10
)

// ranging says that the rows are cut into ranges of an order, and that each task yields its own in order.
type ranging struct {
	number plan.Column
	keys   []plan.SortKey
}

// intoRanges returns the rows of p with each range of keys in one task, and the column of its number.
func (c *cutter) intoRanges(p placed, keys []plan.SortKey) (placed, plan.Column) {
	p, number := c.assignRanges(p, keys, rangesPerTask*c.Tasks)
	return c.shuffle(p, []plan.Column{number}), number
}

// assignRanges adds a column with the number of each row's range. The rows
// wait where they are until every task's sample has said where to cut.
func (c *cutter) assignRanges(p placed, keys []plan.SortKey, count int) (placed, plan.Column) {
	rows := c.readers(p, 2)
	sample := &plan.RangeSample{
		Info: c.info(min(p.node.Meta().Estimate, 1500*float64(c.Tasks))), Input: rows[0].node,
		Keys: plan.Operands(&plan.Sort{Keys: keys}).Pick(p.node.Columns()), Weight: c.ids.Column("weight", types.Int8),
	}
	assign := &plan.RangeAssign{
		Info: c.info(p.node.Meta().Estimate), Input: rows[1].node,
		Sample: c.broadcast(placed{node: sample, spread: true}).node,
		Keys:   keys, Count: count, Range: c.ids.Column("range", types.Int4),
	}
	return placed{node: assign, spread: true}, assign.Range
}

// mergingIsDearer reports whether sending the rows of p to their ranges takes less time than the
// coordinator would, to merge them row by row. It passes ranges on a batch at a time.
func (c *cutter) mergingIsDearer(p placed) bool {
	const mergeTime = 40 // for a row, and each level of the heap
	const rangeTime = 60 // to sample a row, and to find its range
	rows := p.node.Meta().Estimate
	// The rows are copied once to wait for the samples, and once to be sent.
	work := rows*rangeTime + 2*exchangeTime(p.node)
	shuffle := work/float64(c.Tasks) + c.linkTime(wireRatio*stage.Bytes(p.node)*c.remoteShare())
	return rows >= largeSort && shuffle < rows*mergeTime*math.Log2(float64(c.Tasks))
}

func (c *cutter) window(n *plan.Window) placed {
	p := c.input(n, n.Input)
	if p.spread && len(n.PartitionBy) == 0 && c.chooses(windowByRanges, func() bool {
		rows := p.node.Meta().Estimate
		return rows >= largeWindow || c.Always && rows >= largeWindowAlways
	}) {
		if totals, ok := totalsOf(n); ok {
			return c.besideTotals(p, totals)
		}
		if reach, ok := reachOf(n); ok {
			return c.byRanges(n, p, reach)
		}
	}
	return c.together(p, n.PartitionBy).under(n)
}

// isMergeable reports whether a call is an aggregate that can be finished from partial results in any order.
func isMergeable(call plan.WindowCall) bool {
	aggregate := call.Func.Aggregate
	return aggregate != nil && aggregate.State != nil && !aggregate.OrderMatters &&
		call.Frame.Exclude == plan.ExcludeNothing
}

// totalsOf returns the calls of a window that has no order, if each is an aggregate of all the rows.
func totalsOf(n *plan.Window) (calls []plan.AggregateCall, ok bool) {
	for _, call := range n.Calls {
		start, end := call.Frame.Start.Kind, call.Frame.End.Kind
		toTheEnd := end == plan.UnboundedFollowing || end == plan.CurrentRow && call.Frame.Unit != plan.FrameRows
		if !isMergeable(call) || start != plan.UnboundedPreceding || !toTheEnd {
			return nil, false
		}
		calls = append(calls, plan.AggregateCall{
			Column: call.Column, Func: call.Func, Args: call.Args, Filter: call.Filter,
		})
	}
	return calls, len(n.OrderBy) == 0
}

// besideTotals leaves the rows of p where they are, and adds aggregates of them all.
func (c *cutter) besideTotals(p placed, calls []plan.AggregateCall) placed {
	rows := c.readers(p, 2)
	totals := c.inTwoPhases(&plan.Aggregate{Info: c.info(1), Input: rows[0].node, Calls: calls}, rows[0])
	return c.withFew(rows[1], plan.InnerJoin, totals, p.node.Meta().Estimate)
}

// reachOf returns how far from a row the calls of n look at single rows, and whether all can run by ranges.
func reachOf(n *plan.Window) (reach int, ok bool) {
	reach = 1
	// near reports whether a distance is a small constant, and makes the reach cover it.
	near := func(distance plan.Column, least int64) bool {
		k := constantOf(n.Input, distance)
		if k == nil || k.Value.Null || k.Value.N < least || k.Value.N > longestReach {
			return false
		}
		reach = max(reach, int(k.Value.N), -int(k.Value.N))
		return true
	}
	for _, call := range n.Calls {
		switch name := call.Func.Name; {
		case window.IsRank(call) && name == "ntile":
			tiles := constantOf(n.Input, call.Args[0])
			ok = tiles != nil && !tiles.Value.Null && tiles.Value.N > 0
		case window.IsRank(call):
			ok = true
		case call.Func.Aggregate == nil && (name == "lag" || name == "lead"):
			ok = !call.IgnoreNulls && (len(call.Args) == 1 || near(call.Args[1], -longestReach))
		default:
			ok = hasFrameForRanges(n, call, near)
		}
		if !ok {
			return 0, false
		}
	}
	return reach, true
}

func hasFrameForRanges(n *plan.Window, call plan.WindowCall, near func(plan.Column, int64) bool) bool {
	frame := call.Frame
	isNear := func(bound plan.FrameBound) bool {
		return frame.Unit == plan.FrameRows &&
			(bound.Kind == plan.CurrentRow || bound.Offset.ID != 0 && near(bound.Offset, 0))
	}
	if isNear(frame.Start) && isNear(frame.End) {
		return frame.Exclude == plan.ExcludeNothing || frame.Exclude == plan.ExcludeCurrentRow
	}
	if frame.Exclude != plan.ExcludeNothing || call.IgnoreNulls {
		return false
	}
	fromFirst, toLast := frame.Start.Kind == plan.UnboundedPreceding, frame.End.Kind == plan.UnboundedFollowing
	switch {
	case isMergeable(call) && frame.End.Kind == plan.Preceding:
		// The partial result of the earlier ranges is that of the rows up to one before a range's first.
		return fromFirst && isNear(frame.End) && constantOf(n.Input, frame.End.Offset).Value.N <= 1
	case isMergeable(call):
		return fromFirst && (toLast || frame.End.Kind == plan.CurrentRow)
	case call.Func.Aggregate != nil:
		return false
	case call.Func.Name == "first_value":
		return fromFirst && (toLast || frame.End.Kind == plan.CurrentRow || isNear(frame.End))
	}
	return call.Func.Name == "last_value" &&
		(toLast && (frame.Start.Offset.ID == 0 || isNear(frame.Start)) || fromFirst && isNear(frame.End))
}

// byRanges sorts each range where it lands. Its rows wait there while its summary
// goes to the coordinator, and those of all the ranges come back.
func (c *cutter) byRanges(n *plan.Window, p placed, reach int) placed {
	p, number := c.intoRanges(p, n.OrderBy)
	inOrder := []plan.SortKey{{Column: number}}
	p.node = &plan.Sort{Info: c.info(n.Estimate), Input: p.node, Keys: slices.Concat(inOrder, n.OrderBy)}
	p.ordered = true
	rows, ranges := c.readers(p, 2), float64(rangesPerTask*c.Tasks)

	ranged := plan.RangedWindow{Range: number, OrderBy: n.OrderBy, Calls: n.Calls, Reach: reach}
	summary := &plan.RangeSummary{
		Info: c.info(ranges), Input: rows[0].node, RangedWindow: ranged, Cols: plan.SummaryColumns(&c.ids),
	}
	summaries := c.merge(placed{node: summary, spread: true}, []plan.SortKey{{Column: summary.Cols[plan.SummaryRange]}})
	carry := &plan.RangeCarry{
		Info: c.info(ranges), Input: summaries.node, RangedWindow: ranged, Cols: plan.SummaryColumns(&c.ids),
	}
	return placed{spread: true, ranged: &ranging{number, n.OrderBy}, node: &plan.RangeWindow{
		Info: n.Info, Input: rows[1].node, Summaries: c.broadcast(placed{node: carry}).node, RangedWindow: ranged,
	}}
}
