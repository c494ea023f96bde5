package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
)

// hashKeys returns the columns to shuffle by, so that rows which agree on keys meet. Any one of them
// will do. If nodes above need their rows together by that one too, they then need no shuffle of their own.
func (c *cutter) hashKeys(keys []plan.Column) []plan.Column {
	if len(keys) < 2 {
		return keys
	}
	var wishes []plan.ColumnSet
	for _, n := range c.path[:len(c.path)-1] {
		wishes = append(wishes, keysWanted(n)...)
	}
	best, most := keys, 0.0
	for _, key := range keys {
		granted := 0
		for _, wish := range wishes {
			if wish.Has(key.ID) {
				granted++
			}
		}
		if granted == 0 || !c.chooses(shareHash, func() bool { return c.spreadsEvenly(key) }) {
			continue
		}
		// Of two keys that serve as many nodes, the one with more values wins.
		stats, _ := c.statsOf(key)
		if merit := float64(granted) + stats.Distinct/(stats.Distinct+1); merit > most {
			best, most = []plan.Column{key}, merit
		}
	}
	return best
}

// keysWanted returns sets of columns, by any of which n would have its input hashed.
func keysWanted(n plan.Node) (wishes []plan.ColumnSet) {
	switch n := n.(type) {
	case *plan.Aggregate:
		return []plan.ColumnSet{plan.SetOf(n.Keys...)}
	case *plan.Window:
		return []plan.ColumnSet{plan.SetOf(n.PartitionBy...)}
	case *plan.Join:
		var keys plan.ColumnSet
		for _, key := range n.Keys {
			keys.Add(key.Left.ID)
			keys.Add(key.Right.ID)
		}
		return []plan.ColumnSet{keys}
	case *plan.With:
		plan.Walk(n.Body, func(above plan.Node) {
			if groups, ok := above.(*plan.Aggregate); ok {
				if shared, ok := groups.Input.(*plan.Shared); ok && shared.Key == n.Key {
					var keys plan.ColumnSet
					for _, position := range plan.Positions(shared.Cols, groups.Keys) {
						keys.Add(shared.From[position].ID)
					}
					wishes = append(wishes, keys)
				}
			}
		})
	}
	return wishes
}

// spreadsEvenly reports whether a column has many values, none of them frequent, as far as its table shows.
func (c *cutter) spreadsEvenly(column plan.Column) bool {
	stats, o := c.statsOf(column)
	isFiltered := func(cond plan.Expr) bool { return plan.Reads(cond).Has(o.column.ID) }
	if !o.same || slices.ContainsFunc(o.scan.Conds, isFiltered) {
		return false
	}
	const valuesPerTask = 128
	left := stats.Distinct * o.scan.Estimate / max(o.scan.Table.Rows(), 1)
	count, sampled := c.commonest(column)
	return left >= float64(valuesPerTask*c.Tasks) && sampled > 0 && 4*count*c.Tasks <= sampled
}
