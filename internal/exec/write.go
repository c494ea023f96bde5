package exec

import (
	"github.com/dfd-sql/dfd/internal/exec/pipe"
	"github.com/dfd-sql/dfd/internal/plan"
	"github.com/dfd-sql/dfd/internal/types"
	"github.com/dfd-sql/dfd/internal/vector"
)

// threadWriter is one thread's writer, until it has finished.
type threadWriter struct{ plan.Writer }

func (b builder) write(n *plan.Write) (pipe.Operator, error) {
	input, err := b.build(n.Input, n.From)
	return pipe.OperatorFunc(func(out pipe.Sink) error {
		writers := pipe.NewLocals(b.task, func() (*threadWriter, error) {
			w, err := n.Target.NewWriter(b.task.Context, plan.WriteRequest{Env: b.task.Env, Memory: b.task.Memory, Stores: b.task.Stores})
			if err != nil {
				return nil, err
			}
			return &threadWriter{w}, nil
		})
		defer func() {
			for _, w := range writers.All() {
				if w.Writer != nil {
					w.Abort()
				}
			}
		}()
		err := input.Run(writers.Sink(func(w *threadWriter, _ *pipe.Thread, batch *vector.Batch) error { return w.Write(batch) }))
		if err != nil {
			return err
		}
		all := writers.All()
		return b.task.Each(len(all), func(t *pipe.Thread, i int) error { return all[i].finish(t, n.Cols, out) })
	}), err
}

func (w *threadWriter) finish(t *pipe.Thread, columns []plan.Column, out pipe.Sink) error {
	writer := w.Writer
	w.Writer = nil
	var receipts [][]types.Value
	// Most of it is waiting for the disk or the store.
	if err := t.Block(func() (err error) {
		receipts, err = writer.Finish()
		return err
	}); err != nil {
		return err
	}
	batch := vector.NewBatch(plan.TypesOf(columns))
	batch.Reset(len(receipts))
	for i, receipt := range receipts {
		for j, value := range receipt {
			batch.Columns[j].Set(i, value)
		}
	}
	return pipe.Emit(t, batch, out)
}
