package plan

// Write stores the columns From of its input, on whichever nodes hold the rows,
// and yields the receipts of its writers.
type Write struct {
	Info
	Input  Node
	From   []Column
	Target Target
	Cols   []Column
}

// Columns returns Cols.
func (n *Write) Columns() []Column { return n.Cols }

func (n *Write) describe(d *description) {
	d.input(&n.Input)
	d.uses(&n.From)
	d.defines(&n.Cols)
	d.carries(n.Target)
}

// Traits implements [Node].
func (n *Write) Traits() Traits {
	return Traits{Division: Stateless, AnyShare: true}
}
