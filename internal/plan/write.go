package plan

import "slices"

// Write gives the columns From of its input to a target, on whichever nodes hold
// the rows, and yields the receipts of the target's writers.
//
// If it has columns to Pass, it first yields each input row too, with NULL in
// place of a receipt. Receipts travel as rows so that each arrives exactly once,
// however the plan is spread or tried again.
type Write struct {
	Info
	// Name is what EXPLAIN says of the target.
	Name   string
	Input  Node
	From   []Column
	Target Target
	// SortedBy has positions in From. If there are any, a task sorts all its rows by
	// those columns, and gives them to one writer. Passed rows keep their order.
	SortedBy []int
	// Cols are the columns of a receipt.
	Cols []Column
	// Passed has a new column for each of Pass, which is NULL beside a receipt.
	Pass, Passed []Column
}

// The actions that a managed table's target takes, one for each row.
const (
	InsertRow = iota
	UpdateRow
	DeleteRow
	LockRow
)

// FirstDraftID starts the IDs that the rows of a managed table have until they are committed.
const FirstDraftID = 1 << 62

// Columns returns Passed and then Cols.
func (n *Write) Columns() []Column { return slices.Concat(n.Passed, n.Cols) }

func (n *Write) describe(d *description) {
	d.input(&n.Input)
	d.uses(&n.From)
	d.uses(&n.Pass)
	d.defines(&n.Passed)
	d.defines(&n.Cols)
	d.carries(n.Target)
}

// Traits implements [Node].
func (n *Write) Traits() Traits {
	traits := Traits{Division: Stateless, AnyShare: true}
	if len(n.Pass) > 0 {
		traits.OrderFrom = n.Input
		// Drivers match what RETURNING gives with the rows of VALUES by position.
		traits.Ordered = followsValues(n.Input)
	}
	return traits
}

// followsValues reports whether the rows of n come in the order of a VALUES.
func followsValues(n Node) bool {
	if _, ok := n.(*Values); ok {
		return true
	}
	from := n.Traits().OrderFrom
	return from != nil && followsValues(from)
}
