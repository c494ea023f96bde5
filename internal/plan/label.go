package plan

import "slices"

// Label gives each row an integer, by which the tasks of a query can speak of rows without sending them.
type Label struct {
	Info
	Input Node
	// With keys, the label is an integer below Buckets that follows from their hash.
	Keys    []Column
	Buckets int
	// Without, it is a bigint that no other row has in any task. Task is set when the stage is restricted.
	Task   int
	Column Column
}

// Columns returns the input's, and the label.
func (n *Label) Columns() []Column { return append(slices.Clip(n.Input.Columns()), n.Column) }

func (n *Label) describe(d *description) {
	d.input(&n.Input)
	d.uses(&n.Keys)
	d.define(&n.Column)
}

// Traits implements [Node].
func (n *Label) Traits() Traits {
	return Traits{
		RowWise: true, AddsNoRows: true, DropsNoRows: true, OrderFrom: n.Input,
		Division: Stateless, AnyShare: true, Pure: true, Deterministic: len(n.Keys) > 0,
	}
}
