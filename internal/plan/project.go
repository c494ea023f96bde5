package plan

// Filter keeps the rows for which all of Conds are true. A condition that can
// fail runs only on the rows that passed those before it.
type Filter struct {
	Info
	Input Node
	Conds []Expr
}

// Columns returns those of the input.
func (n *Filter) Columns() []Column { return n.Input.Columns() }

func (n *Filter) describe(d *description) {
	d.input(&n.Input)
	d.exprs(&n.Conds)
}

// Traits implements [Node].
func (n *Filter) Traits() Traits {
	return Traits{
		RowWise: true, AddsNoRows: true, OrderFrom: n.Input,
		Division: Stateless, AnyShare: true, Pure: true, Deterministic: true,
	}
}

// Project yields exactly its items.
type Project struct {
	Info
	Input Node
	Items []Item
}

// Columns returns the items' columns.
func (n *Project) Columns() []Column {
	columns := make([]Column, len(n.Items))
	for i, item := range n.Items {
		columns[i] = item.Column
	}
	return columns
}

func (n *Project) describe(d *description) {
	d.input(&n.Input)
	for i := range elements(d, &n.Items) {
		item := &n.Items[i]
		d.expr(&item.Expr)
		if item.Kept() {
			d.mention(&item.Column)
		} else {
			d.define(&item.Column)
		}
	}
}

// Traits implements [Node].
func (n *Project) Traits() Traits {
	return Traits{
		RowWise: true, AddsNoRows: true, DropsNoRows: true, OrderFrom: n.Input,
		Division: Stateless, AnyShare: true, Pure: true, Deterministic: true,
	}
}

// Item is an output of a Project. Its column is new, unless Expr just reads it.
type Item struct {
	Column
	Expr Expr
}

// Keep returns the items that pass columns through unchanged.
func Keep(columns ...Column) []Item {
	items := make([]Item, len(columns))
	for i, c := range columns {
		items[i] = Item{c, c.Ref()}
	}
	return items
}

// Kept reports whether the item passes a column through unchanged.
func (it Item) Kept() bool {
	ref, ok := it.Expr.(*Ref)
	return ok && ref.ID == it.ID
}
