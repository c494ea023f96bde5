package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// The groups with the highest counts or sums are found without sending the others. Each task keeps
// its partial results, hashed into buckets, and reads them three times:
//
//  1. A bucket's bound is the total of its positive partial results. No group in it can exceed that.
//  2. The groups of the few buckets with the highest bounds are finished. If N of them reach some
//     value, so do all of the true top N.
//  3. The groups of the buckets whose bounds reach that value are finished, and the top N taken.
//
// So the answer is exact whatever the data. If no group stands out, the last step sends them all.

const (
	// mostTopGroups is the largest N that leaves many buckets out.
	mostTopGroups = 1 << 12
	// There is a bucket for about so many rows, within these limits.
	rowsPerBucket              = 64
	fewestBuckets, mostBuckets = 1 << 6, 1 << 17
	// Bounds are floats. Values are capped so that no total overflows, and roundingMargin covers all rounding.
	largestWeight  = 1e280
	roundingMargin = 0.999
)

// ranking is a top N of groups by one of their calls.
type ranking struct {
	top *plan.Sort
	// between are the filters and projections below top, from the lowest up.
	between []plan.Node
	groups  *plan.Aggregate
	call    int
}

func (c *cutter) rankingOf(n *plan.Sort) (r ranking, ok bool) {
	if n.Limit == 0 || n.Limit > mostTopGroups || len(n.Keys) == 0 || !n.Keys[0].Descending {
		return r, false
	}
	r.top = n
	measure := n.Keys[0].Column
	for below := n.Input; r.groups == nil; below = plan.Inputs(below)[0] {
		switch below := below.(type) {
		case *plan.Aggregate:
			r.groups = below
		case *plan.Project:
			ref, isRef := below.Items[plan.IndexOf(below.Columns(), measure.ID)].Expr.(*plan.Ref)
			if !isRef {
				return r, false
			}
			measure, r.between = ref.Column, slices.Insert(r.between, 0, plan.Node(below))
		case *plan.Filter:
			r.between = slices.Insert(r.between, 0, plan.Node(below))
		default:
			return r, false
		}
		volatile := false
		plan.EachExpr(below, func(e plan.Expr) { volatile = volatile || plan.IsVolatile(e) })
		if volatile || !c.Travels(below) {
			return r, false
		}
	}
	r.call = slices.IndexFunc(r.groups.Calls, func(call plan.AggregateCall) bool { return call.ID == measure.ID })
	return r, r.call >= 0 && addsUp(r.groups.Calls[r.call]) && len(r.groups.Keys) > 0 &&
		!slices.ContainsFunc(r.groups.Calls, needsEveryRow)
}

// addsUp reports whether a call's partial result is one number, and its result their sum.
func addsUp(call plan.AggregateCall) bool {
	switch call.Func.Name {
	case "count", "count_if", "sum", "total of counts", "total of sums":
		return !needsEveryRow(call) && len(call.Func.Aggregate.State(plan.TypesOf(call.Args))) == 1 &&
			(call.T.Is(types.KindInt8) || call.T.Is(types.KindNumeric) || call.T.Is(types.KindFloat8))
	}
	return false
}

// isCount reports whether a call counts rows itself.
func isCount(call plan.AggregateCall) bool { return call.Func.Name == "count" }

// mayStandOut reports whether there are many groups, of which some may have far more rows than the rest.
func (c *cutter) mayStandOut(r ranking) bool {
	const manyRows, manyGroups = 1 << 18, 1 << 13
	if r.groups.Input.Meta().Estimate < manyRows || r.groups.Estimate < max(manyGroups, 16*float64(r.top.Limit)) {
		return false
	}
	return !slices.ContainsFunc(r.groups.Keys, func(key plan.Column) bool {
		// Rows that are stored together come into a sample together.
		const byChance = 8
		count, sampled := c.commonest(key)
		return sampled > 0 && count < byChance
	})
}

