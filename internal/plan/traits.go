package plan

// Traits are the promises that a node makes about itself. The zero value promises
// nothing, so a node that leaves one out may be planned less well, but never wrongly.
//
// They are about the node alone. Whether its expressions and functions are volatile,
// or can fail, is for those to say.
type Traits struct {
	// RowWise says that the node has one input, and that each row of it gives its own
	// output rows, whatever the other rows are. A filter can then move below the node.
	RowWise bool
	// AddsNoRows says that the node has one input, and yields at most one row for each
	// of its rows. DropsNoRows says that it yields at least one.
	AddsNoRows, DropsNoRows bool

	// Ordered says that the node gives its rows an order, as a sort does.
	Ordered bool
	// OrderFrom is the input whose order the node keeps, or nil.
	OrderFrom Node

	// Scoped says that one input may read what another defines, so that neither
	// makes sense apart from the node.
	Scoped bool
	// Pure says that the node writes nothing, and runs no code of an extension.
	Pure bool
	// Deterministic says that the same input rows give the same output rows, in whatever
	// order they arrive. A limit is not deterministic, because ties may break another way.
	Deterministic bool

	// Division says whether several tasks can share the node's work.
	Division Division
	// AnyShare says that a stateless node has one input, of which a task may get any
	// share. Other stateless nodes need the distributor to know how to arrange their rows.
	AnyShare bool
	// Local says that only the coordinator can run the node.
	Local bool
}

// Division says how the work of a node can be divided among tasks.
type Division uint8

// The divisions.
const (
	Whole        Division = iota // one task does all of it
	Stateless                    // every task runs the same node, on its share of the input
	Restrictable                 // every task runs a copy that is cut down to some of the node's own rows
)

// IsOrdered reports whether the rows of n come in an order that must be kept.
// An [Aggregate] above sees the rows of each group in that order.
func IsOrdered(n Node) bool {
	traits := n.Traits()
	return traits.Ordered || traits.OrderFrom != nil && IsOrdered(traits.OrderFrom)
}
