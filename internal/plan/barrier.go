package plan

// Barrier yields its input, which has left out rows that the query's role may not see. It keeps
// what is above it from those rows, so that no error can tell of them. A condition that can neither
// fail, even at a limit, nor have an effect may still move below it.
//
// It only constrains the planner, which removes it once no rule is left that moves expressions.
type Barrier struct {
	Info
	Input Node
}

// Columns returns those of the input.
func (n *Barrier) Columns() []Column { return n.Input.Columns() }

func (n *Barrier) describe(d *description) { d.input(&n.Input) }

// Traits implements [Node].
func (n *Barrier) Traits() Traits {
	return Traits{
		RowWise: true, AddsNoRows: true, DropsNoRows: true, OrderFrom: n.Input,
		Division: Stateless, AnyShare: true, Pure: true, Deterministic: true,
	}
}

// HasBarrier reports whether any part of a bound plan hides rows from its role.
func HasBarrier(n Node) (found bool) {
	Walk(n, func(n Node) {
		_, isBarrier := n.(*Barrier)
		found = found || isBarrier
	})
	return found
}
