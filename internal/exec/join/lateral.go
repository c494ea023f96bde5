package join

import (
	"sync"

	"github.com/dfd-sql/dfd/internal/eval"
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/memory"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// Lateral is the operator for a lateral plan.Join. For each left row it puts
// that row's values into the right plan as constants, and runs it. A batched
// join runs it for many rows at once (batched.go). It keeps the left rows' order,
// and may assume that the join has no On and that its Test is
// a column of the right side.
type Lateral struct {
	task       *pipe.Task
	node       *plan.Join
	output     []plan.Column
	buildRight BuildRight

	input       pipe.Operator
	left, right []plan.Column
	outer       []plan.Column // the left columns that the right plan reads
	repeatable  bool
}

// BuildRight is [BuildInput] for one run of a lateral join's right side. outer is nil unless the join is batched.
type BuildRight func(node plan.Node, columns []plan.Column, outer *OuterRows) (pipe.Operator, error)

// NewLateral returns the join for node that yields the given columns.
// buildRight is called concurrently, once for each run of the right side.
func NewLateral(
	task *pipe.Task, node *plan.Join, output []plan.Column, buildLeft BuildInput, buildRight BuildRight,
) (*Lateral, error) {
	j := &Lateral{task: task, node: node, output: output, buildRight: buildRight, repeatable: !plan.HasVolatile(node.Right)}
	j.outer = plan.OuterColumns(node.Right)
	needed := plan.SetOf(output...).Union(plan.Operands(node)).Union(plan.SetOf(j.outer...))
	j.left, j.right = needed.Pick(node.Left.Columns()), needed.Pick(node.Right.Columns())
	var err error
	j.input, err = buildLeft(node.Left, j.left)
	return j, err
}

// span is the part of a store that one run of the right side yielded.
type span struct{ from, to int32 }

// maxRemembered bounds the bytes of results that are kept for reuse.
const maxRemembered = 16 << 20

// runner is one thread's part of a lateral join.
type runner struct {
	*Lateral
	out   pipe.Sink
	guard eval.Predicate
	rows  *vector.Store
	// known has the results for the outer values that were met before.
	known map[string]span
	key   []byte

	// In a batched join, order lists the rows, and starts says where those of each allowed left row begin.
	pacer         pipe.Pacer
	allowed       *vector.Batch
	order, starts []int32

	result   *assembler
	pending  pairs
	outcomes []outcome
	marks    *vector.Vector
}

// Run implements pipe.Operator.
func (j *Lateral) Run(out pipe.Sink) error {
	runners := pipe.NewLocals(j.task, func() (_ *runner, err error) {
		r := &runner{Lateral: j, out: out, known: map[string]span{}, marks: vector.New(types.Bool)}
		r.rows = vector.NewStore(j.task.Memory, plan.TypesOf(j.right))
		r.result = newAssembler(j.output, j.left, j.right, r.rows)
		r.allowed = vector.NewBatch(plan.TypesOf(j.left))
		var conds []plan.Expr
		if j.node.Guard != nil {
			conds = append(conds, j.node.Guard)
		}
		r.guard, err = eval.NewPredicate(eval.Scope{Context: j.task.Context, Env: j.task.Env, Input: j.left}, conds)
		return r, err
	})
	join := (*runner).join
	if j.node.IsBatched() {
		join = (*runner).joinBatched
	}
	err := j.input.Run(runners.Sink(join))
	for _, r := range runners.All() {
		r.rows.Free()
		memory.Free(j.task.Memory, r.order)
	}
	return err
}

func (r *runner) join(t *pipe.Thread, b *vector.Batch) error {
	allowed, err := r.guard.Select(b)
	if err != nil {
		return err
	}
	for row := range int32(b.Rows) {
		var found span
		if len(allowed) > 0 && allowed[0] == row {
			allowed = allowed[1:]
			if found, err = r.resultFor(t, b, int(row)); err != nil {
				return err
			}
		}
		if err := r.add(t, b, row, found); err != nil {
			return err
		}
		if r.rows.Size()+len(r.known)*64 > maxRemembered {
			if err := r.flush(t, b); err != nil {
				return err
			}
			r.rows.Clear()
			clear(r.known)
		}
	}
	return r.flush(t, b)
}

func (r *runner) resultFor(t *pipe.Thread, b *vector.Batch, row int) (span, error) {
	values := make(map[plan.ColumnID]plan.Expr, len(r.outer))
	r.key = r.key[:0]
	for _, c := range r.outer {
		value := b.Columns[plan.IndexOf(r.left, c.ID)].Value(row)
		values[c.ID] = &plan.Const{T: c.T, Value: value}
		r.key = value.AppendIdentity(r.key)
	}
	if found, ok := r.known[string(r.key)]; ok {
		return found, nil
	}
	found := span{from: int32(r.rows.Rows)}
	err := r.runRight(t, plan.RewriteExprs(r.node.Right, plan.Substituter(values)), nil)
	if found.to = int32(r.rows.Rows); r.repeatable {
		r.known[string(r.key)] = found
	}
	return found, err
}

// runRight appends the rows of one run of the right side to the store.
func (r *runner) runRight(t *pipe.Thread, node plan.Node, outer *OuterRows) error {
	right, err := r.buildRight(node, r.right, outer)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	return t.Block(func() error {
		return right.Run(func(_ *pipe.Thread, b *vector.Batch) error {
			mu.Lock()
			defer mu.Unlock()
			return r.rows.Append(b)
		})
	})
}

// add queues the output for one left row.
func (r *runner) add(t *pipe.Thread, b *vector.Batch, row int32, found span) error {
	kind, empty := r.node.Kind, found.from == found.to
	switch {
	case kind == plan.MarkJoin:
		return r.queue(t, b, row, 0, r.outcomeOf(found))
	case kind == plan.SemiJoin && !empty, kind != plan.SemiJoin && kind != plan.InnerJoin && empty:
		return r.queue(t, b, row, 0, unmatched)
	case kind == plan.SingleJoin && found.to-found.from > 1:
		return errSecondRow()
	case !kind.YieldsRight():
		return nil
	}
	for partner := found.from; partner < found.to; partner++ {
		if err := r.queue(t, b, row, r.rightRow(partner), matched); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) outcomeOf(found span) outcome {
	best := unmatched
	for row := found.from; row < found.to && best != matched; row++ {
		if r.node.Test == nil {
			return matched
		}
		tests := r.rows.Columns[plan.IndexOf(r.right, r.node.Test.(*plan.Ref).ID)]
		best = max(best, outcomeOf(tests, int(r.rightRow(row))))
	}
	return best
}

func (r *runner) queue(t *pipe.Thread, b *vector.Batch, row, partner int32, o outcome) error {
	r.pending.probe, r.pending.build = append(r.pending.probe, row), append(r.pending.build, partner)
	if r.outcomes = append(r.outcomes, o); len(r.outcomes) == vector.BatchSize {
		return r.flush(t, b)
	}
	return nil
}

func (r *runner) flush(t *pipe.Thread, b *vector.Batch) error {
	if len(r.outcomes) == 0 {
		return nil
	}
	a := r.result
	a.gather(a.probe, b, r.pending.probe)
	if r.node.Kind == plan.MarkJoin {
		a.mark(r.marks, r.outcomes)
	} else {
		a.partners(r.pending.build, r.outcomes)
	}
	r.pending.truncate(0)
	r.outcomes = r.outcomes[:0]
	if err := r.out(t, &a.batch); err != nil {
		return err
	}
	return t.Check()
}
