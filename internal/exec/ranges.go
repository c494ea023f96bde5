package exec

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/exec/window"
	"github.com/dfd-sql/dfd/internal/plan"
)

func (b builder) rangeAssign(n *plan.RangeAssign, want []plan.Column) (pipe.Operator, []plan.Column, error) {
	sample, err := b.build(n.Sample, n.Sample.Columns())
	if err != nil {
		return nil, nil, err
	}
	columns := inputColumns(n, n.Input, want)
	input, err := b.build(n.Input, columns)
	return sort.AssignRanges(b.task, n, columns, input, sample), append(slices.Clip(columns), n.Range), err
}

func (b builder) rangeSummary(n *plan.RangeSummary) (pipe.Operator, error) {
	columns := inputColumns(n, n.Input, nil)
	input, err := b.build(n.Input, columns)
	return window.Summarize(b.task, n, columns, input), err
}

func (b builder) rangeWindow(n *plan.RangeWindow, want []plan.Column) (pipe.Operator, []plan.Column, error) {
	summaries, err := b.build(n.Summaries, n.Summaries.Columns())
	if err != nil {
		return nil, nil, err
	}
	columns := inputColumns(n, n.Input, want)
	input, err := b.build(n.Input, columns)
	have := slices.Concat(columns, n.Columns()[len(n.Input.Columns()):])
	return window.ByRanges(b.task, n, columns, input, summaries), have, err
}
