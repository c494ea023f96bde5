package exec

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/custom"
	"github.com/dfd-sql/dfd/internal/exec/group"
	"github.com/dfd-sql/dfd/internal/exec/join"
	"github.com/dfd-sql/dfd/internal/exec/keyfilter"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/scan"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/exec/window"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// builder turns plan nodes into operators. This is where column IDs become
// positions: a parent says which columns it wants, and in what order.
type builder struct {
	task  *pipe.Task
	hooks Hooks
	// root is that of the whole plan.
	root plan.Node
	// shared lists the With and Recursive nodes around the one being built.
	shared *sharedRows
	// outer has the left rows of the nearest batched lateral join around it.
	outer *join.OuterRows
	// cutScan is the scan that gets the cutoff of the nearest sort above.
	cutScan *plan.Scan
	cutoff  *keyfilter.Cutoff
}

// build returns the operator that yields just the columns want of node.
func (b builder) build(node plan.Node, want []plan.Column) (pipe.Operator, error) {
	op, have, err := b.operator(node, want)
	if err != nil {
		return nil, err
	}
	positions := plan.Positions(have, want)
	if i := slices.Index(positions, -1); i >= 0 {
		return nil, pgerror.Internal("column %s (%d) is not in the output of %T", want[i].Name, want[i].ID, node)
	}
	op = b.measured(node, op)
	if slices.EqualFunc(have, want, func(a, b plan.Column) bool { return a.ID == b.ID }) {
		return op, nil
	}
	return b.pick(op, positions), nil
}

// pick returns op with just the columns at the given positions.
func (b builder) pick(op pipe.Operator, positions []int) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		picked := pipe.NewLocals(b.task, func() (*vector.Batch, error) { return &vector.Batch{}, nil })
		return op.Run(picked.Sink(func(picked *vector.Batch, t *pipe.Thread, batch *vector.Batch) error {
			return out(t, picked.Pick(batch, positions))
		}))
	})
}

// operator returns an operator for node, and the columns that it yields, which
// include want.
func (b builder) operator(node plan.Node, want []plan.Column) (op pipe.Operator, have []plan.Column, err error) {
	have = want
	switch n := node.(type) {
	case *plan.Scan:
		op = b.scan(n, want)
	case *plan.Values:
		op, have = b.values(n), n.Cols
	case *plan.OuterRows:
		op, have = b.outerRows(n), n.Cols
	case *plan.Filter:
		op, err = b.filter(n, want)
	case *plan.Project:
		op, have, err = b.project(n, want)
	case *plan.Limit:
		op, err = b.limit(n, want)
	case *plan.Union:
		op, err = b.union(n, want)
	case *plan.Unnest:
		op, have, err = b.unnest(n, want)
	case *plan.Join:
		op, err = b.join(n, want)
	case *plan.Aggregate:
		op, err = b.build(n.Input, group.InputColumns(n))
		op, have = group.New(b.task, n, op), n.Columns()
	case *plan.Sort:
		have = inputColumns(n, n.Input, want)
		op, err = b.sort(n, have)
	case *plan.Window:
		have = inputColumns(n, n.Input, want)
		op, err = b.build(n.Input, have)
		op, have = window.New(b.task, n, have, op)
	case *plan.Label:
		op, have, err = b.label(n, want)
	case *plan.RangeSample:
		op, err = b.build(n.Input, n.Keys)
		op, have = sort.Sample(b.task, n, op), n.Columns()
	case *plan.RangeAssign:
		op, have, err = b.rangeAssign(n, want)
	case *plan.RangeSummary:
		op, err = b.rangeSummary(n)
		have = n.Cols
	case *plan.RangeCarry:
		op, err = b.build(n.Input, n.Input.Columns())
		op, have = window.Carry(b.task, n, op), n.Cols
	case *plan.RangeWindow:
		op, have, err = b.rangeWindow(n, want)
	case *plan.With:
		op, err = b.with(n, want)
	case *plan.Shared:
		op, err = b.readShared(n, want)
	case *plan.Recursive:
		op, have = &recursive{builder: b, node: n}, n.Cols
	case *plan.Write:
		op, err = b.write(n)
		have = n.Columns()
	case *plan.Custom:
		op, err = b.custom(n)
		have = n.Cols
	case *plan.Receive:
		op, have = b.hooks.Receive(n), n.Cols
	default:
		err = pgerror.Internal("no operator for %T", node)
	}
	return op, have, err
}

// inputColumns returns the columns of input that node reads or passes on as want.
func inputColumns(node, input plan.Node, want []plan.Column) []plan.Column {
	return plan.Operands(node).Union(plan.SetOf(want...)).Pick(input.Columns())
}

// repeated returns a builder for a plan that runs many times within this task.
// Each run reads its tables whole, and has runtime filters of its own.
func (b builder) repeated() builder {
	b.hooks = Hooks{Filters: &keyfilter.LocalBoard{}, Profile: b.hooks.Profile}
	return b
}

func (b builder) scope(input []plan.Column) eval.Scope {
	return eval.Scope{Context: b.task.Context, Env: b.task.Env, Memory: b.task.Memory, Input: input}
}

func (b builder) scan(n *plan.Scan, want []plan.Column) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		s := &scan.Scan{Task: b.task, Node: n, Output: want, Filters: b.hooks.Filters, HeadStarts: b.hooks.headStarts}
		if n == b.cutScan {
			s.Cutoff = b.cutoff
		}
		if b.hooks.Splits != nil {
			s.Feed = b.hooks.Splits(n)
		}
		defer b.hooks.Profile.follow(n.ID, func() Metrics {
			return Metrics{Bytes: s.BytesRead.Load(), RowsRead: s.RowsRead.Load(), Splits: s.Splits.Load(), SplitsPruned: s.SplitsPruned.Load()}
		})()
		return s.Run(out)
	})
}

func (b builder) join(n *plan.Join, want []plan.Column) (pipe.Operator, error) {
	if !n.Lateral {
		return join.NewHash(b.task, n, want, b.hooks.Filters, b.build)
	}
	buildRight := func(right plan.Node, want []plan.Column, outer *join.OuterRows) (pipe.Operator, error) {
		inner := b.repeated()
		inner.outer = outer
		return inner.build(right, want)
	}
	return join.NewLateral(b.task, n, want, b.build, buildRight)
}

func (b builder) custom(n *plan.Custom) (_ pipe.Operator, err error) {
	op := &custom.Operator{Task: b.task, Node: n, Inputs: make([]pipe.Operator, len(n.Inputs))}
	for i := 0; i < len(n.Inputs) && err == nil; i++ {
		op.Inputs[i], err = b.build(n.Inputs[i], n.From[i])
	}
	return op, err
}
