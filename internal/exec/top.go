package exec

import (
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/plan"
)

// sort connects a top-N to the scan that its first key comes from, if there is one.
func (b builder) sort(n *plan.Sort, columns []plan.Column) (pipe.Operator, error) {
	b.cutScan, b.cutoff = nil, nil
	if n.Limit > 0 && len(n.Keys) > 0 && !plan.HasVolatile(n.Input) {
		if b.cutScan = originOf(n.Input, n.Keys[0].Column); b.cutScan != nil {
			b.cutoff = &keyfilter.Cutoff{Key: n.Keys[0]}
		}
	}
	input, err := b.build(n.Input, columns)
	return sort.New(b.task, n, columns, b.cutoff, input), err
}

// originOf returns the scan that column comes from, provided that dropping a
// row there only drops the rows of n that have its value.
func originOf(n plan.Node, column plan.Column) *plan.Scan {
	has := func(n plan.Node) bool { return plan.IndexOf(n.Columns(), column.ID) >= 0 }
	switch n := n.(type) {
	case *plan.Scan:
		if has(n) {
			return n
		}
	case *plan.Filter:
		return originOf(n.Input, column)
	case *plan.Project:
		return originOf(n.Input, column)
	case *plan.Join:
		if n.Kind != plan.FullJoin && has(n.Left) {
			return originOf(n.Left, column)
		}
	}
	return nil
}
