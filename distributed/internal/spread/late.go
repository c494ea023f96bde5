package spread

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// A top N over joins or windows may send wide columns through their exchanges, only to drop
// nearly all. Instead the scan's rows wait where they were read, and the narrow columns travel with
// a number for each row. The N winners then go to every task, and pick up their wide columns.

// mostLateRows is the largest N whose rows are cheap to send to every task.
const mostLateRows = 1 << 13

// payload is the columns of a scan that nothing reads on their way up to a sort.
type payload struct {
	scan    *plan.Scan
	columns []plan.Column
}

// payloadsOf returns those of the scans under n, given the columns that pass unread above it.
func payloadsOf(n plan.Node, unread plan.ColumnSet) []payload {
	switch n := n.(type) {
	case *plan.Scan:
		if columns := unread.Pick(n.Cols); len(columns) > 0 {
			return []payload{{n, columns}}
		}
	case *plan.Project:
		for _, item := range n.Items {
			if !item.Kept() {
				unread = unread.Minus(plan.Reads(item.Expr))
			}
		}
		return payloadsOf(n.Input, unread)
	case *plan.Filter, *plan.Window:
		return payloadsOf(plan.Inputs(n)[0], unread.Minus(plan.Operands(n)))
	case *plan.Join:
		// A row that an outer join pads would have no number.
		unread = unread.Minus(plan.Operands(n))
		if n.Lateral || n.Kind == plan.FullJoin {
			return nil
		} else if n.Kind != plan.InnerJoin {
			return payloadsOf(n.Left, unread)
		}
		return append(payloadsOf(n.Left, unread), payloadsOf(n.Right, unread)...)
	}
	return nil
}

// latePayload returns the payload under a top N that is best left behind, if any is.
func (c *cutter) latePayload(n *plan.Sort) (best payload, ok bool) {
	if n.Limit == 0 || n.Limit > mostLateRows || c.tentative || slices.Contains(c.Disabled, string(lateColumns)) {
		return best, false
	}
	exchanges, movable := false, true
	plan.Walk(n, func(n plan.Node) {
		switch n.(type) {
		case *plan.Join, *plan.Window:
			exchanges = true
		case *plan.Shared:
			movable = false // placing it twice would count it as two readers
		}
	})
	payloads := payloadsOf(n.Input, plan.SetOf(n.Columns()...).Minus(plan.Operands(n)))
	if !exchanges || !movable || len(payloads) == 0 {
		return best, false
	}
	trial := *c
	trial.stages, trial.tentative = nil, true
	trial.place(n.Input)
	var most float64
	for _, p := range payloads {
		rows := trial.rowsSent(p.columns[0])
		if rows == 0 || !c.place(p.scan).spread {
			continue
		}
		var width float64
		for _, column := range p.columns {
			width += c.width(column)
		}
		// Keeping the rows costs a copy, and their numbers travel instead.
		const wide, many = 40, 8 << 20
		pays := func() bool { return width >= wide && rows*width >= many && rows >= p.scan.Estimate/2 }
		if rows*width > most && c.chooses(lateColumns, pays) {
			best, most = p, rows*width
		}
	}
	return best, most > 0
}

// rowsSent estimates how many values of a column cross the exchanges so far.
func (c *cutter) rowsSent(column plan.Column) (rows float64) {
	for _, s := range c.stages {
		if s.Output.Kind != plan.Reuse && plan.IndexOf(s.Root.Columns(), column.ID) >= 0 {
			rows += max(s.Root.Meta().Estimate, 1)
		}
	}
	return rows
}

// withLateColumns returns the rows of n.
func (c *cutter) withLateColumns(n *plan.Sort, late payload) placed {
	number := c.ids.Column("row", types.Int8)
	scanned := c.place(late.scan)
	scanned.node = &plan.Label{Info: c.info(late.scan.Estimate), Input: late.scan, Column: number}
	rows := c.readers(scanned, 2)

	wide := plan.SetOf(late.columns...)
	narrow := c.keep(rows[0], plan.SetOf(scanned.node.Columns()...).Minus(wide).Pick(scanned.node.Columns())...)
	c.ready[narrow.node] = narrow
	winners := c.top(c.place(narrowed(n.Input, late, narrow.node, number)), n.Keys, n.Limit)

	waiting, key := c.renamed(rows[1], []plan.Column{number}, late.columns...)
	whole := c.withFew(waiting, plan.InnerJoin, winners, n.Estimate, plan.JoinKey{Left: key[0], Right: number})
	return c.sorted(c.keep(whole, n.Columns()...), n)
}

// narrowed returns n with narrow in place of the payload's scan, and the number passed up instead of its columns.
func narrowed(n plan.Node, late payload, narrow plan.Node, number plan.Column) plan.Node {
	if n == plan.Node(late.scan) {
		return narrow
	}
	changed := plan.MapInputs(n, func(input plan.Node) plan.Node { return narrowed(input, late, narrow, number) })
	if project, ok := changed.(*plan.Project); ok && changed != n {
		isLate := func(it plan.Item) bool { return plan.IndexOf(late.columns, it.ID) >= 0 }
		project.Items = append(slices.DeleteFunc(slices.Clone(project.Items), isLate), plan.Keep(number)...)
	}
	return changed
}
