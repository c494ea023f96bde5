package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/distributed/internal/stage"
	"github.com/dfd-sql/dfd/internal/exec/hashing"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// origin is the column of a table that another column is a function of.
type origin struct {
	scan   *plan.Scan
	column plan.Column
	// same says that the two are equal.
	same bool
}

// lineage is what is known of where a plan's columns come from.
type lineage map[plan.ColumnID]origin

func (l lineage) add(n plan.Node) {
	for _, input := range plan.Inputs(n) {
		l.add(input)
	}
	switch n := n.(type) {
	case *plan.Scan:
		for _, column := range n.Cols {
			l[column.ID] = origin{n, column, true}
		}
	case *plan.Shared:
		for i, column := range n.Cols {
			l.derive(column, n.From[i].Ref())
		}
	case *plan.Project:
		for _, item := range n.Items {
			l.derive(item.Column, item.Expr)
		}
	}
}

func (l lineage) derive(column plan.Column, e plan.Expr) {
	if reads := plan.Reads(e); reads.Len() == 1 && !plan.IsVolatile(e) {
		if o, ok := l[slices.Collect(reads.All())[0]]; ok {
			_, isRef := e.(*plan.Ref)
			o.same = o.same && isRef
			l[column.ID] = o
		}
	}
}

// constantOf returns the value that a column of n has in every row, or nil.
func constantOf(n plan.Node, column plan.Column) *plan.Const {
	switch n := n.(type) {
	case *plan.Project:
		i := slices.IndexFunc(n.Items, func(it plan.Item) bool { return it.ID == column.ID })
		if i < 0 {
			return nil
		}
		switch e := n.Items[i].Expr.(type) {
		case *plan.Const:
			return e
		case *plan.Ref:
			return constantOf(n.Input, e.Column)
		}
	case *plan.Filter:
		return constantOf(n.Input, column)
	case *plan.Window:
		return constantOf(n.Input, column)
	}
	return nil
}

// statsOf returns the statistics of a column's origin, or nothing.
func (c *cutter) statsOf(column plan.Column) (plan.FieldStats, origin) {
	o, ok := c.origins[column.ID]
	if !ok {
		return plan.FieldStats{}, o
	}
	return c.Stats(o.scan.Table, o.scan.Fields[plan.IndexOf(o.scan.Cols, o.column.ID)]), o
}

// commonest returns how many of the rows in the sample of a column's table have
// its most frequent value, and how many rows the sample has, which is zero if there is none.
func (c *cutter) commonest(column plan.Column) (count, sampled int) {
	stats, o := c.statsOf(column)
	if stats.Sample == nil || !o.same {
		return 0, 0
	}
	var hasher hashing.Hasher
	counts := map[uint64]int{}
	for _, hash := range hasher.Hash([]*vector.Vector{stats.Sample}, stats.Sample.Len()) {
		counts[hash]++
		count = max(count, counts[hash])
	}
	return count, stats.Sample.Len()
}

// width estimates the bytes that a column has in each row, in memory.
func (c *cutter) width(column plan.Column) float64 {
	if column.T.Layout() == types.LayoutBytes {
		if stats, o := c.statsOf(column); o.same && stats.Sample != nil && stats.Sample.Len() > 0 {
			size := 0
			for _, view := range stats.Sample.Views() {
				size += view.Len()
			}
			return float64(size) / float64(stats.Sample.Len())
		}
	}
	return stage.ColumnWidth(column)
}
