package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
)

// Window adds a column for each call to its input.
type Window struct {
	Info
	Input       Node
	PartitionBy []Column
	OrderBy     []SortKey
	Calls       []WindowCall
}

// WindowCall is a window function or an aggregate over a frame.
type WindowCall struct {
	Column
	Func *function.Func
	Args []Column
	// Filter is as in an AggregateCall.
	Filter Column
	Frame  Frame
	// IgnoreNulls makes a function that picks a row pass over those whose first argument is NULL.
	IgnoreNulls bool
}

// Frame says which rows of its partition a row's window function sees.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    FrameExclusion
}

// DefaultFrame is the frame of a window that names none.
var DefaultFrame = Frame{Unit: FrameRange, End: FrameBound{Kind: CurrentRow}}

// FrameUnit is what a frame's offsets count.
type FrameUnit uint8

// The units.
const (
	FrameRows FrameUnit = iota
	FrameRange
	FrameGroups
)

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind BoundKind
	// Offset is set for Preceding and Following, and is the same in every row.
	// It is a bigint or, under FrameRange, a distance between ORDER BY values.
	Offset Column
}

// BoundKind says where a frame's end lies.
type BoundKind uint8

// The places.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameExclusion says which rows near the current one are left out of a frame.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNothing FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Columns returns the input's, and then the calls'.
func (n *Window) Columns() []Column {
	columns := slices.Clip(n.Input.Columns())
	for _, call := range n.Calls {
		columns = append(columns, call.Column)
	}
	return columns
}

func (n *Window) describe(d *description) {
	d.input(&n.Input)
	d.uses(&n.PartitionBy)
	describeSortKeys(d, &n.OrderBy)
	for i := range elements(d, &n.Calls) {
		n.Calls[i].describe(d, usedParts, definedParts)
	}
}

// describe gives the call's operands one role, and its result another.
func (c *WindowCall) describe(d *description, operands, result part) {
	d.calls(c.Func)
	d.columns(&c.Args, operands)
	d.column(&c.Filter, operands)
	d.column(&c.Frame.Start.Offset, operands)
	d.column(&c.Frame.End.Offset, operands)
	d.column(&c.Column, result)
}

// Traits implements [Node].
func (n *Window) Traits() Traits {
	traits := Traits{AddsNoRows: true, DropsNoRows: true, Pure: true}
	if len(n.PartitionBy) > 0 {
		traits.Division = Stateless
	}
	return traits
}
