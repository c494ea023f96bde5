package plan

// Node is a relational operator.
//
// A node describes itself, and the functions that walk, copy and rename plans know
// nothing else about it. A new node also goes in [NodeTypes].
type Node interface {
	// Columns returns the output. The caller must not change it.
	Columns() []Column
	Meta() *Info
	// Traits says what rules and the distributor may assume of the node.
	Traits() Traits
	// describe names every field that holds an input, an expression, a column or a function.
	describe(*description)
}

// NodeTypes returns an empty node of each type.
func NodeTypes() []Node {
	return []Node{
		&Aggregate{},
		&Barrier{},
		&Custom{},
		&Filter{},
		&Join{},
		&Label{},
		&Limit{},
		&OuterRows{},
		&Project{},
		&RangeAssign{},
		&RangeCarry{},
		&RangeSample{},
		&RangeSummary{},
		&RangeWindow{},
		&Receive{},
		&Recursive{},
		&Scan{},
		&Shared{},
		&Sort{},
		&Union{},
		&Unnest{},
		&Values{},
		&Window{},
		&With{},
		&Write{},
	}
}

// Info is what the planner's last pass notes on every node.
type Info struct {
	// ID is unique in the plan, and ties a node to its measurements.
	ID int32
	// Estimate is the number of rows expected.
	Estimate float64
}

// Meta returns i.
func (i *Info) Meta() *Info { return i }
