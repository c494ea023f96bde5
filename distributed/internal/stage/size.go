package stage

import (
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
)

// Bytes estimates the size of a node's output.
func Bytes(n plan.Node) float64 { return n.Meta().Estimate * RowWidth(n) }

// RowWidth estimates the bytes in each of a node's rows.
func RowWidth(n plan.Node) float64 {
	width := 1.0
	for _, c := range n.Columns() {
		width += ColumnWidth(c)
	}
	return width
}

// ColumnWidth estimates the bytes that a column adds to each row.
func ColumnWidth(c plan.Column) float64 {
	const typicalString = 16
	width := c.T.Layout().Size()
	if c.T.Layout() == types.LayoutBytes {
		width += typicalString
	}
	return float64(width)
}
