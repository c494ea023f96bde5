package spread

import (
	"math"

	"github.com/dfd-sql/dfd/internal/plan"
)

// smallLimit is how many rows one node reads sooner than it could ask others for them.
const smallLimit = 1 << 19

func (c *cutter) sort(n *plan.Sort) placed {
	if r, ok := c.rankingOf(n); ok && c.chooses(topGroups, func() bool { return c.mayStandOut(r) }) {
		return c.topGroups(r)
	}
	if late, ok := c.latePayload(n); ok {
		return c.withLateColumns(n, late)
	}
	p := c.place(n.Input)
	inRanges := p.ranged != nil && len(p.ranged.keys) > 0 && len(n.Keys) > 0 && p.ranged.keys[0] == n.Keys[0]
	if p.spread && n.Limit == 0 && !inRanges && c.chooses(sortByRanges, func() bool { return c.mergingIsDearer(p) }) {
		p, _ = c.intoRanges(p, n.Keys)
	}
	return c.sorted(p, n)
}

// sorted has each task sort its own rows of p as n does, or pick its own top ones, and merges them.
func (c *cutter) sorted(p placed, n *plan.Sort) placed {
	p = p.under(n)
	if p.spread {
		return c.merge(p, n.Keys)
	}
	p.ordered, p.divisible = true, false
	return p
}

// limit counts on the coordinator. Each task stops at as many rows as could be wanted.
func (c *cutter) limit(n *plan.Limit) placed {
	wanted, bounded := rowsWanted(n)
	if bounded && wanted < smallLimit && !c.Always && readsOnlyWhatItYields(n.Input) {
		return placed{node: n}
	}
	p := c.place(n.Input)
	if p.spread && bounded {
		estimate := min(p.node.Meta().Estimate, float64(wanted)*float64(c.Tasks))
		p.node = &plan.Limit{Info: c.info(estimate), Input: p.node, Count: plan.Int8(wanted)}
	}
	p = c.gather(p).under(n)
	p.divisible = false
	return p
}

// rowsWanted returns how many input rows n takes, if that is known and valid.
func rowsWanted(n *plan.Limit) (int64, bool) {
	count, ok := constantCount(n.Count)
	if n.Offset == nil {
		return count, ok
	}
	offset, known := constantCount(n.Offset)
	return count + offset, ok && known && count <= math.MaxInt64-offset
}

func constantCount(e plan.Expr) (int64, bool) {
	if constant, ok := e.(*plan.Const); ok {
		return constant.Value.N, !constant.Value.Null && constant.Value.N >= 0
	}
	return 0, false
}

// readsOnlyWhatItYields reports whether n is a scan without a filter, which a
// small limit ends at once.
func readsOnlyWhatItYields(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Project:
		return readsOnlyWhatItYields(n.Input)
	case *plan.Scan:
		return len(n.Conds) == 0 && !n.Sample.IsSet()
	}
	return false
}
