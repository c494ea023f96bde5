package spread

import (
	"slices"
	"strings"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// counting is an aggregate with percentiles, for which each task counts its equal values and sends only the counts.
type counting struct {
	*plan.Aggregate
	// ranked are the calls that need ranks, and merged those that have partial results.
	ranked, merged []plan.AggregateCall
	// values are counted. The ranked calls read them, the keys, and what is derived from them afterwards.
	values  []plan.Column
	derived []plan.Item
}

func (c *cutter) countingOf(n *plan.Aggregate) (k counting, ok bool) {
	k.Aggregate = n
	for _, call := range n.Calls {
		switch {
		case !needsEveryRow(call):
			k.merged = append(k.merged, call)
		case c.twinOfCounts(call) != nil:
			k.ranked = append(k.ranked, call)
		default:
			return k, false
		}
	}
	operands := plan.Operands(&plan.Aggregate{Calls: k.ranked}).Minus(plan.SetOf(n.Keys...))
	for _, column := range operands.Pick(n.Input.Columns()) {
		if constant := constantOf(n.Input, column); constant != nil {
			k.derived = append(k.derived, plan.Item{Column: column, Expr: constant})
			continue
		}
		if cast, source := castOf(n.Input, column); cast != nil {
			k.derived, column = append(k.derived, plan.Item{Column: column, Expr: cast}), source
		}
		if plan.IndexOf(slices.Concat(n.Keys, k.values), column.ID) < 0 {
			k.values = append(k.values, column)
		}
	}
	// With nothing to group by, a task that has no rows would yield a count of none.
	return k, len(k.values) > 0
}

// castOf returns the cast of an integer by which n makes a column, or nil. Integers are quicker to count.
func castOf(n plan.Node, column plan.Column) (*plan.Cast, plan.Column) {
	if project, ok := n.(*plan.Project); ok {
		cast, _ := project.Items[plan.IndexOf(n.Columns(), column.ID)].Expr.(*plan.Cast)
		if cast != nil && cast.T.Is(types.KindFloat8) {
			ref, ok := cast.Arg.(*plan.Ref)
			if ok && (ref.T.Layout() == types.LayoutInt32 || ref.T.Layout() == types.LayoutInt64) {
				return cast, ref.Column
			}
		}
	}
	return nil, plan.Column{}
}

// twinOfCounts returns the aggregate that does what call does, given each value with its count, or nil.
func (c *cutter) twinOfCounts(call plan.AggregateCall) *function.Func {
	if call.Distinct || len(call.OrderBy) > 0 && !call.Func.Aggregate.WithinGroup {
		return nil
	}
	// A mode is no rank. Its twin needs each value just once, and with the count from all tasks.
	if call.Func.Name == "mode" {
		return nil
	}
	name, _, _ := strings.Cut(call.Func.Name, " by selection")
	return c.overload(name+" of counts", append(slices.Clip(call.Func.Args), types.Int8)...)
}

// rankOrder returns the order in which a call ranks its values. One that selects them has it only in its name.
func rankOrder(call plan.AggregateCall) []plan.SortKey {
	if len(call.OrderBy) > 0 {
		return call.OrderBy
	}
	descending := strings.HasSuffix(call.Func.Name, " by selection, descending")
	return []plan.SortKey{{Column: call.Args[len(call.Args)-1], Descending: descending}}
}

// repeatsValues reports whether each task is expected to have a group's values several times over.
func (c *cutter) repeatsValues(k counting) bool {
	const leastRepeats = 3
	distinct := k.Estimate
	for _, column := range k.values {
		stats, _ := c.statsOf(column)
		switch {
		case column.T.Layout() == types.LayoutBool:
			distinct *= 2
		case stats.Distinct == 0:
			return false
		default:
			distinct *= stats.Distinct
		}
	}
	return leastRepeats*distinct*float64(c.Tasks) <= k.Input.Meta().Estimate
}

// withValues returns the rows of k's input, and among their columns the integers that it has cast.
func (c *cutter) withValues(k counting, p placed) placed {
	if project, ok := p.node.(*plan.Project); ok {
		uncast := plan.SetOf(k.values...).Minus(plan.SetOf(project.Columns()...)).Pick(project.Input.Columns())
		p.node = &plan.Project{
			Info: project.Info, Input: project.Input, Items: slices.Concat(project.Items, plan.Keep(uncast...)),
		}
	}
	return p
}

// byCounts returns the groups of k, whose input is p.
func (c *cutter) byCounts(k counting, p placed) placed {
	p = c.withValues(k, p)
	count := c.call(c.overload("count"), types.Int8)
	partial, final := c.phasesOf(&plan.Aggregate{
		Info: plan.Info{Estimate: p.node.Meta().Estimate / 8 / float64(c.Tasks)}, Input: p.node,
		Keys: slices.Concat(k.Keys, k.values), Calls: append(slices.Clip(k.merged), count),
	}, p)
	counts := final.Calls[len(k.merged)].State[0]
	p = c.together(placed{node: partial, spread: true}, k.Keys)
	if len(k.merged) == 0 {
		p.node = c.ranksOf(k, p, counts)
		return p
	}

	// The other calls are finished from the same rows.
	with := &plan.With{Info: c.info(k.Estimate), Key: c.ids.Next(), Name: "counts", Def: p.node}
	read := func() placed {
		columns := with.Def.Columns()
		return placed{node: &plan.Shared{
			Info: c.info(partial.Estimate), Key: with.Key, Name: with.Name, Cols: columns, From: columns,
		}}
	}
	final.Info, final.Input = c.info(k.Estimate), read().node
	final.Keys, final.Calls = k.Keys, final.Calls[:len(k.merged)]
	with.Body = c.joinGroups(k, placed{node: c.ranksOf(k, read(), counts)}, placed{node: final}).node
	p.node = with
	return p
}

// ranksOf returns the ranked calls of k, over values that each stand for so many rows.
func (c *cutter) ranksOf(k counting, p placed, counts plan.Column) *plan.Aggregate {
	ranks := &plan.Aggregate{Info: k.Info, Input: c.extend(p, k.derived...).node, Keys: k.Keys}
	for _, call := range k.ranked {
		call.Func, call.OrderBy = c.twinOfCounts(call), rankOrder(call)
		call.Args = append(slices.Clip(call.Args), counts)
		ranks.Calls = append(ranks.Calls, call)
	}
	return ranks
}

// joinGroups puts the ranked calls of k beside the merged ones, which are in the same task.
func (c *cutter) joinGroups(k counting, ranked, merged placed) placed {
	merged, keys := c.renamed(merged, k.Keys, merged.node.Columns()[len(k.Keys):]...)
	return c.keep(c.withFew(ranked, plan.InnerJoin, merged, k.Estimate, sameGroup(k.Keys, keys)...), k.Columns()...)
}

func sameGroup(left, right []plan.Column) (keys []plan.JoinKey) {
	for i := range left {
		keys = append(keys, plan.JoinKey{Left: left[i], Right: right[i], NullsEqual: true})
	}
	return keys
}
