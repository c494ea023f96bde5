package plan

// OuterRows is where the right side of a batched lateral join starts. It yields a row
// for each of the left rows that the right side is running for.
type OuterRows struct {
	Info
	// Cols has a column for each of Values, which read the left row, and then
	// an integer that tells the left rows apart.
	Cols   []Column
	Values []Expr
}

// Columns returns Cols.
func (n *OuterRows) Columns() []Column { return n.Cols }

func (n *OuterRows) describe(d *description) {
	d.defines(&n.Cols)
	d.exprs(&n.Values)
}

// Traits implements [Node].
func (n *OuterRows) Traits() Traits {
	return Traits{Division: Stateless, Pure: true, Deterministic: true}
}
