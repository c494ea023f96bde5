package exec

import (
	"math"
	"slices"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
	"github.com/dfd-sql/dfd/pgerror"
)

// This file has the operators that pass batches on without keeping any.

func (b builder) filter(n *plan.Filter, want []plan.Column) (pipe.Operator, error) {
	columns := inputColumns(n, n.Input, want)
	input, err := b.build(n.Input, columns)
	if slices.ContainsFunc(n.Conds, plan.IsVolatile) && needsSteps(b.root) {
		input = stepwise(input)
	}
	positions := plan.Positions(columns, want)
	type local struct {
		predicate eval.Predicate
		picked    vector.Batch
		passed    *vector.Batch
		thread    *pipe.Thread
	}
	locals := pipe.NewLocals(b.task, func() (l *local, err error) {
		l, scope := &local{passed: vector.NewBatch(plan.TypesOf(want))}, b.scope(columns)
		scope.Block = func(wait func() error) error { return l.thread.Block(wait) }
		l.predicate, err = eval.NewPredicate(scope, n.Conds)
		return l, err
	})
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		return input.Run(locals.Sink(func(l *local, t *pipe.Thread, batch *vector.Batch) error {
			l.thread = t
			rows, err := l.predicate.Select(batch)
			if err != nil || len(rows) == 0 {
				return err
			}
			if batch = l.picked.Pick(batch, positions); len(rows) == batch.Rows {
				return out(t, batch)
			}
			l.passed.Gather(batch, rows)
			return out(t, l.passed)
		}))
	}), err
}

func (b builder) project(n *plan.Project, want []plan.Column) (pipe.Operator, []plan.Column, error) {
	wanted := plan.SetOf(want...)
	var have []plan.Column
	var exprs []plan.Expr
	// strings are the positions of the computed columns that can be of any size.
	var strings []int
	computes := false
	for _, item := range n.Items {
		if wanted.Has(item.ID) || plan.IsVolatile(item.Expr) {
			if !item.Kept() && item.T.Layout() == types.LayoutBytes {
				strings = append(strings, len(have))
			}
			have, exprs, computes = append(have, item.Column), append(exprs, item.Expr), computes || !item.Kept()
		}
	}
	if !computes {
		input, err := b.build(n.Input, want)
		return input, want, err
	}
	columns := plan.Reads(exprs...).Pick(n.Input.Columns())
	input, err := b.build(n.Input, columns)
	if slices.ContainsFunc(exprs, plan.IsVolatile) && needsSteps(b.root) {
		input = stepwise(input)
	}
	type state struct {
		*eval.Projection
		thread *pipe.Thread
		pacer  pipe.Pacer
		made   vector.Batch
	}
	locals := pipe.NewLocals(b.task, func() (p *state, err error) {
		p, scope := &state{}, b.scope(columns)
		scope.Block = func(wait func() error) error { return p.thread.Block(wait) }
		p.Projection, err = eval.NewProjection(scope, exprs)
		return p, err
	})
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		return input.Run(locals.Sink(func(p *state, t *pipe.Thread, batch *vector.Batch) error {
			p.thread = t
			project := func(piece *vector.Batch) (int, error) {
				results, err := p.Eval(piece)
				if err != nil {
					return 0, err
				}
				bytes := pipe.LongBytes(p.made.Pick(results, strings).Columns)
				if err := out(t, results); err != nil || piece == batch {
					return bytes, err
				}
				return bytes, t.Check()
			}
			if len(strings) > 0 {
				return p.pacer.Each(batch, project)
			}
			_, err := project(batch)
			return err
		}))
	}), have, err
}

func (b builder) limit(n *plan.Limit, want []plan.Column) (pipe.Operator, error) {
	input, err := b.build(n.Input, want)
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		first, end, err := b.limitRange(n)
		if err != nil || first == end {
			return err
		}
		return pipe.Range(b.task, input, first, end).Run(out)
	}), err
}

// limitRange returns the numbers of the first row to yield, and of the row after the last.
func (b builder) limitRange(n *plan.Limit) (first, end int64, err error) {
	if first, err = b.rowCount(n.Offset, 0); err != nil {
		return 0, 0, err
	}
	if first < 0 {
		return 0, 0, pgerror.New(pgerror.InvalidRowCountInOffset, "OFFSET must not be negative")
	}
	count, err := b.rowCount(n.Count, math.MaxInt64)
	if count < 0 {
		return 0, 0, pgerror.New(pgerror.InvalidRowCountInLimit, "LIMIT must not be negative")
	}
	return first, first + min(count, math.MaxInt64-first), err
}

func (b builder) rowCount(e plan.Expr, absent int64) (int64, error) {
	if e == nil {
		return absent, nil
	}
	value, err := eval.Constant(b.task.Context, b.task.Env, e)
	if value.Null {
		return absent, err
	}
	return value.N, err
}

func (b builder) union(n *plan.Union, want []plan.Column) (_ pipe.Operator, err error) {
	positions := plan.Positions(n.Cols, want)
	inputs := make([]pipe.Operator, len(n.Inputs))
	for i, input := range n.Inputs {
		if inputs[i], err = b.build(input, columnsAt(n.From[i], positions)); err != nil {
			return nil, err
		}
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		for _, input := range inputs {
			if err := input.Run(out); err != nil {
				return err
			}
		}
		return nil
	}), nil
}

func columnsAt(columns []plan.Column, positions []int) []plan.Column {
	picked := make([]plan.Column, len(positions))
	for i, position := range positions {
		picked[i] = columns[position]
	}
	return picked
}

func (b builder) values(n *plan.Values) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		batch := vector.NewBatch(plan.TypesOf(n.Cols))
		return b.task.Serial(func(t *pipe.Thread) error {
			for rows := range slices.Chunk(n.Rows, vector.BatchSize) {
				if err := b.evalRows(batch, rows); err != nil {
					return err
				}
				if err := out(t, batch); err != nil {
					return err
				}
				if err := t.Check(); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (b builder) outerRows(n *plan.OuterRows) pipe.Operator {
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		projection, err := eval.NewProjection(b.scope(b.outer.Columns), n.Values)
		if err != nil {
			return err
		}
		return b.task.Serial(func(t *pipe.Thread) error {
			values, err := projection.Eval(b.outer.Rows)
			if err != nil {
				return err
			}
			numbers := vector.New(types.Int4)
			numbers.Reset(values.Rows)
			copy(numbers.Int32s(), vector.AllRows(values.Rows))
			return out(t, &vector.Batch{Rows: values.Rows, Columns: append(slices.Clip(values.Columns), numbers)})
		})
	})
}

func (b builder) evalRows(batch *vector.Batch, rows [][]plan.Expr) error {
	batch.Reset(len(rows))
	for i, row := range rows {
		for j, e := range row {
			value, err := eval.Constant(b.task.Context, b.task.Env, e)
			if err != nil {
				return err
			}
			batch.Columns[j].Set(i, value)
		}
	}
	return nil
}
