package plan

// SortKey is a column to order by.
type SortKey struct {
	Column
	Descending, NullsFirst bool
}

func describeSortKeys(d *description, list *[]SortKey) {
	for i := range elements(d, list) {
		d.use(&(*list)[i].Column)
	}
}

// Sort orders its input.
type Sort struct {
	Info
	Input Node
	Keys  []SortKey
	// Limit, if positive, says that only so many rows are wanted.
	Limit int64
}

// Columns returns those of the input.
func (n *Sort) Columns() []Column { return n.Input.Columns() }

func (n *Sort) describe(d *description) {
	d.input(&n.Input)
	describeSortKeys(d, &n.Keys)
}

// Traits implements [Node].
func (n *Sort) Traits() Traits {
	keepsAll := n.Limit == 0
	return Traits{
		AddsNoRows: true, DropsNoRows: keepsAll, Ordered: true,
		Division: Stateless, Pure: true, Deterministic: keepsAll,
	}
}

// Limit skips Offset rows and yields at most Count. Both are bigints that read
// no input column and hold no subquery; nil or NULL means no bound.
type Limit struct {
	Info
	Input         Node
	Count, Offset Expr
}

// Columns returns those of the input.
func (n *Limit) Columns() []Column { return n.Input.Columns() }

func (n *Limit) describe(d *description) {
	d.input(&n.Input)
	d.expr(&n.Count)
	d.expr(&n.Offset)
}

// Traits implements [Node].
func (n *Limit) Traits() Traits {
	return Traits{AddsNoRows: true, OrderFrom: n.Input, Division: Stateless, Pure: true}
}
