package plan

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/function"
	"github.com/dfd-sql/dfd/internal/types"
)

// Unnest runs set-returning functions side by side for each input row, and
// yields that row with each row of theirs. The shorter sets are padded with NULLs.
type Unnest struct {
	Info
	Input Node
	Calls []SetCall
	// Ordinality, if its ID is not zero, numbers each input row's rows from 1.
	Ordinality Column
}

// SetCall is a call of a set-returning function.
type SetCall struct {
	Func *function.Func
	Args []Column
	// Result is the resolved result type, and Cols has a column for each value
	// that the function writes in a row.
	Result types.Type
	Cols   []Column
}

// Columns returns the input's, the calls' and the ordinality.
func (n *Unnest) Columns() []Column {
	columns := slices.Clip(n.Input.Columns())
	for _, call := range n.Calls {
		columns = append(columns, call.Cols...)
	}
	if n.Ordinality.ID != 0 {
		columns = append(columns, n.Ordinality)
	}
	return columns
}

func (n *Unnest) describe(d *description) {
	d.input(&n.Input)
	for i := range elements(d, &n.Calls) {
		call := &n.Calls[i]
		d.calls(call.Func)
		d.uses(&call.Args)
		d.defines(&call.Cols)
	}
	d.define(&n.Ordinality)
}

// Traits implements [Node].
func (n *Unnest) Traits() Traits {
	return Traits{
		RowWise: true, OrderFrom: n.Input, Division: Stateless, AnyShare: true, Pure: true, Deterministic: true,
	}
}
