package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/types"
)

// This file has the nodes with which several tasks share a sort, or a window that has no partitions.

// RangeSample yields a few of its input's rows, picked at random. Weight is how many rows each stands for.
type RangeSample struct {
	Info
	Input  Node
	Keys   []Column
	Weight Column
}

// Columns returns the keys and the weight.
func (n *RangeSample) Columns() []Column { return append(slices.Clip(n.Keys), n.Weight) }

func (n *RangeSample) describe(d *description) {
	d.input(&n.Input)
	d.uses(&n.Keys)
	d.define(&n.Weight)
}

// Traits implements [Node].
func (n *RangeSample) Traits() Traits { return Traits{Division: Stateless, Pure: true} }

// RangeAssign cuts the order of Keys into Count ranges that have about as many rows each,
// and gives every row the number of its Range. Rows that tie are either all in one range, or
// dealt out among neighbouring ranges that hold nothing else.
type RangeAssign struct {
	Info
	// Sample yields what every task's [RangeSample] did, so that all cut alike.
	Input, Sample Node
	Keys          []SortKey
	Count         int
	Range         Column
}

// Columns returns the input's, and the range.
func (n *RangeAssign) Columns() []Column { return append(slices.Clip(n.Input.Columns()), n.Range) }

func (n *RangeAssign) describe(d *description) {
	d.input(&n.Input)
	d.input(&n.Sample)
	describeSortKeys(d, &n.Keys)
	d.define(&n.Range)
}

// Traits implements [Node].
func (n *RangeAssign) Traits() Traits { return Traits{Division: Stateless, Pure: true} }

// RangedWindow is a [Window] without partitions, whose rows have been cut into ranges.
type RangedWindow struct {
	Range   Column
	OrderBy []SortKey
	Calls   []WindowCall
	// Reach is how far from a row its calls look at single rows, and at least 1.
	Reach int
}

func (w *RangedWindow) describe(d *description, operands, results part) {
	d.column(&w.Range, operands)
	for i := range elements(d, &w.OrderBy) {
		d.column(&w.OrderBy[i].Column, operands)
	}
	for i := range elements(d, &w.Calls) {
		w.Calls[i].describe(d, operands, results)
	}
}

// The positions of the columns of a range's summary. Those of type bytea hold encoded rows.
const (
	SummaryRange  = iota
	SummaryRows   // zero where the summary is only some operands, in SummaryStates
	SummaryPeers  // the number of distinct keys
	SummaryHead   // the first rows, up to the reach
	SummaryTail   // the last ones
	SummaryStates // the partial results of the aggregates whose frames start at the first row of all
)

// SummaryColumns returns new columns for summaries.
func SummaryColumns(ids *IDs) []Column {
	return []Column{
		ids.Column("range", types.Int4), ids.Column("rows", types.Int8), ids.Column("peers", types.Int8),
		ids.Column("head", types.Bytea), ids.Column("tail", types.Bytea), ids.Column("states", types.Bytea),
	}
}

// RangeSummary yields, for each range of its input, what the other ranges need to know
// of it. The input is sorted by range and then by the window's order.
type RangeSummary struct {
	Info
	Input Node
	RangedWindow
	Cols []Column
}

// Columns returns Cols.
func (n *RangeSummary) Columns() []Column { return n.Cols }

func (n *RangeSummary) describe(d *description) {
	d.input(&n.Input)
	n.RangedWindow.describe(d, usedParts, mentionedParts)
	d.defines(&n.Cols)
}

// Traits implements [Node].
func (n *RangeSummary) Traits() Traits { return Traits{Ordered: true, Division: Stateless, Pure: true} }

// RangeCarry reads the summaries of all ranges in order, and yields one for each range,
// whose partial results take in those of the ranges before it.
type RangeCarry struct {
	Info
	Input Node
	RangedWindow
	Cols []Column
}

// Columns returns Cols.
func (n *RangeCarry) Columns() []Column { return n.Cols }

func (n *RangeCarry) describe(d *description) {
	d.input(&n.Input)
	n.RangedWindow.describe(d, mentionedParts, mentionedParts)
	d.defines(&n.Cols)
}

// Traits implements [Node].
func (n *RangeCarry) Traits() Traits { return Traits{Pure: true} }

// RangeWindow adds a column for each call to the rows that a [RangeSummary] has read too,
// given all that the [RangeCarry] yields. It keeps their order.
type RangeWindow struct {
	Info
	Input, Summaries Node
	RangedWindow
}

// Columns returns the input's, and then the calls'.
func (n *RangeWindow) Columns() []Column { return (&Window{Input: n.Input, Calls: n.Calls}).Columns() }

func (n *RangeWindow) describe(d *description) {
	d.input(&n.Input)
	d.input(&n.Summaries)
	n.RangedWindow.describe(d, usedParts, definedParts)
}

// Traits implements [Node].
func (n *RangeWindow) Traits() Traits {
	return Traits{OrderFrom: n.Input, Division: Stateless, Pure: true}
}
