package exec

import (
	"slices"

	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/exec/sort"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// write is the operator for a plan.Write.
type write struct {
	task  *pipe.Task
	node  *plan.Write
	input pipe.Operator
	// from and pass are positions in the input.
	from, pass []int
}

// threadWriter is one thread's part of a write.
type threadWriter struct {
	// writer is nil once it has finished.
	writer plan.Writer
}

// splitter is one thread's buffers for dividing a batch into what is stored and what is passed.
type splitter struct {
	stored, passed vector.Batch
	noReceipt      *vector.Batch
}

func (b builder) write(n *plan.Write) (pipe.Operator, error) {
	columns := plan.Operands(n).Pick(n.Input.Columns())
	input, err := b.build(n.Input, columns)
	return &write{
		task: b.task, node: n, input: input,
		from: plan.Positions(columns, n.From), pass: plan.Positions(columns, n.Pass),
	}, err
}

func (w *write) Run(out pipe.Sink) error {
	writers := pipe.NewLocals(w.task, w.newWriter)
	defer func() {
		for _, local := range writers.All() {
			if local.writer != nil {
				local.writer.Abort()
			}
		}
	}()
	rows := w.toStore(out)
	columns, sortedBy := plan.TypesOf(w.node.From), w.node.SortedBy
	if target, ok := w.node.Target.(groupedTarget); ok && target.Groups() != nil {
		rows = w.withGroups(target, rows)
		sortedBy = append([]int{len(columns)}, sortedBy...)
		columns = append(columns, types.Bytea)
	}
	if len(sortedBy) > 0 {
		rows = sort.Ascending(w.task, columns, sortedBy, rows)
	}
	err := rows.Run(writers.Sink(func(local *threadWriter, _ *pipe.Thread, batch *vector.Batch) error {
		return local.writer.Write(batch)
	}))
	if err != nil {
		return err
	}
	all := writers.All()
	return w.task.Each(len(all), func(t *pipe.Thread, i int) error { return w.finish(t, all[i], out) })
}

// groupedTarget is a target that puts rows in different files by a key of its own. A task sorts
// its rows by that first, so one open file is enough however many keys there are.
type groupedTarget interface {
	// Groups returns what computes the keys for one thread, as a bytea, or nil if there are none.
	Groups() func(rows *vector.Batch) *vector.Vector
}

// withGroups returns the rows of input with their keys in a last column.
func (w *write) withGroups(target groupedTarget, input pipe.Operator) pipe.Operator {
	type grouper struct {
		keysOf func(*vector.Batch) *vector.Vector
		keyed  vector.Batch
	}
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		groupers := pipe.NewLocals(w.task, func() (*grouper, error) { return &grouper{keysOf: target.Groups()}, nil })
		return input.Run(groupers.Sink(func(local *grouper, t *pipe.Thread, batch *vector.Batch) error {
			local.keyed.Rows = batch.Rows
			local.keyed.Columns = append(append(local.keyed.Columns[:0], batch.Columns...), local.keysOf(batch))
			return out(t, &local.keyed)
		}))
	})
}

func (w *write) newWriter() (*threadWriter, error) {
	req := plan.WriteRequest{Env: w.task.Env, Memory: w.task.Memory, Stores: w.task.Stores}
	writer, err := w.node.Target.NewWriter(w.task.Context, req)
	if err != nil {
		return nil, err
	}
	return &threadWriter{writer: writer}, nil
}

// toStore returns an operator for the columns to store, which gives those to pass to passed.
func (w *write) toStore(passed pipe.Sink) pipe.Operator {
	return pipe.OperatorFunc(func(stored pipe.Sink) error {
		splitters := pipe.NewLocals(w.task, func() (*splitter, error) {
			return &splitter{noReceipt: vector.NewBatch(plan.TypesOf(w.node.Cols))}, nil
		})
		return w.input.Run(splitters.Sink(func(local *splitter, t *pipe.Thread, batch *vector.Batch) error {
			if err := stored(t, local.stored.Pick(batch, w.from)); err != nil || len(w.pass) == 0 {
				return err
			}
			return passed(t, w.passOn(local, batch))
		}))
	})
}

// passOn returns the columns of a batch that are passed, and NULLs for those of a receipt.
func (w *write) passOn(local *splitter, batch *vector.Batch) *vector.Batch {
	for _, column := range local.noReceipt.Columns {
		column.Fill(types.Null, batch.Rows)
	}
	passed := local.passed.Pick(batch, w.pass)
	passed.Columns = append(passed.Columns, local.noReceipt.Columns...)
	return passed
}

func (w *write) finish(t *pipe.Thread, local *threadWriter, out pipe.Sink) error {
	writer := local.writer
	local.writer = nil
	var receipts [][]types.Value
	// Most of it is waiting for the disk or the store.
	err := t.Block(func() (err error) {
		receipts, err = writer.Finish()
		return err
	})
	if err != nil {
		return err
	}
	batch := vector.NewBatch(plan.TypesOf(w.node.Columns()))
	batch.Reset(len(receipts))
	nulls := slices.Repeat([]types.Value{types.Null}, len(w.pass))
	for i, receipt := range receipts {
		for j, value := range slices.Concat(nulls, receipt) {
			batch.Columns[j].Set(i, value)
		}
	}
	return pipe.Emit(t, batch, out)
}
