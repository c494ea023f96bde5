package plan

// Union yields the rows of all its inputs, as UNION ALL does.
type Union struct {
	Info
	Inputs []Node
	Cols   []Column
	// From lists, for each input, the columns that become Cols.
	From [][]Column
}

// Columns returns Cols.
func (n *Union) Columns() []Column { return n.Cols }

func (n *Union) describe(d *description) {
	d.inputs(&n.Inputs)
	for i := range elements(d, &n.From) {
		d.uses(&n.From[i])
	}
	d.defines(&n.Cols)
}

// Traits implements [Node].
func (n *Union) Traits() Traits {
	return Traits{Division: Stateless, Pure: true, Deterministic: true}
}
