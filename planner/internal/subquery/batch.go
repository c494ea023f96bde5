package subquery

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/planner/internal/rule"
)

// BatchLateral lets a lateral join that could not be removed run its right side once for a whole
// batch of left rows. Those rows are then the domain, and a number tells them apart, so their
// values are never compared. That suits subqueries over a row's own arrays and documents.
func BatchLateral(c *rule.Context, n plan.Node) plan.Node {
	return rule.BottomUp(n, func(n plan.Node) plan.Node {
		original, ok := n.(*plan.Join)
		if !ok || !original.Lateral || rule.AtMostOneRow(original.Left) || len(dependencies(original)) == 0 {
			return n
		}
		j := withConditionOnRight(c, *original)
		if plan.HasVolatile(j.Right) {
			return n
		}
		// Columns from further out go along, since a later step may make them the left side's.
		outer := plan.OuterColumns(j.Right)
		d := &dependent{Context: c, outerSet: plan.SetOf(outer...), batched: true}
		d.outer = append(slices.Clip(outer), c.IDs.Column("row", types.Int4))
		right, copies := d.push(j.Right)
		if d.stuck {
			return n
		}
		j.Right, j.Owner = right, copies[len(outer)]
		return &j
	})
}

// outerRows is the domain of a batched join.
func (d *dependent) outerRows() *plan.OuterRows {
	rows := &plan.OuterRows{}
	for i, c := range d.outer {
		rows.Cols = append(rows.Cols, d.IDs.Column(c.Name, c.T))
		if i < len(d.outer)-1 {
			rows.Values = append(rows.Values, c.Ref())
		}
	}
	return rows
}

// identifying returns those of the copies that are enough to tell the domain's rows apart.
func (d *dependent) identifying(copies []plan.Column) []plan.Column {
	if d.batched {
		return copies[len(copies)-1:]
	}
	return copies
}
