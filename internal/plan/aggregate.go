package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Phase says which part of an aggregation a node does.
type Phase uint8

// The phases.
const (
	Complete Phase = iota
	Partial        // rows in, states out; a group may come out more than once
	Final          // states in, results out
)

// Aggregate yields a row for each distinct value of Keys, which it passes
// through. With no keys it yields exactly one row.
type Aggregate struct {
	Info
	Input Node
	Keys  []Column
	Calls []AggregateCall
	Phase Phase
	// Frugal says that sending a row of the Partial phase takes longer than merging it with others.
	Frugal bool
}

// AggregateCall is one aggregate function, whose result is its Column.
type AggregateCall struct {
	Column
	Func *function.Func
	// Args are not in the input in the Final phase, where they only give types.
	Args     []Column
	Distinct bool
	// Filter, if its ID is not zero, is true for the rows that count.
	Filter  Column
	OrderBy []SortKey
	// State is the output of the Partial phase and the input of the Final one.
	State []Column
}

// Columns returns the keys, and then each call's result or state.
func (n *Aggregate) Columns() []Column {
	columns := slices.Clip(n.Keys)
	for _, call := range n.Calls {
		if n.Phase == Partial {
			columns = append(columns, call.State...)
		} else {
			columns = append(columns, call.Column)
		}
	}
	return columns
}

func (n *Aggregate) describe(d *description) {
	d.input(&n.Input)
	d.uses(&n.Keys)
	for i := range elements(d, &n.Calls) {
		n.Calls[i].describe(d, n.Phase)
	}
}

// Traits implements [Node].
func (n *Aggregate) Traits() Traits {
	traits := Traits{Pure: true, Deterministic: !slices.ContainsFunc(n.Calls, AggregateCall.dependsOnOrder)}
	// Without keys, each task would yield its own single row.
	if n.Phase == Partial || len(n.Keys) > 0 {
		traits.Division = Stateless
	}
	return traits
}

func (c *AggregateCall) describe(d *description, phase Phase) {
	d.calls(c.Func)
	if phase == Final {
		d.mentions(&c.Args)
		d.uses(&c.State)
		d.define(&c.Column)
		return
	}
	d.uses(&c.Args)
	d.use(&c.Filter)
	describeSortKeys(d, &c.OrderBy)
	if phase == Partial {
		d.defines(&c.State)
		d.mention(&c.Column)
	} else {
		d.define(&c.Column)
	}
}

// dependsOnOrder also holds for floats, whose sums round by the order of the rows.
func (c AggregateCall) dependsOnOrder() bool {
	return c.Func.Aggregate.OrderMatters || c.T.Layout() == types.LayoutFloat64
}