// topGroups returns the rows of r.top.
func (c *cutter) topGroups(r ranking) placed {
	p := c.place(r.groups.Input)
	if !p.spread || p.hashedWithin(r.groups.Keys) {
		p.ordered = false
		return c.sorted(c.filtered(p.under(r.groups), r), r.top)
	}
	rows := p.node.Meta().Estimate
	partial, final := c.phasesOf(r.groups, p)
	// Few partial results travel, so a task need not merge them first.
	partial.Estimate = rows
	label := &plan.Label{
		Info: c.info(rows), Input: p.under(partial).node, Keys: r.groups.Keys,
		Buckets: int(min(max(rows/rowsPerBucket, fewestBuckets), mostBuckets)),
		Column:  c.ids.Column("bucket", types.Int4),
	}
	partials := c.readers(placed{node: label, spread: true}, 3)
	bounded, bound := c.bucketBounds(partials[0], label, final.Calls[r.call], r.top.Keys[0].NullsFirst)
	bounds := c.readers(bounded, 2)

	// within returns the partial results that are in some buckets.
	within := func(partials, buckets placed) placed {
		estimate := rows * buckets.node.Meta().Estimate / float64(label.Buckets)
		buckets, key := c.renamed(buckets, []plan.Column{label.Column})
		sameBucket := plan.JoinKey{Left: label.Column, Right: key[0]}
		partials = c.withFew(partials, plan.SemiJoin, buckets, estimate, sameBucket)
		return c.keep(partials, partial.Columns()...)
	}
	// One bucket may hold several of the top groups, and a filter may drop some.
	const spare = 16
	heaviest := c.top(bounds[0], []plan.SortKey{{Column: bound, Descending: true}}, 2*r.top.Limit+spare)
	trial := *final
	trial.Info = c.info(heaviest.node.Meta().Estimate)
	candidates := c.filtered(c.gather(within(partials[1], heaviest)).under(&trial), r)
	threshold, least := c.threshold(c.top(candidates, r.top.Keys[:1], r.top.Limit), r.top)

	reaching := c.withFew(bounds[1], plan.InnerJoin, threshold, float64(label.Buckets))
	reaching = c.filter(reaching, compare(asFloat(bound), plan.Ge, least.Ref()))
	reaching.node.Meta().Estimate = heaviest.node.Meta().Estimate
	contenders := c.shuffle(within(partials[2], reaching), r.groups.Keys)
	final.Estimate = min(final.Estimate, contenders.node.Meta().Estimate)
	return c.sorted(c.filtered(contenders.under(final), r), r.top)
}

// filtered puts the nodes between r's groups and its sort above p.
func (c *cutter) filtered(p placed, r ranking) placed {
	for _, n := range r.between {
		estimate := min(n.Meta().Estimate, p.node.Meta().Estimate)
		p = p.under(plan.Copy(n))
		*p.node.Meta() = c.info(estimate)
	}
	return p
}

// bucketBounds returns each bucket with its bound, and the column of that.
func (c *cutter) bucketBounds(
	p placed, label *plan.Label, ranked plan.AggregateCall, nullsFirst bool,
) (placed, plan.Column) {
	var total plan.AggregateCall
	if isCount(ranked) {
		// A count is its own weight, since it is never NULL or negative.
		total = c.call(c.overload("total of counts", types.Int8), types.Int8, ranked.State[0])
	} else {
		var weight plan.Column
		p, weight = c.weighed(p, ranked.State[0], nullsFirst)
		total = c.call(c.overload("sum", types.Float8), types.Float8, weight)
	}
	total.Name = "bound"
	return c.inTwoPhases(&plan.Aggregate{
		Info: c.info(float64(label.Buckets)), Input: p.node, Keys: []plan.Column{label.Column},
		Calls: []plan.AggregateCall{total},
	}, p), total.Column
}

// weighed returns the rows of p with the most that each partial sum adds to its group, and the column of that.
func (c *cutter) weighed(p placed, state plan.Column, nullsFirst bool) (placed, plan.Column) {
	number := c.computed("partial", asFloat(state))
	// A NULL may be that of the whole group, or a number too large for a float. It then keeps its bucket in.
	weight := &plan.Case{T: types.Float8, Else: float(largestWeight), Whens: []plan.When{
		{Cond: compare(number.Ref(), plan.Lt, float(0)), Result: float(0)},
		{Cond: compare(number.Ref(), plan.Lt, float(largestWeight)), Result: number.Ref()},
	}}
	if !nullsFirst {
		weight.Whens = append(weight.Whens, plan.When{Cond: &plan.IsNull{Arg: state.Ref()}, Result: float(0)})
	}
	weighed := c.computed("weight", weight)
	return c.extend(c.extend(p, number), weighed), weighed.Column
}

// threshold returns one row, with a value that the bound of each of the top groups reaches, and its column.
func (c *cutter) threshold(best placed, top *plan.Sort) (placed, plan.Column) {
	measure := c.computed("measure", asFloat(top.Keys[0].Column))
	capped := c.computed("measure", &plan.Case{T: types.Float8, Else: measure.Ref(), Whens: []plan.When{
		{Cond: compare(measure.Ref(), plan.Gt, float(largestWeight)), Result: float(largestWeight)},
	}})
	count := c.call(c.overload("count", types.Any), types.Int8, capped.Column)
	least := c.call(c.overload("min", types.Float8), types.Float8, capped.Column)
	best = placed{node: &plan.Aggregate{
		Info: c.info(1), Input: c.extend(c.extend(best, measure), capped).node,
		Calls: []plan.AggregateCall{count, least},
	}}
	threshold := c.computed("threshold", &plan.Case{T: types.Float8, Else: float(0), Whens: []plan.When{{
		Cond:   compare(count.Ref(), plan.Eq, plan.Int8(top.Limit)),
		Result: c.arithmetic(least.Ref(), "*", float(roundingMargin)),
	}}})
	return c.keep(c.extend(best, threshold), threshold.Column), threshold.Column
}

// asFloat gives NULL for a number beyond the floats.
func asFloat(number plan.Column) plan.Expr {
	if number.T.Is(types.KindFloat8) {
		return number.Ref()
	}
	return &plan.Cast{Arg: number.Ref(), T: types.Float8, Try: number.T.Layout() == types.LayoutBytes}
}
